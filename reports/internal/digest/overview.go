package digest

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Overview is a report about several runs, worded once for every format.
type Overview struct {
	Name      string
	Status    Status
	Tally     string
	Simulated bool
	Caveats   []table.Fact
	Facts     []table.Fact
	Lead      []table.Table // above the items
	Items     []Item        // the most urgent first
	Tables    []table.Table
}

// Item is a finding of an overview.
type Item struct {
	result.Finding
	Status Status
	Label  string // what became of it, in lower case
	Title  string
	Quiet  bool // it is only counted, except where every case is listed
}

// Headline is the tally with the caveats that must travel with the verdict.
func (o Overview) Headline() string { return o.Tally + qualifiers(o.Caveats) }

// Title is the name with those caveats.
func (o Overview) Title() string { return o.Name + qualifiers(o.Caveats) }

// Shown is the items that a reader should see.
func (o Overview) Shown() []Item {
	return slices.DeleteFunc(slices.Clone(o.Items), func(i Item) bool { return i.Quiet })
}

// StatusNamed is the status that a cell of verdicts holds, or nil.
func StatusNamed(word string) *Status {
	for status := Fail; status <= Pass; status++ {
		if status.String() == word {
			return &status
		}
	}
	return nil
}

// look is how a direction of change is shown.
type look struct {
	direction result.Direction
	status    Status
	label     string
}

// looks are in the order in which changes are listed.
var looks = []look{
	{result.Worse, Fail, "worse"},
	{result.Unsettled, Inconclusive, "unsettled"},
	{result.Failing, Accepted, "still failing"},
	{result.Noted, Advisory, "noted"},
	{result.Better, Pass, "better"},
	{result.Same, Pass, "no worse"},
}

// ofChanges begins an overview whose items are changes.
func ofChanges(name string, verdict result.Verdict, changes []result.Change) Overview {
	o := Overview{Name: name, Status: OfVerdict(verdict)}
	var counts []string
	for _, l := range looks {
		n := 0
		for _, c := range changes {
			if c.Direction == l.direction {
				n++
				o.Items = append(o.Items, Item{Finding: c.Finding, Status: l.status, Label: l.label, Title: Join(" in ", Title(c.Finding), c.Source), Quiet: l.direction == result.Same})
			}
		}
		counts = append(counts, when(n > 0, Whole(n)+" "+l.label))
	}
	if verdict == result.Pass {
		// Said outright, since a pass can stand beside failures that are not new.
		counts[0], counts[len(counts)-1] = "nothing got worse", ""
	}
	o.Tally = cmp.Or(Join(", ", counts...), "no findings")
	return o
}

func (o *Overview) simulate(simulated bool, which string) {
	if o.Simulated = simulated; simulated {
		o.Caveats = append(o.Caveats, table.Fact{Label: "Simulated", Value: which + " used the simulated driver, which says nothing about a real GPU or driver."})
	}
}

// missing stands in a cell for what a run does not have.
const missing = "-"

// signed marks a rise with a plus.
func signed(m result.Metric, amount float64) string {
	text := m.Format(amount)
	return when(amount > 0 && text != m.Format(0), "+") + text
}

// growth is a rate with its interval.
func growth(m result.Metric, i *result.Interval) string {
	if i == nil {
		return missing
	}
	return Rate(m, i.Value) + " (" + m.Format(i.Low) + " to " + m.Format(i.High) + ")"
}
