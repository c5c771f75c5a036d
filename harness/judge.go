package harness

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/convert"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/record/bundle"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// JudgeOptions change how a run or a log is judged. The zero value changes nothing.
type JudgeOptions struct {
	Budget scenarios.Budget // for memory, in place of the run's own
	Limit  scenarios.Size   // for memory, in place of the run's own
	// AllSamples leaves the result's series unthinned, at a cost in memory. It changes no finding.
	AllSamples bool
}

// Judge judges a run, finished or not. The path is that of its directory, or
// of an archive made by [Bundle], which is read in place and never unpacked.
func Judge(path string, options JudgeOptions) (*result.Result, error) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		return judgeBundle(path, options)
	}
	stored, err := record.Open(path)
	if err != nil {
		return nil, err
	}
	return judgeAsAsked(stored, options)
}

func judgeBundle(path string, options JudgeOptions) (*result.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open the bundle: %w", err)
	}
	defer file.Close()
	stored, err := bundle.Read(file)
	if err != nil {
		return nil, err
	}
	return judgeAsAsked(stored, options)
}

func judgeAsAsked(stored *record.Record, options JudgeOptions) (*result.Result, error) {
	if err := checkBudgetNames(options.Budget, stored.Header); err != nil {
		return nil, err
	}
	return judgeRecord(stored, options), nil
}

func judgeRecord(stored *record.Record, options JudgeOptions) *result.Result {
	for i := range stored.Header.Agents {
		agent := &stored.Header.Agents[i]
		if options.Budget != (scenarios.Budget{}) {
			agent.Budget = convert.Budget(options.Budget)
		}
		if options.Limit > 0 {
			agent.Limit = int64(options.Limit)
		}
	}
	r := checks.Judge(checks.Input{
		Header:     stored.Header,
		End:        stored.End,
		Live:       stored.Live,
		Rows:       stored.Rows,
		AllSamples: options.AllSamples,
	})
	if !r.Complete {
		r.Run.PlannedSeconds = stored.Header.Planned.Seconds()
	}
	return r
}

// checkBudgetNames catches a misspelt unit of time, which reads as the name of an action.
func checkBudgetNames(budget scenarios.Budget, header record.Header) error {
	known := []string{"h", "d", string(catalog.Process), string(catalog.Scrape), string(catalog.Job)}
	if slices.ContainsFunc(header.Agents, func(a record.Agent) bool { return a.Trace }) {
		known = append(known, string(catalog.Poll))
	}
	for _, action := range header.Actions {
		known = append(known, string(action.Trigger))
	}
	for _, name := range slices.Sorted(maps.Keys(budget.PerAction())) {
		if !slices.Contains(known, name) {
			const format = "the budget is per %q, which is neither a unit of time nor an action of the run: use %s"
			return fmt.Errorf(format, name, words.List(slices.Compact(known), "or"))
		}
	}
	return nil
}
