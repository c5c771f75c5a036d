package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// A limiter swings about its cap, so the mean may be over it by this many
	// points or by this share of it, whichever is more.
	capPoints = 5
	capShare  = 0.2
	// capMargin is how far over the allowance an uncapped worker must get for
	// the trial to show anything.
	capMargin = 10
	// mostStretches finds the middle of a trial to within 1% of its length.
	mostStretches = 256
)

// caps judges declared utilization caps by the host's reading, which the
// limiter cannot touch, over the later half of each trial, when it has settled.
type caps struct {
	*knowledge
	trials    []*trial // one for each phase with a cap
	otherLoad bool     // some phase has busy workers and no cap
}

type trial struct {
	evidence
	record.Phase
	uncapped, capped map[string]*course // of the pass under way, by GPU
	worst, reach     float64
}

func (c *caps) observe(row *record.Row, v *view) {
	if row.Worker != nil && row.Worker.Duty > 0 && !row.Worker.Churn && c.stage.Cap == 0 {
		c.otherLoad = true
	}
	if row.Phase != nil && row.Phase.Stage == record.Uncapped {
		t := c.trial()
		c.judge(t)
		t.uncapped, t.capped = map[string]*course{}, map[string]*course{}
	}
	if v == nil || v.Vantage != record.Host || c.stage.Cap == 0 || !holdsStill(v) {
		return
	}
	t := c.trial()
	readings := t.capped
	if c.stage.Stage == record.Uncapped {
		readings = t.uncapped
	}
	switch {
	case v.obstacle.what != "":
		t.obstacle = v.obstacle
	case !t.answered(record.RatesCall, v.Rates):
	case c.strangerBusy[v.GPU] >= c.began:
		t.obstacle = problem{"another process was using " + v.GPU, "Run on a GPU with no other tenant."}
	case readings != nil:
		if readings[v.GPU] == nil {
			readings[v.GPU] = &course{}
		}
		readings[v.GPU].add(float64(v.Busy))
	}
}

func (c *caps) trial() *trial {
	at := slices.IndexFunc(c.trials, func(t *trial) bool { return t.Index == c.stage.Index })
	if at < 0 {
		at, c.trials = len(c.trials), append(c.trials, &trial{Phase: c.stage})
	}
	return c.trials[at]
}

// course is a trial's readings, summed in stretches that double as it goes on.
type course struct {
	sums      []float64
	doublings int
	count     int
}

func (c *course) add(value float64) {
	if c.count>>c.doublings == mostStretches {
		for i := range mostStretches / 2 {
			c.sums[i] = c.sums[2*i] + c.sums[2*i+1]
		}
		c.sums, c.doublings = c.sums[:mostStretches/2], c.doublings+1
	}
	if c.count>>c.doublings == len(c.sums) {
		c.sums = append(c.sums, 0)
	}
	c.sums[len(c.sums)-1] += value
	c.count++
}

func (c *course) laterMean() (mean float64, polls int) {
	if c == nil {
		return 0, 0
	}
	half := len(c.sums) / 2
	polls = c.count - half<<c.doublings
	// One division keeps level readings exact, so that they never tip over a bound that they only meet.
	var total float64
	for _, sum := range c.sums[half:] {
		total += sum
	}
	return total / float64(polls), polls
}

func (c *caps) judge(t *trial) {
	// Near 100% the allowance shrinks, or no reading could exceed it.
	allowed := float64(t.Cap) + min(max(capPoints, capShare*float64(t.Cap)), float64(100-t.Cap)/2)
	for _, gpu := range slices.Sorted(maps.Keys(t.capped)) {
		free, freePolls := t.uncapped[gpu].laterMean()
		held, heldPolls := t.capped[gpu].laterMean()
		switch {
		case t.obstacle.what != "" || min(freePolls, heldPolls) < persistent:
		case held > allowed:
			t.fail("cap", fmt.Sprintf("The cap of %d%% does not hold: under it a worker kept %s %.0f%% busy, and without it %.0f%%.", t.Cap, gpu, held, free),
				"A limiter that joins NVML's process list to its utilization samples fails where they use different PIDs: run driver-check, and look at pid-namespace.")
		case free <= allowed || free < min(allowed+capMargin, 99):
			t.obstacle = problem{fmt.Sprintf("even without the cap the worker kept %s only %.0f%% busy", gpu, free), "Declare a lower cap, or free the node's CPUs."}
		default:
			t.judged += heldPolls
			t.worst, t.reach = max(t.worst, held), free
		}
	}
}

func (c *caps) findings() []result.Finding {
	var findings []result.Finding
	for _, t := range c.trials {
		c.judge(t)
		passed := fmt.Sprintf("The cap of %d%% holds: under it a worker kept the GPU %.0f%% busy, and without it %.0f%%.", t.Cap, t.worst, t.reach)
		findings = append(findings, c.polledThroughout(record.Host, t.finding(catalog.UtilizationCheck, "cap in "+t.Name, passed,
			problem{"the worker did not run for long enough both with the cap and without", "Give the phase at least 10 seconds, and see the run-valid finding."})))
	}
	return findings
}
