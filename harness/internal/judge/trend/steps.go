package trend

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// stepsRecur reports steps that are many or double, and that keep their pace.
func (t *timeline) stepsRecur() bool {
	if !t.stepsGoOn() {
		return false
	}
	regular := t.countSteps() >= fewestSteps && !guard("stray-steps", t.lateStepsStray()) ||
		guard("doubling", t.stepsDouble())
	return regular &&
		!guard("slowing-steps", t.stairs.LastPace() < stepPace) &&
		!guard("early-steps", t.lateSteps() < lateStepShare*t.stairs.Total())
}

func (t *timeline) stepsMayRecur() bool {
	return t.stepsGoOn() &&
		!guard("faded-steps", t.stairs.LastPace() < fadedPace) &&
		!guard("one-small-step", t.tookOneSmallStep()) &&
		!guard("regained-steps", t.lateSteps() < t.deepestFall())
}

// tookOneSmallStep reports that the only step after the warm-up is under the growth that a pass must exclude.
func (t *timeline) tookOneSmallStep() bool {
	steps := t.stairs.Steps
	late := steps.Len() - steps.Index(t.samples.T[0]+warmUpShare*t.samples.Span())
	return late == 1 && t.lateSteps() < t.stable
}

// deepestFall is the most that the floor has given back. Steps that add up to less only refill that.
func (t *timeline) deepestFall() float64 {
	_, fall := t.whole.Floor.Drawdown()
	return fall
}

// stepsGoOn reports two steps or more that add the least leak after the warm-up, with the next one not overdue.
func (t *timeline) stepsGoOn() bool {
	gaps := t.stairs.Gaps
	if len(gaps) == 0 || t.lateSteps() <= t.leak {
		return false
	}
	longestWait := max(overdueLastGap*fit.Last(gaps), overdueLongestGap*slices.Max(gaps))
	return !guard("overdue-step", t.stairs.Wait() > longestWait)
}

// lateSteps is the sum of the steps after the warm-up.
func (t *timeline) lateSteps() float64 {
	return t.stairs.Since(t.samples.T[0] + warmUpShare*t.samples.Span())
}

// lateStepsStray reports steps after the warm-up that are no habit of their own: one of them is nearly all of
// the growth, or they are few and small, or two at no even pace. A high-water mark takes such steps.
func (t *timeline) lateStepsStray() bool {
	steps := t.stairs.Steps
	late := steps.From(steps.Index(t.samples.T[0] + warmUpShare*t.samples.Span()))
	largest := slices.Max(late.Y)
	others := t.lateSteps() - largest
	gaps := t.stairs.Gaps[len(t.stairs.Gaps)-(fewestSteps-1):]
	even := slices.Max(gaps) <= evenGaps*slices.Min(gaps)
	small := late.Len() <= fewestSteps && t.lateSteps() < t.stable/2
	return others <= max(otherStepsShare*largest, t.leak/2) || small || late.Len() == fewestLateSteps && !even
}

// countSteps leaves out the minor steps of a series that has long been quiet.
func (t *timeline) countSteps() (count int) {
	quiet := t.stairs.Wait() > quietShare*t.samples.Span()
	largest := slices.Max(t.stairs.Steps.Y)
	for _, size := range t.stairs.Steps.Y {
		if !guard("minor-steps", quiet && size < minorStep*largest) {
			count++
		}
	}
	return count
}

// stepsDouble reports last steps that double in size and in spacing, as a
// growing table's do. Its earlier steps may be lost in the noise.
func (t *timeline) stepsDouble() bool {
	first := t.stairs.Steps.Len() - doublingSteps
	return first >= 0 && doubles(t.stairs.Steps.Y[first:]) && doubles(t.stairs.Gaps[first:])
}

func doubles(values []float64) bool {
	for i := 1; i < len(values); i++ {
		if math.Abs(values[i]/values[i-1]-2) > doublingSlack {
			return false
		}
	}
	return true
}

func (t *timeline) stepRate() Outcome {
	return Outcome{Samples: t.samples.Len(), Level: t.level, PerHour: new(t.stairs.Rate()), Fit: new(t.stairs.Line())}
}
