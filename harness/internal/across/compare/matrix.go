package compare

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Matrix tabulates one scenario's runs on several drivers. The runs are in the order
// of the drivers, and may be fewer: a driver that was never reached is inconclusive.
func Matrix(scenario string, drivers []string, runs []result.Entry) *result.Matrix {
	m := &result.Matrix{
		Version:  result.Version,
		Kind:     "matrix",
		Scenario: scenario,
		Complete: len(runs) >= len(drivers),
	}
	var verdicts []result.Verdict
	for i, driver := range drivers {
		column := result.MatrixRun{Driver: driver, Verdict: result.Inconclusive}
		if i < len(runs) {
			r := runs[i].Result
			column.Path = runs[i].Path
			column.Verdict = r.Verdict
			column.Findings = r.Findings
			column.Checks = verdictsByCheck(r.Findings)
			m.Complete = m.Complete && r.Complete
			m.Simulated = m.Simulated || r.Simulated
		}
		m.Runs = append(m.Runs, column)
		verdicts = append(verdicts, column.Verdict)
	}
	m.Verdict = Worst(verdicts...)
	return m
}

// Worst combines the verdicts of runs as a run combines its findings. With none, it is inconclusive.
func Worst(verdicts ...result.Verdict) result.Verdict {
	var findings []result.Finding
	for _, verdict := range verdicts {
		findings = append(findings, result.Finding{Verdict: verdict})
	}
	return checks.Overall(findings)
}

// verdictsByCheck is in the order in which the checks first appear.
func verdictsByCheck(findings []result.Finding) []result.CheckVerdict {
	var cells []result.CheckVerdict
	byCheck := map[string][]result.Finding{}
	for _, f := range findings {
		if byCheck[f.Check] == nil {
			cells = append(cells, result.CheckVerdict{Check: f.Check})
		}
		byCheck[f.Check] = append(byCheck[f.Check], f)
	}
	for i, cell := range cells {
		cells[i].Verdict = checks.Overall(byCheck[cell.Check])
	}
	return cells
}
