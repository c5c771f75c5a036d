package checks

import (
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// Latency is rising when its floor at rest goes up in each quarter of the run,
	// and ends risingFactor times and risingMicros above where it began.
	risingFactor = 3
	risingMicros = 2000
	// leastQuarterPolls is how many polls at rest a quarter needs for its floor to mean something.
	leastQuarterPolls = 10
	// mostRestPolls bounds the polls at rest that are kept. Thinning keeps their floor.
	mostRestPolls = 4096
	// bucketsPerDoubling makes the histogram good to about 2%.
	bucketsPerDoubling = 32
)

// latency is how long one NVML function took, in microseconds.
type latency struct {
	// buckets is a histogram on a logarithmic scale.
	buckets map[int]int
	calls   int
	longest int64
	// atRest has the calls that were made with no load on the GPU.
	atRest series.Buffer
}

func newLatency() *latency {
	l := &latency{buckets: map[int]int{}}
	l.clearAtRest()
	return l
}

func (l *latency) clearAtRest() { l.atRest = series.Buffer{Most: mostRestPolls} }

func (l *latency) add(micros int64) {
	doublings := math.Log2(float64(max(1, micros)))
	l.buckets[int(math.Round(bucketsPerDoubling*doublings))]++
	l.calls++
	l.longest = max(l.longest, micros)
}

func (l *latency) quantile(share float64) (micros float64) {
	seen := 0
	for _, bucket := range slices.Sorted(maps.Keys(l.buckets)) {
		seen += l.buckets[bucket]
		if float64(seen) >= share*float64(l.calls) {
			return min(math.Exp2(float64(bucket)/bucketsPerDoubling), float64(l.longest))
		}
	}
	return 0
}

func (l *latency) describe(function string) result.Latency {
	return result.Latency{
		Call:          function,
		Calls:         l.calls,
		MedianSeconds: l.quantile(0.5) / 1e6,
		P99Seconds:    l.quantile(0.99) / 1e6,
		MaxSeconds:    float64(l.longest) / 1e6,
	}
}

// steadyRise gives the floors at rest of the first and last quarters, and whether latency is rising.
func (l *latency) steadyRise() (first, last float64, rose bool) {
	_, micros := l.atRest.Since(0)
	quarter := len(micros) / 4
	if quarter < leastQuarterPolls {
		return 0, 0, false
	}
	var floors [4]float64
	for i := range floors {
		floors[i] = slices.Min(micros[i*quarter : (i+1)*quarter])
	}
	first = floors[0]
	last = floors[3]
	// Each quarter must add a tenth of the rise, or one step would count as a steady rise.
	for i := range 3 {
		if floors[i+1]-floors[i] < (last-first)/10 {
			return first, last, false
		}
	}
	return first, last, last >= risingFactor*first && last-first >= risingMicros
}
