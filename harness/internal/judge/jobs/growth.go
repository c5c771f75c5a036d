package jobs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// lastHalf has the samples of the last half of the time, and the one before them.
func lastHalf(p fit.Points) fit.Points { return p.From(max(p.After(p.End()-p.Span()/2)-1, 0)) }

// lastingRises are the sizes of the rises that are never given back, apart from minor ones. The latest is first.
func lastingRises(values []float64) (rises []float64) {
	kept := fit.Last(values)
	minor := minorRise * (kept - slices.Min(values))
	for _, value := range slices.Backward(values) {
		if kept-value > minor {
			rises = append(rises, kept-value)
			kept = value
		}
	}
	return rises
}

// lateRises are the lasting rises of the floor in the last half.
func lateRises(p fit.Points) []float64 { return lastingRises(lastHalf(p).Floor(floorBlocks / 2).Y) }

// isGradual reports a floor that gains more than some amount in its last half, in many rises.
func isGradual(p fit.Points, least float64) bool {
	rises := lateRises(p)
	return len(rises) >= gradualRises && floats.Sum(rises) > least
}

// isRegular reports a rise at every sample, or last steps that are of one size.
func isRegular(p fit.Points) bool {
	rises := lastingRises(p.Y)
	return series.Rises(p.Y) == p.Len()-1 || len(rises) >= fewestSteps && areAlike(rises[:fewestSteps])
}

// areAlike reports whether some sizes are much the same.
func areAlike(sizes []float64) bool { return slices.Max(sizes) <= alikeRatio*slices.Min(sizes) }

// cacheChance is the chance that a caching allocator takes this many steps, or more, in the last half
// of a job. It steps at each request that is larger than all before. Of requests that come in no order,
// the number of those in the last half has a Poisson distribution with a mean of ln 2, however many there are.
func cacheChance(steps int) float64 {
	if steps == 0 {
		return 1
	}
	return distuv.Poisson{Lambda: math.Ln2}.Survival(float64(steps - 1))
}

// climbOver is a leak at the mean rate of a few rising points. Its bounds allow for one rise more or less.
func climbOver(p fit.Points) trend.Outcome {
	rate := p.Chord()
	reach := min(largestMove(p.Y)/p.Span(), rate/2)
	return trend.Outcome{
		Verdict: trend.Leak,
		Level:   p.Level(),
		PerHour: new(fit.Around(rate, reach)),
		Fit:     &fit.Line{From: p.T[0], To: p.End(), Value: p.Y[0]},
	}
}
