package checks_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("idling in the middle of a job", func() {
	const (
		budget = "idle budget"
		// stageGiBHours is the worker's 7 GiB for 36 s.
		stageGiBHours = 0.07
	)
	var r *run
	var worker *tenant
	pool := record.Tenant{PID: 77, Start: 1, Command: "ray::IDLE", FromJob: true}

	near := func(want float64) OmegaMatcher { return BeNumerically("~", want, want/1000) }
	lasting := func(seconds float64) OmegaMatcher { return HaveField("Seconds", BeNumerically("~", seconds, 0.25)) }
	allow := func(gibHours float64) { r.header.IdleBudget = gibHours * catalog.GiB }
	beginJob := func() {
		r.begin(record.Phase{Job: true})
		r.event(record.JobStarted, "work", "the job started")
		worker = r.addTenant(pool, 7*1024, 80)
		r.wait(3 * second)
	}
	idleFor := func(span record.Millis) {
		worker.duty = 0
		r.wait(span)
		worker.duty = 80
		r.wait(second)
	}
	end := func(kind record.EventKind) *run {
		r.removeTenant(worker)
		r.event(kind, "work", "the job ended")
		r.wait(3 * second).begin(record.Phase{Stage: record.Settle})
		return r
	}
	finish := func() *run { return end(record.JobSucceeded) }
	wholeJob := func() *run {
		beginJob()
		idleFor(36 * second)
		return finish()
	}
	idling := func() *result.Idling { return r.judge().Driver.Idle }

	BeforeEach(func() {
		r = newRun(catalog.IdleHolderCheck)
		r.header.Node.GPUs[0].MemoryBytes = 80 * catalog.GiB
	})

	It("passes with a note of who held how much for how long", func() {
		out := wholeJob().judge()
		Expect(out.Findings).To(HaveExactElements(passWith(), passWith()))
		Expect(out.Findings[0].Notes).To(ConsistOf(
			HaveSuffix("0.07 GiB-h in all: PID 77 (ray::IDLE) held 7 GiB for 36 s.")))
		Expect(out.Driver.Idle.UnsureGiBHours).To(BeZero())
		Expect(out.Driver.Idle.Stretches).To(ConsistOf(And(
			lasting(36),
			HaveField("From", near(4)),
			HaveField("GiBHours", near(stageGiBHours)),
			HaveField("AtEnd", false),
			HaveField("Part", out.Series[0].Parts[0].Name),
		)))
		Expect(out.Series[0].Seconds).To(Equal([]float64{0.2, 1, 1.2, 41, 41.2, 44}))
		Expect(out.Series[0].Values).To(Equal([]float64{0, 0, 7 * catalog.GiB, 7 * catalog.GiB, 0, 0}))
	})

	It("says nothing of pauses that are shorter than the grace", func() {
		beginJob()
		idleFor(9 * second)
		idleFor(9 * second)
		Expect(finish().findingOn("job").Notes).To(BeEmpty())
		Expect(idling()).To(BeNil())
	})

	DescribeTable("is held to a budget", func(gibHours float64, verdict OmegaMatcher) {
		allow(gibHours)
		Expect(wholeJob().findingOn(budget)).To(verdict)
		Expect(r.findingOn("job")).To(passWith())
	},
		Entry("that it exceeds", 0.069, failWith("0.07 GiB-h, over the budget of 0.069 GiB-h", "PID 77")),
		Entry("that it keeps", 0.071, passWith("0.07 GiB-h, within the budget of 0.071 GiB-h")),
	)

	DescribeTable("in a job that did not succeed", func(kind record.EventKind, gibHours float64, verdict OmegaMatcher) {
		allow(gibHours)
		beginJob()
		idleFor(36 * second)
		Expect(end(kind).findingOn(budget)).To(verdict)
	},
		Entry("fails once the budget is spent", record.JobStopped, 0.01, failWith()),
		Entry("earns no pass", record.JobStopped, 1.0, beInconclusive("the job ended")),
		Entry("is not judged if the job failed", record.JobFailed, 0.01, beInconclusive("the job ended")),
	)

	It("counts a holder that exits while idle, and one that stays to the end", func() {
		beginJob()
		r.addTenant(record.Tenant{PID: 78}, 1024, 0)
		worker.duty = 0
		r.wait(36 * second)
		Expect(finish().findingOn("job")).To(And(failWith("PID 78"), HaveField("Notes", HaveLen(1))))
		Expect(idling().Stretches).To(HaveExactElements(
			And(HaveField("PID", 77), lasting(36), HaveField("AtEnd", false)),
			And(HaveField("PID", 78), lasting(39), HaveField("AtEnd", true)),
		))
	})

	It("shows an ignored holder, by the name that it idled under, and does not count it", func() {
		allow(0.01)
		r.header.Ignore = []string{"IDLE"}
		beginJob()
		worker.duty = 0
		r.wait(36 * second).add(record.Row{Tenant: &record.Tenant{PID: 77, Start: 1, Command: "ray::train"}})
		idleFor(second)
		Expect(finish().findingOn(budget)).To(passWith("comes to 0 GiB-h"))
		Expect(idling().Stretches).To(ConsistOf(And(HaveField("Name", "ray::IDLE"), HaveField("Ignored", true))))
	})

	It("charts an agent and an older tenant, and counts neither until the job makes that grow", func() {
		older := r.addTenant(record.Tenant{PID: 5, Command: "Xorg"}, 200, 0)
		r.wait(20 * second)
		older.bytes += mib
		r.wait(second)
		beginJob()
		r.addTenant(record.Tenant{PID: 6, Agent: true}, 500, 0)
		r.wait(20 * second)
		older.bytes += mib
		r.wait(12 * second).removeTenant(older)
		Expect(finish().judge().Series[0].Parts).To(HaveLen(3))
		Expect(idling().Stretches).To(ConsistOf(And(HaveField("PID", 5), lasting(12))))
	})

	It("does not join two processes that had one PID", func() {
		beginJob()
		worker.duty = 0
		for start := range uint64(2) {
			r.wait(8 * second).add(record.Row{Tenant: &record.Tenant{PID: 77, Start: 2 + start, Command: "ray::IDLE"}})
		}
		idleFor(12 * second)
		out := finish().judge()
		Expect(out.Series[0].Parts).To(HaveLen(3))
		Expect(out.Driver.Idle.Stretches).To(
			ConsistOf(And(lasting(12), HaveField("Part", out.Series[0].Parts[2].Name))))
		Expect(out.Series[0].Parts[2].Name).To(HaveSuffix("#3"))
	})

	It("does not count a job twice when the run is resumed", func() {
		allow(0.1)
		r.addTenant(record.Tenant{PID: 5, Command: "Xorg"}, 4096, 0)
		beginJob()
		worker.duty = 0
		r.wait(36 * second).removeTenant(worker)
		r.event(record.Resumed, "", "the run was resumed")
		r.wait(20 * second)
		Expect(wholeJob().findingOn(budget)).To(passWith("0.07 GiB-h"))
		Expect(idling().Stretches).To(HaveExactElements(HaveField("CutOff", true), HaveField("CutOff", false)))
	})

	Context("on two GPUs", func() {
		const gpu1 = "GPU-1"
		BeforeEach(func() {
			allow(0.05)
			r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: gpu1, Index: 1, MemoryBytes: catalog.TiB})
		})

		It("finds a process idle on one while it is busy on the other", func() {
			r.withDriver(func(p *record.Poll) {
				if p.GPU == gpu1 && len(r.tenants) > 0 {
					p.Processes = []record.Listed{{PID: 77, Bytes: 6 * catalog.GiB}}
				}
			})
			beginJob()
			r.wait(33 * second)
			Expect(finish().findingOn(budget)).To(failWith("held 6 GiB on GPU 1 for 36 s"))
			Expect(idling().Stretches).To(HaveLen(1))
			Expect(r.judge().Series).To(HaveExactElements(HaveField("Subject", gpu0), HaveField("Subject", gpu1)))
		})

		It("earns no pass if one stops answering", func() {
			beginJob()
			r.wait(5 * minute).withDriver(func(p *record.Poll) {
				if p.GPU == gpu1 {
					p.List.Error = "unknown error"
				}
			})
			r.wait(12 * second)
			Expect(finish().findingOn(budget)).To(beInconclusive("polls missed"))
		})
	})

	DescribeTable("neither blames a busy process nor passes it", func(driver func(*record.Poll)) {
		r.withDriver(driver)
		beginJob()
		r.wait(36 * second)
		finish()
		for _, gibHours := range []float64{0.001, 1000} {
			allow(gibHours)
			Expect(r.findingOn(budget)).To(beInconclusive("did not say which process was busy", "PID 77"))
		}
		Expect(idling().Stretches).To(BeEmpty())
		allow(0)
		Expect(r.findingOn("job")).To(And(passWith(), HaveField("Notes", ConsistOf(HavePrefix("Not all idling")))))
	},
		Entry("when there are no samples", func(p *record.Poll) {
			p.Utilization.Error = record.NotSupported
			p.Samples = nil
		}),
		Entry("when samples are zero", sampleAs(0)),
		Entry("when samples stop", func(p *record.Poll) {
			if p.To > 3*second {
				p.Samples = nil
			}
		}),
		Entry("when samples have the PIDs of another namespace", func(p *record.Poll) {
			for i := range p.Samples {
				p.Samples[i].PID += 9000
			}
		}),
		Entry("when it is a client of MPS", func(p *record.Poll) {
			p.MPS = p.Processes
			p.Processes = []record.Listed{{PID: 9}}
			p.Samples = []record.Sample{{PID: 9, SM: 80}}
		}),
	)

	It("blames only the time in which the whole device was idle, where samples are zero", func() {
		allow(0.01)
		r.withDriver(sampleAs(0))
		Expect(wholeJob().findingOn(budget)).To(failWith("for 36 s"))
	})

	It("is not broken by a sample that comes a poll late", func() {
		beginJob()
		r.addTenant(record.Tenant{PID: 78}, 10, 50)
		r.withDriver(func(p *record.Poll) {
			if p.To%second == 0 {
				p.Samples = nil
			}
		})
		idleFor(36 * second)
		finish()
		Expect(idling().Stretches).To(ConsistOf(lasting(36)))
	})

	DescribeTable("allows for a process that the samples pass over",
		func(rivals int, span record.Millis, verdict OmegaMatcher) {
			allow(0.01)
			beginJob()
			for pid := range uint32(rivals) {
				r.addTenant(record.Tenant{PID: 100 + pid}, 10, 5)
			}
			idleFor(span)
			r.tenants = nil
			Expect(finish().findingOn(budget)).To(verdict)
		},
		Entry("among many", 15, 12*second, beInconclusive("left open")),
		Entry("but not for a minute", 15, minute, failWith("for 60 s")),
		Entry("nor among a few", 3, 12*second, failWith("for 12 s")),
	)

	It("earns no pass when the driver gives no memory for a holder", func() {
		allow(1000)
		r.withDriver(func(p *record.Poll) {
			for i := range p.Processes {
				p.Processes[i].Bytes = record.Unavailable
			}
		})
		Expect(wholeJob().findingOn(budget)).To(beInconclusive("how much GPU memory PID 77"))
		Expect(r.findingOn("job").Notes).To(ContainElement(ContainSubstring("an unknown amount for 36 s")))
	})

	DescribeTable("puts a gap in the polls in doubt", func(gap record.Millis, gibHours float64, verdict OmegaMatcher) {
		allow(gibHours)
		beginJob()
		worker.duty = 0
		r.wait(8 * second).silent = record.Host
		r.wait(gap).silent = ""
		idleFor(8 * second)
		Expect(finish().findingOn(budget)).To(verdict)
		Expect(idling().Stretches).To(BeEmpty())
	},
		Entry("which may join two pauses", 5*second, 0.04, beInconclusive("as much as 0.0408 GiB-h")),
		Entry("and passes if all of that fits", 5*second, 0.05, passWith()),
		Entry("which may hide a process", 36*second, 0.5, beInconclusive("polls missed")),
	)

	It("notes a stretch on a node with no job", func() {
		worker = r.addTenant(record.Tenant{PID: 77}, 1024, 0)
		idleFor(36 * second)
		Expect(r.findingOn("node")).To(And(passWith("at the end"), HaveField("Notes", HaveLen(1))))
	})

	It("keeps exact totals, and the largest stretch and its level, through thousands of others", func() {
		const others = 2000
		r.header.Sample = 2 * second
		beginJob()
		worker.duty = 0
		r.wait(60 * minute).removeTenant(worker)
		for pid := range uint32(others) {
			worker = r.addTenant(record.Tenant{PID: 1000 + pid}, 1024, 0)
			r.wait(14 * second).removeTenant(worker) // idle from its first poll, for 12 s
		}
		out := finish().judge()
		Expect(out.Driver.Idle.GiBHours).To(near(7 + others*12.0/3600))
		Expect(out.Driver.Idle.Stretches).To(HaveLen(200))
		Expect(out.Driver.Idle.Omitted).To(Equal(others + 1 - 200))
		Expect(out.Findings[0].Notes[0]).To(MatchRegexp(`all: PID 77 .* for 60 min, .* and 1997 more\.$`))

		chart := out.Series[0]
		Expect(len(chart.Seconds)).To(BeNumerically("<=", 2400))
		Expect(chart.Parts).To(HaveLen(9))
		Expect(chart.Parts[0].Name).To(Equal("PID 77 (ray::IDLE)"))
		hourEnds := slices.IndexFunc(chart.Seconds, func(second float64) bool { return second > 3600 })
		Expect(chart.Parts[0].Values[hourEnds]).To(Equal(7.0 * catalog.GiB))
	})
})
