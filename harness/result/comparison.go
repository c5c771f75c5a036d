package result

// Comparison is a new run set against an old one, or a new fleet against an old one.
type Comparison struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"` // "comparison", which tells its JSON from a result's
	// Verdict is Fail when something got worse, whatever the runs' own verdicts are.
	// If a fix is to be shown, it is Pass only when what failed is shown to be gone.
	Verdict   Verdict  `json:"verdict"`
	Simulated bool     `json:"simulated"` // either run was
	Findings  []Change `json:"findings"`

	Differences []Difference `json:"differences,omitempty"`
	Pairs       []Pair       `json:"pairs,omitempty"`
	Sites       []SitePair   `json:"sites,omitempty"` // of the agents that both runs traced
	Old         Entry        `json:"old"`
	New         Entry        `json:"new"`
}

// Entry is a result with the path that it came from.
type Entry struct {
	Path   string  `json:"path"`
	Result *Result `json:"result,omitempty"`
	// Fleet stands in for Result when fleets are compared. Its nodes lack their results.
	Fleet *Fleet `json:"fleet,omitempty"`
}

// Change is a finding about what a run shows that earlier ones did not. Its
// verdict follows from its direction.
type Change struct {
	Direction Direction `json:"direction"`
	Finding
	// Nodes are those of a fleet on which it went this way, unless that is Same.
	Nodes []string `json:"nodes,omitempty"`
}

// Direction is the way in which something changed.
type Direction string

// Worse fails, Unsettled is inconclusive, and the others pass.
const (
	Worse     Direction = "worse"
	Unsettled Direction = "unsettled" // it may be worse
	Failing   Direction = "failing"   // as it was before
	Noted     Direction = "noted"     // accepted, or with too little evidence to count
	Better    Direction = "better"
	Same      Direction = "same"
)

// These are what became of an old failure when a fix is to be shown. Such a comparison
// always has one of them, and no other does. NotFixed fails, and NotShown is inconclusive.
const (
	Fixed    Direction = "fixed"
	NotFixed Direction = "not-fixed"
	NotShown Direction = "not-shown" // it may still be there
)

// Difference is a fact of the node, the run or an agent that two runs do not share.
type Difference struct {
	Fact string `json:"fact"`
	Old  string `json:"old"` // empty when the run lacks it
	New  string `json:"new"`
}

// Pair is the findings of two runs on one question. One of them may be nil.
type Pair struct {
	Old *Finding `json:"old,omitempty"`
	New *Finding `json:"new,omitempty"`
	// PerHour is the new growth less the old, when both were measured.
	PerHour *Interval `json:"per_hour,omitempty"`
}

// SitePair is an agent's allocation sites of one heap, function and file name, in two runs. Each
// side adds them up, and has no samples. It is nil if that run lists no such site or cache.
type SitePair struct {
	Subject   string    `json:"subject"`
	Direction Direction `json:"direction"`
	Old       *Site     `json:"old,omitempty"`
	New       *Site     `json:"new,omitempty"`
}
