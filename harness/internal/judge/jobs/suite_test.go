package jobs

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

func TestJobs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "jobs")
}

const mib = catalog.MiB

// gpu builds a log of one GPU. Its amounts are in MiB.
type gpu struct {
	series.Series
	budget catalog.Budget
	// step is the seconds between samples, and floor is what the GPU holds under any job.
	step, floor float64
}

func newGPU() *gpu {
	return &gpu{Series: series.Series{Metric: catalog.GPUMemory, Quantum: mib, Anonymous: true}, step: 10, floor: 4}
}

// now is the hour of the next sample.
func (g *gpu) now() float64 { return float64(len(g.Hours)) * g.step / 3600 }

// run adds samples of what a job holds at each of them.
func (g *gpu) run(samples int, held func(i int) float64) *gpu {
	for i := range samples {
		g.Hours = append(g.Hours, g.now())
		g.Values = append(g.Values, math.Round(g.floor+held(i))*mib)
	}
	return g
}

func (g *gpu) flat(samples int, size float64) *gpu { return g.climb(samples, size, 0) }
func (g *gpu) idle(samples int) *gpu               { return g.flat(samples, 0) }

func (g *gpu) climb(samples int, size, perSample float64) *gpu {
	return g.run(samples, func(i int) float64 { return size + perSample*float64(i) })
}

// leave raises the floor.
func (g *gpu) leave(size float64) *gpu {
	g.floor += size
	return g
}

func (g *gpu) judge() Outcome {
	GinkgoHelper()
	o, hasJobs := Judge(g.Series, trend.Options{Log: true, Budget: g.budget})
	Expect(hasJobs).To(BeTrue())
	return o
}

func beDecidedBy(rule trend.Rule) types.GomegaMatcher { return HaveField("Rule", rule) }

// healthyJob is a job of a random size that loads, and then is flat, jitters, has
// spikes, or takes a caching allocator's step at each request that is its largest yet.
func healthyJob(random *rand.Rand, samples int) func(i int) float64 {
	size := 3000 * math.Pow(20, random.Float64())
	loading := float64(random.IntN(1 + samples/6))
	kind := random.IntN(4)
	var largest float64
	return func(i int) float64 {
		if float64(i) < loading {
			return size * float64(i+1) / (loading + 1)
		}
		switch kind {
		case 0:
			return size * (1 + 0.03*random.Float64())
		case 1:
			largest = max(largest, random.ExpFloat64())
			return size * (1 + 0.02*largest)
		case 2:
			if random.IntN(30) == 0 {
				return 1.4 * size
			}
		}
		return size
	}
}
