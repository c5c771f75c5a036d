package trend

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// correlations are the neighbour correlations that a floor's noise may have,
// from none to nearly a random walk. A few points cannot pick one, so the
// slope averages over them all; assuming none is what gives plain regression
// its false alarms.
var correlations = [...]float64{0, .2, .4, .6, .75, .85, .92, .97, .995}

// blockCounts are tried in turn: many blocks suit plain noise, and few see
// under a long sawtooth.
var blockCounts = [...]int{24, 12, 8, 6}

const (
	// fewBlocksPenalty, over the degrees of freedom, keeps a fit to few blocks
	// from winning by luck.
	fewBlocksPenalty = 6
	// tailShare is left outside each end of a 95% interval.
	tailShare = 0.025
	// roundingVariance is that of a value rounded to a whole quantum.
	roundingVariance = 1.0 / 12
	// negligibleWeight is too small to move a probability that is compared with anything.
	negligibleWeight = 1e-9
	// bisections place a quantile within a billionth of its bracket.
	bisections = 32
)

// slope is the distribution of a floor's growth per hour: a mixture of
// Student's t, one for each correlation.
type slope struct {
	floor    points
	from, to float64 // the window, in hours
	parts    [len(correlations)]struct{ weight, rate, se float64 }
	df       float64
	rate, sd float64
}

// fitWindow fits the floor of a window at the block count that gives the
// sharpest slope.
func fitWindow(p points, quantum float64) slope {
	var best slope
	for i, blocks := range blockCounts {
		if i > 0 && blocks >= p.len() {
			continue
		}
		if s := fitSlope(p.floor(blocks), quantum); i == 0 || s.vagueness() < best.vagueness() {
			best = s
		}
	}
	best.from, best.to = p.t[0], p.end()
	return best
}

func (s *slope) vagueness() float64 { return s.sd * (1 + fewBlocksPenalty/s.df) }
func (s *slope) span() float64      { return s.to - s.from }

// fitSlope needs three points or more. Each correlation is weighted by its
// restricted likelihood.
func fitSlope(p points, quantum float64) slope {
	s := slope{floor: p, from: p.t[0], to: p.end(), df: float64(p.len() - 2)}
	top := math.Inf(-1)
	for i, phi := range correlations {
		rate, rss, det, variance := whitenedFit(p, phi)
		rss += s.df * quantum * quantum * roundingVariance
		part := &s.parts[i]
		part.rate, part.se = rate, math.Sqrt(rss/s.df*variance)
		part.weight = (math.Log(1-phi*phi) - math.Log(det) - s.df*math.Log(rss)) / 2
		top = max(top, part.weight)
	}
	var total float64
	for i := range s.parts {
		s.parts[i].weight = math.Exp(s.parts[i].weight - top)
		total += s.parts[i].weight
	}
	for i := range s.parts {
		s.parts[i].weight /= total
		s.rate += s.parts[i].weight * s.parts[i].rate
	}
	for _, part := range s.parts {
		s.sd += part.weight * (part.se*part.se + (part.rate-s.rate)*(part.rate-s.rate))
	}
	s.sd = math.Sqrt(s.sd)
	return s
}

// whitenedFit is least squares for a line under AR(1) noise. It gives the
// determinant of X'X, and the slope's variance for unit noise.
func whitenedFit(p points, phi float64) (rate, rss, det, variance float64) {
	meanT, meanY := sum(p.t)/float64(p.len()), sum(p.y)/float64(p.len())
	row := func(k int) (one, t, y float64) {
		t, y = p.t[k]-meanT, p.y[k]-meanY
		if k == 0 {
			first := math.Sqrt(1 - phi*phi)
			return first, first * t, first * y
		}
		return 1 - phi, t - phi*(p.t[k-1]-meanT), y - phi*(p.y[k-1]-meanY)
	}
	var oo, ot, tt, oy, ty float64
	for k := range p.t {
		one, t, y := row(k)
		oo, ot, tt, oy, ty = oo+one*one, ot+one*t, tt+t*t, oy+one*y, ty+t*y
	}
	det = oo*tt - ot*ot
	rate = (oo*ty - ot*oy) / det
	offset := (tt*oy - ot*ty) / det
	for k := range p.t {
		one, t, y := row(k)
		miss := y - offset*one - rate*t
		rss += miss * miss
	}
	return rate, rss, det, oo / det
}

// below is the probability that the slope is under the rate.
func (s *slope) below(rate float64) (p float64) {
	for _, part := range s.parts {
		if part.weight > negligibleWeight {
			p += part.weight * studentCDF((rate-part.rate)/part.se, s.df)
		}
	}
	return p
}

func (s *slope) interval() Interval {
	return Interval{
		Value: s.rate,
		Low:   invert(s.below, tailShare, s.rate, s.sd),
		High:  invert(s.below, 1-tailShare, s.rate, s.sd),
	}
}

// line passes through the floor's centre.
func (s *slope) line(rate float64) *Line {
	n := float64(s.floor.len())
	return &Line{From: s.from, To: s.to, Value: sum(s.floor.y)/n - rate*(sum(s.floor.t)/n-s.from)}
}

func studentCDF(x, df float64) float64 {
	if math.IsNaN(x) {
		return 0.5
	}
	tail := mathext.RegIncBeta(df/2, 0.5, df/(df+x*x)) / 2
	if x > 0 {
		return 1 - tail
	}
	return tail
}

func studentQuantile(p, df float64) float64 {
	return invert(func(x float64) float64 { return studentCDF(x, df) }, p, 0, 1)
}

// invert solves cdf(x) = p for a distribution of about this centre and scale.
func invert(cdf func(float64) float64, p, centre, scale float64) float64 {
	for range bisections {
		if cdf(centre-scale) <= p && p <= cdf(centre+scale) {
			break
		}
		scale *= 4
	}
	low, high := centre-scale, centre+scale
	for range bisections {
		if mid := (low + high) / 2; cdf(mid) < p {
			low = mid
		} else {
			high = mid
		}
	}
	return (low + high) / 2
}
