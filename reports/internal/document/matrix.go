package document

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// OfMatrix is the report of one scenario on several drivers.
func OfMatrix(matrix *result.Matrix, layout Layout) Document {
	m := multiRun{
		name:    matrix.Scenario + " on " + count(len(matrix.Runs), "driver"),
		status:  verdictStatus(matrix.Verdict),
		summary: []Block{checksByDriver(matrix)},
		details: []Block{matrixRuns(matrix)},
	}
	if matrix.Simulated {
		m.markSimulated("Every run")
	}
	if !matrix.Complete {
		m.caveats.add("Incomplete", "It stopped early. The findings cover only what was recorded.")
	}
	var counts statusCounts
	for i, r := range matrix.Runs {
		counts[verdictStatus(r.Verdict)]++
		lastReached := reached(r) && (i+1 == len(matrix.Runs) || !reached(matrix.Runs[i+1]))
		m.entries = append(m.entries, matrixEntries(r, lastReached && !matrix.Complete)...)
	}
	m.sortEntries()
	m.tally = counts.of("driver")
	return m.document(layout, layout.limits())
}

// reached reports whether the matrix got as far as this driver.
func reached(r result.MatrixRun) bool { return r.Path != "" }

func matrixEntries(r result.MatrixRun, cutOff bool) []entry {
	findings := r.Findings
	if !reached(r) {
		const summary = "The matrix stopped before this driver."
		findings = []result.Finding{{Check: "run", Verdict: r.Verdict, Summary: summary}}
	}
	var entries []entry
	for _, f := range findings {
		e := newEntry(f, r.Driver+" "+findingTitle(f))
		// In a run that was cut off, every check that would have passed is inconclusive
		// for the same reason, which run-valid gives.
		explained := cutOff && e.status == Inconclusive && f.Check != checkRunValid
		e.routine = e.status >= Advisory || explained
		for i := range e.notes {
			e.notes[i].Text = "On " + r.Driver + ": " + e.notes[i].Text
		}
		entries = append(entries, e)
	}
	return entries
}

func matrixRuns(matrix *result.Matrix) Table {
	t := newTable("Runs",
		textColumn("Driver"), verdictColumn("Verdict"), textColumn("Findings"), textColumn("Directory"))
	for _, r := range matrix.Runs {
		findings := "not run"
		if reached(r) {
			findings = tally(r.Findings)
		}
		t.add(r.Driver, verdictStatus(r.Verdict).String(), findings, r.Path)
	}
	return t
}

func checksByDriver(matrix *result.Matrix) Table {
	t := newTable("Checks by driver", textColumn("Check"))
	for _, r := range matrix.Runs {
		t.Columns = append(t.Columns, verdictColumn(r.Driver))
	}
	for i, r := range matrix.Runs {
		for _, c := range r.Checks {
			t.rowFor(c.Check)[1+i] = checkStatus(r, c).String()
		}
	}
	return t
}

// checkStatus is not Pass for a check that passed only because its findings were accepted or advisory.
func checkStatus(r result.MatrixRun, c result.CheckVerdict) Status {
	has := func(status Status) bool {
		return slices.ContainsFunc(r.Findings, func(f result.Finding) bool {
			return f.Check == c.Check && findingStatus(f) == status
		})
	}
	switch {
	case c.Verdict != result.Pass:
		return verdictStatus(c.Verdict)
	case has(Accepted):
		return Accepted
	case has(Advisory) && !has(Pass):
		return Advisory
	}
	return Pass
}
