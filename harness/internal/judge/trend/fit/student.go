package fit

import "math"

// wholeStudent is Student's t distribution with whole degrees of freedom. It then has a closed form (Abramowitz
// and Stegun 26.7.3 and 26.7.4), which is many times faster than the general one, and most of a fit is spent in it.
type wholeStudent int

// below is the probability of a value under t.
func (degrees wholeStudent) below(t float64) float64 {
	// Far enough out, the square of t is not finite.
	t = max(-largestValue, min(t, largestValue))
	x := t / math.Sqrt(float64(degrees))
	cosineSquared := 1 / (1 + x*x)
	var sum float64
	term := 1.0
	for k := degrees%2 + 2; k <= degrees; k += 2 {
		sum += term
		term *= cosineSquared * float64(k-1) / float64(k)
	}
	if degrees%2 == 0 {
		return (1 + x*math.Sqrt(cosineSquared)*sum) / 2
	}
	return 0.5 + (math.Atan(x)+x*cosineSquared*sum)/math.Pi
}

// density is the derivative of below.
func (degrees wholeStudent) density(t float64) float64 {
	cosineSquared := 1 / (1 + t*t/float64(degrees))
	density := cosineSquared / math.Pi
	if degrees%2 == 0 {
		density = cosineSquared * math.Sqrt(cosineSquared) / 2
	}
	for k := 2 - degrees%2; k < degrees; k += 2 {
		density *= cosineSquared * float64(k+1) / float64(k)
	}
	return density / math.Sqrt(float64(degrees))
}
