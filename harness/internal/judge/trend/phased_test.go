package trend

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

func leaking4MiB(trigger int) plan {
	p := fiveMinutes()
	p.firstUse = 2 * mib
	p.held = 10 * mib
	p.leak[trigger] = 4 * mib
	return p
}

func judgeWith(p plan, b catalog.Budget) Outcome {
	s := p.run()
	s.Budget = b
	return s.judge()
}

var _ = Describe("Judging a phased run", func() {
	DescribeTable("names a planted trigger, and its cost",
		func(trigger int) {
			t := tallyPlanted(1, 20, trigger, 4*mib)
			Expect(t.named).To(BeNumerically(">=", 19))
			Expect(t.covered).To(BeNumerically(">=", 18))
		},
		Entry("time", byTime), Entry("load", byLoad), Entry("process", byProcess), Entry("scrape", byScrape),
	)

	It("passes first uses, held memory and caches", func() {
		t := tallyPlanted(2, 100, byTime, 0)
		Expect(t.verdicts[Leak]).To(BeZero())
		Expect(t.verdicts[Stable]).To(BeNumerically(">=", 95))
	})

	It("names two triggers, the larger first", func() {
		p := leaking4MiB(byLoad)
		p.leak[byProcess] = 6 * mib
		Expect(p.run().judge().Named).To(HaveExactElements(
			HaveField("Trigger", catalog.Process),
			HaveField("Trigger", catalog.Load),
		))
	})

	It("finds a few KiB a process, in an allocator's blocks", func() {
		p := fiveMinutes()
		p.repeats = 4
		p.processes = 80
		p.lump = 32 * kib
		p.leak[byProcess] = 80 * 3 * kib
		o := p.run().judge()
		Expect(o).To(blame(catalog.Process))
		Expect(o.Named[0].PerEvent).To(cover(3 * kib))
	})

	It("finds a leak that the trend over time misses", func() {
		p := leaking4MiB(byProcess)
		p.repeats = 4
		p.phase = 30
		p.leak[byProcess] = 200 * kib
		s := p.run()
		Expect(s.judge()).To(blame(catalog.Process))
		s.Rests = nil
		Expect(s.judge()).To(beJudged(Stable))
	})

	It("is not misled by one release in the last repeat", func() {
		p := fiveMinutes()
		p.leak[byProcess] = 600 * kib
		p.noise = func(seconds float64, _ int) float64 { return -600 * kib * min(max(seconds-280, 0), 1) }
		Expect(p.run().judge()).To(blame(catalog.Process))
	})

	It("sees past a release of more than has leaked, only if the series leak by the same trigger", func() {
		p := fiveMinutes()
		p.phase = 12
		p.leak[byProcess] = 900 * kib
		p.noise = func(seconds float64, _ int) float64 { return -5 * mib * min(max(seconds-200, 0), 1) }
		retaining := func(trigger catalog.TriggerName) Outcome {
			s := p.run()
			s.Retains = trigger
			return s.judge()
		}
		Expect(retaining("")).To(beJudged(Inconclusive))
		Expect(retaining(catalog.Scrape)).To(beJudged(Inconclusive))
		Expect(retaining(catalog.Process)).To(blame(catalog.Process))
		Expect(costOf(retaining(catalog.Process), catalog.Process)).To(cover(9 * kib))
		p.leak[byProcess] = 0
		Expect(retaining(catalog.Process)).To(beJudged(Stable))
	})

	DescribeTable("covers a cost that is too small to fail",
		func(lump float64) {
			p := fiveMinutes()
			p.lump = lump
			p.leak[byProcess] = 0.3 * kib * p.processes
			o := p.run().judge()
			Expect(o).To(And(beJudged(Stable), HaveField("Costs", HaveLen(4))))
			Expect(costOf(o, catalog.Process)).To(cover(0.3 * kib))
			Expect(costOf(o, catalog.Process).High).To(BeNumerically("<", 1.5*kib))
			Expect(o.RulesOut).To(BeNumerically(">=", 60*p.leak[byProcess]))
		},
		Entry("in pages", 0.0), Entry("in heap increments", 132.0*kib), Entry("hidden in spare room", 256.0*kib),
	)

	DescribeTable("passes a cache that has filled, and leaves one that filled late unsettled",
		func(trigger int, repeats float64, want Verdict) {
			p := fiveMinutes()
			p.cache = 20 * mib
			p.cacheBy = trigger
			p.cacheFull = repeats
			Expect(p.run().judge()).To(beJudged(want))
		},
		Entry(nil, byProcess, 3.0, Stable),
		Entry(nil, byTime, 3.5, Stable),
		Entry(nil, byProcess, 4.0, Inconclusive),
		Entry(nil, byProcess, 4.5, Inconclusive),
		Entry(nil, byTime, 4.5, Inconclusive),
		Entry(nil, byScrape, 4.0, Inconclusive),
	)

	DescribeTable("tells a last repeat that got less load from a cache that filled", func(trigger int) {
		p := leaking4MiB(trigger)
		p.repeats = 4
		p.shortfall = 0.4
		Expect(p.run().judge()).To(blame(triggers[trigger]))
		p.leak = events{}
		p.cache = 16 * mib
		p.cacheBy = trigger
		p.cacheFull = 3.3
		Expect(p.run().judge()).To(beJudged(Inconclusive))
	}, Entry(nil, byLoad), Entry(nil, byProcess))

	It("fails a leak that starts in the last repeats", func() {
		p := fiveMinutes()
		p.noise = func(seconds float64, _ int) float64 { return 100 * kib * max(seconds-230, 0) }
		Expect(p.run().judge()).To(beJudged(Leak))
	})

	It("fails a large one that has lasted two repeats", func() {
		p := fiveMinutes()
		p.noise = func(seconds float64, _ int) float64 { return 100 * kib * max(seconds-180, 0) }
		Expect(p.run().judge()).To(beJudged(Leak))
	})

	It("does not pass on one quiet repeat after much growth", func() {
		p := fiveMinutes()
		p.noise = func(seconds float64, _ int) float64 { return 200 * kib * min(seconds, 205) }
		Expect(p.run().judge()).To(beJudged(Inconclusive))
	})

	It("offers candidates when one phase has all the events", func() {
		p := leaking4MiB(byProcess)
		p.phases = []int{byProcess}
		o := p.run().judge()
		Expect(o).To(beJudged(Leak))
		Expect(o.Named).To(BeEmpty())
		Expect(o.Candidates).To(ConsistOf(catalog.Load, catalog.Process))
	})

	It("blames no single phase when memory outlives the rests", func() {
		p := leaking4MiB(byProcess)
		p.lingers = p.rest + 2
		Expect(p.run().judge()).To(And(beJudged(Leak), HaveField("Candidates", ContainElement(catalog.Process))))
		p.leak = events{}
		Expect(p.run().judge()).To(beJudged(Stable))
	})

	It("judges counts", func() {
		p := fiveMinutes()
		p.count = true
		p.base = 100
		p.held = 90
		p.firstUse = 1
		Expect(p.run().judge()).To(beJudged(Stable))
		p.leak = events{byProcess: 950}
		o := p.run().judge()
		Expect(o).To(blame(catalog.Process))
		Expect(o.Named[0].PerEvent).To(cover(9.5))
		p.leak = events{byScrape: 12}
		Expect(p.run().judge()).To(blame(catalog.Scrape))
	})

	It("judges a thousand repeats", func() {
		p := leaking4MiB(byScrape)
		p.repeats = 1000
		p.leak[byScrape] = 8 * kib
		Expect(p.run().judge()).To(blame(catalog.Scrape))
		p.leak = events{}
		Expect(p.run().judge()).To(beJudged(Stable))
	})

	DescribeTable("budgets",
		func(repeats int, leak events, b catalog.Budget, want Verdict) {
			p := fiveMinutes()
			p.repeats = repeats
			p.leak = leak
			Expect(judgeWith(p, b)).To(beJudged(want))
		},
		Entry("a process over its budget", 5, events{byProcess: 100 * kib}, per(catalog.Process, 0.25*kib), Leak),
		Entry("a process within its budget", 5, events{byProcess: 4 * mib}, per(catalog.Process, 64*kib), Stable),
		Entry("the same in a long run", 40, events{byProcess: 4 * mib}, per(catalog.Process, 64*kib), Stable),
		Entry("a process at its budget", 5, events{byProcess: 4000 * kib}, per(catalog.Process, 40*kib), Inconclusive),
		Entry("a process under an hourly one", 5, events{byProcess: 4 * mib}, hourly(1000*mib), Leak),
		Entry("scrapes, with a process budget", 5, events{byScrape: 4 * mib}, per(catalog.Process, mib), Leak),
		Entry("time over the hourly one", 5, events{byTime: 200 * kib}, hourly(5*mib), Leak),
		Entry("load within the hourly one", 5, events{byLoad: 4 * mib}, hourly(400*mib), Stable),
		Entry("time and load over it together", 5,
			events{byTime: 4 * mib, byLoad: 4 * mib}, hourly(400*mib), Leak),
		Entry("a small cost per process beside it", 40, events{byProcess: 10 * kib}, hourly(0.5*mib), Stable),
		Entry("one too tight for the run", 5, events{}, per(catalog.Process, 16), Inconclusive),
		Entry("one that the run rules out", 5, events{}, catalog.Budget{
			PerHour:  10 * mib,
			PerEvent: map[catalog.TriggerName]float64{catalog.Process: kib, catalog.Scrape: kib},
		}, Stable),
	)

	It("says how long a budget needs", func() {
		p := fiveMinutes()
		b := per(catalog.Process, 100)
		p.repeats = int(judgeWith(p, b).NeedHours*60) + 1
		Expect(judgeWith(p, b)).To(beJudged(Stable))
	})

	It("leaves a budget open whose event never happened", func() {
		p := fiveMinutes()
		p.phases = []int{byTime, byLoad}
		o := judgeWith(p, per(catalog.Process, mib))
		Expect(o).To(And(beDecidedBy(UntestedBudget), HaveField("About", catalog.Process)))
	})

	DescribeTable("with few repeats",
		func(repeats, trigger int, leak float64, want Verdict) {
			p := leaking4MiB(trigger)
			p.repeats = repeats
			p.leak[trigger] = leak
			Expect(p.run().judge()).To(beJudged(want))
		},
		Entry("three that leak", 3, byProcess, 4.0*mib, Leak),
		Entry("three that do not", 3, byProcess, 0.0, Stable),
		Entry("two that leak much", 2, byProcess, 30.0*mib, Leak),
		Entry("two that leak a little", 2, byProcess, 1.0*mib, Inconclusive),
		Entry("one that leaks all along", 1, byTime, 300.0*mib, Leak),
		Entry("one with first uses", 1, byTime, 0.0, Inconclusive),
		Entry("one that leaks in an early phase", 1, byLoad, 30.0*mib, Inconclusive),
	)

	It("judges a run that was cut short in a phase", func() {
		s := leaking4MiB(byProcess).run()
		s.Values = s.Values[:275]
		s.Rests = s.Rests[:18]
		Expect(s.judge()).To(blame(catalog.Process))
	})

	It("judges each life of a restarted agent", func() {
		restarted := func(p plan) Outcome {
			s := p.run()
			s.Values = slices.Concat(s.Values[:120], s.Values[:180])
			s.Restarts = []float64{s.Hours[120]}
			return s.judge()
		}
		p := leaking4MiB(byProcess)
		Expect(restarted(p)).To(blame(catalog.Process))
		p.leak = events{}
		Expect(restarted(p)).To(beJudged(Stable))
	})
})

var _ = Describe("Judging a log with running totals", func() {
	// Four minutes of samples, with 500 processes between two rests.
	logged := func(restAfter int, perProcess, perSecond float64) subject {
		s := memory()
		var totals []float64
		for second := range 210 + restAfter {
			processes := 500 * min(max(float64(second)-30, 0), 180) / 180
			totals = append(totals, processes)
			value := 50*mib + perProcess*processes + perSecond*float64(second)
			s.Hours = append(s.Hours, float64(second)/fit.SecondsPerHour)
			s.Values = append(s.Values, float64(int(value)&^(4*kib-1)))
		}
		s.Totals = map[catalog.TriggerName][]float64{catalog.Process: totals}
		return s
	}

	It("names the process, though the log ends in a long rest", func() {
		o := logged(200, 6*kib, 0).judge()
		Expect(o).To(blame(catalog.Process))
		Expect(o.Named[0].PerEvent.Value).To(BeNumerically("~", 6*kib, 0.3*kib))
	})

	It("names time when growth goes on at rest", func() {
		Expect(logged(30, 0, 20*kib).judge()).To(blame(catalog.Time))
	})

	It("bounds a small cost, and holds it to a budget", func() {
		s := logged(200, 0.3*kib, 0)
		o := s.judge()
		Expect(o).To(beJudged(Stable))
		Expect(costOf(o, catalog.Process)).To(cover(0.3 * kib))
		s.Budget = per(catalog.Process, 0.1*kib)
		Expect(s.judge()).To(beJudged(Inconclusive))
	})
})
