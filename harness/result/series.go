package result

import "time"

// Series is one metric of one subject, thinned for a chart in a way that keeps
// its spikes and dips. Subject, Metric and Source are those of its finding.
// A container's working_set has none, as it is charted and not judged.
type Series struct {
	Subject string    `json:"subject"`
	Metric  Metric    `json:"metric"`
	Unit    Unit      `json:"unit,omitempty"`
	Source  string    `json:"source,omitempty"`
	Start   time.Time `json:"start,omitzero"` // of second zero, when that is known
	Seconds []float64 `json:"seconds"`
	Values  []float64 `json:"values"`
	// Events is the running total of processes or scrapes at each point, when
	// that is the finding's trigger.
	Events   []float64 `json:"events,omitempty"`
	Restarts []float64 `json:"restarts,omitempty"`
	Fit      *Fit      `json:"fit,omitempty"`
	// Held is the memory that cannot be reclaimed, at each point. It is given when it
	// moves otherwise than Values, which is then resident memory, and Fit lies on it.
	Held []float64 `json:"held,omitempty"`
	// Parts add up to Values: the processes that hold GPU memory, the files that grow,
	// or the kinds of memory in a working set.
	Parts []Part `json:"parts,omitempty"`
	// Cap comes with a series of Utilization.
	Cap *Cap `json:"cap,omitempty"`
}

// Cap is the trial of a utilization cap on one GPU. Of several repeats it is the worst.
type Cap struct {
	Finding   string  `json:"finding"` // the subject of the finding that judges it
	GPU       string  `json:"gpu"`     // its UUID
	Percent   float64 `json:"percent"`
	Tolerance float64 `json:"tolerance"` // the points by which Mean may exceed Percent
	// The cap applies from AppliedAt, and Mean is of the values from JudgedFrom on. Both are among the series' seconds.
	AppliedAt  float64 `json:"applied_at"`
	JudgedFrom float64 `json:"judged_from"`
	Mean       float64 `json:"mean"`
}

// Part is a named share of a series, with a value for each of its points.
type Part struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
}

// Fit places the finding's trend on the chart: a line from Value at From, which
// rises at the finding's rate until To. The rate's bounds pivot on its middle.
type Fit struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Value float64 `json:"value"`
	// Speed is the agent's hours, which the rate is in, for each of the chart's. Zero is one.
	Speed float64 `json:"speed,omitempty"`
}
