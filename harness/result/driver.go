package result

// Driver is what NVML was seen to do.
type Driver struct {
	Latency []Latency `json:"latency,omitempty"`
	// ContextBytes is what NVML adds to each worker's allocation. Zero is unknown.
	ContextBytes float64     `json:"context_bytes,omitempty"`
	Behaviour    []Behaviour `json:"behaviour,omitempty"`
	Workers      []Worker    `json:"workers,omitempty"`
	Holders      []Holder    `json:"holders,omitempty"`
}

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
