package trend

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// timeline is the evidence for timeRules: one life, fitted against time alone.
type timeline struct {
	in      *input
	samples fit.Points
	margins // those of the hourly budget, if there is one

	recent, half, most, whole *fit.Slope
	// climb is the window that describes a steady leak, or nil.
	climb  *fit.Slope
	stairs fit.Stairs
}

// judgeTime needs FewestSamples.
func judgeTime(samples fit.Points, in *input) Outcome {
	t := &timeline{
		in:      in,
		samples: samples,
		margins: in.marginsOf(samples),
		recent:  fit.FloorSlope(samples.Tail(recentShare, FewestSamples), in.Quantum),
		half:    fit.FloorSlope(samples.Tail(halfShare, FewestSamples), in.Quantum),
		most:    fit.FloorSlope(samples.Tail(mostShare, FewestSamples), in.Quantum),
		whole:   fit.FloorSlope(samples, in.Quantum),
	}
	if t.hasBudget() {
		t.margins = t.allowing(in.hourlyBudget * t.halfHours())
	}
	t.climb = t.findClimb()
	t.stairs = fit.FindStairs(samples, max(stepQuanta*t.quantum, t.step))
	return timeRules.judge(t)
}

func (t *timeline) hasBudget() bool    { return t.in.hourlyBudget > 0 }
func (t *timeline) halfHours() float64 { return halfShare * t.samples.Span() }

// leakRate and stableRate are the margins as growth per hour in the last half.
func (t *timeline) leakRate() float64   { return t.leak / t.halfHours() }
func (t *timeline) stableRate() float64 { return t.stable / t.halfHours() }

// leakRateIn is the slowest growth that is a leak within a window.
func (t *timeline) leakRateIn(window *fit.Slope) float64 {
	if t.hasBudget() {
		return max(t.in.hourlyBudget, t.rounding()/window.Span())
	}
	return t.leak / window.Span()
}

func (t *timeline) findClimb() *fit.Slope {
	walk := fit.WalkVariance(t.samples, t.whole.Rate)
	for _, window := range []*fit.Slope{t.half, t.recent, t.most, t.whole} {
		switch {
		case window.Below(t.leakRateIn(window)) > t.in.doubt:
		case guard("slowing", !keepsPace(window)):
		case guard("random-walk", withinWalk(window, walk) && withinWalk(t.whole, walk)):
		case guard("stopped", t.stoppedAfter(window)):
		case guard("one-jump", t.jumpedOnce()):
		case guard("speeding-up", t.spedUpAfter(window)):
			return t.recent
		default:
			return window
		}
	}
	return nil
}

// keepsPace reports whether a window's floor rises in its later half, and at its end, much as it did before.
func keepsPace(window *fit.Slope) bool {
	floor := window.Floor
	n := floor.Len()
	early := floor.Slice(0, (n+1)/2).MedianSlope()
	late := floor.From(n / 2).MedianSlope()
	end := floor.From(n - max(endBlocks, (n+endParts-1)/endParts)).Chord()
	return late >= keptPace*early && end >= endPace*window.Rate
}

// withinWalk reports whether a random walk with this variance per hour could have made a window's rise.
func withinWalk(window *fit.Slope, variance float64) bool {
	if guard("straight-line", window.Rate >= straightDeviations*window.SD) {
		return false
	}
	return window.Rate*window.Span() < walkDeviations*math.Sqrt(variance*window.Span())
}

// stoppedAfter reports whether a long window's growth is missing from both of the late ones.
func (t *timeline) stoppedAfter(window *fit.Slope) bool {
	if window == t.half || window == t.recent {
		return false
	}
	return t.recent.Below(endPace*window.Rate) > evenChance && t.half.Below(halfPace*window.Rate) > evenChance
}

// jumpedOnce reports that one rise is nearly all that the floor gained in the last half.
// After a long warm-up, a line fits such a series well.
func (t *timeline) jumpedOnce() bool {
	floor := t.half.Floor
	return floor.Creep() < leastCreep*(fit.Last(floor.Y)-floor.Min())
}

func (t *timeline) spedUpAfter(window *fit.Slope) bool {
	return t.recent.Rate > fasterPace*window.Rate && t.recent.Below(window.Rate) < fasterDoubt
}

func (t *timeline) climbs() bool { return t.climb != nil }

func (t *timeline) stillGrowing() bool {
	return t.whole.Below(t.leakRate()) < growingDoubt &&
		t.half.Rate > max(t.leakRate(), halfPace*t.whole.Rate) &&
		t.recent.Rate > endPace*t.whole.Rate
}

// roseInCoarseLog reports a rise in a short log whose rounding is wider than the usual stable margin.
func (t *timeline) roseInCoarseLog() bool {
	coarse := t.rounding() > newMargins(t.in.metric.Margins, t.level, 0).stable
	rose := fit.Last(t.samples.Y) > t.samples.Y[0]
	return t.samples.Len() < coarseLogSamples && coarse && rose
}

// grew reports whether a window very likely grows at the least leak's rate.
func (t *timeline) grew(window *fit.Slope) bool { return window.Below(t.leakRate()) <= quietChance }

func (t *timeline) risingAtEnd() bool    { return t.grew(t.recent) }
func (t *timeline) grewInLastHalf() bool { return t.grew(t.half) }

// hasQuarters reports whether each quarter of the samples could be judged alone.
func (t *timeline) hasQuarters() bool { return t.samples.Len() >= quarters*FewestSamples }

// endsHigh reports a step so late that the last block of the floor still reaches under it.
func (t *timeline) endsHigh() bool {
	if !t.hasQuarters() {
		return false
	}
	n := t.samples.Len()
	end := t.samples.From(n - max(heldSamples, int(heldShare*float64(n))))
	before := t.samples.Y[n/2 : n*(jumpParts-1)/jumpParts]
	return end.Min() > slices.Max(before)+t.stable
}

func (t *timeline) isLevel() bool { return t.levelIn(t.half) || t.levelIn(t.recent) }

func (t *timeline) levelIn(window *fit.Slope) bool {
	excludesMargin := window.Below(t.stableRate()) >= stableChance
	return excludesMargin && !guard("level-but-grew", t.grew(window)) && !guard("level-but-jumped", t.jumped(window))
}

func (t *timeline) levelWithBoundOverBudget() bool {
	if !t.hasBudget() || !t.isLevel() {
		return false
	}
	_, bound := t.tightest()
	return bound > t.in.hourlyBudget
}

// comesBackDown reports a series whose noise hides the margin, but whose floor
// ends where it was. That proves no bound, so it cannot meet a budget.
func (t *timeline) comesBackDown() bool {
	if !t.hasQuarters() || t.hasBudget() {
		return false
	}
	n := t.samples.Len()
	middle := t.samples.Slice(n/quarters, lastQuarter(n))
	rise := t.samples.From(lastQuarter(n)).Min() - middle.Min()
	return rise <= quarterMargin*t.stable && t.half.Below(0) > levelChance && t.recent.Below(0) > levelChance
}

// lastQuarter is the index at which the last quarter of n samples begins.
func lastQuarter(n int) int { return (quarters - 1) * n / quarters }

func (t *timeline) jumpedLate() bool { return t.jumped(t.half) || t.jumped(t.recent) }

// jumped reports a rise of half of the stable margin at the end of a window's floor.
func (t *timeline) jumped(window *fit.Slope) bool {
	floor := window.Floor
	n := floor.Len()
	blocks := max(1, n/jumpParts)
	baseline := floor.From(n - max(jumpBaseline*blocks, jumpBaselineBlocks))
	return floor.From(n-blocks).Min()-fit.Median(baseline.Y) > max(t.stable/2, t.quantum)
}

// fitted has the figures of one window.
func (t *timeline) fitted(window *fit.Slope) Outcome {
	return Outcome{Samples: t.samples.Len(), Level: t.level, PerHour: new(window.Interval()), Fit: new(window.Line())}
}

func (t *timeline) climbRate() Outcome { return t.fitted(t.climb) }

// bound is the fastest growth that a window allows. A falling floor earns no
// credit, since memory that is given back can hide a leak. Growth of less than
// one quantum cannot show at all.
func (t *timeline) bound(window *fit.Slope) float64 {
	return max(window.Interval().High-min(window.Rate, 0), t.quantum/window.Span())
}

// tightest gives the late window with the lower bound, unless the more recent one grows faster than that bound.
func (t *timeline) tightest() (window *fit.Slope, bound float64) {
	halfBound := t.bound(t.half)
	recentBound := t.bound(t.recent)
	if recentBound < halfBound || t.recent.Below(halfBound) < levelChance {
		return t.recent, recentBound
	}
	return t.half, halfBound
}

func (t *timeline) passed() Outcome {
	window, bound := t.tightest()
	o := t.fitted(window)
	o.RulesOut = bound
	o.Creeping = window.Below(t.quantum/window.Span()) <= leakDoubt && keepsPace(window)
	return o.needing(t.in.hoursForSlowLeak(bound, t.samples.Span()))
}

func (t *timeline) undecided() Outcome {
	o := t.fitted(t.half)
	_, bound := t.tightest()
	o.RulesOut = max(bound, o.PerHour.High)
	rate := max(o.PerHour.Value, 0)
	if t.hasBudget() {
		return o.needing(t.samples.Span() * rerunForBudget(rate, o.RulesOut, t.in.hourlyBudget))
	}
	// In a longer run either the noise averages down to the margin, or growth at this rate stands clear of it.
	noise := o.RulesOut - rate
	toPass := math.Pow(noise/t.stableRate(), 2)
	toFail := (noise + t.leakRate()) / rate
	rerun := max(min(toPass, toFail), leastRerun)
	return o.needing(t.samples.Span() * min(rerun, mostRerun))
}
