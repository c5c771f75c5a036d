package result

// Fleet is the runs of many nodes, taken together.
type Fleet struct {
	Version   int     `json:"version"`
	Kind      string  `json:"kind"`      // "fleet", which tells its JSON from a result's
	Verdict   Verdict `json:"verdict"`   // the worst of its nodes'
	Complete  bool    `json:"complete"`  // every node has a run that reached its end
	Simulated bool    `json:"simulated"` // any run was
	// Findings has one for each question that some node did not pass.
	Findings []FleetFinding `json:"findings"`

	Groups   []Group     `json:"groups"`
	Outliers []Outlier   `json:"outliers,omitempty"`
	Nodes    []FleetNode `json:"nodes"` // by name

	// Calls are the NVML calls that do worse on a newer driver, or on some nodes. They change no verdict.
	Calls []CallDifference `json:"calls,omitempty"`
	// Surveys has each set of NVML's answers once, however many nodes gave it.
	Surveys []Survey `json:"surveys,omitempty"`
}

// FleetNode is a node that was to be tested.
type FleetNode struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Reason says why the node is inconclusive, or why its run is not the whole story.
	Reason string `json:"reason,omitempty"`
	// Disturbed is set when it has a run that cannot pass it, whatever that run's findings are.
	Disturbed bool   `json:"disturbed,omitempty"`
	Driver    string `json:"driver,omitempty"`
	Model     string `json:"model,omitempty"` // of its GPUs
	// GPUs is how many it is known to have, and Untested how many of those no
	// valid run tested to its end. Untested GPUs leave the verdict as it is.
	GPUs     int `json:"gpus"`
	Untested int `json:"untested"`
	// Path is its run and Report that run's HTML report, where it has them.
	// Those of a fleet directory are relative to it.
	Path   string `json:"path,omitempty"`
	Report string `json:"report,omitempty"`
	// Result lacks the run's series, phases, events and workers, and the words
	// of the findings that passed. It is nil when there is no run to be read.
	Result *Result `json:"result,omitempty"`
	// Survey is the place of its answers among the fleet's surveys, from 1. The survey
	// in its own result then has only the calls that took a tenth of a millisecond.
	Survey int `json:"survey,omitempty"`
}

// Group is the nodes that ran one scenario on one driver version and GPU model.
// A node without a result is in no group.
type Group struct {
	Driver       string `json:"driver"` // empty, as is Model, for runs that used no GPU
	Model        string `json:"model"`
	Scenario     string `json:"scenario"`
	Simulated    bool   `json:"simulated"`
	Failed       int    `json:"failed"`
	Inconclusive int    `json:"inconclusive"`
	Passed       int    `json:"passed"`
}

// FleetFinding is one check's verdict on one subject, on all the nodes that
// share it. Its summary gives the spread; its first detail is one node's own.
type FleetFinding struct {
	Finding
	Follows Cause `json:"follows,omitempty"` // of a failure
	// Drivers and Models are those that it follows.
	Drivers []string `json:"drivers,omitempty"`
	Models  []string `json:"models,omitempty"`
	Nodes   []string `json:"nodes"`
}

// Cause is what sets the nodes that fail a check apart from those that pass it.
type Cause string

// A driver is named only where one model was run on several, and a model only
// where several were run on one driver.
const (
	FollowsDriver Cause = "driver"
	FollowsModel  Cause = "model"
	FollowsBoth   Cause = "driver-and-model" // a driver, on some models only
	FollowsAll    Cause = "all"              // no node passed
	FollowsNodes  Cause = "nodes"            // neither the driver nor the model sets them apart
	Confounded    Cause = "confounded"       // the failing nodes differ in several ways at once
)

// Outlier is a node that stands out among those of its group. Being one does
// not change its verdict.
type Outlier struct {
	Node    string `json:"node"`
	Check   string `json:"check"`
	Subject string `json:"subject"`
	Metric  Metric `json:"metric,omitempty"`
	Summary string `json:"summary"`
}
