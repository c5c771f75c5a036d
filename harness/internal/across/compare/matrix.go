package compare

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Matrix tabulates runs, which were on the first of the drivers, in order. A
// driver that was never reached is inconclusive.
func Matrix(scenario string, drivers []string, runs []result.Entry) *result.Matrix {
	m := &result.Matrix{Version: result.Version, Kind: "matrix", Scenario: scenario, Complete: len(runs) >= len(drivers)}
	var verdicts []result.Finding
	for i, driver := range drivers {
		column := result.MatrixRun{Driver: driver, Verdict: result.Inconclusive}
		if i < len(runs) {
			r := runs[i].Result
			column.Path, column.Verdict, column.Findings, column.Checks = runs[i].Path, r.Verdict, r.Findings, byCheck(r.Findings)
			m.Complete, m.Simulated = m.Complete && r.Complete, m.Simulated || r.Simulated
		}
		m.Runs, verdicts = append(m.Runs, column), append(verdicts, result.Finding{Verdict: column.Verdict})
	}
	m.Verdict = checks.Overall(verdicts)
	return m
}

func byCheck(findings []result.Finding) []result.CheckVerdict {
	var cells []result.CheckVerdict
	for _, f := range findings {
		if !slices.ContainsFunc(cells, func(c result.CheckVerdict) bool { return c.Check == f.Check }) {
			own := slices.DeleteFunc(slices.Clone(findings), func(other result.Finding) bool { return other.Check != f.Check })
			cells = append(cells, result.CheckVerdict{Check: f.Check, Verdict: checks.Overall(own)})
		}
	}
	return cells
}
