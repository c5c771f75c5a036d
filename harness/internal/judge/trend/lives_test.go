package trend

import (
	"fmt"
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// relived is a process that is restarted again and again. Its times are in seconds.
type relived struct {
	lives  int
	life   float64
	uneven float64 // the ratio by which a life may be longer or shorter
	tick   float64
	noise  float64
	// grown is its memory at an age, above the 20 MiB that it loads in loading seconds.
	grown   curve
	loading float64
}

func (r relived) run(seed int) subject {
	d := newDice(seed, r.lives)
	s := memory()
	now := d.Float64() * r.tick
	born := 0.0
	for life := range r.lives {
		if life > 0 {
			s.Restarts = append(s.Restarts, now/fit.SecondsPerHour)
		}
		spread := max(r.uneven, 1)
		end := born + r.life*d.scale(1/spread, spread)
		for ; now < end; now += r.tick {
			age := now - born
			value := 20*mib*min((age+1e-9)/(r.loading+1e-9), 1) + r.grown(age) + r.noise*d.NormFloat64()
			s.Hours = append(s.Hours, now/fit.SecondsPerHour)
			s.Values = append(s.Values, 4*kib*math.Round((10*mib+value)/(4*kib)))
		}
		born = end
	}
	return s
}

func twoMiBASecond(age float64) float64 { return 2 * mib * age }

// verdictsOf judges two seeds.
func verdictsOf(r relived) (verdicts []Verdict) {
	for seed := range 2 {
		verdicts = append(verdicts, r.run(seed).judge().Verdict)
	}
	return verdicts
}

var _ = Describe("Short lives", func() {
	for _, lives := range []int{3, 10, 20, 200} {
		for _, samples := range []float64{3.05, 4, 5, 8, 24} {
			Context(fmt.Sprintf("%d of %.0f samples", lives, samples), func() {
				process := relived{lives: lives, life: samples, tick: 1, noise: 20 * kib}

				It("fail when each grows", func() {
					r := process
					r.grown = twoMiBASecond
					Expect(verdictsOf(r)).To(HaveEach(Leak))
					Expect(r.run(0).judge().PerHour.Value).To(BeNumerically("~", 7200*mib, 360*mib))
					r.uneven = 3
					r.loading = 0.1
					Expect(verdictsOf(r)).NotTo(ContainElement(Stable))
					if lives >= 20 {
						Expect(verdictsOf(r)).To(HaveEach(Leak))
					}
				})

				It("do not fail when each is flat, warms up or takes a step", func() {
					for _, grown := range []curve{
						level,
						settling(30*mib, samples/8),
						func(age float64) float64 { return 30 * mib * min(age/samples, 0.5) },
						stepAt(0.7*samples, 30*mib),
					} {
						r := process
						r.grown = grown
						r.loading = 0.5
						Expect(verdictsOf(r)).NotTo(ContainElement(Leak))
						r.noise = 2 * mib
						Expect(verdictsOf(r)).NotTo(ContainElement(Leak))
					}
				})
			})
		}
	}

	DescribeTable("of a killed child, or between two execs, fail within 40 s",
		func(life float64, loading float64) {
			for _, tick := range []float64{0.2, 0.5, 1} {
				r := relived{lives: int(40 / life), life: life, tick: tick, grown: twoMiBASecond, loading: loading}
				Expect(verdictsOf(r)).To(HaveEach(Leak), "a sample every %g s", tick)
			}
		},
		Entry(nil, 3.03, 0.01), Entry(nil, 3.1, 0.2), Entry(nil, 10.1, 0.3), Entry(nil, 12.0, 0.01),
	)

	It("fail though each first sample catches the process loading, and some last ones catch it exiting", func() {
		s := relived{lives: 20, life: 5, tick: 1, grown: twoMiBASecond}.run(1)
		for i := range s.Values {
			if i%5 == 0 || i%20 == 4 {
				s.Values[i] = 10 * mib
			}
		}
		Expect(s.judge()).To(And(beJudged(Leak), beDecidedBy(PooledLivesLeak)))
	})

	DescribeTable("get neither a pass nor a failure",
		func(r relived, rule Rule) { Expect(r.run(1).judge()).To(beDecidedBy(rule)) },
		Entry("with two samples each, which may be a warm-up",
			relived{lives: 50, life: 2, tick: 1, grown: twoMiBASecond}, PooledLivesRise),
		Entry("with growth that no one life takes over the margin",
			relived{lives: 200, life: 5, tick: 1, grown: func(age float64) float64 { return 40 * kib * age }},
			PooledLivesRise),
		Entry("with one sample each, at any age",
			relived{lives: 600, life: 0.77, tick: 1, grown: func(age float64) float64 { return 50 * mib * age }},
			UnclearLives),
	)

	It("pass when they level off, with a bound that one life can show", func() {
		for _, life := range []float64{1, 2, 5, 40} {
			r := relived{lives: 30, life: life, tick: 1, grown: level}
			if life > 2 {
				r.loading = life / 4
			}
			o := r.run(1).judge()
			Expect(o).To(beJudged(Stable), "lives of %g s", life)
			if life > 1 {
				Expect(o.RulesOut).To(BeNumerically(">=", 4*kib/life*fit.SecondsPerHour))
			}
		}
	})

	It("do not fail on a warm-up that a longer life shows the end of", func() {
		warmUp := func(age float64) float64 { return twoMiBASecond(min(age, 10)) }
		s := relived{lives: 40, life: 8, tick: 1, grown: warmUp}.run(1)
		s.Restarts = append(s.Restarts, fit.Last(s.Hours)+0.5/fit.SecondsPerHour)
		for age := range 60 {
			s.Hours = append(s.Hours, fit.Last(s.Hours)+1.0/fit.SecondsPerHour)
			s.Values = append(s.Values, 30*mib+warmUp(float64(age)))
		}
		Expect(s.judge()).To(beJudged(Inconclusive))
	})

	It("leave a leak that outlasts them to be found", func() {
		s := relived{lives: 50, life: 5, tick: 1, grown: level}.run(1)
		for i := range s.Values {
			s.Values[i] += 40 * kib * float64(i)
		}
		Expect(s.judge()).To(beJudged(Leak))
	})

	It("are held to a budget", func() {
		s := relived{lives: 50, life: 5, tick: 1, grown: twoMiBASecond}.run(1)
		s.Budget = hourly(1000 * mib)
		Expect(s.judge()).To(beJudged(Leak))
		s.Budget = hourly(20000 * mib)
		Expect(s.judge()).To(beJudged(Stable))
	})

	DescribeTable("in a phased run",
		func(lives int) {
			phasedLives := func(grown curve) subject {
				s := relived{lives: lives, life: 300 / float64(lives), tick: 1, grown: grown, noise: 20 * kib}.run(1)
				s.Rests = fiveMinutes().run().Rests
				return s
			}
			Expect(phasedLives(twoMiBASecond).judge()).To(beJudged(Leak))
			firstUses := func(age float64) float64 { return 4 * mib * min(math.Floor(age/15), 4) }
			Expect(phasedLives(firstUses).judge()).NotTo(beJudged(Leak))
		},
		Entry(nil, 3), Entry(nil, 10), Entry(nil, 20), Entry(nil, 90),
	)
})

var _ = Describe("A sawtooth with no record of restarts", func() {
	// teeth climbs to 505 MiB twenty times, in lives of so many minutes.
	teeth := func(fromMiB, minutes float64) subject {
		s := sampled(480, 20*minutes/60, func(x float64) float64 {
			return (fromMiB + (505-fromMiB)*math.Mod(math.Round(479*x), 24)/23) * mib
		})
		s.Anonymous = true
		return s
	}

	DescribeTable("in a log",
		func(fromMiB, minutes, limitMiB float64, want Verdict) {
			s := teeth(fromMiB, minutes)
			s.Limit = limitMiB * mib
			Expect(s.judge()).To(beJudged(want))
		},
		Entry("fails if it falls at its limit", 300.0, 1.0, 512.0, Leak),
		Entry("fails if it falls deep and seldom", 100.0, 240.0, 0.0, Leak),
		Entry("fails so under a limit that it never nears", 100.0, 240.0, 16000.0, Leak),
		Entry("is open if it falls deep and often", 100.0, 1.0, 0.0, Inconclusive),
		Entry("is open if it falls seldom, from one height", 300.0, 240.0, 0.0, Inconclusive),
		Entry("passes if it falls often and keeps over half", 300.0, 1.0, 0.0, Stable),
		Entry("passes so far over a limit that nothing enforces", 300.0, 1.0, 256.0, Stable),
	)

	It("is open for a heap, which a collector can empty", func() {
		s := teeth(100, 240)
		s.Heap = true
		Expect(s.judge()).To(beDecidedBy(KillsOrGarbage))
	})

	It("in a run, is garbage unless it falls at the limit", func() {
		s := teeth(100, 240)
		s.Anonymous = false
		Expect(s.judge()).To(beJudged(Stable))
		s.Limit = 512 * mib
		Expect(s.judge()).To(beJudged(Leak))
	})

	It("is open after one collection, until the next tooth is much taller", func() {
		collected := func(at float64) Outcome {
			return noisy(1, func(x float64) float64 { return 20 * (x + stepAt(at, -at)(x)) }).judge()
		}
		Expect(collected(0.42)).To(beDecidedBy(RepeatedTooth))
		Expect(collected(0.2)).To(beJudged(Leak))
	})

	It("is no leak when its last tooth fills the last window", func() {
		s := noisy(1, func(x float64) float64 { return 20 * math.Mod(3.3*x+0.699, 1) })
		Expect(s.judge()).NotTo(beJudged(Leak))
	})
})

var _ = DescribeTable("A metric that is not whole numbers is not rounded to them",
	func(metric catalog.MetricName) {
		s := noisy(1, level)
		s.Metric = metric
		for i := range s.Values {
			s.Values[i] = 0.02
		}
		Expect(s.judge().RulesOut).To(BeNumerically("~", 0, 0.1))
	},
	Entry(nil, catalog.CPU), Entry(nil, catalog.ScrapeLatency),
)
