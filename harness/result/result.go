// Package result is the plain data that judging produces and reports show. Its
// JSON form is result.json. Values are in their metric's unit, and times are seconds
// from the start of the run unless a name says otherwise.
package result

import "time"

// Version is the format of a result.
const Version = 1

// Verdict is the outcome of a check, or of a whole run.
type Verdict string

// Fail outranks Inconclusive, which outranks Pass.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Result is all the findings of a run or an analysis, with their evidence.
type Result struct {
	Version     int       `json:"version"`
	Verdict     Verdict   `json:"verdict"`
	Complete    bool      `json:"complete"`
	Simulated   bool      `json:"simulated"`
	Provisional bool      `json:"provisional,omitempty"` // the run is still going
	Counts      Counts    `json:"counts"`
	Findings    []Finding `json:"findings"`

	Run     *Run     `json:"run,omitempty"` // nil for an analysis
	Node    *Node    `json:"node,omitempty"`
	Sources []Source `json:"sources,omitempty"` // of an analysis
	Agents  []Agent  `json:"agents,omitempty"`
	Phases  []Phase  `json:"phases,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	Series  []Series `json:"series,omitempty"`
	Events  []Event  `json:"events,omitempty"`
	Driver  *Driver  `json:"driver,omitempty"` // nil when NVML was not observed
}

// Counts is how much load there was.
type Counts struct {
	Processes int `json:"processes"` // workers that reached a GPU
	Scrapes   int `json:"scrapes"`
}

// Run says what was run, and how to run it again.
type Run struct {
	Scenario string    `json:"scenario"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Seed     uint64    `json:"seed"`
	Runtime  string    `json:"runtime,omitempty"` // empty when there were no workers
	Gpusoak  string    `json:"gpusoak"`           // the version that recorded it
	Rerun    string    `json:"rerun"`             // a command line, quoted for a POSIX shell
	// Trace is the command to run next, to name the line of a leak that this run found without tracing.
	Trace string `json:"trace,omitempty"`
	// PlannedSeconds is the length that an incomplete run was to have, if it had one.
	PlannedSeconds float64 `json:"planned_seconds,omitempty"`
}

// Node is the machine that a run was on.
type Node struct {
	Host        string `json:"host"`
	OS          string `json:"os,omitempty"`
	Kernel      string `json:"kernel"`
	CPUs        int    `json:"cpus"`
	MemoryBytes int64  `json:"memory_bytes"`
	Cgroup      string `json:"cgroup,omitempty"` // v1 or v2
	Driver      string `json:"driver,omitempty"`
	CUDA        string `json:"cuda,omitempty"`
	GPUs        []GPU  `json:"gpus,omitempty"` // those of the run
}

// GPU is one device.
type GPU struct {
	UUID        string `json:"uuid"`
	Index       int    `json:"index"` // NVML's
	Name        string `json:"name"`
	MemoryBytes int64  `json:"memory_bytes"`
	MIG         bool   `json:"mig,omitempty"`
	// NUMA is set when the GPU's memory is a NUMA node, which the kernel manages, as on Grace Hopper.
	NUMA bool `json:"numa,omitempty"`
	// ComputeMode is exclusive or prohibited, or empty when any number of processes may use the GPU.
	ComputeMode string `json:"compute_mode,omitempty"`
}

// Source says what an analysed file was taken for.
type Source struct {
	Name    string   `json:"name"`
	Error   string   `json:"error,omitempty"` // why it could not be read; the other fields are then empty
	Format  string   `json:"format,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Unit    string   `json:"unit,omitempty"`
	Samples int      `json:"samples"`
	Skipped int      `json:"skipped"`            // lines
	LeftOut int      `json:"left_out,omitempty"` // those of the skipped lines that look like samples
	Notes   []string `json:"notes,omitempty"`
}

// Agent is a program that was watched.
type Agent struct {
	Name       string  `json:"name"`
	Command    string  `json:"command,omitempty"`
	Version    string  `json:"version,omitempty"`
	Restarts   int     `json:"restarts"`
	CPUPercent float64 `json:"cpu_percent"` // of one core, over the run

	Trace *Trace `json:"trace,omitempty"` // nil unless it was to be traced or sped up
	Speed *Speed `json:"speed,omitempty"` // nil unless it was to be sped up
}

// Phase is one pass through a phase of the scenario. The rests are the gaps between.
type Phase struct {
	Name      string  `json:"name"`
	Repeat    int     `json:"repeat"` // from 1; 0 for a phase that runs once
	Warmup    bool    `json:"warmup,omitempty"`
	From      float64 `json:"from"`
	To        float64 `json:"to"`
	Processes int     `json:"processes,omitempty"`
	Scrapes   int     `json:"scrapes,omitempty"`
	ChurnRate float64 `json:"churn_rate,omitempty"` // processes a second that were reached
	Action    string  `json:"action,omitempty"`     // the name of its action
	Actions   int     `json:"actions,omitempty"`    // how often that was done
}

// Action is something that was done to the agents again and again. Its name is that of its trigger.
type Action struct {
	Name   string `json:"name"`
	Does   string `json:"does,omitempty"` // in a few words, such as the request's method and URL
	Done   int    `json:"done"`           // over the whole run
	Failed int    `json:"failed"`
}

// Event is something that happened and is not a reading.
type Event struct {
	At      float64 `json:"at"`
	Kind    string  `json:"kind"`
	Subject string  `json:"subject,omitempty"`
	Text    string  `json:"text"`
	Count   int     `json:"count,omitempty"` // when it happened more than once; At is the first
}
