// Package trend tells a leak from warm-up, caches and noise. It works on
// numbers only: it knows no file format, no clock and no wording of findings.
package trend

// Series is one metric of one subject over time.
type Series struct {
	Hours  []float64 // ascending
	Values []float64 // bytes or counts; NaN is a missing sample

	Count   bool    // descriptors, threads and the like, as opposed to bytes
	Quantum float64 // the last printed digit; zero takes the values' gcd
	Budget  Budget
	Limit   float64 // to forecast against; zero is none

	// Restarts are the hours at which the process's identity changed. When
	// Bare is set identities are unknown, and restarts are found from drops.
	Restarts []float64
	Bare     bool
	// Resumed is set when there are gaps of unknown length between the lives, so
	// that they make no whole.
	Resumed bool

	// Rests are the quiet stretches of a phased run, in order. With them the
	// trigger can be named.
	Rests []Rest
	// Retains is set for the memory of an agent whose metric series were found
	// to leak by this trigger.
	Retains Trigger

	// Processes and Scrapes are running totals at each sample, for a log that
	// carries them. Nil is unknown.
	Processes, Scrapes []float64
}

// Budget is the growth that is tolerated. A zero field is no budget of that kind.
type Budget struct{ PerHour, PerProcess, PerScrape float64 }

// Rest is the quiet stretch after a phase.
type Rest struct {
	From, To float64 // hours
	Phase    int     // which of the scenario's phases it follows
	Repeat   int     // from 1; 0 follows a phase that runs once
	// Totals from the start of the run to the end of this rest.
	BusySeconds, Processes, Scrapes float64
}

// Verdict is what a series shows.
type Verdict int

// The zero verdict is the one that claims nothing.
const (
	Inconclusive Verdict = iota
	Stable
	Leak
)

// Trigger is what drives growth. Its event is a second, a busy second of a
// GPU, a process or a scrape.
type Trigger string

// The triggers, spelled as in a result.
const (
	Time    Trigger = "time"
	Load    Trigger = "load"
	Process Trigger = "process"
	Scrape  Trigger = "scrape"
)

// Interval is an estimate with its 95% bounds.
type Interval struct{ Value, Low, High float64 }

// Cost is the growth for each event of a trigger.
type Cost struct {
	Trigger  Trigger
	PerEvent Interval
}

// Line is a fitted trend: it starts at Value and rises at the outcome's rate.
type Line struct{ From, To, Value float64 }

// Outcome is the judgement of one series.
type Outcome struct {
	Verdict Verdict
	// Reason says why, as a lower-case clause without sizes or rates, such as
	// "it rises in steps that keep coming".
	Reason  string
	Samples int
	Level   float64   // the median of the last half
	PerHour *Interval // nil when there is too little to fit
	Fit     *Line

	RulesOut  float64 // growth per hour that the data excludes; zero is none
	NeedHours float64 // the run length that would rule out the budget, or 0.5 MiB/h; zero is none needed or unknown
	// Creeping is set when a stable series grows steadily, under the margin.
	Creeping bool

	ToLimit *Interval // hours from the last sample; High may be +Inf

	Named      []Cost    // the triggers that drive a leak, the largest first
	Candidates []Trigger // set in place of Named when the phases cannot separate these
	Costs      []Cost    // every trigger that the run exercised; High bounds what a pass rules out
}
