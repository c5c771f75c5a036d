package result

import "time"

// History is a series of runs, with the newest set against those before it.
type History struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"` // "history", which tells its JSON from a result's
	// Verdict is Fail when the newest run is worse, whatever its own verdict is.
	Verdict   Verdict  `json:"verdict"`
	Simulated bool     `json:"simulated"` // any run was
	Findings  []Change `json:"findings"`

	Runs   []HistoryRun `json:"runs"` // oldest first
	Tracks []Track      `json:"tracks,omitempty"`
}

// HistoryRun is one run of a history.
type HistoryRun struct {
	Path      string    `json:"path"`
	Scenario  string    `json:"scenario,omitempty"` // empty for an analysis
	Started   time.Time `json:"started"`
	Verdict   Verdict   `json:"verdict"`
	Simulated bool      `json:"simulated"`
	// LeftOut says why the newest run is not held against this one.
	LeftOut string `json:"left_out,omitempty"`
	// Differences are the driver and the agents' releases, tracing and speed, where they are not
	// those of the run before.
	Differences []Difference `json:"differences,omitempty"`
	Latency     []Latency    `json:"latency,omitempty"`
}

// Track is one metric of one subject from run to run, by its name in the newest.
type Track struct {
	Subject string       `json:"subject"`
	Metric  Metric       `json:"metric"`
	Unit    Unit         `json:"unit,omitempty"`
	Points  []TrackPoint `json:"points"`
}

// TrackPoint is the figures of one run's leak finding.
type TrackPoint struct {
	Run     int       `json:"run"` // an index into the history's runs
	Verdict Verdict   `json:"verdict"`
	Level   float64   `json:"level"`
	PerHour *Interval `json:"per_hour,omitempty"`
	// Speed is the agent's hours, which PerHour is in, for each real one. Zero is one.
	Speed float64 `json:"speed,omitempty"`
}
