package result

// Matrix is one scenario's runs on several drivers.
type Matrix struct {
	Version   int         `json:"version"`
	Kind      string      `json:"kind"`    // "matrix", which tells its JSON from a result's
	Verdict   Verdict     `json:"verdict"` // the worst of its runs'
	Complete  bool        `json:"complete"`
	Simulated bool        `json:"simulated"`
	Scenario  string      `json:"scenario"`
	Runs      []MatrixRun `json:"runs"`
}

// MatrixRun is the run on one driver.
type MatrixRun struct {
	Driver   string         `json:"driver"`         // its version
	Path     string         `json:"path,omitempty"` // empty when the matrix stopped before it
	Verdict  Verdict        `json:"verdict"`
	Checks   []CheckVerdict `json:"checks,omitempty"`
	Findings []Finding      `json:"findings,omitempty"`
}

// CheckVerdict is the worst of a check's findings, counted as they count for a run.
type CheckVerdict struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
}
