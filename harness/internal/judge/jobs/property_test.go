package jobs

import (
	"math"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
)

// schedule is a kind of random log.
type schedule struct {
	jobs, samples int
	// idleChance is that of idle time after a job. Otherwise the next follows at once.
	idleChance float64
	// leaks makes one job gain a twentieth to a half of its size, and leftover is what each leaves, in MiB.
	leaks    bool
	leftover float64
}

// log also gives the hour of the middle of the job that leaks.
func (s schedule) log(seed int) (g *gpu, leakAt float64) {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(s.jobs)))
	g = newGPU()
	g.floor = []float64{0, 4, 450, 1100}[random.IntN(4)]
	desktop := func(int) float64 { return math.Floor(g.floor/1000) * 20 * random.Float64() }
	g.run(3+random.IntN(20), desktop)
	leaky := random.IntN(s.jobs)
	for job := range s.jobs {
		samples := s.samples/2 + random.IntN(s.samples)
		if s.leaks && job == leaky {
			samples = max(samples, 40)
			size := 3000 * math.Pow(10, random.Float64())
			leakAt = g.now() + float64(samples)/2*g.step/3600
			g.climb(samples, size, size*0.05*math.Pow(10, random.Float64())/float64(samples))
		} else {
			g.run(samples, healthyJob(random, samples))
		}
		g.leave(s.leftover)
		if random.Float64() < s.idleChance {
			g.run(1+random.IntN(30), desktop)
		}
	}
	return g, leakAt
}

const seeds = 200

// shares gives the share of the seeds that gets each verdict.
func (s schedule) shares() map[trend.Verdict]float64 {
	shares := map[trend.Verdict]float64{}
	for seed := range seeds {
		g, _ := s.log(seed)
		shares[g.judge().Verdict]++
	}
	for verdict := range shares {
		shares[verdict] /= seeds
	}
	GinkgoWriter.Printf("%+v: %v\n", s, shares)
	return shares
}

var _ = Describe("Random logs", func() {
	DescribeTable("of healthy jobs hardly ever fail, however many they are, and mostly pass",
		func(s schedule, leastPassed float64) {
			shares := s.shares()
			Expect(shares[trend.Leak]).To(BeNumerically("<=", 0.005))
			Expect(shares[trend.Stable]).To(BeNumerically(">=", leastPassed))
		},
		Entry("one", schedule{jobs: 1, samples: 200, idleChance: 1}, 0.8),
		Entry("a few", schedule{jobs: 5, samples: 100, idleChance: 1}, 0.8),
		Entry("a few, back to back", schedule{jobs: 5, samples: 100}, 0.8),
		Entry("dozens, some back to back", schedule{jobs: 30, samples: 40, idleChance: 0.5}, 0.8),
		Entry("dozens, back to back", schedule{jobs: 30, samples: 40}, 0.8),
		Entry("hundreds", schedule{jobs: 200, samples: 16, idleChance: 0.7}, 0.8),
		Entry("hundreds that are too short", schedule{jobs: 200, samples: 4, idleChance: 0.7}, 0.0),
	)

	DescribeTable("with one leaking job hardly ever pass, and name it",
		func(s schedule, mostPassed, leastNamed float64) {
			s.leaks = true
			Expect(s.shares()[trend.Stable]).To(BeNumerically("<=", mostPassed))
			named := 0.0
			for seed := range seeds {
				g, leakAt := s.log(seed)
				o := g.judge()
				if o.Verdict == trend.Leak && o.Main != nil && o.Main.From < leakAt && leakAt < o.Main.To {
					named++
				}
			}
			Expect(named / seeds).To(BeNumerically(">=", leastNamed))
		},
		Entry("alone", schedule{jobs: 1, samples: 200, idleChance: 1}, 0.0, 1.0),
		Entry("among a few", schedule{jobs: 5, samples: 100, idleChance: 1}, 0.0, 1.0),
		Entry("among a few, back to back", schedule{jobs: 5, samples: 100}, 0.02, 0.95),
		Entry("among a hundred", schedule{jobs: 100, samples: 16, idleChance: 0.7}, 0.02, 0.95),
	)

	DescribeTable("of jobs that leave memory behind never pass, and nearly always fail",
		func(s schedule) {
			shares := s.shares()
			Expect(shares[trend.Stable]).To(BeZero())
			Expect(shares[trend.Leak]).To(BeNumerically(">=", 0.95))
		},
		Entry("a context each", schedule{jobs: 5, samples: 60, idleChance: 1, leftover: 400}),
		Entry("a little each", schedule{jobs: 60, samples: 16, idleChance: 1, leftover: 4}),
		Entry("with some back to back", schedule{jobs: 40, samples: 16, idleChance: 0.6, leftover: 100}),
	)
})
