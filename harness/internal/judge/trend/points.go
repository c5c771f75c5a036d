package trend

import (
	"math"
	"slices"
	"sort"
)

const (
	kib            = 1 << 10
	mib            = 1 << 20
	secondsPerHour = 3600

	// fewestPoints leaves a fitted line four degrees of freedom, and is about
	// what people paste into a bug report.
	fewestPoints = 6
	// coarsestQuantum is the whole MiB of kubectl top. A larger common divisor
	// says only that the series took few values.
	coarsestQuantum = mib
	// instant, in hours, is a few microseconds: samples this close are one.
	instant = 1e-9
	// largestValue keeps sums of squares finite and values exact as integers.
	largestValue = 1 << 60
)

// points are finite samples at strictly ascending hours.
type points struct{ t, y []float64 }

func usable(v float64) bool { return math.Abs(v) <= largestValue }

// present drops missing samples, and those that do not advance the time. It
// shares the caller's arrays when there is nothing to drop.
func present(hours, values []float64) points {
	n := min(len(hours), len(values))
	clean := 0
	for clean < n && usable(hours[clean]) && usable(values[clean]) && (clean == 0 || hours[clean] > hours[clean-1]+instant) {
		clean++
	}
	if clean == n {
		return points{hours[:n], values[:n]}
	}
	p := points{make([]float64, 0, n), make([]float64, 0, n)}
	for i, t := range hours[:n] {
		if usable(t) && usable(values[i]) && (p.len() == 0 || t > p.end()+instant) {
			p.add(t, values[i])
		}
	}
	return p
}

func (p *points) add(t, y float64)     { p.t, p.y = append(p.t, t), append(p.y, y) }
func (p points) len() int              { return len(p.t) }
func (p points) end() float64          { return last(p.t) }
func (p points) span() float64         { return p.end() - p.t[0] }
func (p points) slice(i, j int) points { return points{p.t[i:j], p.y[i:j]} }
func (p points) from(i int) points     { return p.slice(i, p.len()) }

// index is that of the first sample at or after the hour.
func (p points) index(hour float64) int { return sort.SearchFloat64s(p.t, hour) }

// tail is the last share of the duration, extended to fewestPoints.
func (p points) tail(share float64) points {
	if share >= 1 {
		return p
	}
	return p.from(max(0, min(p.index(p.end()-share*p.span()), p.len()-fewestPoints)))
}

func (p points) bottom() float64 { return slices.Min(p.y) }

// level is the median of the last half.
func (p points) level() float64 { return median(p.y[p.len()/2:]) }

// lowest is the least sample; of several, the middle one, so that a flat
// stretch is dated by its centre.
func (p points) lowest() (t, y float64) {
	y, ties := p.y[0], 0
	for _, v := range p.y {
		if v < y {
			y, ties = v, 1
		} else if v == y {
			ties++
		}
	}
	skip := ties / 2
	for i, v := range p.y {
		if v == y {
			if skip == 0 {
				return p.t[i], y
			}
			skip--
		}
	}
	return p.t[0], y
}

// floor is the lowest sample of each of some blocks of equal count. Garbage,
// spikes and memory in use lie above it, and a leak lifts it.
func (p points) floor(blocks int) points {
	n := p.len()
	blocks = min(blocks, n)
	f := points{make([]float64, blocks), make([]float64, blocks)}
	for k := range blocks {
		f.t[k], f.y[k] = p.slice(k*n/blocks, (k+1)*n/blocks).lowest()
	}
	return f
}

// sen is the median slope between all pairs (Sen 1968). It is for floors,
// which are short.
func (p points) sen() float64 {
	slopes := make([]float64, 0, p.len()*p.len()/2)
	for i := range p.t {
		for j := range i {
			slopes = append(slopes, (p.y[i]-p.y[j])/(p.t[i]-p.t[j]))
		}
	}
	return median(slopes)
}

// chord is the slope from the first sample to the last.
func (p points) chord() float64 { return (last(p.y) - p.y[0]) / p.span() }

// divisor is the greatest common divisor of the values, at least one.
func (p points) divisor() float64 {
	var g int64
	for _, v := range p.y {
		if g = gcd(int64(math.Abs(math.Round(v))), g); g == 1 {
			break
		}
	}
	if g > coarsestQuantum {
		g = gcd(g, coarsestQuantum)
	}
	return float64(max(g, 1))
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func last(v []float64) float64 { return v[len(v)-1] }

func sum(v []float64) (total float64) {
	for _, x := range v {
		total += x
	}
	return total
}

// medianSample bounds the cost of a median. Evenly spread values of this many
// place it within a percentile or two.
const medianSample = 4096

// median is zero for no values.
func median(v []float64) float64 {
	n := min(len(v), medianSample)
	if n == 0 {
		return 0
	}
	s := make([]float64, n)
	for i := range s {
		s[i] = v[i*len(v)/n]
	}
	slices.Sort(s)
	return (s[(n-1)/2] + s[n/2]) / 2
}
