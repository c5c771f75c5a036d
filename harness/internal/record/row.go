package record

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

// Row is one line of the record: a time and exactly one of the other fields.
type Row struct {
	T        Millis    `json:"t"`
	Tick     *Tick     `json:"tick,omitempty"`
	Process  *Process  `json:"process,omitempty"`
	Cgroup   *Cgroup   `json:"cgroup,omitempty"`
	Ceiling  *Ceiling  `json:"ceiling,omitempty"`
	Holding  *Holding  `json:"holding,omitempty"`
	Scrape   *Scrape   `json:"scrape,omitempty"`
	Gauge    *Gauge    `json:"gauge,omitempty"`
	Count    *Count    `json:"count,omitempty"`
	Action   *Action   `json:"action,omitempty"`
	Detail   *Detail   `json:"detail,omitempty"`
	Figures  *Figures  `json:"figures,omitempty"`
	Site     *Site     `json:"site,omitempty"`
	Heap     *Heap     `json:"heap,omitempty"`
	Activity *Activity `json:"activity,omitempty"`
	SpeedUp  *SpeedUp  `json:"speed_up,omitempty"`
	Phase    *Phase    `json:"phase,omitempty"`
	Worker   *Worker   `json:"worker,omitempty"`
	Poll     *Poll     `json:"poll,omitempty"`
	Observer *Observer `json:"observer,omitempty"`
	Survey   *Survey   `json:"survey,omitempty"`
	Tenant   *Tenant   `json:"tenant,omitempty"`
	Openers  *Openers  `json:"openers,omitempty"`
	Event    *Event    `json:"event,omitempty"`
}

// Stage is the part of a run that a Phase row begins.
type Stage string

// The stages. Each lasts until the next Phase row.
const (
	Active   Stage = "active"   // the phase proper
	Uncapped Stage = "uncapped" // the trial before a utilization cap applies
	Rest     Stage = "rest"     // the phase's load has ended
	Settle   Stage = "settle"   // all phases are over
)

// Phase begins a stage of a phase, and says what load was asked for.
type Phase struct {
	Stage  Stage  `json:"stage"`
	Index  int    `json:"index"` // in the scenario
	Name   string `json:"name"`
	Repeat int    `json:"repeat"` // from 1; 0 for a phase that runs once
	Warmup bool   `json:"warmup,omitempty"`
	Again  bool   `json:"again,omitempty"` // a warm-up that is repeated for a resumed run's new agents

	Workers    int     `json:"workers,omitempty"`
	Churn      bool    `json:"churn,omitempty"`
	ChurnRate  float64 `json:"churn_rate,omitempty"`  // per second; zero is as fast as possible
	ScrapeRate float64 `json:"scrape_rate,omitempty"` // per second; zero is one per sample, or unlimited
	Job        bool    `json:"job,omitempty"`
	Cap        int     `json:"cap,omitempty"` // percent
	// CapTolerance is the points by which the cap may be exceeded. Zero leaves that to the judge.
	CapTolerance int   `json:"cap_tolerance,omitempty"`
	MemoryLimit  int64 `json:"memory_limit,omitempty"` // bytes

	Action catalog.TriggerName `json:"action,omitempty"`
}

// Action counts the attempts at an action since its last row. Those that were done count for every agent.
type Action struct {
	Trigger catalog.TriggerName `json:"trigger"`
	Done    int                 `json:"done,omitempty"`
	Failed  int                 `json:"failed,omitempty"`
	// Error is why the latest failed, or was given up at the end of its phase.
	Error string `json:"error,omitempty"`
}

// WorkerState is a step in a worker's life.
type WorkerState string

// The states, in order. A worker that fails goes straight to Ended.
const (
	Started  WorkerState = "started"  // it has a PID and has not touched the GPU
	Ready    WorkerState = "ready"    // it holds its memory
	Running  WorkerState = "running"  // it reports its busy time
	Stopping WorkerState = "stopping" // it is about to be told to end
	Ended    WorkerState = "ended"
)

// Trial is the part that a worker's allocation has in the test of a memory limit.
type Trial string

// The trials, in the order that they are made on each GPU.
const (
	Control      Trial = "control"  // more than any of the others need, without the limiter
	OverLimit    Trial = "over"     // more than the limit
	UnderLimit   Trial = "under"    // less than the limit, and held until the phase ends
	TogetherOver Trial = "together" // less than the limit, but more than UnderLimit leaves of it
)

// ContextAllowance is the bytes that a limiter may count for a process's CUDA context. Those measured take half of it.
const ContextAllowance = 1 << 30

// Worker is the ground truth about one of our GPU processes. The fields from
// PID to Trial come with Started only.
type Worker struct {
	ID    int         `json:"id"`
	State WorkerState `json:"state"`

	PID          int    `json:"pid,omitempty"`           // the host's
	ContainerPID int    `json:"container_pid,omitempty"` // its own
	Container    string `json:"container,omitempty"`     // empty is the main one
	GPU          string `json:"gpu,omitempty"`
	Bytes        int64  `json:"bytes,omitempty"`
	Duty         int    `json:"duty,omitempty"`
	Churn        bool   `json:"churn,omitempty"`
	Trial        Trial  `json:"trial,omitempty"`

	// Since it was ready: the time that passed, that its kernels were told to
	// spin, and that it waited for them.
	Elapsed Millis `json:"elapsed,omitempty"`
	Spun    Millis `json:"spun,omitempty"`
	Waited  Millis `json:"waited,omitempty"`

	Exit  string `json:"exit,omitempty"`  // how it was told to end
	Error string `json:"error,omitempty"` // why it ended otherwise
	// Refused says that a trial's worker ended because CUDA gave it out-of-memory. That is an answer, and no Error.
	Refused bool `json:"refused,omitempty"`
}

// ContainerEnded is the Error of a worker that went down with its container.
const ContainerEnded = "its container ended"

// EventKind classifies an Event.
type EventKind string

// The kinds of event.
const (
	AgentStarted   EventKind = "agent-started"
	AgentExited    EventKind = "agent-exited"
	AgentRestarted EventKind = "agent-restarted"
	AgentOOM       EventKind = "agent-oom"
	AgentOverLimit EventKind = "agent-over-limit" // and is being stopped for it
	AgentLost      EventKind = "agent-lost"       // with Docker or the machine, through no fault of its own
	AgentBlind     EventKind = "agent-blind"      // it cannot see the workers
	TreeUnseen     EventKind = "tree-unseen"      // some of an agent's processes are not sampled
	ReadFailed     EventKind = "read-failed"
	JobStarted     EventKind = "job-started"
	JobSucceeded   EventKind = "job-succeeded"
	JobFailed      EventKind = "job-failed"
	JobQuiet       EventKind = "job-quiet"
	JobStopped     EventKind = "job-stopped" // by gpusoak, because its phase ended
	NVMLHang       EventKind = "nvml-hang"
	NVMLStall      EventKind = "nvml-stall" // a call was overdue when the run ended
	NVMLCrash      EventKind = "nvml-crash"
	NVMLFailed     EventKind = "nvml-failed" // it would not initialise
	ObserverLost   EventKind = "observer-lost"
	Xid            EventKind = "xid"
	Unkillable     EventKind = "unkillable"
	ClockStepped   EventKind = "clock-stepped"
	Resumed        EventKind = "resumed" // every process before it is gone
	Damage         EventKind = "damage"  // made by the reader, for rows that it could not read

	// AnsweredElsewhere says that the phase's request goes to a port on which no agent listens.
	AnsweredElsewhere EventKind = "answered-elsewhere"
)

// Event is something that happened, or a reading that failed.
type Event struct {
	Kind    EventKind `json:"kind"`
	Subject string    `json:"subject,omitempty"` // an agent, a phase or a vantage
	Text    string    `json:"text"`
	Code    int       `json:"code,omitempty"` // of an Xid
	Away    Millis    `json:"away,omitempty"` // of Resumed: the gap, by the wall clock
	// Metric is set when it is a gauge that could not be read.
	Metric catalog.MetricName `json:"metric,omitempty"`
	// End comes with AgentExited.
	End *AgentEnd `json:"end,omitempty"`
}

// Is reports whether the row is an event of that kind.
func (r *Row) Is(kind EventKind) bool { return r.Event != nil && r.Event.Kind == kind }
