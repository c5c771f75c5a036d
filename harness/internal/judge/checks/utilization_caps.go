package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// A limiter swings about its cap, so the mean may be over it by this many
	// points or by this share of it, whichever is more.
	capPoints = 5
	capShare  = 0.2
	// capMargin is how many points over the allowance an uncapped worker must get for
	// the trial to show anything. At saturatedPercent it can get no further.
	capMargin        = 10
	saturatedPercent = 99
	// mostBuckets finds the middle of a trial to within 1% of its length.
	mostBuckets = 256
)

// capTrials is the part of utilization that judges declared caps. It goes by the host's
// reading, which the limiter cannot touch, over the later half of each trial, when that has settled.
type capTrials struct {
	run    *state.Run
	trials []*capTrial // one for each phase with a cap
	// otherLoad is set if some phase has busy workers and no cap.
	otherLoad bool
}

// capTrial runs a worker without the cap, and then under it.
type capTrial struct {
	evidence
	record.Phase
	// These have the device's utilization in the repeat under way, by GPU.
	uncapped, capped lazyMap[bucketedSum]
	// highestCapped and lastUncapped are the percentages that a pass quotes.
	highestCapped, lastUncapped float64
}

func (c *capTrials) observe(row *record.Row, poll *state.Poll) {
	switch {
	case row.Worker != nil:
		if row.Worker.Duty > 0 && !row.Worker.Churn && c.run.Stage().Cap == 0 {
			c.otherLoad = true
		}
	case row.Phase != nil && row.Phase.Stage == record.Uncapped:
		trial := c.currentTrial()
		trial.judgeRepeat()
		trial.uncapped = lazyMap[bucketedSum]{}
		trial.capped = lazyMap[bucketedSum]{}
	case fromHost(poll) && c.run.Stage().Cap != 0 && workersSettled(poll):
		c.addPoll(poll)
	}
}

func (c *capTrials) addPoll(poll *state.Poll) {
	trial := c.currentTrial()
	if !trial.supported(poll) || !trial.answered(record.RatesCall, poll.Rates) {
		return
	}
	if c.run.TenantBusySince(poll.GPU, c.run.StageStart()) {
		trial.blocker = reason{"another process was using " + poll.GPU, useEmptyGPU}
		return
	}
	readings := trial.capped
	if c.run.Stage().Stage == record.Uncapped {
		readings = trial.uncapped
	}
	// They are nil if the record lacks the start of the uncapped stage.
	if readings != nil {
		readings.at(poll.GPU).add(float64(poll.Busy))
	}
}

func (c *capTrials) currentTrial() *capTrial {
	stage := c.run.Stage()
	at := slices.IndexFunc(c.trials, func(t *capTrial) bool { return t.Index == stage.Index })
	if at < 0 {
		at = len(c.trials)
		c.trials = append(c.trials, &capTrial{Phase: stage})
	}
	return c.trials[at]
}

func (t *capTrial) judgeRepeat() {
	// Near 100% the allowance shrinks, or no reading could exceed it.
	slack := min(max(capPoints, capShare*float64(t.Cap)), float64(100-t.Cap)/2)
	allowed := float64(t.Cap) + slack
	for _, gpu := range slices.Sorted(maps.Keys(t.capped)) {
		uncapped, uncappedPolls := t.uncapped.at(gpu).laterMean()
		capped, cappedPolls := t.capped.at(gpu).laterMean()
		if t.blocker.given() || min(uncappedPolls, cappedPolls) < confirmingPolls {
			continue
		}
		switch {
		case capped > allowed:
			const format = "The cap of %d%% does not hold: " +
				"under it a worker kept %s %.0f%% busy, and without it %.0f%%."
			const next = "A limiter that joins NVML's process list to its utilization samples fails " +
				"where they use different PIDs: run driver-check, and look at pid-namespace."
			t.fail("cap", fmt.Sprintf(format, t.Cap, gpu, capped, uncapped), next)
		case uncapped <= allowed || uncapped < min(allowed+capMargin, saturatedPercent):
			t.blocker = reason{
				fmt.Sprintf("even without the cap the worker kept %s only %.0f%% busy", gpu, uncapped),
				"Declare a lower cap, or free the node's CPUs.",
			}
		default:
			t.judged += cappedPolls
			t.highestCapped = max(t.highestCapped, capped)
			t.lastUncapped = uncapped
		}
	}
}

func (c *capTrials) findings() []result.Finding {
	tooShort := reason{
		"the worker did not run for long enough both with the cap and without",
		"Give the phase at least 10 seconds, and see the run-valid finding.",
	}
	var findings []result.Finding
	for _, t := range c.trials {
		t.judgeRepeat()
		const format = "The cap of %d%% holds: under it a worker kept the GPU %.0f%% busy, and without it %.0f%%."
		passed := fmt.Sprintf(format, t.Cap, t.highestCapped, t.lastUncapped)
		f := t.finding(catalog.UtilizationCheck, "cap in "+t.Name, passed, tooShort)
		withholdPass(&f, pollsMissing(c.run, record.Host))
		findings = append(findings, f)
	}
	return findings
}

// bucketedSum gives the mean of the later half of any number of readings, in bounded memory.
// It sums them in buckets, and doubles the size of those whenever there are too many.
type bucketedSum struct {
	sums []float64
	// A bucket holds 1<<doublings readings.
	doublings int
	count     int
}

func (b *bucketedSum) add(value float64) {
	if b.count>>b.doublings == mostBuckets {
		for i := range mostBuckets / 2 {
			b.sums[i] = b.sums[2*i] + b.sums[2*i+1]
		}
		b.sums = b.sums[:mostBuckets/2]
		b.doublings++
	}
	if b.count>>b.doublings == len(b.sums) {
		b.sums = append(b.sums, 0)
	}
	b.sums[len(b.sums)-1] += value
	b.count++
}

func (b *bucketedSum) laterMean() (mean float64, readings int) {
	half := len(b.sums) / 2
	readings = b.count - half<<b.doublings
	// One division keeps level readings exact, so that they never tip over a bound that they only meet.
	var total float64
	for _, sum := range b.sums[half:] {
		total += sum
	}
	return total / float64(max(1, readings)), readings
}
