package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/convert"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// logBudget matches the names in a user's budget with the running totals of some logs.
type logBudget struct {
	given scenarios.Budget
	// names are those of its events, as the user wrote them.
	names []string
	// found has the totals of all logs so far.
	found map[catalog.TriggerName]bool
}

func newLogBudget(given scenarios.Budget) (*logBudget, error) {
	b := &logBudget{
		given: given,
		names: slices.Sorted(maps.Keys(given.PerAction())),
		found: map[catalog.TriggerName]bool{},
	}
	written := map[catalog.TriggerName]string{}
	for _, name := range b.names {
		trigger := logs.TriggerName(name)
		if other := written[trigger]; other != "" {
			return nil, fmt.Errorf("--budget has two budgets for the same events, per %s and per %s", other, name)
		}
		written[trigger] = name
	}
	return b, nil
}

// addTotals takes note of the totals of a log's series.
func (b *logBudget) addTotals(all []series.Series) {
	for _, s := range all {
		for trigger := range s.Totals {
			b.found[trigger] = true
		}
	}
}

// forSeries gives the budget under the names that a series has for its events.
func (b *logBudget) forSeries(s series.Series) catalog.Budget {
	budget := convert.Budget(b.given)
	for _, name := range b.names {
		written := catalog.TriggerName(name)
		if s.Totals[written] == nil {
			bytes := budget.PerEvent[written]
			delete(budget.PerEvent, written)
			budget.PerEvent[logs.TriggerName(name)] = bytes
		}
	}
	return budget
}

// coverTotals lets a budget by time alone cover the events of totals that the user did not ask
// about: a series that is within it passes without them. Any other keeps them, to name its trigger.
func (b *logBudget) coverTotals(c leak.Case) leak.Case {
	without := c
	without.Totals = maps.Clone(c.Totals)
	maps.DeleteFunc(without.Totals, func(trigger catalog.TriggerName, _ []float64) bool { return !trigger.IsBuiltIn() })
	if c.Budget.PerHour == 0 || len(b.names) > 0 || len(without.Totals) == len(c.Totals) {
		return c
	}
	if finding, _ := leak.Judge(without); finding.Verdict == result.Pass {
		return without
	}
	return c
}

// check refuses a name that no log has a total for. If no log was read, their own errors say more.
func (b *logBudget) check(sources []result.Source) error {
	var unread []string
	for _, source := range sources {
		if source.Error != "" {
			unread = append(unread, fmt.Sprintf("; %q was not read: %s", source.Name, source.Error))
		}
	}
	if len(unread) == len(sources) {
		return nil
	}
	for _, name := range b.names {
		if !b.found[catalog.TriggerName(name)] && !b.found[logs.TriggerName(name)] {
			return fmt.Errorf("--budget is per %q, which is neither a unit of time, as in 5MiB/d, nor a running total "+
				"in the logs (%s): correct it, or name its column with --trigger%s",
				name, b.listFound(), strings.Join(unread, ""))
		}
	}
	return nil
}

func (b *logBudget) listFound() string {
	if len(b.found) == 0 {
		return "they have none"
	}
	var names []string
	for _, trigger := range slices.Sorted(maps.Keys(b.found)) {
		names = append(names, string(trigger))
	}
	return "they have " + strings.Join(names, ", ")
}
