package trend

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// sawtooth is the sharp, deep falls of a series, which are kills or collections of garbage.
// It is the evidence for sawtoothRules.
type sawtooth struct {
	in      *input
	samples fit.Points
	// falls has the index of the first sample after each fall, and teeth has what led up to it.
	falls []int
	teeth []fit.Points
	// pooled is set only for sawtoothRules.
	pooled *pool
}

func findSawtooth(samples fit.Points, in *input) *sawtooth {
	s := &sawtooth{in: in, samples: samples}
	stable := in.marginsOf(samples).stable
	from := 0
	for i := 1; i < samples.Len(); i++ {
		peak := samples.Y[i-1]
		if samples.Y[i] >= restartLevel*peak || peak-samples.Y[i] <= stable {
			continue
		}
		tooth := samples.Slice(from, i)
		// A tooth climbs to its peak. The end of a spike, or a dip, only returns to the level before.
		if tooth.Len() > 1 && fit.Median(tooth.Y) > samples.Y[i]+toothBody*(peak-samples.Y[i]) && !s.dipAt(i) {
			s.falls = append(s.falls, i)
			s.teeth = append(s.teeth, tooth)
		}
		from = i
	}
	return s
}

// dipAt reports a fall that the next sample undoes, after a stretch that was no such zigzag.
func (s *sawtooth) dipAt(i int) bool {
	y := s.samples.Y
	if i+1 == len(y) {
		return true
	}
	return y[i+1] >= restartLevel*y[i-1] && i >= fewestAges && slices.Min(y[i-fewestAges:i]) >= restartLevel*y[i-1]
}

// reach is how high a tooth may have got before the next sample.
func reach(tooth fit.Points) float64 {
	return fit.Last(tooth.Y) + max(fit.Last(tooth.Y)-tooth.Y[0], 0)/float64(tooth.Len()-1)
}

// fallsAtLimit gives all of the falls if most are from the series' limit. A limit that nothing
// enforces is passed, and says nothing of a fall from far above it.
func (s *sawtooth) fallsAtLimit() []int {
	atLimit := 0
	for _, tooth := range s.teeth {
		if reach(tooth) >= (1-ceilingSlack)*s.in.Limit && fit.Last(tooth.Y) <= (1+ceilingSlack)*s.in.Limit {
			atLimit++
		}
	}
	if 2*atLimit < len(s.teeth) {
		return nil
	}
	return s.falls
}

// median is that of a figure of each tooth, given the value that it fell to.
func (s *sawtooth) median(figure func(tooth fit.Points, trough float64) float64) float64 {
	figures := make([]float64, len(s.teeth))
	for k, tooth := range s.teeth {
		figures[k] = figure(tooth, s.samples.Y[s.falls[k]])
	}
	return fit.Median(figures)
}

func (s *sawtooth) recurs() bool { return len(s.teeth) >= fewestTeeth }

func (s *sawtooth) isDeep() bool {
	left := s.median(func(tooth fit.Points, trough float64) float64 { return trough / fit.Last(tooth.Y) })
	return left < collectedLevel
}

func (s *sawtooth) isSlow() bool {
	return s.median(func(tooth fit.Points, _ float64) float64 { return tooth.Span() }) > SlowToothHours
}

// hasCeiling reports teeth that all end at one height, as they would at a limit that the log does not give.
func (s *sawtooth) hasCeiling() bool {
	ceiling := s.median(func(tooth fit.Points, _ float64) float64 { return fit.Last(tooth.Y) })
	step := s.median(func(tooth fit.Points, _ float64) float64 { return reach(tooth) - fit.Last(tooth.Y) })
	miss := s.median(func(tooth fit.Points, _ float64) float64 { return math.Abs(fit.Last(tooth.Y) - ceiling) })
	return miss <= max(ceilingSpread*ceiling, step/2)
}

// isKillLoop reports falls that are too deep and too far apart for a garbage collector's,
// in memory that a collector cannot empty.
func (s *sawtooth) isKillLoop() bool { return s.recurs() && s.isDeep() && s.isSlow() && !s.in.Heap }

// mayBeGarbage reports falls that are a garbage collector's as likely as not.
func (s *sawtooth) mayBeGarbage() bool {
	return len(s.teeth) > 0 && (s.in.Heap || !s.isDeep() && !s.isSlow())
}

// reviewSawtooth withholds a pass from a log whose falls may be restarts that it does not record.
func reviewSawtooth(o Outcome, samples fit.Points, in *input) Outcome {
	if o.Verdict != Stable || !in.isLog || samples.Len() < restartSamples {
		return o
	}
	s := findSawtooth(samples, in)
	// Pooling hundreds of teeth is most of the work, so it comes last.
	if len(s.teeth) < fewestPooled || !s.resemblesRestarts() {
		return o
	}
	s.pooled = newPool(split(samples, s.falls), nil, samples, in)
	return sawtoothRules.review(o, s)
}

// resemblesRestarts reports falls that have one of the marks of a restart.
// Under one PID, only an exec can be one, and that has no ceiling.
func (s *sawtooth) resemblesRestarts() bool {
	return s.isDeep() || s.in.Anonymous && s.recurs() && s.isSlow() && s.hasCeiling()
}

// mayBeKills reports that such teeth climb steadily.
func (s *sawtooth) mayBeKills() bool {
	return s.pooled.outcome.Verdict == Leak || s.pooled.rises && s.pooled.mean.Len() < fewestAges
}

// toothRate advises no run length, since a longer log would show more of the same.
func (s *sawtooth) toothRate() Outcome {
	o := s.pooled.outcome
	o.RulesOut = 0
	return o
}

// repeatsTooth reports a climb that only repeats the one before, all of which was given back at once.
// It may be garbage on its way to the next collection.
func (t *timeline) repeatsTooth() bool {
	if t.climb == nil || len(t.in.Rests) > 0 {
		return false
	}
	fall := t.samples.SharpestFall()
	if fall <= t.leak {
		return false
	}
	teeth := split(t.samples, t.samples.FallsOver(fall/2))
	before := teeth[len(teeth)-2]
	after := teeth[len(teeth)-1]
	withinTooth := after.Span() >= (1-1.0/jumpParts)*t.climb.Span()
	if !withinTooth || tooFewSamples(before) || tooFewSamples(after) {
		return false
	}
	// The first tooth may begin with a warm-up, which no collection gives back.
	warmed := before.From(before.Len() / quarters)
	earlierRate := warmed.Floor(lifeBlocks).MedianSlope()
	return after.Min() <= warmed.Min() &&
		earlierRate > halfPace*t.climb.Rate && halfPace*earlierRate < t.climb.Rate &&
		fit.Last(after.Y)-after.Min() < tallestTooth*fall
}
