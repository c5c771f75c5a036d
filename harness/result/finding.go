package result

// Metric is what a leak finding or a series measures. Later versions may add others.
type Metric string

// A finding or a series gives its metric's unit.
const (
	Memory      Metric = "memory"
	Descriptors Metric = "fds"
	Threads     Metric = "threads"
	Children    Metric = "children"
	SeriesCount Metric = "series"
	GPUMemory   Metric = "gpu_memory"
	Mappings    Metric = "mappings"
	// Files is the size of the disk files that an agent writes.
	Files         Metric = "files"
	CPU           Metric = "cpu"
	ScrapeLatency Metric = "scrape_latency"
	// WorkingSet is a container's memory as kubectl top gives it. It has a series and no finding.
	WorkingSet Metric = "working_set"
	// Heap is what a traced agent has allocated and not freed. It is judged by site.
	Heap Metric = "heap"
	// Utilization is the percent of the time that a GPU is busy. It has a series for each GPU under each cap.
	Utilization Metric = "utilization"
)

// Finding is one check's verdict on one subject.
type Finding struct {
	Check   string  `json:"check"`
	Subject string  `json:"subject"`
	Metric  Metric  `json:"metric,omitempty"`
	Unit    Unit    `json:"unit,omitempty"` // of the metric
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"` // one sentence for a bug report
	// Details say where it grows, or give further evidence, a sentence each.
	Details []string `json:"details,omitempty"`
	// Notes are what a reader should know even of a pass, such as growth that is no leak. A sentence each.
	Notes []string `json:"notes,omitempty"`
	// Next says what to do about a failure, or what would settle an inconclusive.
	Next string `json:"next,omitempty"`
	// Accepted is the scenario's reason for tolerating this finding, which
	// then has no effect on the run's verdict.
	Accepted string `json:"accepted,omitempty"`
	// Advisory findings can fail a run but never make it inconclusive.
	Advisory bool   `json:"advisory,omitempty"`
	Source   string `json:"source,omitempty"` // the analysed file, as it was named
	Samples  int    `json:"samples,omitempty"`

	// Rule names the detector's rule that decided a leak finding.
	Rule string `json:"rule,omitempty"`

	Level     float64   `json:"level,omitempty"` // the median of the last half
	PerHour   *Interval `json:"per_hour,omitempty"`
	RulesOut  float64   `json:"rules_out_per_hour,omitempty"` // faster growth than this is excluded
	NeedHours float64   `json:"need_hours,omitempty"`         // the run length that would rule out the budget
	Limit     *Forecast `json:"limit,omitempty"`
	// Job is the one whose level and growth these are, in a GPU's log in which jobs start and end.
	Job *LoggedJob `json:"job,omitempty"`

	Trigger *Trigger `json:"trigger,omitempty"` // the main one, when it can be named
	// Candidates are the triggers that the phases could not separate.
	Candidates []string `json:"candidates,omitempty"`
	// Costs has every trigger that the run exercised, named or not.
	Costs []Trigger `json:"costs,omitempty"`
	// ByPhase has each repeated phase. A pass gives it only for memory and GPU memory.
	ByPhase []PhaseGrowth `json:"by_phase,omitempty"`

	// Sites are those of a heap that grow, the fastest first. Caches filled and then stopped; the largest is first.
	Sites  []Site `json:"sites,omitempty"`
	Caches []Site `json:"caches,omitempty"`
}

// LoggedJob is a stretch of work in a GPU's log. Its times are in the seconds of its series.
type LoggedJob struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// PhaseGrowth is what one pass through a phase leaves, from the rest before it to the
// rest after it. It is the mean of the repeats after the first.
type PhaseGrowth struct {
	Phase   string   `json:"phase"`
	PerPass Interval `json:"per_pass"`
}

// Interval is an estimate with its 95% bounds.
type Interval struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Trigger is what drives growth: time, load, process, scrape, job, poll, or the name of an action or of a log's
// running total. Its event is a second, a busy second of a GPU, a GPU process, a scrape, a run of the job, a traced
// agent's round of NVML calls, or one of those.
type Trigger struct {
	Name     string   `json:"name"`
	PerEvent Interval `json:"per_event"`
}

// Forecast is when growth reaches a limit, counted from the last sample.
type Forecast struct {
	Bytes     float64 `json:"bytes"`
	From      string  `json:"from"` // where the limit came from: given, cgroup or log
	Hours     float64 `json:"hours"`
	HoursLow  float64 `json:"hours_low"`
	HoursHigh float64 `json:"hours_high,omitempty"` // zero when it may never be reached
}
