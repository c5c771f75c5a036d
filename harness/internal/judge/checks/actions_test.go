package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a run with an action", func() {
	const reload = "reload"
	var p *fakeAgent
	BeforeEach(func() {
		p = watchAlone(catalog.LeakCheck, record.Agent{})
		p.header.Checks = append(p.header.Checks, catalog.RunValidCheck)
	})

	// repeat runs five repeats of a phase of 10 s and an idle one of 20 s. Each second of the first calls act.
	repeat := func(stage record.Phase, act func(repeat int)) {
		for n := 1; n <= 5; n++ {
			stage.Repeat = n
			p.begin(stage)
			for range 10 {
				act(n)
				p.wait(second)
			}
			p.rest(n).begin(record.Phase{Index: 1, Name: "idle", Repeat: n})
			p.wait(20 * second).rest(n)
		}
	}
	reloading := func(act func(repeat int)) { repeat(record.Phase{Action: reload}, act) }
	report := func(done, failed int) {
		row := record.Action{Trigger: reload, Done: done, Failed: failed}
		if failed > 0 {
			row.Error = "HTTP status 500"
		}
		p.add(record.Row{Action: &row})
	}
	leakingAfter := func(delay record.Millis) {
		due := map[record.Millis]bool{}
		p.beforeSample = func() {
			if due[p.now] {
				grow(p.root(), 4*100)
			}
		}
		reloading(func(int) {
			report(4, 0)
			due[p.now+delay] = true
		})
	}
	costs := func(trigger string, amount float64) OmegaMatcher {
		near := BeNumerically("~", amount, 0.01)
		return And(HaveField("Trigger.Name", trigger), HaveField("Trigger.PerEvent.Value", near))
	}

	It("costs every metric by the attempts that were done, and gives the growth of each phase", func() {
		reloading(func(int) {
			report(4, 1)
			grow(p.root(), 4*100)
			p.root()[record.Descriptors] += 4
		})
		Expect(p.findingOnMetric(result.Descriptors)).To(costs(reload, 1))
		memory := p.findingOnMetric(result.Memory)
		Expect(memory).To(costs(reload, 100<<10))
		Expect(memory.ByPhase).To(HaveExactElements(
			HaveField("PerPass.Value", 4000.0*1024), HaveField("PerPass.Value", 0.0)))
		Expect(p.findingOn("run").Notes).To(ConsistOf(HavePrefix("50 of 250 attempts")))
		Expect(p.judge().Actions).To(ConsistOf(result.Action{Name: reload, Done: 200, Failed: 50}))
	})

	It("still names time for a leak that goes on at rest", func() {
		p.beforeSample = func() { grow(p.root(), 100) }
		reloading(func(int) { report(4, 0) })
		Expect(p.findingOnMetric(result.Memory)).To(costs("time", 100<<10))
	})

	It("gives the action what it leaves only after a delay", func() {
		leakingAfter(7 * second)
		Expect(p.findingOnMetric(result.Memory)).To(And(costs(reload, 100<<10), failWith("nothing that shows at rest")))
	})

	It("names no trigger that the idle phase contradicts", func() {
		// Time fits three phases of the four.
		for n := 1; n <= 5; n++ {
			for phase, name := range []string{"first", "second", "third", "idle"} {
				p.begin(record.Phase{Index: phase, Name: name, Repeat: n})
				if name != "idle" {
					p.beforeSample = func() { grow(p.root(), 200) }
				}
				p.wait(10 * second)
				p.beforeSample = nil
				p.rest(n)
			}
		}
		f := p.findingOnMetric(result.Memory)
		Expect(f).To(And(failWith("leaks memory"), haveDetail("something that the run does not count")))
		Expect(f.Trigger).To(BeNil())
		Expect(f.Candidates).To(BeEmpty())
	})

	It("counts a job as a trigger of its own", func() {
		repeat(record.Phase{Job: true}, func(int) { grow(p.root(), 400) })
		Expect(p.findingOnMetric(result.Memory)).To(costs("job", 4000<<10))
	})

	DescribeTable("of a Go program", func(kibibytes int64, want OmegaMatcher) {
		p.header.Actions = []record.DescribedAction{{Trigger: reload}}
		p.hold(record.Holding{Runtime: "Go"})
		reloading(func(int) {
			report(4, 0)
			grow(p.root(), 4*kibibytes)
		})
		Expect(p.findingOnMetric(result.Memory)).To(want)
	},
		Entry("does not fail for what a heap gains as it settles", int64(12), beInconclusive("finds its size")),
		Entry("fails for more", int64(100), costs(reload, 100<<10)),
	)

	It("does not pass a cost that stays under the margin for lack of events", func() {
		reloading(func(int) {
			if p.now%(2*second) == 0 {
				report(1, 0)
				grow(p.root(), 40)
			}
		})
		Expect(p.findingOnMetric(result.Memory)).To(beInconclusive("grows with each reload", "too few"))
	})

	It("does not blame time for work that outlasts the idle phase", func() {
		leakingAfter(20 * second)
		Expect(p.findingOnMetric(result.Memory).Candidates).To(ConsistOf("time", reload))
	})

	DescribeTable("whose port no agent listens on", func(cpuMillis int64, want OmegaMatcher) {
		p.begin(record.Phase{Index: 2, Warmup: true, Action: reload})
		p.event(record.AnsweredElsewhere, "work", "no agent listens on port 80")
		p.beforeSample = func() { p.root()[record.CPUMillis] += 10 }
		reloading(func(int) {
			report(4, 0)
			p.root()[record.CPUMillis] += cpuMillis
		})
		Expect(p.findingOn("run")).To(want)
	},
		Entry("is inconclusive if no agent works for it", int64(0), beInconclusive("may not have reached an agent")),
		Entry("passes if one does, as behind a proxy", int64(20), passWith("was done")),
	)

	It("says so when it stopped in its warm-up", func() {
		p.begin(record.Phase{Warmup: true, Action: reload})
		p.beforeSample = func() { grow(p.root(), 1024) }
		p.wait(minute).killed = true
		Expect(p.findingOnMetric(result.Memory)).To(beInconclusive("stopped in its warm-up", "MiB"))
	})

	It("passes an agent that keeps nothing", func() {
		reloading(func(int) { report(4, 0) })
		Expect(p.judge().Verdict).To(Equal(result.Pass))
		Expect(p.findingOn("run")).To(passWith(`the action "reload" was done 200 times`))
	})

	DescribeTable("is inconclusive", func(act func(repeat int), phrase string) {
		reloading(act)
		Expect(p.judge().Verdict).To(Equal(result.Inconclusive))
		Expect(p.findingOn("run")).To(beInconclusive(phrase))
	},
		Entry("when most attempts failed", func(int) { report(1, 2) }, `100 of 150 attempts at the action "reload"`),
		Entry("when none ended", func(int) {}, "was never done"),
		Entry("when they fail only at the end, as a full GPU makes them", func(repeat int) {
			if repeat < 5 {
				report(4, 0)
			} else {
				report(0, 4)
			}
		}, "stopped working before the end"),
	)

	It("does not hold a warm-up's failures against it", func() {
		p.begin(record.Phase{Index: 2, Warmup: true, Action: reload})
		report(0, 1000)
		p.wait(second).rest(0)
		reloading(func(int) { report(4, 0) })
		Expect(p.judge().Verdict).To(Equal(result.Pass))
	})
})
