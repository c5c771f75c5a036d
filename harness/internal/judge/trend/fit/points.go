package fit

import (
	"math"
	"slices"
	"sort"
)

// Points are finite samples Y at strictly ascending times T, which are usually hours.
type Points struct{ T, Y []float64 }

// Usable reports whether a number is finite, and small enough to compute with.
func Usable(value float64) bool { return math.Abs(value) <= largestValue }

// Clean drops the samples that are missing or do not advance the time. It
// shares the caller's arrays when there is nothing to drop.
func Clean(hours, values []float64) Points {
	n := min(len(hours), len(values))
	good := func(i int, previous float64) bool {
		return Usable(hours[i]) && Usable(values[i]) && hours[i] > previous+Instant
	}
	clean := 0
	previous := math.Inf(-1)
	for clean < n && good(clean, previous) {
		previous = hours[clean]
		clean++
	}
	if clean == n {
		return Points{hours[:n], values[:n]}
	}
	p := Points{slices.Clone(hours[:clean]), slices.Clone(values[:clean])}
	for i := clean; i < n; i++ {
		if good(i, previous) {
			previous = hours[i]
			p.add(hours[i], values[i])
		}
	}
	return p
}

func (p *Points) add(t, y float64) {
	p.T = append(p.T, t)
	p.Y = append(p.Y, y)
}

// Len is the number of samples.
func (p Points) Len() int { return len(p.T) }

// End is the time of the last sample.
func (p Points) End() float64 { return Last(p.T) }

// Span is the time from the first sample to the last.
func (p Points) Span() float64 { return p.End() - p.T[0] }

// Slice has the samples from index i up to, but not including, j.
func (p Points) Slice(i, j int) Points { return Points{p.T[i:j], p.Y[i:j]} }

// From has the samples from index i on.
func (p Points) From(i int) Points { return p.Slice(i, p.Len()) }

// Index is that of the first sample at or after a time.
func (p Points) Index(t float64) int { return sort.SearchFloat64s(p.T, t) }

// After is the index of the first sample after a time.
func (p Points) After(t float64) int { return p.Index(math.Nextafter(t, math.Inf(1))) }

// At is the latest value at a time. Before the first sample it is the first value.
func (p Points) At(t float64) float64 { return p.Y[max(p.After(t)-1, 0)] }

// Tail is the last share of the duration, extended if need be to hold the fewest samples.
func (p Points) Tail(share float64, fewest int) Points {
	start := p.Index(p.End() - share*p.Span())
	return p.From(max(0, min(start, p.Len()-fewest)))
}

// Min is the lowest value.
func (p Points) Min() float64 { return slices.Min(p.Y) }

// Level is the median of the last half of the samples.
func (p Points) Level() float64 { return Median(p.Y[p.Len()/2:]) }

// Floor is the lowest sample of each of some blocks of equal count. Garbage,
// spikes and memory in use lie above it, and a leak lifts it. Few samples are their own floor.
func (p Points) Floor(blocks int) Points {
	n := p.Len()
	if blocks >= n {
		return p
	}
	both := make([]float64, 2*blocks)
	floor := Points{both[:blocks:blocks], both[blocks:]}
	for k := range blocks {
		floor.T[k], floor.Y[k] = p.Slice(k*n/blocks, (k+1)*n/blocks).lowest()
	}
	return floor
}

// lowest is the lowest sample. Of several it takes the middle one, so that a
// flat stretch is dated by its centre.
func (p Points) lowest() (t, y float64) {
	y = p.Y[0]
	first := 0
	ties := 0
	for i, value := range p.Y {
		if value < y {
			y = value
			first = i
			ties = 1
		} else if value == y {
			ties++
		}
	}
	skip := ties / 2
	for i := first; i < len(p.Y); i++ {
		if p.Y[i] != y {
			continue
		}
		if skip == 0 {
			return p.T[i], y
		}
		skip--
	}
	return p.T[0], y
}

// MedianSlope is the median of the slopes between all pairs of samples (Sen
// 1968). Its cost is quadratic, so it is for floors.
func (p Points) MedianSlope() float64 {
	slopes := make([]float64, 0, fewValues)
	for i := range p.T {
		for j := range i {
			slopes = append(slopes, (p.Y[i]-p.Y[j])/(p.T[i]-p.T[j]))
		}
	}
	return medianInPlace(slopes)
}

// Chord is the slope from the first sample to the last.
func (p Points) Chord() float64 { return (Last(p.Y) - p.Y[0]) / p.Span() }

// Drawdown gives the deepest fall, and the index of the peak that it fell from.
func (p Points) Drawdown() (peak int, fall float64) {
	top := 0
	for i, value := range p.Y {
		if value >= p.Y[top] {
			top = i
		} else if p.Y[top]-value > fall {
			peak = top
			fall = p.Y[top] - value
		}
	}
	return peak, fall
}

// SharpestFall is the deepest fall from one sample to the next.
func (p Points) SharpestFall() (fall float64) {
	for i := 1; i < p.Len(); i++ {
		fall = max(fall, p.Y[i-1]-p.Y[i])
	}
	return fall
}

// FallsOver gives the index of each sample that lies more than this far under the one before.
func (p Points) FallsOver(size float64) (troughs []int) {
	for i := 1; i < p.Len(); i++ {
		if p.Y[i-1]-p.Y[i] > size {
			troughs = append(troughs, i)
		}
	}
	return troughs
}

// Creep is the growth that is never given back, less its largest single rise.
func (p Points) Creep() float64 {
	if p.Len() == 0 {
		return 0
	}
	kept := Last(p.Y)
	largestRise := 0.0
	for _, value := range slices.Backward(p.Y) {
		largestRise = max(largestRise, kept-value)
		kept = min(kept, value)
	}
	return Last(p.Y) - kept - largestRise
}

// WithoutJumps takes out every change between neighbours that is larger than
// the given size. The result ends at the true last value.
func (p Points) WithoutJumps(size float64) Points {
	values := slices.Clone(p.Y)
	for i := p.Len() - 1; i > 0; i-- {
		values[i-1] = values[i]
		change := p.Y[i] - p.Y[i-1]
		if math.Abs(change) <= size {
			values[i-1] -= change
		}
	}
	return Points{p.T, values}
}

// Against puts a running total in the place of the time, and keeps the lowest
// value that was seen at each total.
func (p Points) Against(totals Points) Points {
	var out Points
	k := 0
	for i, t := range p.T {
		for k+1 < totals.Len() && totals.T[k+1] <= t {
			k++
		}
		n := out.Len()
		if n > 0 && totals.Y[k] <= out.End() {
			out.Y[n-1] = min(out.Y[n-1], p.Y[i])
		} else {
			out.add(totals.Y[k], p.Y[i])
		}
	}
	return out
}

// Divisor is the greatest common divisor of the values, and at least one. If
// that exceeds largest, it is the greatest that also divides largest.
func (p Points) Divisor(largest int64) float64 {
	var divisor int64
	for _, value := range p.Y {
		divisor = gcd(int64(math.Abs(math.Round(value))), divisor)
		if divisor == 1 {
			break
		}
	}
	if divisor > largest {
		divisor = gcd(divisor, largest)
	}
	return float64(max(divisor, 1))
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Last is the last of some values.
func Last(values []float64) float64 { return values[len(values)-1] }
