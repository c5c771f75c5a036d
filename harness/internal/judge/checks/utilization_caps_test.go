package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const gpu1 = "GPU-1"

func (r *run) withSecondGPU() {
	r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: gpu1, Index: 1})
}

// fail ends the latest worker before it is told to.
func (r *run) fail(why string) {
	last := len(r.workers) - 1
	r.step(r.workers[last], record.Worker{State: record.Ended, Error: why})
	r.workers = r.workers[:last]
}

var _ = Describe("a utilization cap", func() {
	const subject = "cap in limit"
	var r *run
	var stage record.Phase
	BeforeEach(func() {
		r = newRun(catalog.UtilizationCheck).withVantages(record.Inside)
		stage = record.Phase{Name: "limit", Cap: 10}
	})

	flood := func(in record.Stage, duty int) {
		stage.Stage = in
		r.begin(stage)
		for _, gpu := range r.header.Node.GPUs {
			r.start(record.Worker{GPU: gpu.UUID, Duty: duty})
		}
	}
	// applyCap runs the uncapped stage, and begins the capped one.
	applyCap := func(free int) {
		flood(record.Uncapped, free)
		r.wait(5 * second).stopAll()
		flood(record.Active, 100)
	}
	// trial has a limiter that takes a third of the time to find its level, which is given for each GPU.
	trial := func(free int, length record.Millis, held ...int) result.Finding {
		driver := r.driver
		applyCap(free)
		r.wait(length / 3).withDriver(func(p *record.Poll) {
			if driver != nil {
				driver(p)
			}
			p.Busy = uint32(held[0])
			if p.GPU == gpu1 {
				p.Busy = uint32(held[1])
			}
		})
		r.wait(length * 2 / 3).stopAll()
		return r.withDriver(driver).rest(0).findingOn(subject)
	}

	DescribeTable("is judged by the settled part of its trial", func(
		limit, free, held int, length record.Millis, verdict OmegaMatcher,
	) {
		stage.Cap = limit
		Expect(trial(free, length, held)).To(verdict)
		Expect(r.judge().Findings).To(HaveLen(1))
	},
		Entry("met", 30, 100, 30, 12*second, passWith("30% holds: ", "GPU 0 30% busy", "without it 100%")),
		Entry("a little over", 30, 100, 34, 12*second, passWith("holds, 4 points over where 15 are tolerated")),
		Entry("well under", 30, 100, 12, 12*second, passWith("holds, 18 points under")),
		Entry("for long", 30, 100, 34, 20*minute, passWith("34% busy")),
		Entry("at its allowance", 30, 100, 45, 12*second, passWith("45% busy")),
		Entry("just over that", 30, 100, 46, 12*second,
			And(failWith("overshoots by 16 points"), advise("cap_tolerance"))),
		Entry("far over, but acting", 10, 100, 80, 12*second, And(failWith("overshoots"), Not(advise("PID")))),
		Entry("ignored", 10, 100, 98, 12*second, failWith("10% does not hold, it is ignored", "98% busy")),
		Entry("ignored, in a short trial", 10, 100, 100, 4*second, failWith("ignored")),
		Entry("high and ignored", 90, 100, 98, 12*second, failWith("90% does not hold, it is ignored")),
		Entry("starving", 10, 100, 0, 12*second, failWith("starves the worker", "0% busy")),
		Entry("one that nothing can exceed", 100, 100, 100, 12*second, beInconclusive("even without the cap")),
		Entry("with a worker too weak to test it", 30, 50, 30, 12*second, beInconclusive("only 50% busy")),
		Entry("too short", 30, 100, 30, second, beInconclusive("long enough")),
		Entry("over, for less than a few bursts", 10, 100, 40, 5*second, beInconclusive("40% busy", "swings")),
		Entry("idle, for less than a few bursts", 10, 100, 0, 5*second, beInconclusive("swings")),
	)

	DescribeTable("takes the scenario's tolerance", func(tolerance, held int, verdict OmegaMatcher) {
		stage.CapTolerance = tolerance
		Expect(trial(100, 12*second, held)).To(verdict)
	},
		Entry(nil, 2, 16, failWith("overshoots by 6 points where 2 are tolerated")),
		Entry(nil, 30, 38, passWith("28 points over")),
	)

	It("passes by default a limiter that runs flat out until its late reading shows the cap", func() {
		stage.Cap = 20
		applyCap(100)
		// It steers by the mean of a second's readings, and what it decides takes effect a period later.
		readings := make([]uint32, 6)
		r.withDriver(func(p *record.Poll) {
			if p.Vantage != record.Host {
				return
			}
			var sum uint32
			for _, busy := range readings[len(readings)-6 : len(readings)-1] {
				sum += busy
			}
			p.Busy = 0
			if sum/5 < 20 {
				p.Busy = 100
			}
			readings = append(readings, p.Busy)
		})
		r.wait(40 * second).stopAll()
		Expect(r.rest(0).findingOn(subject)).To(passWith("points over"))
	})

	It("is failed by its worst repeat, which is the one charted", func() {
		trial(100, 12*second, 12)
		trial(100, 12*second, 50)
		Expect(trial(100, 12*second, 11)).To(failWith("50% busy"))
		Expect(r.judge().Series).To(HaveExactElements(HaveField("Cap.Mean", 50.0)))
	})

	It("is inconclusive beside a busy tenant", func() {
		r.addTenant(record.Tenant{PID: 77}, 900, 60)
		Expect(trial(100, 12*second, 90)).To(beInconclusive("another process"))
	})

	DescribeTable("whose worker ends early, after it was held", func(why string, verdict OmegaMatcher) {
		applyCap(100)
		r.withDriver(func(p *record.Poll) { p.Busy = 10 }).wait(12 * second).fail(why)
		Expect(r.rest(0).findingOn(subject)).To(verdict)
	},
		Entry(nil, "ended by SIGSEGV", failWith("failed under it (ended by SIGSEGV)")),
		Entry(nil, record.ContainerEnded, beInconclusive("no fault of the limiter")),
	)

	It("forgets a repeat that was cut off and run again", func() {
		applyCap(100)
		r.wait(3*second).event(record.Resumed, "", "")
		r.workers = nil
		Expect(trial(100, 12*second, 12)).To(passWith("12% busy"))
	})

	Context("on two GPUs", func() {
		BeforeEach(func() { r.withSecondGPU() })

		It("names each", func() {
			Expect(trial(100, 12*second, 12, 14)).To(
				And(passWith("GPU 1 14% busy"), haveDetail("holds on GPU 0 (12%)")))
		})

		It("fails on the second alone, and does not blame the driver", func() {
			Expect(trial(100, 12*second, 12, 100)).To(And(
				failWith("ignored", "GPU 1"), haveDetail("holds"), advise("does act on GPU 0")))
		})

		It("does not pass when one's worker never started", func() {
			flood(record.Uncapped, 100)
			r.wait(5 * second).stopAll()
			stage.Stage = record.Active
			r.begin(stage)
			r.start(workerOf(0, 10))
			r.wait(12 * second).stopAll()
			Expect(r.rest(0).findingOn(subject)).To(beInconclusive("long enough"))
		})

		It("has a chart of each, the worst first", func() {
			trial(100, 12*second, 12, 40)
			series := r.judge().Series
			Expect(series).To(HaveExactElements(HaveField("Cap.GPU", gpu1), HaveField("Cap.GPU", gpu0)))
			Expect(series[0].Cap).To(And(
				HaveField("Finding", subject), HaveField("Percent", 10.0), HaveField("Tolerance", 15.0),
				HaveField("AppliedAt", 6.0), HaveField("JudgedFrom", BeNumerically("~", 12.4, 0.3))))
			Expect(series[0].Values[0]).To(Equal(100.0))
			Expect(series[0].Values[len(series[0].Values)-1]).To(Equal(40.0))
		})
	})

	DescribeTable("that is ignored gets advice from the run's own PIDs", func(prepare func(), phrase string) {
		prepare()
		Expect(trial(100, 12*second, 100)).To(And(failWith("ignored"), advise(phrase)))
	},
		Entry("which agree", func() {}, "namespaces are not the cause"),
		Entry("with no containers", func() {
			r.header.Runtime = "process"
			r.header.Vantages = []string{record.Host}
		}, "namespaces are not the cause"),
		Entry("which were not seen", func() { r.header.Vantages = []string{record.Host} }, "Add vantages: [inside]"),
		Entry("which are the host's", func() { r.hostPIDs = true }, "host PIDs inside the container"),
		Entry("which are split", func() {
			r.header.Node.Driver = "560.35.03"
			r.withDriver(func(p *record.Poll) {
				for i := range p.Samples {
					p.Samples[i].PID = uint32(r.workers[0].PID)
				}
			})
		}, "container PIDs in its process list and host PIDs in its utilization samples"),
	)
})
