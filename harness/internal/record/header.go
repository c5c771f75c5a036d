// Package record is the run directory: a header, append-only rows and an end
// marker. It stores what happened and draws no conclusion from it.
package record

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Version is the format of the run directories that this package writes.
const Version = 1

// The files of a run directory.
const (
	HeaderFile   = "header.json"
	EndFile      = "end.json"
	ScenarioFile = "scenario.yaml"
	LogDir       = "logs"
	ProfileDir   = "profiles"
)

// Header is what was known when a run began. It repeats the parts of the
// scenario that judging needs, so that a record can still be judged after the
// scenario format has changed.
type Header struct {
	Version   int         `json:"version"`
	Gpusoak   string      `json:"gpusoak"`
	Scenario  string      `json:"scenario"`
	Seed      uint64      `json:"seed"`
	Started   time.Time   `json:"started"`
	Rerun     []string    `json:"rerun"`
	Simulated bool        `json:"simulated"`
	Runtime   string      `json:"runtime,omitempty"`
	Node      result.Node `json:"node"`
	// Nested is set when gpusoak ran in a PID namespace below the driver's, so
	// that other tenants of the GPU may have been hidden from it.
	Nested bool `json:"nested,omitempty"`
	// RSSStep is the bytes by which the kernel's count of resident memory was seen to move at once.
	// It is zero where that count is exact.
	RSSStep int64 `json:"rss_step,omitempty"`
	// UsedBeforeTrial has the bytes in use on each GPU, by UUID, before a context was tried on it.
	UsedBeforeTrial []Share `json:"used_before_trial,omitempty"`
	// Setup is for resuming the run; judging does not look at it.
	Setup Setup `json:"setup,omitzero"`

	Sample  Millis `json:"sample"`
	Planned Millis `json:"planned"` // zero when a job decides the length
	Grace   Millis `json:"grace,omitempty"`
	// IdleBudget is the GPU memory that may be held idle past the grace, in bytes times hours. Zero is no budget.
	IdleBudget float64 `json:"idle_budget,omitempty"`

	Agents   []Agent  `json:"agents,omitempty"`
	Vantages []string `json:"vantages,omitempty"` // those asked for, whether or not the runtime had them
	Checks   []string `json:"checks"`
	// Gauges are the metrics that the run set out to record in gauge rows.
	Gauges []catalog.MetricName `json:"gauges,omitempty"`
	Ignore []string             `json:"ignore,omitempty"`
	Accept []Acceptance         `json:"accept,omitempty"`

	// Library names the injected library whose figures are read from the workers' output. It is empty if none are.
	Library string `json:"library,omitempty"`

	Actions []DescribedAction `json:"actions,omitempty"`
}

// DescribedAction says what an action of the scenario does. Several may count as one trigger.
type DescribedAction struct {
	Trigger catalog.TriggerName `json:"trigger"`
	Does    string              `json:"does"`
}

// Setup is what a run was given besides its scenario.
type Setup struct {
	WorkDir      string   `json:"work_dir,omitempty"`
	DriverRoot   string   `json:"driver_root,omitempty"`
	SimVersion   string   `json:"sim_version,omitempty"`
	SimFaults    []string `json:"sim_faults,omitempty"`
	SimGPUs      int      `json:"sim_gpus,omitempty"`
	EnforceLimit bool     `json:"enforce_limit,omitempty"`
	// Module is the version of NVIDIA's kernel module, which reveals a changed
	// driver even in a run that never loads NVML.
	Module string `json:"module,omitempty"`
}

// Agent is a program under watch. Rows name it by its index in the header.
type Agent struct {
	Name     string         `json:"name"`
	Entry    int            `json:"entry,omitempty"` // which of the scenario's agents it is, or is a match of
	Command  string         `json:"command,omitempty"`
	Version  string         `json:"version,omitempty"`
	Scrape   string         `json:"scrape,omitempty"`
	Limit    int64          `json:"limit,omitempty"`
	Budget   catalog.Budget `json:"budget,omitzero"`
	Accuracy bool           `json:"accuracy,omitempty"` // it publishes figures of processes or GPUs
	// OnlyGPUs is set when all those figures are of GPUs.
	OnlyGPUs bool `json:"only_gpus,omitempty"`
	// Interval is how often it collects, as the scenario or its own settings say. Zero is unknown.
	Interval Millis `json:"interval,omitempty"`
	// Inside is set when those figures may name workers by their PIDs in the
	// main container: the agent shares its namespace, or reads what they log.
	Inside bool `json:"inside,omitempty"`
	// AllowRestarts is set when it is meant to end and come back.
	AllowRestarts bool `json:"allow_restarts,omitempty"`
	// InCgroup is set if it is the whole of a service or a cgroup, which then stands where rows say container.
	InCgroup bool `json:"in_cgroup,omitempty"`
	// Launched is set if gpusoak starts it, and Attached if it does not. Older records have neither.
	Attached bool `json:"attached,omitempty"`
	Launched bool `json:"launched,omitempty"`
	Trace    bool `json:"trace,omitempty"`
	// Speed is how many times fast its timers are to run. Zero is their own speed.
	Speed         int  `json:"speed,omitempty"`
	FastWallClock bool `json:"fast_wall_clock,omitempty"`
}

// Acceptance is a finding that the scenario tolerates. Empty fields match any.
type Acceptance struct {
	Check   string `json:"check"`
	Subject string `json:"subject,omitempty"`
	Metric  string `json:"metric,omitempty"`
	Reason  string `json:"reason"`
}

// End marks a run that shut down in order. A run that was killed has none.
type End struct {
	At Millis `json:"at"`
	// Cut says why the run stopped before its planned end; empty if it did not.
	Cut string `json:"cut,omitempty"`
	// Rows is how many were written, by which a reader knows that it has them all.
	// It is zero where that is not known, as after a failure to write.
	Rows int64 `json:"rows,omitempty"`
}

// Millis is a span, or a time since the run began, on the monotonic clock. That
// time stands still between a run's end and its resumption.
type Millis int64

// MillisOf converts a duration, and drops what is less than a millisecond.
func MillisOf(d time.Duration) Millis { return Millis(d.Milliseconds()) }

// MillisOfHours converts hours.
func MillisOfHours(hours float64) Millis { return Millis(hours * 3.6e6) }

// Duration converts to a time.Duration.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Seconds converts to seconds.
func (m Millis) Seconds() float64 { return float64(m) / 1e3 }

// Hours converts to hours.
func (m Millis) Hours() float64 { return float64(m) / 3.6e6 }
