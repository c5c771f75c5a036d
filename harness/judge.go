package harness

import (
	"github.com/gpusoak/gpusoak/harness/internal/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// JudgeOptions change how a run or a log is judged. The zero value changes nothing.
type JudgeOptions struct {
	Budget scenarios.Budget // for memory, in place of the run's own
	Limit  scenarios.Size   // likewise
	// AllSamples leaves the result's series unthinned, at a cost in memory.
	AllSamples bool
}

// Judge judges the run in dir, finished or not.
func Judge(dir string, options JudgeOptions) (*result.Result, error) {
	stored, err := record.Open(dir)
	if err != nil {
		return nil, err
	}
	for i := range stored.Header.Agents {
		agent := &stored.Header.Agents[i]
		if options.Budget != (scenarios.Budget{}) {
			agent.Budget = record.Budget(options.Budget)
		}
		if options.Limit > 0 {
			agent.Limit = int64(options.Limit)
		}
	}
	return checks.Judge(checks.Input{Header: stored.Header, End: stored.End, Live: stored.Live, Rows: stored.Rows, AllSamples: options.AllSamples}), nil
}
