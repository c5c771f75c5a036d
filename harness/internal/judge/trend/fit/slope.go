package fit

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// Line is a fitted trend between two hours. It starts at Value, and its rate is given beside it.
type Line struct{ From, To, Value float64 }

// Slope is the distribution of a floor's growth per hour in one window. It is a
// mixture of Student's t distributions, one for each correlation of the noise.
type Slope struct {
	// Floor has the points that were fitted.
	Floor Points
	// Rate is the mixture's mean, and SD its spread.
	Rate, SD float64

	from, to float64 // the window, in hours
	degrees  float64 // of freedom
	parts    [len(correlations)]slopePart
	// interval is nil until it is asked for.
	interval *Interval
}

// slopePart is the fit under one correlation.
type slopePart struct{ weight, rate, standardError float64 }

// FloorSlope fits the floor of a window of three samples or more, at the number
// of blocks that gives the sharpest slope. The values are rounded to the quantum.
func FloorSlope(window Points, quantum float64) *Slope {
	best := fitSlope(window.Floor(blockCounts[0]), quantum)
	for _, blocks := range blockCounts[1:] {
		if blocks >= window.Len() {
			continue
		}
		other := fitSlope(window.Floor(blocks), quantum)
		if other.penalizedSD() < best.penalizedSD() {
			best = other
		}
	}
	best.from = window.T[0]
	best.to = window.End()
	return &best
}

func (s *Slope) penalizedSD() float64 { return s.SD * Penalty(s.Floor.Len()) }

// Penalty is the factor by which a slope from a window of this many samples
// counts as less sure than its standard deviation says.
func Penalty(samples int) float64 {
	blocks := min(samples, blockCounts[0])
	return 1 + fewBlocksPenalty/float64(blocks-2)
}

// fitSlope weights each correlation by its restricted likelihood.
func fitSlope(p Points, quantum float64) Slope {
	s := Slope{Floor: p, degrees: float64(p.Len() - 2)}
	var times, values [mostBlocks]float64
	centred := Points{centre(times[:0], p.T), centre(values[:0], p.Y)}
	var logLikelihoods [len(correlations)]float64
	likeliest := math.Inf(-1)
	for i, phi := range correlations {
		line := regress(centred, phi)
		squares := line.residualSquares + s.degrees*quantum*quantum*roundingVariance
		s.parts[i].rate = line.rate
		s.parts[i].standardError = math.Sqrt(squares / s.degrees * line.unitVariance)
		logLikelihoods[i] = (math.Log((1-phi*phi)/line.determinant) - s.degrees*math.Log(squares)) / 2
		likeliest = max(likeliest, logLikelihoods[i])
	}
	var total float64
	for i := range s.parts {
		s.parts[i].weight = math.Exp(logLikelihoods[i] - likeliest)
		total += s.parts[i].weight
	}
	for i := range s.parts {
		s.parts[i].weight /= total
		s.Rate += s.parts[i].weight * s.parts[i].rate
	}
	var variance float64
	for _, part := range s.parts {
		offset := part.rate - s.Rate
		variance += part.weight * (part.standardError*part.standardError + offset*offset)
	}
	s.SD = math.Sqrt(variance)
	return s
}

// regression is a line fitted by generalized least squares.
type regression struct {
	rate            float64
	residualSquares float64
	determinant     float64 // of X'X
	unitVariance    float64 // of the rate, if the noise had a variance of one
}

// centre appends the values, less their mean.
func centre(to, values []float64) []float64 {
	mean := stat.Mean(values, nil)
	for _, value := range values {
		to = append(to, value-mean)
	}
	return to
}

// regress fits a line to centred points under AR(1) noise with correlation phi, by the Prais-Winsten
// transformation. That scales the first row, and takes phi times the row before from each of the others.
func regress(p Points, phi float64) regression {
	times := p.T
	values := p.Y[:len(times)]
	first := 1 - phi*phi // the square of the first row's scale
	c := 1 - phi         // the constant in the other rows
	// These are sums of products of the constant, the time and the value.
	cc := first + float64(len(times)-1)*c*c
	ct := first * times[0]
	tt := first * times[0] * times[0]
	cy := first * values[0]
	ty := first * times[0] * values[0]
	for k := 1; k < len(times); k++ {
		t := times[k] - phi*times[k-1]
		y := values[k] - phi*values[k-1]
		ct += c * t
		tt += t * t
		cy += c * y
		ty += t * y
	}
	determinant := cc*tt - ct*ct
	line := regression{rate: (cc*ty - ct*cy) / determinant, determinant: determinant, unitVariance: cc / determinant}
	intercept := (tt*cy - ct*ty) / determinant
	before := values[0] - intercept - line.rate*times[0]
	line.residualSquares = first * before * before
	for k := 1; k < len(times); k++ {
		residual := values[k] - intercept - line.rate*times[k]
		line.residualSquares += (residual - phi*before) * (residual - phi*before)
		before = residual
	}
	return line
}

// Span is the window's length in hours.
func (s *Slope) Span() float64 { return s.to - s.from }

// Below is the probability that the slope is under a rate.
func (s *Slope) Below(rate float64) (probability float64) {
	for _, part := range s.parts {
		if part.weight > negligibleWeight {
			probability += part.weight * wholeStudent(s.degrees).below((rate-part.rate)/part.standardError)
		}
	}
	return probability
}

// density is the derivative of Below.
func (s *Slope) density(rate float64) (density float64) {
	for _, part := range s.parts {
		if part.weight > negligibleWeight {
			t := (rate - part.rate) / part.standardError
			density += part.weight * wholeStudent(s.degrees).density(t) / part.standardError
		}
	}
	return density
}

// Interval gives the rate with its bounds. They are most of the cost of judging, and so are worked out once.
func (s *Slope) Interval() Interval {
	if s.interval == nil {
		s.interval = &Interval{Value: s.Rate, Low: s.quantile(tailShare), High: s.quantile(1 - tailShare)}
	}
	return *s.interval
}

// quantile inverts Below, since a mixture's quantiles have no closed form. It takes
// Newton's steps, and bisects where one would leave the bracket.
func (s *Slope) quantile(probability float64) float64 {
	reach := s.SD
	for range bisections {
		if s.Below(s.Rate-reach) <= probability && probability <= s.Below(s.Rate+reach) {
			break
		}
		reach *= bracketGrowth
	}
	low := s.Rate - reach
	high := s.Rate + reach
	guess := s.Rate + math.Copysign(reach/2, probability-0.5)
	for range bisections {
		excess := s.Below(guess) - probability
		if excess < 0 {
			low = guess
		} else {
			high = guess
		}
		step := excess / s.density(guess)
		guess -= step
		if math.Abs(step) <= lastStep*reach {
			break
		}
		if isInside := low < guess && guess < high; !isInside {
			guess = (low + high) / 2
		}
	}
	return guess
}

// Line passes through the floor's centre at the fitted rate.
func (s *Slope) Line() Line {
	toCentre := stat.Mean(s.Floor.T, nil) - s.from
	return Line{From: s.from, To: s.to, Value: stat.Mean(s.Floor.Y, nil) - s.Rate*toCentre}
}
