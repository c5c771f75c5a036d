package digest

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Matrix words a matrix.
func Matrix(m *result.Matrix) Overview {
	o := Overview{Name: m.Scenario + " on " + Count(len(m.Runs), "driver"), Status: OfVerdict(m.Verdict), Lead: []table.Table{grid(m)}}
	o.simulate(m.Simulated, "Every run")
	if !m.Complete {
		o.Caveats = append(o.Caveats, table.Fact{Label: "Incomplete", Value: "It stopped early. The findings cover only what was recorded."})
	}
	runs := table.Table{Title: "Runs", Columns: []table.Column{table.Words("Driver"), table.Verdicts("Verdict"), table.Words("Findings"), table.Words("Directory")}}
	var counts [Pass + 1]int
	for i, r := range m.Runs {
		last := r.Path != "" && (i+1 == len(m.Runs) || m.Runs[i+1].Path == "")
		counts[OfVerdict(r.Verdict)]++
		findings, tally := r.Findings, Tally(&result.Result{Findings: r.Findings})
		if r.Path == "" {
			findings, tally = []result.Finding{{Check: "run", Verdict: r.Verdict, Summary: "The matrix stopped before this driver."}}, "not run"
		}
		runs.Add(r.Driver, OfVerdict(r.Verdict).String(), tally, r.Path)
		for _, f := range findings {
			// Once a run is cut off, all that it would have passed is inconclusive for that one reason.
			cutOff := !m.Complete && last && Of(f) == Inconclusive && f.Check != "run-valid"
			o.Items = append(o.Items, Item{Finding: f, Status: Of(f), Label: Of(f).String(), Title: r.Driver + " " + Title(f), Quiet: Of(f) >= Advisory || cutOff})
		}
	}
	slices.SortStableFunc(o.Items, func(a, b Item) int { return cmp.Compare(a.Status, b.Status) })
	o.Tally = outcomes(Count(len(m.Runs), "driver"), counts)
	o.Tables = []table.Table{runs}
	return o
}

func grid(m *result.Matrix) table.Table {
	t := table.Table{Title: "Checks by driver", Columns: []table.Column{table.Words("Check")}}
	for column, r := range m.Runs {
		t.Columns = append(t.Columns, table.Verdicts(r.Driver))
		for _, c := range r.Checks {
			at := slices.IndexFunc(t.Rows, func(row []string) bool { return row[0] == c.Check })
			if at < 0 {
				at = len(t.Rows)
				t.Add(append([]string{c.Check}, slices.Repeat([]string{missing}, len(m.Runs))...)...)
			}
			t.Rows[at][1+column] = cell(r, c).String()
		}
	}
	return t
}

// cell does not show as a plain pass what passed only by being excused.
func cell(r result.MatrixRun, c result.CheckVerdict) Status {
	has := func(s Status) bool {
		return slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Check == c.Check && Of(f) == s })
	}
	switch {
	case c.Verdict != result.Pass:
	case has(Accepted):
		return Accepted
	case has(Advisory) && !has(Pass):
		return Advisory
	}
	return OfVerdict(c.Verdict)
}
