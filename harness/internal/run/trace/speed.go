package trace

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
)

const (
	// paceEvery is how often the totals are read while the agent's own pace is measured.
	paceEvery = 25 * time.Millisecond
	// That takes at least shortestPacing. It may take one part in pacingParts of the run, up to
	// longestPacing, which is enough for an agent that polls every 30 s.
	shortestPacing = 4 * time.Second
	pacingParts    = 10
	longestPacing  = 100 * time.Second
)

// speedUp lets the agent run at its own speed until its pace is known, and then starts the fast clock.
// That also spares its start-up, whose time-outs could fire.
func (s *session) speedUp(ctx context.Context) {
	longest := longestPacing
	if s.config.Planned > 0 {
		longest = min(longest, max(shortestPacing, s.config.Planned/pacingParts))
	}
	calls := polling.Paces{}
	work := polling.Paces{}
	var now totals
	for known := false; !known && time.Since(s.began) < longest; {
		if !sleep.For(ctx, paceEvery) {
			return
		}
		s.tree = s.findTree()
		s.findLedgers()
		s.followProcesses()
		now = s.countActivity()
		at := time.Since(s.began)
		calls.Add(at, now.firstGPU)
		work.Add(at, now.work)
		known = calls.Settled(at) || len(now.calls) == 0 && work.Only(record.Waits).Settled(at)
	}

	row := record.SpeedUp{Agent: s.tree.Agent}
	rates := calls.Rates(time.Since(s.began))
	maps.Copy(rates, work.Rates(time.Since(s.began)))
	for _, name := range slices.Sorted(maps.Keys(rates)) {
		row.Usual = append(row.Usual, record.Pace{Name: name, PerSecond: rates[name]})
	}
	if changes := s.activity.changes(s.tree.Agent, now); changes != nil {
		s.write(record.Row{Activity: changes})
	}
	s.checkControl(s.control.SpeedUp(record.Monotonic()))
	s.fast = true
	s.write(record.Row{SpeedUp: &row})
}
