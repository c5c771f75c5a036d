package sites

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// Shape is what a site's floor did.
type Shape string

// The shapes. The first two are leaks, the next five are not settled, and the rest pass.
const (
	// Steady growth is in every window from some window on.
	Steady Shape = "site-grows"
	// Regular steps come at a steady rate, as those of an array that doubles do.
	Regular Shape = "site-steps"

	// Evicting is steady growth by a site that also frees its old blocks.
	Evicting Shape = "site-evicts"
	Slowing  Shape = "site-slows"
	Uneven   Shape = "site-uneven"
	// Lingering is a site that keeps some blocks for good, amid garbage that hides whether it goes on to.
	Lingering Shape = "site-lingers"
	// Brief is a leak's shape in a process that did not live long. Only the caller can know that.
	Brief Shape = "site-brief"

	// Filled is a cache: it grew, and has stopped.
	Filled Shape = "site-filled"
	Level  Shape = "sites-level"
)

// IsLeak reports whether the shape fails.
func (s Shape) IsLeak() bool { return s == Steady || s == Regular }

// Grows reports whether it fails, or holds a pass back.
func (s Shape) Grows() bool { return s != Filled && s != Level }

// Rank is higher for a leak than for other growth, and for that than for none.
func (s Shape) Rank() int {
	switch {
	case s.IsLeak():
		return 2
	case s.Grows():
		return 1
	}
	return 0
}

// growth is a curve's shape, and for one that grows, its rate.
type growth struct {
	*curve
	shape Shape
	// from is the reading from which it grows, and perSecond is in bytes.
	from      int
	perSecond fit.Interval
}

func judgeCurve(c *curve) growth {
	g := judgeFloor(c)
	if kept := c.lingeringBytes(); !g.shape.Grows() && kept > 0 {
		perSecond := kept / (earlyShare * c.length())
		g.shape = Lingering
		g.from = c.first
		g.perSecond = fit.Interval{Value: perSecond, High: perSecond}
	}
	return g
}

// lingeringBytes is what a site still has of its early blocks, if its garbage could hide as much again.
func (c *curve) lingeringBytes() float64 {
	kept := c.early[len(c.early)-1]
	share, known := c.survival()
	if !known || share < leastSurvival || kept < LeastGain {
		return 0
	}
	since := c.at(earlyShare)
	if noiseFactor*c.noiseSince(since) < kept || c.gainSince(since) < kept {
		return 0
	}
	return kept
}

func judgeFloor(c *curve) growth {
	g := growth{curve: c, shape: Level, from: c.at(0.5)}
	if c.gainSince(0) < LeastGain {
		return g
	}
	if rate, regular := c.regularRate(); regular && !c.isGradual() && c.standsOut(c.first) {
		g.shape = Regular
		g.from = c.first
		g.perSecond = rate
		return g
	}
	if c.hasStopped() {
		if len(c.stepsSince(0)) >= fewestSteps && c.gainSince(0) > noiseFactor*c.noiseSince(0) {
			g.shape = Filled
		}
		return g
	}

	paces := c.paces()
	window, steady := c.steadyFrom(paces)
	lateGain := c.gainSince(g.from)
	widens := !c.isGradual() && c.onlyWidens(c.first)
	switch {
	case widens:
		return g
	case steady && !c.standsOut(c.bounds[window]):
		g.shape = Uneven
		paces = paces[window:]
	case steady && !slows(paces) && !c.creepsAfterFill(paces, window):
		g.shape = Steady
		g.from = c.bounds[window]
		if share, known := c.survival(); known && share < leastSurvival {
			g.shape = Evicting
		}
		paces = paces[window:]
	case steady:
		g.shape = Slowing
		paces = paces[len(paces)/2:]
	case lateGain >= leastUnevenGain && lateGain > c.swingSince(c.first) && len(c.stepsSince(c.first)) > 1:
		g.shape = Uneven
		paces = paces[len(paces)/2:]
	default:
		return g
	}
	oneBlock := min(c.blockSize(), lateGain) / (c.seconds(c.last) - c.seconds(g.from))
	g.perSecond = fit.Mean(paces).Widened(oneBlock)
	g.perSecond.Low = max(0, g.perSecond.Low)
	return g
}

// isGradual reports so many steps that the windows judge them better.
func (c *curve) isGradual() bool { return len(c.stepsSince(c.first)) >= 3*windows }

// hasStopped reports a floor that has been level for much longer than it ever paused while it rose.
func (c *curve) hasStopped() bool {
	steps := c.stepsSince(0)
	levelFor := c.seconds(c.last) - steps[len(steps)-1].seconds
	if levelFor >= c.length()/2 {
		return true
	}
	if len(steps) < fewestSteps {
		return false
	}
	var longestGap float64
	for i := len(steps) / 2; i < len(steps); i++ {
		longestGap = max(longestGap, steps[i].seconds-steps[i-1].seconds)
	}
	shortest := c.length() / stoppedParts
	if c.repeats > 0 {
		// It may grow in one phase only.
		shortest = max(shortest, c.length()/float64(c.repeats))
	}
	return levelFor > max(stoppedGaps*longestGap, shortest)
}

// steadyFrom gives the first window from which on the floor rises in each.
func (c *curve) steadyFrom(paces []float64) (window int, steady bool) {
	for window := 0; window+fewestWindows <= len(paces); window++ {
		from := c.bounds[window]
		median := fit.Median(paces[window:])
		steps := fewestSteps
		if window > 0 {
			steps = fewestLateSteps
		}
		// The first window may also hold a cache's filling, which would spoil the rate.
		isEven := median > 0 && slices.Min(paces[window:]) >= slowestWindow*median &&
			slowestWindow*paces[window] <= median
		gain := c.gainSince(from)
		if isEven && len(c.stepsSince(from)) >= steps && gain >= LeastGain && gain > noiseFactor*c.noiseSince(from) {
			return window, true
		}
	}
	return 0, false
}

// slows reports growth that gets slower to the end, as a cache's does when ever more of its keys are there already.
func slows(paces []float64) bool {
	n := len(paces)
	if n < fewestWindows {
		return false
	}
	earlier := stat.Mean(paces[:n/2], nil)
	later := stat.Mean(paces[n-n/2:], nil)
	return later < slowingShare*earlier && paces[n-1] < stillSlowingShare*paces[n-fewestWindows]
}

// creepsAfterFill reports a site that gained more before a window than since. A cache that has just filled goes on
// to creep, as what it is given varies. A leak beside one keeps an even pace, in more than the fewest windows.
func (c *curve) creepsAfterFill(paces []float64, window int) bool {
	from := c.bounds[window]
	later := paces[window:]
	keepsPace := len(later) > fewestWindows && slices.Max(later) <= regularSpread*slices.Min(later)
	return !keepsPace && c.floor[from]-c.floor[c.first] > c.gainSince(from)
}

// regularRate gives the rate of a site that takes room in steps, each when the one before is used up.
func (c *curve) regularRate() (perSecond fit.Interval, regular bool) {
	// A step that is under one part in so many of the largest is garbage that went.
	const noiseParts = 20
	steps := c.stepsSince(0)
	largest := slices.MaxFunc(steps, func(a, b step) int { return cmp.Compare(a.size, b.size) }).size
	steps = slices.DeleteFunc(steps, func(s step) bool { return noiseParts*s.size < largest })
	n := len(steps)
	if n < fewestSteps-1 || steps[n-1].size < max(leastRegularStep, noiseFactor*c.noiseSince(c.first)) {
		return perSecond, false
	}
	// Steps that also grow by a rule need one fewer to be no chance.
	doubles := steps[n-1].size >= doublingFactor*steps[n-2].size && steps[n-2].size >= doublingFactor*steps[n-3].size
	needed := fewestSteps
	if doubles {
		needed--
	}
	if n < needed {
		return perSecond, false
	}
	steps = steps[n-needed:]
	var ratios, rates []float64
	for i := 1; i < len(steps); i++ {
		ratios = append(ratios, steps[i].size/steps[i-1].size)
		rates = append(rates, steps[i-1].size/max(fit.Instant, steps[i].seconds-steps[i-1].seconds))
	}
	// A step that is far larger or smaller than the one before was no room for the same data.
	if slices.Min(ratios) < 1/regularSpread || slices.Max(ratios) > largestFactor {
		return perSecond, false
	}
	// A buffer that follows its largest message can have such steps by chance, but not by one factor.
	if c.onlyWidens(c.first) && slices.Max(ratios) > factorSpread*slices.Min(ratios) {
		return perSecond, false
	}
	perSecond = fit.Interval{Value: stat.Mean(rates, nil), Low: slices.Min(rates), High: slices.Max(rates)}
	last := steps[len(steps)-1]
	isOverdue := c.seconds(c.last)-last.seconds > (1+overdueShare)*last.size/perSecond.Value
	// A few quick steps at the very end say nothing of the run.
	spansRun := steps[0].seconds < c.seconds(c.at(0.5)) || doubles && steps[0].seconds < c.seconds(c.at(0.7))
	return perSecond, perSecond.High <= regularSpread*perSecond.Low && !isOverdue && spansRun
}
