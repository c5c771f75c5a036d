// Package scenarios is the scenario file format: its types, a strict reader
// and the built-in scenarios. It starts nothing and knows nothing of the node.
package scenarios

import "time"

// Scenario says which agents to watch, what load to put on the node and which
// checks to make.
type Scenario struct {
	Version     int           `yaml:"version"`
	Name        string        `yaml:"name"`
	Description string        `yaml:"description"`
	Sample      time.Duration `yaml:"sample"` // between samples of an agent; 1s by default
	Repeat      int           `yaml:"repeat"` // of the phases that are neither warm-up nor once; at least 1
	Rest        time.Duration `yaml:"rest"`   // after each phase; zero is no rest
	Budget      Budget        `yaml:"budget"` // for agents that have none of their own
	Agents      []Agent       `yaml:"agents"`
	Phases      []Phase       `yaml:"phases"`
	Checks      []string      `yaml:"checks"`   // empty is every check that the phases give evidence for
	Vantages    []string      `yaml:"vantages"` // of NVML observers besides the host's: inside, neighbour
	Inject      Inject        `yaml:"inject"`
	Grace       time.Duration `yaml:"grace"`  // how long a holder of GPU memory may idle; 10s by default
	Ignore      []string      `yaml:"ignore"` // patterns of command lines that may hold GPU memory
	Accept      []Acceptance  `yaml:"accept"`

	// IdleBudget is how much GPU memory may be held idle past the grace, over the whole run. Zero is no budget.
	IdleBudget ByteHours `yaml:"idle_budget"`
}

// Inject is what workers and the inside observer are started with.
type Inject struct {
	Env     map[string]string `yaml:"env"`
	Preload string            `yaml:"preload"` // a shared library on the host

	// Accuracy locates the figures that the library writes to the workers' output.
	Accuracy Accuracy `yaml:"accuracy"`
}

// Acceptance marks a known finding, which is then shown but does not fail the run.
type Acceptance struct {
	Check   string `yaml:"check"`
	Subject string `yaml:"subject"` // empty is any
	Metric  string `yaml:"metric"`  // empty is any
	Reason  string `yaml:"reason"`
}

// Program is something of the user's that gpusoak starts: an agent or a job.
type Program struct {
	Command []string          `yaml:"command"`
	Env     map[string]string `yaml:"env"`
	TTY     bool              `yaml:"tty"`
	User    string            `yaml:"user"` // a name, UID or UID:GID

	// StopSignal is sent to end it. Zero is SIGTERM, or an image's own stop signal.
	StopSignal Signal `yaml:"stop_signal"`

	// The keys below Image need it.
	Image        string   `yaml:"image"`
	Mounts       []string `yaml:"mounts"` // HOST:CONTAINER or HOST:CONTAINER:ro
	CapAdd       []string `yaml:"cap_add"`
	Network      string   `yaml:"network"`       // host (also when empty), none or a Docker network
	PIDNamespace string   `yaml:"pid_namespace"` // host (also when empty), workers or own
}

// Agent is a program under watch. It is launched (Command, Image or both) or
// attached to (PID, Match, Service, Cgroup, Container or Pod; Container narrows Pod, and Match all but PID).
type Agent struct {
	Name      string `yaml:"name"`
	Program   `yaml:",inline"`
	PID       int      `yaml:"pid"`
	Match     string   `yaml:"match"`   // a pattern over command lines; each match is an agent of its own
	Service   string   `yaml:"service"` // a systemd unit
	Cgroup    string   `yaml:"cgroup"`  // a control group, by its path or its directory
	Container string   `yaml:"container"`
	Pod       string   `yaml:"pod"`       // a label selector over the Kubernetes pods of this node
	Namespace string   `yaml:"namespace"` // of those pods; empty is gpusoak's own
	Version   string   `yaml:"version"`   // the agent's release, for comparisons between runs
	Scrape    string   `yaml:"scrape"`    // its Prometheus page
	Pprof     string   `yaml:"pprof"`     // its /debug/pprof URL
	Budget    Budget   `yaml:"budget"`
	Limit     Size     `yaml:"limit"` // zero is the cgroup's, if any
	Accuracy  Accuracy `yaml:"accuracy"`

	ScrapeConfig `yaml:",inline"` // needs Scrape

	// AllowRestarts says that it is meant to end and come back. One that was launched is launched again.
	AllowRestarts bool `yaml:"allow_restarts"`

	// These need an agent that is launched. Trace judges its allocations by site, in place of its memory.
	Trace bool `yaml:"trace"`
	// Speed is how many times fast its timers run. Zero is their own speed.
	Speed int `yaml:"speed"`
	// FastWallClock speeds up its time of day too, for an agent that paces itself by that.
	FastWallClock bool `yaml:"fast_wall_clock"`
}

// Accuracy says where an agent publishes figures of processes or of GPUs, so that they can
// be compared with what the workers really use. The zero value means that it publishes none.
type Accuracy struct {
	Preset      string `yaml:"preset"` // fills the figures that are not given
	Memory      Figure `yaml:"memory"`
	Utilization Figure `yaml:"utilization"`

	// Interval is how often the agent collects its figures of GPUs. Zero leaves it to the run to show.
	Interval time.Duration `yaml:"interval"`
}

// Figure locates one figure of each process or of each GPU: a Metric on the agent's
// page, or a Pattern over the agent's output, a File or a Command's output. A
// Pattern has the group value, and pid for a process or else gpu for a GPU.
type Figure struct {
	Metric   string   `yaml:"metric"`
	PIDLabel string   `yaml:"pid_label"` // pid by default
	GPULabel string   `yaml:"gpu_label"` // in place of PIDLabel: the label with a GPU's UUID or index
	Pattern  string   `yaml:"pattern"`
	File     string   `yaml:"file"`
	Command  []string `yaml:"command"`
	Unit     string   `yaml:"unit"` // B, KiB, MiB, GiB, kB, MB or GB for memory; percent or ratio for utilization
}

// Phase is a stretch of time with one kind of load, or none.
type Phase struct {
	Name     string        `yaml:"name"`
	Duration time.Duration `yaml:"duration"` // zero, with a job that is waited for, is no limit
	Warmup   bool          `yaml:"warmup"`   // runs once and is not judged for leaks
	Once     bool          `yaml:"once"`     // runs once, before the repeats
	Workers  []Worker      `yaml:"workers"`
	Churn    *Churn        `yaml:"churn"`
	Scrapes  Rate          `yaml:"scrapes"` // zero is one for each sample
	Job      *Job          `yaml:"job"`
	Action   *Action       `yaml:"action"`

	// UtilizationCap is the percentage that the injected library must hold a
	// flat-out worker to. Zero is no cap.
	UtilizationCap int `yaml:"utilization_cap"`
	// CapTolerance is the points of percent by which the mean may exceed UtilizationCap. Zero is the default.
	CapTolerance int `yaml:"cap_tolerance"`
	// MemoryLimit is the GPU memory that the injected library must hold a worker to. Zero is no limit.
	MemoryLimit Size `yaml:"memory_limit"`
}

// Worker is a GPU process that lasts for its phase, on each GPU of the run.
type Worker struct {
	Memory    Size   `yaml:"memory"`
	Duty      int    `yaml:"duty"`      // percent of the time that it keeps the GPU busy
	Container string `yaml:"container"` // workers with one name share a container; empty is the main one
}

// Churn starts and ends short-lived workers, on each GPU in turn.
type Churn struct {
	Rate       Rate          `yaml:"rate"`
	Parallel   int           `yaml:"parallel"` // the most that are alive at once
	Lifetime   time.Duration `yaml:"lifetime"` // from when a worker holds its memory
	Memory     Size          `yaml:"memory"`
	Duty       int           `yaml:"duty"`
	Exits      []string      `yaml:"exits"`      // clean, sigterm, sigkill; drawn by the seed
	Containers string        `yaml:"containers"` // shared (also when empty), or each for a container per process
}

// Job is the user's own load.
type Job struct {
	Program `yaml:",inline"`

	// Wait ends the phase when the job exits or goes quiet, and leaves what it
	// started alone until the run ends. Such a job may take its command from
	// the command line.
	Wait bool `yaml:"wait"`
}

// Size is a number of bytes.
type Size int64

// Rate is a number of events a second. Flat out is +Inf.
type Rate float64
