package result

// Driver is what NVML was seen to do.
type Driver struct {
	Latency []Latency `json:"latency,omitempty"`
	// ContextBytes is what NVML adds to each worker's allocation. Zero is unknown.
	ContextBytes float64     `json:"context_bytes,omitempty"`
	Behaviour    []Behaviour `json:"behaviour,omitempty"`
	Workers      []Worker    `json:"workers,omitempty"`
	Holders      []Holder    `json:"holders,omitempty"`
	// Idle is nil when there is neither idling to report nor a budget for it.
	Idle *Idling `json:"idle,omitempty"`
	// Survey is nil unless the nvml-calls check was made.
	Survey *Survey `json:"survey,omitempty"`
}

// TenantMemory is the memory of one GPU that is held by processes other than workers.
// It has a series, whose subject is the GPU's UUID and whose parts are the processes, and no finding.
const TenantMemory Metric = "tenant_memory"

// Latency is how long one NVML call took, from the host.
type Latency struct {
	Call          string  `json:"call"`
	Calls         int     `json:"calls"`
	MedianSeconds float64 `json:"median_seconds"`
	P99Seconds    float64 `json:"p99_seconds"`
	MaxSeconds    float64 `json:"max_seconds"`
}

// Behaviour says in which PID namespace one call answers from one vantage.
type Behaviour struct {
	Call    string `json:"call"`
	Vantage string `json:"vantage"` // host, inside or neighbour
	// Namespace is host, container, mixed, none (it names no worker) or unknown.
	Namespace string `json:"namespace"`
}

// Worker sets what was reported about one worker beside the truth.
type Worker struct {
	Phase          string  `json:"phase"`
	GPU            string  `json:"gpu"`
	PID            int     `json:"pid"`      // the host's
	Reporter       string  `json:"reporter"` // a vantage or an agent
	AllocatedBytes float64 `json:"allocated_bytes"`
	// ReportedBytes includes the context. Nil is not reported.
	ReportedBytes *float64 `json:"reported_bytes,omitempty"`
	// Duty is the percentage of time that the worker measured itself busy.
	Duty        float64  `json:"duty"`
	Utilization *float64 `json:"utilization,omitempty"`
	// Shared is set when other workers were busy too. The driver's figure for
	// one process is then not expected to match.
	Shared bool `json:"shared,omitempty"`
}

// Holder is a process that keeps GPU memory while idle.
type Holder struct {
	PID         int     `json:"pid"`
	Name        string  `json:"name"`
	GPU         string  `json:"gpu"`
	Bytes       float64 `json:"bytes"`
	IdleSeconds float64 `json:"idle_seconds"`
	Parent      string  `json:"parent,omitempty"`
	Container   string  `json:"container,omitempty"`
	FromJob     bool    `json:"from_job"`
	Ignored     bool    `json:"ignored,omitempty"`
}

// Idling is the GPU memory that was held idle for the grace or longer, at any time in the run.
type Idling struct {
	GraceSeconds float64 `json:"grace_seconds"`
	// GiBHours is the sum over the stretches that count, listed or not.
	GiBHours float64 `json:"gib_hours"`
	// UnsureGiBHours is how much more there may have been, where the driver did not say who was busy or was not polled.
	UnsureGiBHours float64 `json:"unsure_gib_hours,omitempty"`
	BudgetGiBHours float64 `json:"budget_gib_hours,omitempty"` // zero is no budget
	// Stretches are in order of their start. Of very many, those with the most GiB-hours are kept.
	Stretches []IdleStretch `json:"stretches,omitempty"`
	Omitted   int           `json:"omitted,omitempty"` // stretches that are not listed
}

// IdleStretch is an unbroken time in which one process held memory on one GPU and did not use it.
type IdleStretch struct {
	PID     int     `json:"pid"`
	Name    string  `json:"name"` // its command when the grace ran out
	GPU     string  `json:"gpu"`
	From    float64 `json:"from"`
	Seconds float64 `json:"seconds"` // the whole length, with the grace
	Bytes   float64 `json:"bytes"`   // zero when the driver gave no figure
	// GiBHours is its memory times its whole length.
	GiBHours float64 `json:"gib_hours"`
	// Part names its process in the GPU's tenant_memory series, unless that is among the others.
	Part string `json:"part,omitempty"`
	// AtEnd is set when it was still going on when the run ended.
	AtEnd bool `json:"at_end,omitempty"`
	// Ignored stretches match the scenario's ignore, and do not count.
	Ignored bool `json:"ignored,omitempty"`
	// CutOff stretches are of a job that was run again when the run was resumed, and do not count.
	CutOff bool `json:"cut_off,omitempty"`
}
