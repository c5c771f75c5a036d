package samples

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// noTotal marks a moment without a running total, which is never negative.
const noTotal = -1

// SetTotal records a trigger's running total at a moment. A cell that is not a number gives none.
func (c *Collector) SetTotal(trigger catalog.TriggerName, moment int, cell string) {
	totals := c.totals[trigger]
	n, isNumber := numbers.Parse(cell)
	if !isNumber {
		if moment < len(totals) {
			totals[moment] = noTotal
		}
		return
	}
	for len(totals) <= moment {
		totals = append(totals, noTotal)
	}
	totals[moment] = n.Value
	if n.Ambiguous != 0 {
		totals[moment] = numbers.AsThousands(n.Value) // a count has no fractions
	}
	c.totals[trigger] = totals
}

// runningTotals returns each trigger's total at each of a chain's samples. It is nil if there are none.
func (c *Collector) runningTotals(lives chain) map[catalog.TriggerName][]float64 {
	var all map[catalog.TriggerName][]float64
	for _, counter := range column.Counters {
		totals := c.runningTotal(lives, counter)
		if totals == nil {
			continue
		}
		if all == nil {
			all = map[catalog.TriggerName][]float64{}
		}
		all[counter.Trigger] = totals
	}
	return all
}

// runningTotal is nil unless the column has a value at the first sample and never
// falls. A later gap keeps the value before it.
func (c *Collector) runningTotal(lives chain, counter column.Counter) []float64 {
	byMoment := c.totals[counter.Trigger]
	var totals []float64
	last := float64(noTotal)
	for _, t := range lives {
		for _, s := range t.samples {
			if int(s.moment) < len(byMoment) && byMoment[s.moment] != noTotal {
				if byMoment[s.moment] < last {
					c.Notes.Add("the count of %s falls, so it is no running total and was left out", counter.Plural)
					return nil
				}
				last = byMoment[s.moment]
			}
			if last == noTotal {
				return nil
			}
			totals = append(totals, last)
		}
	}
	return totals
}
