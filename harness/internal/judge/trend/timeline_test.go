package trend

import (
	"math"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gonum.org/v1/gonum/floats"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// noisy samples a 100 MiB process, plus a curve in MiB, for so many hours.
func noisy(hours float64, c curve) subject {
	d := newDice(7, 0)
	return sampled(600, hours, func(x float64) float64 { return (100 + c(x) + 0.1*d.NormFloat64()) * mib })
}

// pasted is a short log in whole units of a quantum.
func pasted(quantum float64, hours []float64, digits ...float64) subject {
	s := memory()
	s.Hours = hours
	s.Quantum = quantum
	s.Anonymous = true
	for _, v := range digits {
		s.Values = append(s.Values, v*quantum)
	}
	return s
}

func counted(c curve) subject {
	s := sampled(150, 30.0/fit.SecondsPerHour, func(x float64) float64 { return 4 * kib * math.Floor(c(x)) })
	for i := range s.Values {
		s.Values[i] /= 4 * kib
	}
	s.Metric = catalog.Threads
	return s
}

var _ = Describe("Judging against time", func() {
	DescribeTable("shapes",
		func(want Verdict, c curve) { Expect(noisy(10, c).judge()).To(beJudged(want)) },
		Entry("steady growth", Leak, curve(func(x float64) float64 { return 20 * x })),
		Entry("growth that starts late", Leak, curve(func(x float64) float64 { return 40 * max(x-0.6, 0) })),
		Entry("growth under a sawtooth", Leak,
			curve(func(x float64) float64 { return 20*x + 30*math.Mod(17*x, 1) })),
		Entry("a table that doubles", Leak, curve(func(x float64) float64 {
			return 64 * math.Exp2(math.Floor(math.Log2(x/0.62)))
		})),
		Entry("no growth", Stable, curve(level)),
		Entry("warm-up", Stable, settling(50, 0.06)),
		Entry("a cache that fills", Stable, curve(func(x float64) float64 { return 80 * min(x, 0.55) })),
		Entry("a sawtooth", Stable, curve(func(x float64) float64 { return 30 * math.Mod(40*x, 1) })),
		Entry("one early step", Stable, curve(func(x float64) float64 { return 30 * math.Floor(x+0.7) })),
		Entry("one late step", Inconclusive, curve(func(x float64) float64 { return 30 * math.Floor(x+0.06) })),
		Entry("a long warm-up and one late step", Inconclusive,
			curve(func(x float64) float64 { return 230*min(x, 0.41) + 30*math.Floor(x+0.19) })),
		Entry("a step in the last samples", Inconclusive,
			curve(func(x float64) float64 { return 30 * math.Floor(x+0.02) })),
	)

	It("leaves open a warm-up that has not ended", func() {
		warm := settling(80*mib, 0.22)
		o := sampled(600, 10, func(x float64) float64 { return 100*mib + warm(x) }).judge()
		Expect(o).To(And(beJudged(Inconclusive), HaveField("NeedHours", BeNumerically(">=", 20))))
	})

	It("does not take a high-water mark's steps and one large one for a leak", func() {
		o := sampled(300, 1, func(x float64) float64 {
			early := stepAt(0.1, mib)(x) + stepAt(0.2, mib)(x)
			return 100*mib + 4*kib + early + stepAt(0.55, mib)(x) + stepAt(0.8, 20*mib)(x)
		}).judge()
		Expect(o).To(beDecidedBy(FewSteps))
	})

	It("gives a leak's rate, line and time to the limit", func() {
		s := noisy(10, func(x float64) float64 { return 20 * x })
		s.Limit = 200 * mib
		o := s.judge()
		Expect(*o.PerHour).To(cover(2 * mib))
		Expect(*o.ToLimit).To(cover(40))
		Expect(o.Fit.Value + o.PerHour.Value*(o.Fit.To-o.Fit.From)).To(BeNumerically("~", 120*mib, mib))
	})

	It("bounds a leak that is under the margin, and says how long to run", func() {
		o := sampled(600, 1, func(x float64) float64 { return (400 + 0.6*x) * mib }).judge()
		Expect(o).To(And(beJudged(Stable), HaveField("Creeping", true)))
		Expect(o.RulesOut).To(BeNumerically("~", 0.65*mib, 0.05*mib))
		Expect(o.NeedHours).To(BeNumerically(">", 1))
	})

	It("takes no credit for memory that falls", func() {
		o := noisy(1, func(x float64) float64 { return -10 * x }).judge()
		Expect(o).To(And(beJudged(Stable), HaveField("RulesOut", BeNumerically(">", 0))))
	})

	DescribeTable("a budget, against 0.1 MiB an hour",
		func(hours, budget float64, want Verdict) {
			s := noisy(hours, func(x float64) float64 { return 0.1 * hours * x })
			s.Budget.PerHour = budget * mib
			o := s.judge()
			Expect(o).To(beJudged(want))
			Expect(o.NeedHours > hours).To(Equal(want == Inconclusive))
			Expect(o.Verdict == Stable && o.RulesOut > s.Budget.PerHour).To(BeFalse())
		},
		Entry("fails under it", 48.0, 0.05, Leak),
		Entry("passes over it", 48.0, 0.2, Stable),
		Entry("is open in a short run", 0.1, 0.2, Inconclusive),
	)

	It("cannot meet a budget for events that it does not know", func() {
		s := noisy(1, level)
		s.Budget = per(catalog.Process, kib)
		Expect(s.judge()).To(beJudged(Inconclusive))
	})

	days := []float64{0, 41, 66, 120, 171, 230, 262, 305}
	DescribeTable("short logs",
		func(s subject, want Verdict) { Expect(s.judge()).To(beJudged(want)) },
		Entry("eight rising listings", pasted(mib, days, 120, 141, 153, 181, 205, 236, 251, 272), Leak),
		Entry("eight level listings", pasted(mib, days, 4, 4, 4, 4, 4, 4, 4, 4), Stable),
		Entry("one step of a coarse digit", pasted(100*mib, days, 21, 22, 22, 22, 22, 22, 22, 22), Inconclusive),
		Entry("five listings", pasted(mib, days[:5], 100, 200, 300, 400, 500), Inconclusive),
		Entry("missing samples", pasted(mib, days, 1, math.NaN(), 3, math.NaN(), 5, math.NaN(), 7, 8), Inconclusive),
	)

	DescribeTable("counts in half a minute",
		func(want Verdict, c curve) { Expect(counted(c).judge()).To(beJudged(want)) },
		Entry("one more each second", Leak, curve(func(x float64) float64 { return 5 + 30*x })),
		Entry("a pool that starts up", Stable, curve(func(x float64) float64 { return 1 + min(200*x, 20) })),
		Entry("a few threads now and then", Stable, curve(func(x float64) float64 { return 6 + 3*x })),
	)

	Describe("restarts", func() {
		killed := func() subject { return noisy(9, func(x float64) float64 { return 300 * math.Mod(2.99*x, 1) }) }

		It("finds them in a bare log", func() {
			s := killed()
			s.Anonymous = true
			o := s.judge()
			Expect(o).To(And(beJudged(Leak), HaveField("Samples", 600)))
			Expect(o.PerHour.Value).To(BeNumerically("~", 100*mib, mib))
		})

		It("takes them from the caller", func() {
			s := killed()
			s.Restarts = []float64{9 / 2.99, 18 / 2.99}
			Expect(s.judge()).To(beJudged(Leak))
		})

		It("withholds a pass when one life of several leaked", func() {
			s := noisy(9, func(x float64) float64 { return 200 * x * math.Floor(1.3-x) })
			s.Restarts = []float64{2.7}
			Expect(s.judge()).To(beJudged(Inconclusive))
		})
	})

	It("seldom takes a random walk for a leak", func() {
		Expect(walkAlarms(1, 600)).To(BeNumerically("<", 4))
	})

	It("keeps its accuracy on generated series", func() {
		var s score
		for i := range 20 * len(shapes) {
			c := generate(1, i, false)
			s.add(c, c.judge())
		}
		Expect(s.share(healthy, Leak)).To(BeNumerically("<=", 0.5))
		Expect(s.share(leaking, Leak)).To(BeNumerically(">=", 97))
		Expect(s.share(leaking, Stable)).To(BeZero())
		Expect(s.inconclusive()).To(BeNumerically("<=", 6))
		Expect(s.coverage()).To(BeNumerically(">=", 90))
	})

	It("finds a leak at the rate that Reach promises", func() {
		rate := Reach(12, 600, 100*mib)
		Expect(sampled(600, 12, func(x float64) float64 { return 100*mib + rate*12*x }).judge()).To(beJudged(Leak))
		Expect(sampled(600, 12, func(x float64) float64 { return 100*mib + rate*3*x }).judge()).To(beJudged(Stable))
		Expect(Reach(12, 5, 100*mib)).To(BeZero())
	})
})

var _ = Describe("Any series", func() {
	odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, -1, 1e-300, 1e300, 1e17}

	spoil := func(d dice, s subject) subject {
		pick := func() float64 { return odd[d.IntN(len(odd))] }
		for range d.IntN(4) {
			s.Values[d.IntN(len(s.Values))] = pick()
			s.Hours[d.IntN(len(s.Hours))] = pick()
		}
		if len(s.Rests) > 0 && d.IntN(3) == 0 {
			s.Rests[d.IntN(len(s.Rests))] = series.Rest{
				From: pick(), To: pick(), Repeat: 1, Phase: d.IntN(6),
				Totals: map[catalog.TriggerName]float64{catalog.Process: pick()},
			}
		}
		if d.IntN(4) == 0 {
			s.Rests = nil
			s.Totals = map[catalog.TriggerName][]float64{catalog.Process: slices.Clone(s.Hours)}
		}
		if d.IntN(4) == 0 {
			s.Restarts = []float64{pick(), s.Hours[d.IntN(len(s.Hours))]}
		}
		if d.IntN(3) == 0 {
			s.Values = s.Values[:d.IntN(len(s.Values))]
		}
		s.Quantum = pick()
		s.Limit = pick()
		s.Budget.PerHour = pick()
		s.Budget.PerEvent = map[catalog.TriggerName]float64{catalog.Process: pick(), catalog.Scrape: pick()}
		return s
	}

	It("gets finite, ordered and repeatable figures", func() {
		for i := range 300 {
			p := healthyPlan(11, i)
			p.repeats = 1 + i%7
			p.leak[i%4] = float64(i%3) * 4 * mib
			s := spoil(newDice(12, i), p.run())
			o := s.judge()
			numbers := []float64{o.Level, o.RulesOut, o.NeedHours}
			intervals := []*fit.Interval{o.PerHour}
			for _, c := range slices.Concat(o.Named, o.Costs) {
				intervals = append(intervals, &c.PerEvent)
			}
			for _, in := range intervals {
				if in != nil {
					Expect(*in).To(cover(in.Value), "case %d", i)
					numbers = append(numbers, in.Low, in.High)
				}
			}
			if o.Fit != nil {
				numbers = append(numbers, o.Fit.From, o.Fit.To, o.Fit.Value)
			}
			if o.ToLimit != nil {
				numbers = append(numbers, o.ToLimit.Value, o.ToLimit.Low)
			}
			Expect(floats.Sum(numbers)-floats.Sum(numbers)).To(BeZero(), "case %d: %+v", i, o)
			Expect(o.Rule).NotTo(BeEmpty(), "case %d", i)
			Expect(o.Verdict == Stable && o.RulesOut <= 0).To(BeFalse(), "case %d", i)
			if i%10 == 0 {
				Expect(s.judge()).To(Equal(o))
			}
		}
	})
})
