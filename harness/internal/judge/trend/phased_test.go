package trend

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func leaking4MiB(trigger int) plan {
	p := fiveMinutes()
	p.firstUse, p.held, p.leak[trigger] = 2*mib, 10*mib, 4*mib
	return p
}

func judgeWith(p plan, b Budget) Outcome {
	s := p.run()
	s.Budget = b
	return Judge(s)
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
		Expect(Judge(p.run()).Named).To(HaveExactElements(HaveField("Trigger", Process), HaveField("Trigger", Load)))
	})

	It("finds a few KiB a process, in an allocator's blocks", func() {
		p := fiveMinutes()
		p.repeats, p.processes, p.lump, p.leak[byProcess] = 4, 80, 32*kib, 80*3*kib
		o := Judge(p.run())
		Expect(o).To(blame(Process))
		Expect(o.Named[0].PerEvent).To(cover(3 * kib))
	})

	It("finds a leak that the trend over time misses", func() {
		p := leaking4MiB(byProcess)
		p.repeats, p.phase, p.leak[byProcess] = 4, 30, 200*kib
		s := p.run()
		Expect(Judge(s)).To(blame(Process))
		s.Rests = nil
		Expect(Judge(s)).NotTo(beJudged(Leak))
	})

	It("is not misled by one release in the last repeat", func() {
		p := fiveMinutes()
		p.leak[byProcess] = 600 * kib
		p.noise = func(seconds float64, _ int) float64 { return -600 * kib * min(max(seconds-280, 0), 1) }
		Expect(Judge(p.run())).To(blame(Process))
	})

	It("sees past a release of more than has leaked, only if the series leak by the same trigger", func() {
		p := fiveMinutes()
		p.phase, p.leak[byProcess] = 12, 900*kib
		p.noise = func(seconds float64, _ int) float64 { return -5 * mib * min(max(seconds-200, 0), 1) }
		retaining := func(trigger Trigger) Outcome {
			s := p.run()
			s.Retains = trigger
			return Judge(s)
		}
		Expect(retaining("")).To(beJudged(Inconclusive))
		Expect(retaining(Scrape)).To(beJudged(Inconclusive))
		Expect(retaining(Process)).To(blame(Process))
		Expect(costOf(retaining(Process), Process)).To(cover(9 * kib))
		p.leak[byProcess] = 0
		Expect(retaining(Process)).NotTo(beJudged(Leak))
	})

	DescribeTable("covers a cost that is too small to fail",
		func(lump float64) {
			p := fiveMinutes()
			p.lump, p.leak[byProcess] = lump, 0.3*kib*p.processes
			o := Judge(p.run())
			Expect(o).To(And(beJudged(Stable), HaveField("Costs", HaveLen(4))))
			Expect(costOf(o, Process)).To(And(cover(0.3*kib), HaveField("High", BeNumerically("<", 1.5*kib))))
			Expect(o.RulesOut).To(BeNumerically(">=", 60*p.leak[byProcess]))
		},
		Entry("in pages", 0.0), Entry("in heap increments", 132.0*kib), Entry("hidden in spare room", 256.0*kib),
	)

	DescribeTable("never fails a cache, wherever it fills",
		func(trigger int, repeats float64) {
			p := fiveMinutes()
			p.cache, p.cacheBy, p.cacheFull = 20*mib, trigger, repeats
			Expect(Judge(p.run())).NotTo(beJudged(Leak))
		},
		Entry(nil, byProcess, 3.0), Entry(nil, byProcess, 4.0), Entry(nil, byProcess, 4.5),
		Entry(nil, byTime, 3.5), Entry(nil, byTime, 4.5), Entry(nil, byScrape, 4.0),
	)

	DescribeTable("tells a last repeat that got less load from a cache that filled", func(trigger int, name Trigger) {
		p := leaking4MiB(trigger)
		p.repeats, p.shortfall = 4, 0.4
		Expect(Judge(p.run())).To(blame(name))
		p.leak, p.cache, p.cacheBy, p.cacheFull = events{}, 16*mib, trigger, 3.3
		Expect(Judge(p.run())).NotTo(beJudged(Leak))
	}, Entry(nil, byLoad, Load), Entry(nil, byProcess, Process))

	It("does not pass a leak that starts in the last repeats", func() {
		p := fiveMinutes()
		p.noise = func(seconds float64, _ int) float64 { return 100 * kib * max(seconds-230, 0) }
		Expect(Judge(p.run())).NotTo(beJudged(Stable))
	})

	It("fails a large one that has lasted two repeats", func() {
		p := fiveMinutes()
		p.noise = func(seconds float64, _ int) float64 { return 100 * kib * max(seconds-180, 0) }
		Expect(Judge(p.run())).To(beJudged(Leak))
	})

	It("does not pass on one quiet repeat after much growth", func() {
		p := fiveMinutes()
		p.noise = func(seconds float64, _ int) float64 { return 200 * kib * min(seconds, 205) }
		Expect(Judge(p.run())).To(beJudged(Inconclusive))
	})

	It("offers candidates when one phase has all the events", func() {
		p := leaking4MiB(byProcess)
		p.phases = []int{byProcess}
		Expect(Judge(p.run())).To(And(beJudged(Leak), HaveField("Named", BeEmpty()), HaveField("Candidates", ConsistOf(Load, Process))))
	})

	It("blames no single phase when memory outlives the rests", func() {
		p := leaking4MiB(byProcess)
		p.lingers = p.rest + 2
		Expect(Judge(p.run())).To(And(beJudged(Leak), HaveField("Candidates", ContainElement(Process))))
		p.leak = events{}
		Expect(Judge(p.run())).To(beJudged(Stable))
	})

	It("judges counts", func() {
		p := fiveMinutes()
		p.count, p.base, p.held, p.firstUse = true, 100, 90, 1
		Expect(Judge(p.run())).To(beJudged(Stable))
		p.leak = events{byProcess: 950}
		Expect(Judge(p.run())).To(And(blame(Process), HaveField("Named", ContainElement(HaveField("PerEvent", cover(9.5))))))
		p.leak = events{byScrape: 12}
		Expect(Judge(p.run())).To(blame(Scrape))
	})

	It("judges a thousand repeats", func() {
		p := leaking4MiB(byScrape)
		p.repeats, p.leak[byScrape] = 1000, 8*kib
		Expect(Judge(p.run())).To(blame(Scrape))
		p.leak = events{}
		Expect(Judge(p.run())).To(beJudged(Stable))
	})

	DescribeTable("budgets",
		func(repeats int, leak events, b Budget, want Verdict) {
			p := fiveMinutes()
			p.repeats, p.leak = repeats, leak
			Expect(judgeWith(p, b)).To(beJudged(want))
		},
		Entry("a process over its own", 5, events{byProcess: 100 * kib}, Budget{PerProcess: 0.25 * kib}, Leak),
		Entry("a process within its own", 5, events{byProcess: 4 * mib}, Budget{PerProcess: 64 * kib}, Stable),
		Entry("the same in a long run", 40, events{byProcess: 4 * mib}, Budget{PerProcess: 64 * kib}, Stable),
		Entry("a process at its own", 5, events{byProcess: 4000 * kib}, Budget{PerProcess: 40 * kib}, Inconclusive),
		Entry("a process under an hourly one", 5, events{byProcess: 4 * mib}, Budget{PerHour: 1000 * mib}, Leak),
		Entry("a scrape under one for processes", 5, events{byScrape: 4 * mib}, Budget{PerProcess: mib}, Leak),
		Entry("time over the hourly one", 5, events{byTime: 200 * kib}, Budget{PerHour: 5 * mib}, Leak),
		Entry("load within the hourly one", 5, events{byLoad: 4 * mib}, Budget{PerHour: 400 * mib}, Stable),
		Entry("time and load over it together", 5, events{byTime: 4 * mib, byLoad: 4 * mib}, Budget{PerHour: 400 * mib}, Leak),
		Entry("a small cost per process beside it", 40, events{byProcess: 10 * kib}, Budget{PerHour: 0.5 * mib}, Stable),
		Entry("one too tight for the run", 5, events{}, Budget{PerProcess: 16}, Inconclusive),
		Entry("one that the run rules out", 5, events{}, Budget{PerProcess: kib, PerScrape: kib, PerHour: 10 * mib}, Stable),
	)

	It("says how long a budget needs", func() {
		p := fiveMinutes()
		b := Budget{PerProcess: 100}
		p.repeats = int(judgeWith(p, b).NeedHours*60) + 1
		Expect(judgeWith(p, b)).To(beJudged(Stable))
	})

	It("leaves a budget open whose event never happened", func() {
		p := fiveMinutes()
		p.phases = []int{byTime, byLoad}
		Expect(judgeWith(p, Budget{PerProcess: mib})).To(And(beJudged(Inconclusive), HaveField("Reason", ContainSubstring("process"))))
	})

	DescribeTable("with few repeats",
		func(repeats, trigger int, leak float64, want Verdict) {
			p := leaking4MiB(trigger)
			p.repeats, p.leak[trigger] = repeats, leak
			Expect(Judge(p.run())).To(beJudged(want))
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
		s.Values, s.Rests = s.Values[:275], s.Rests[:18]
		Expect(Judge(s)).To(blame(Process))
	})

	It("judges each life of a restarted agent", func() {
		restarted := func(p plan) Outcome {
			s := p.run()
			s.Values = slices.Concat(s.Values[:120], s.Values[:180])
			s.Restarts = []float64{s.Hours[120]}
			return Judge(s)
		}
		p := leaking4MiB(byProcess)
		Expect(restarted(p)).To(blame(Process))
		p.leak = events{}
		Expect(restarted(p)).To(beJudged(Stable))
	})
})

var _ = Describe("Judging a log with running totals", func() {
	// Four minutes of samples, with 500 processes between two rests.
	logged := func(restAfter int, perProcess, perSecond float64) Series {
		var s Series
		for second := range 210 + restAfter {
			processes := 500 * min(max(float64(second)-30, 0), 180) / 180
			s.Hours, s.Processes = append(s.Hours, float64(second)/secondsPerHour), append(s.Processes, processes)
			s.Values = append(s.Values, float64(int(50*mib+perProcess*processes+perSecond*float64(second))&^(4*kib-1)))
		}
		return s
	}

	It("names the process, though the log ends in a long rest", func() {
		o := Judge(logged(200, 6*kib, 0))
		Expect(o).To(blame(Process))
		Expect(o.Named[0].PerEvent.Value).To(BeNumerically("~", 6*kib, 0.3*kib))
	})

	It("names time when growth goes on at rest", func() {
		Expect(Judge(logged(30, 0, 20*kib))).To(blame(Time))
	})

	It("bounds a small cost, and holds it to a budget", func() {
		s := logged(200, 0.3*kib, 0)
		o := Judge(s)
		Expect(o).To(beJudged(Stable))
		Expect(costOf(o, Process)).To(cover(0.3 * kib))
		s.Budget.PerProcess = 0.1 * kib
		Expect(Judge(s)).NotTo(beJudged(Stable))
	})
})
