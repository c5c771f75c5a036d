package checks

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// defaultCapTolerance is in points. A limiter steers by NVML's mean over the last second, which reaches it
	// about 0.3 s late: the driver's period and its own. At worst it lets a worker run flat out until that mean
	// shows the cap, and then stops it until the mean is under again. That is (cap + 0.3 s) busy in each
	// (1 s + 2 × 0.3 s), which is 15 points over a cap of 10%, and less over a higher one.
	defaultCapTolerance = 15
	// swingPolls is 5 s, or three such cycles. A mean of fewer may be off by a whole burst.
	swingPolls = 25
	// fewestCapPolls is the second that a limiter steers by.
	fewestCapPolls = 5

	// capMargin is how many points over the allowance an uncapped worker must get for
	// the trial to show anything. At saturatedPercent it can get no further.
	capMargin        = 10
	saturatedPercent = 99
	// A cap is ignored when the limiter takes away less than ignoredShare of what it had
	// to, or no more than readingPoints, by which a lone worker's reading may be off.
	ignoredShare  = 0.1
	readingPoints = 3
	// starvedShare of the cap is the least that a limiter must let a worker have. One that works
	// errs upwards, so this leaves room for any that is merely cautious.
	starvedShare = 0.25
)

var capTooShort = reason{
	"the worker did not run for long enough both with the cap and without",
	"Give the phase at least 20 seconds, and see the run-valid finding.",
}

// capOutcome is what one repeat showed on one GPU. They are in order from best to worst.
type capOutcome int

const (
	capHolds capOutcome = iota
	capUnjudged
	capOvershoots
	capStarves
	capKills
	capIgnored
)

// capRepeat is one GPU's part of one repeat of a trial.
type capRepeat struct {
	gpu            result.GPU
	cap, tolerance float64

	uncapped, capped busyReadings
	appliedAt        record.Millis
	finished         bool   // the capped worker has ended
	failure          string // why it did so before its time
	blocker          reason

	outcome capOutcome // set by judge
}

func newCapRepeat(gpu result.GPU, phase record.Phase) *capRepeat {
	r := &capRepeat{gpu: gpu, cap: float64(phase.Cap), tolerance: float64(phase.CapTolerance)}
	if r.tolerance == 0 {
		// Near 100% the default shrinks, or no reading could exceed it.
		r.tolerance = min(defaultCapTolerance, (100-r.cap)/2)
	}
	return r
}

func (r *capRepeat) gpuName() string { return nameGPU(r.gpu) }

func (r *capRepeat) cappedMean() float64 {
	half := r.capped.laterHalf()
	return half.mean()
}

func (r *capRepeat) uncappedMean() float64 {
	half := r.uncapped.laterHalf()
	return half.mean()
}

func (r *capRepeat) judge() {
	r.outcome = r.measure()
	swings := r.outcome == capOvershoots || r.outcome == capStarves
	if swings && r.capped.laterHalf().count < swingPolls {
		const format = "under the cap of %.0f%% a worker kept %s %.0f%% busy, " +
			"but over too short a time to tell that from a limiter's swings"
		r.blocker = reason{fmt.Sprintf(format, r.cap, r.gpuName(), r.cappedMean()), capTooShort.next}
		r.outcome = capUnjudged
	}
}

// measure sets the blocker when it gives capUnjudged.
func (r *capRepeat) measure() capOutcome {
	capped := r.cappedMean()
	uncapped := r.uncappedMean()
	allowed := r.cap + r.tolerance
	switch {
	case r.blocker.given():
	case r.failure != "" && len(r.uncapped.buckets) > 0:
		return capKills
	case r.uncapped.laterHalf().count < confirmingPolls || r.capped.laterHalf().count < fewestCapPolls:
		r.blocker = capTooShort
	case capped > allowed && uncapped-capped <= max(readingPoints, ignoredShare*(uncapped-r.cap)):
		return capIgnored
	case capped > allowed:
		return capOvershoots
	case uncapped <= allowed || uncapped < min(allowed+capMargin, saturatedPercent):
		r.blocker = reason{
			fmt.Sprintf("even without the cap the worker kept %s only %.0f%% busy", r.gpuName(), uncapped),
			"Declare a lower cap or cap_tolerance, or free the node's CPUs.",
		}
	case capped < starvedShare*r.cap:
		return capStarves
	default:
		return capHolds
	}
	return capUnjudged
}

// describe gives a sentence on the outcome.
func (r *capRepeat) describe() string {
	readings := fmt.Sprintf("under it a worker kept %s %.0f%% busy, and without it %.0f%%.",
		r.gpuName(), r.cappedMean(), r.uncappedMean())
	excess := int(math.Round(r.cappedMean() - r.cap))
	var verdict string
	switch r.outcome {
	case capUnjudged:
		return fmt.Sprintf("Not judged on %s: %s.", r.gpuName(), r.blocker.why)
	case capKills:
		const format = "The cap of %.0f%% does not hold: " +
			"a worker that ran on %s without the limiter failed under it (%s)."
		return fmt.Sprintf(format, r.cap, r.gpuName(), r.failure)
	case capIgnored:
		verdict = "does not hold, it is ignored"
	case capStarves:
		verdict = "does not hold, it starves the worker"
	case capOvershoots:
		verdict = fmt.Sprintf("does not hold, it overshoots by %s where %g are tolerated",
			words.Count(excess, "point"), r.tolerance)
	case capHolds:
		verdict = "holds"
		if excess > 0 {
			verdict += fmt.Sprintf(", %s over where %g are tolerated", words.Count(excess, "point"), r.tolerance)
		} else if -excess > readingPoints {
			verdict += ", " + words.Count(-excess, "point") + " under"
		}
	}
	return fmt.Sprintf("The cap of %.0f%% %s: %s", r.cap, verdict, readings)
}

// chart takes the subject of the trial's finding.
func (r *capRepeat) chart(finding string) result.Series {
	chart := result.Series{
		Subject: finding + ", " + r.gpuName(),
		Metric:  result.Utilization,
		Unit:    result.Unit(catalog.Percent),
		Cap: &result.Cap{
			Finding:    finding,
			GPU:        r.gpu.UUID,
			Percent:    r.cap,
			Tolerance:  r.tolerance,
			AppliedAt:  r.appliedAt.Seconds(),
			JudgedFrom: r.capped.laterHalf().from.Seconds(),
			Mean:       r.cappedMean(),
		},
	}
	for _, bucket := range slices.Concat(r.uncapped.buckets, r.capped.buckets) {
		chart.Seconds = append(chart.Seconds, bucket.from.Seconds())
		chart.Values = append(chart.Values, bucket.mean())
	}
	return chart
}
