package sites_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// behaviour makes a site's bytes at each reading, in order.
type behaviour func(random *rand.Rand) func(second float64) float64

// size is from 16 B to 1 MiB, with each power of two as likely.
func size(random *rand.Rand) float64 { return math.Floor(math.Exp2(4 + 16*random.Float64())) }

// healthy sites have no trend after the warm-up, or have stopped by the middle of the run.
var healthy = map[string]behaviour{
	"garbage in flight": func(random *rand.Rand) func(float64) float64 {
		most := size(random)
		share := random.Float64()
		return func(float64) float64 {
			if random.Float64() < share {
				return most * random.Float64()
			}
			return 0
		}
	},
	"a batch that stays until the next": func(random *rand.Rand) func(float64) float64 {
		most := size(random)
		stays := 0.5 + 10*random.Float64()
		var batch, due float64
		return func(second float64) float64 {
			if second >= due {
				due = second + stays
				batch = most * random.Float64()
			}
			return batch
		}
	},
	"connections that come and go": func(random *rand.Rand) func(float64) float64 {
		each := size(random)
		usual := 1 + 50*random.Float64()
		life := 1 + 20*random.Float64()
		count := usual
		return func(float64) float64 {
			count += (usual-count)/(2*life) + random.NormFloat64()*math.Sqrt(usual/life)
			return each * math.Round(max(0, count))
		}
	},
	"a buffer that is flushed": func(random *rand.Rand) func(float64) float64 {
		each := size(random)
		period := 2 + 50*random.Float64()
		phase := period * random.Float64()
		return func(second float64) float64 { return each * math.Floor(math.Mod(second+phase, period)) }
	},
	"a buffer of the largest size so far": func(random *rand.Rand) func(float64) float64 {
		usual := size(random) / 16
		var largest float64
		return func(float64) float64 {
			largest = max(largest, usual*random.ExpFloat64())
			return largest
		}
	},
	"a first use": func(random *rand.Rand) func(float64) float64 {
		bytes := size(random)
		at := runSeconds * random.Float64()
		return func(second float64) float64 { return bytes * math.Floor(min(1, second/at)) }
	},
	"a ring": func(random *rand.Rand) func(float64) float64 {
		each := size(random)
		slots := 75 * random.Float64()
		return func(second float64) float64 { return each * math.Floor(min(second, slots)) }
	},
}

// leaking sites lose 166 B a second on average.
var leaking = map[string]behaviour{
	"at random times": func(random *rand.Rand) func(float64) float64 {
		var lost float64
		return func(float64) float64 {
			lost += sampleBytes * float64(random.IntN(2))
			return lost
		}
	},
	"in blocks of any size": func(random *rand.Rand) func(float64) float64 {
		every := 1 + 29*random.Float64()
		phase := every * random.Float64()
		return func(second float64) float64 { return sampleBytes * every * math.Floor((second+phase)/every) }
	},
	"under garbage of the same stack": func(random *rand.Rand) func(float64) float64 {
		most := size(random)
		return func(second float64) float64 {
			return samples(second) + most*random.Float64()*float64(random.IntN(2))
		}
	},
	"into an array": func(random *rand.Rand) func(float64) float64 {
		factor := []float64{1.125, 1.25, 1.5, 2}[random.IntN(4)]
		capacity := 100 + 400*random.Float64()
		return func(second float64) float64 {
			for capacity < samples(second) {
				capacity *= factor
			}
			return capacity
		}
	},
}

// tally counts the sites that fail, and those that hold a pass back.
type tally struct{ failed, unsettled, all int }

var isOneBlock = map[string]bool{"a buffer of the largest size so far": true, "into an array": true}

func score(name string, kind behaviour, phases timing, count int) tally {
	random := rand.New(rand.NewPCG(1, uint64(count)))
	stacks := make([]stack, count)
	for i := range stacks {
		bytes := kind(random)
		stacks[i] = line(i+1, bytes)
		if isOneBlock[name] {
			stacks[i].at = func(second float64) held { return held{bytes: bytes(second), blocks: 1} }
		}
	}
	scored := tally{all: count}
	for _, site := range judge(phases, stacks...).Sites {
		switch {
		case site.Shape.IsLeak():
			scored.failed++
		case site.Shape.Grows():
			scored.unsettled++
		}
	}
	return scored
}

var _ = Describe("generated sites", func() {
	for name, kind := range healthy {
		It("give no false alarm in a thousand, as "+name, func() {
			Expect(score(name, kind, unphased, 500).failed + score(name, kind, threePhases, 500).failed).To(BeZero())
		})
	}
	for name, kind := range leaking {
		It("never pass if they leak "+name, func() {
			scored := score(name, kind, unphased, 300)
			Expect(scored.failed + scored.unsettled).To(Equal(scored.all))
			Expect(scored.failed).To(BeNumerically(">=", 0.95*float64(scored.all)))
		})
	}
})

// BenchmarkSites gives the figures of docs/tracing.md.
func BenchmarkSites(b *testing.B) {
	const each = 3_000
	for b.Loop() {
		for _, kinds := range []map[string]behaviour{healthy, leaking} {
			for _, name := range slices.Sorted(maps.Keys(kinds)) {
				fmt.Printf("%-40s watch %+v, repeats %+v\n",
					name, score(name, kinds[name], unphased, each), score(name, kinds[name], threePhases, each))
			}
		}
	}
}
