package document

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// multiRun is the parts of a report about several runs. Comparisons, histories,
// matrices and fleets all have this shape.
type multiRun struct {
	name      string
	status    Status
	tally     string
	simulated bool
	caveats   Facts

	facts   Facts
	summary []Block // above the findings
	entries []entry // the most urgent first
	notes   Notes   // of findings that have no entry
	charts  Panels
	details []Block // at the end
}

// entry is a finding about several runs.
type entry struct {
	// own has the status of its own verdict. Status and label are what it is shown
	// with, which for a change come from its direction.
	own    Finding
	status Status
	label  string
	// judged is what own was made from.
	judged result.Finding
	// notes are own's, for when it is not written out in full.
	notes Notes
	// routine entries are only counted, except in the Suite and in a verbose report.
	routine bool
}

func newEntry(f result.Finding, title string) entry {
	own := newFinding(f, title)
	return entry{own: own, judged: f, status: own.Status, label: own.Label, notes: notesOf(f)}
}

func (m *multiRun) sortEntries() {
	slices.SortStableFunc(m.entries, func(a, b entry) int { return cmp.Compare(a.status, b.status) })
}

// markSimulated adds the caveat. Which begins its sentence, as in "Both runs".
func (m *multiRun) markSimulated(which string) {
	m.simulated = true
	m.caveats.add("Simulated", which+" used the simulated driver, which says nothing about a real GPU or driver.")
}

func (m multiRun) document(layout Layout, most limits) Document {
	d := Document{Name: m.name, Status: m.status, Tally: m.tally, Caveats: m.caveats, Suite: m.suite()}
	d.add(Section{}, most.rows, append([]Block{m.facts}, m.summary...)...)
	d.add(findingsSection, most.rows, m.findings(layout, most.findings)...)
	d.add(Section{ID: "charts", Title: "Charts", Note: zoomNote}, most.rows, m.charts)
	d.add(Section{ID: "details", Title: "Details", Tiled: true}, most.rows, m.details...)
	return d
}

// findings writes out the first few entries that are not routine. A page only
// counts the rest, and the other formats give them a row each.
func (m multiRun) findings(layout Layout, inFull int) []Block {
	var shown []Finding
	var notes Notes
	for _, e := range m.entries {
		folded := e.routine && !layout.Verbose
		if folded || len(shown) >= inFull {
			notes = append(notes, e.notes...)
		}
		if !folded {
			f := e.own
			f.Status = e.status
			f.Label = e.label
			shown = append(shown, f)
		}
	}
	inFull = min(inFull, len(shown))
	notes = append(notes, m.notes...)
	if layout.Format == HTML {
		return []Block{Findings{Items: shown[:inFull], Omitted: len(shown) - inFull}, notes}
	}
	more := newTable("More findings", textColumn("Status"), textColumn("Finding"), textColumn("Summary"))
	for _, f := range shown[inFull:] {
		more.add(f.Label, f.Title, f.Summary)
	}
	return []Block{Findings{Items: shown[:inFull]}, notes, more}
}

// directions says how each direction of change is shown, in the order in which they are listed.
var directions = []struct {
	direction result.Direction
	status    Status
	label     string
}{
	{result.NotFixed, Fail, "not fixed"},
	{result.Worse, Fail, "worse"},
	{result.NotShown, Inconclusive, "not shown"},
	{result.Unsettled, Inconclusive, "unsettled"},
	{result.Fixed, Pass, "fixed"},
	{result.Failing, Accepted, "still failing"},
	{result.Noted, Advisory, "noted"},
	{result.Better, Pass, "better"},
	{result.Same, Pass, "no worse"},
}

// fixHeadlines begin the headline of a comparison that is to show a fix.
var fixHeadlines = map[Status]string{Pass: "fixed", Fail: "not fixed", Inconclusive: "not shown to be fixed"}

// fixCounts follow a number in that headline, for the directions that only such a comparison has.
var fixCounts = map[result.Direction]string{
	result.Fixed:    "shown to be gone",
	result.NotFixed: "still there",
	result.NotShown: "in doubt",
}

// ofChanges begins a report whose entries are changes.
func ofChanges(name string, verdict result.Verdict, changes []result.Change) multiRun {
	m := multiRun{name: name, status: verdictStatus(verdict)}
	ofFix := slices.ContainsFunc(changes, func(c result.Change) bool { return fixCounts[c.Direction] != "" })
	var counts []string
	for _, shown := range directions {
		before := len(m.entries)
		for _, c := range changes {
			if c.Direction == shown.direction {
				m.entries = append(m.entries, entry{
					own:     newFinding(c.Finding, join(" in ", findingTitle(c.Finding), c.Source)),
					judged:  c.Finding,
					status:  shown.status,
					label:   shown.label,
					notes:   notesOf(c.Finding),
					routine: c.Direction == result.Same,
				})
			}
		}
		n := len(m.entries) - before
		switch {
		case ofFix && shown.direction == result.Same:
		case ofFix && n > 0:
			counts = append(counts, Whole(n)+" "+cmp.Or(fixCounts[shown.direction], shown.label))
		case ofFix:
		case verdict == result.Pass && shown.direction == result.Worse:
			// Said outright, since a pass can stand beside failures that are not new.
			counts = append(counts, "nothing got worse")
		case verdict == result.Pass && shown.direction == result.Same:
		case n > 0:
			counts = append(counts, Whole(n)+" "+shown.label)
		}
	}
	m.tally = cmp.Or(join(", ", counts...), "no findings")
	if ofFix {
		m.name += " for a fix"
		m.tally = fixHeadlines[m.status] + ": " + m.tally
	}
	return m
}
