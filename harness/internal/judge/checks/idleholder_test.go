package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("idle-holder", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.IdleHolderCheck) })
	pool := record.Tenant{PID: 77, Start: 1, Command: "ray::IDLE", Container: "0123456789abcdef"}
	beginJob := func() {
		r.begin(record.Phase{Job: true})
		r.event(record.JobStarted, "work", "the job started")
	}
	work := func(who record.Tenant) *tenant {
		beginJob()
		t := r.addTenant(who, 1750, 80)
		r.wait(3 * second)
		t.duty = 0
		return t
	}
	end := func(kind record.EventKind) *run {
		r.event(kind, "work", "the job exited")
		r.wait(11 * second).begin(record.Phase{Stage: record.Settle})
		return r
	}

	It("fails a holder that is no descendant of the job", func() {
		work(pool)
		out := end(record.JobSucceeded).judge()
		const holder = "PID 77 (ray::IDLE), 1750 MiB, idle for 11 s, in container 0123456789ab, not a descendant"
		Expect(out.Findings).To(HaveExactElements(
			failWith("1 idle process", holder),
			passWith(),
		))
		Expect(out.Driver.Holders).To(HaveExactElements(HaveField("Bytes", BeEquivalentTo(1750*mib))))
	})

	It("fails an older process that grew during a job which then went quiet", func() {
		t := r.addTenant(pool, 500, 0)
		beginJob()
		t.bytes += 900 * mib
		Expect(end(record.JobQuiet).findingOn("job")).To(failWith("1400 MiB"))
	})

	It("passes a job that cleans up, beside an older idle tenant", func() {
		r.addTenant(record.Tenant{PID: 5, Command: "Xorg"}, 200, 0)
		r.removeTenant(work(pool))
		Expect(end(record.JobSucceeded).judge().Findings).To(HaveEach(passWith()))
	})

	It("passes an ignored holder, and lists it", func() {
		r.header.Ignore = []string{"^ray::"}
		work(pool)
		Expect(end(record.JobSucceeded).findingOn("job")).To(passWith())
		Expect(r.judge().Driver.Holders).To(HaveExactElements(HaveField("Ignored", true)))
	})

	It("takes an agent on the GPU for neither a holder nor the job", func() {
		work(record.Tenant{PID: 77, Agent: true})
		Expect(end(record.JobSucceeded).findingOn("job")).To(beInconclusive("never used a GPU"))
	})

	It("is inconclusive for a job that failed, and still lists what it left", func() {
		work(pool)
		Expect(end(record.JobFailed).findingOn("job")).To(And(beInconclusive("the job exited"), haveDetail("PID 77")))
	})

	It("does not fail a job that was still running when gpusoak was killed", func() {
		work(pool)
		r.wait(minute).killed = true
		Expect(r.findingOn("job")).To(beInconclusive("had not ended"))
	})

	It("is inconclusive for a child that is still busy", func() {
		work(record.Tenant{PID: 77, Command: "loader", FromJob: true}).duty = 40
		Expect(end(record.JobSucceeded).findingOn("job")).To(beInconclusive("outlived the job"))
	})

	It("is inconclusive when the device is busy and the driver names nobody", func() {
		work(pool).duty = 80
		r.withDriver(sampleAs(0))
		Expect(end(record.JobSucceeded).findingOn("job")).To(beInconclusive("does not say which process is busy"))
	})

	It("is inconclusive when polls stop before the end of a long job", func() {
		work(pool).duty = 80
		r.wait(5 * minute).silent = record.Host
		Expect(end(record.JobSucceeded).judge().Findings).To(HaveEach(beInconclusive("11 s before the run's end")))
	})

	It("does not blame the job for tenants when polls began after it", func() {
		r.now = second
		r.addTenant(pool, 500, 0)
		beginJob()
		Expect(end(record.JobSucceeded).findingOn("job")).To(beInconclusive("before the job began"))
	})

	It("remembers a holder through a job that churns thousands of processes", func() {
		work(pool)
		for pid := range uint32(2500) {
			t := r.addTenant(record.Tenant{PID: 1000 + pid}, 10, 5)
			r.wait(200).removeTenant(t)
		}
		Expect(end(record.JobSucceeded).findingOn("job")).To(failWith("1 idle process", "ray::IDLE"))
	})

	It("fails unowned memory, and says who has the device open", func() {
		r.removeTenant(work(pool))
		r.withDriver(addUnownedMemory)
		openers := record.Openers{Processes: []record.Tenant{{PID: 78, Command: "loader", FromJob: true}}, Hidden: 2}
		end(record.JobSucceeded).add(record.Row{Openers: &openers})
		Expect(r.findingOn("unowned memory")).To(And(
			failWith("700 MiB"),
			haveDetail("PID 78 (loader), started by the job; 2 processes could not"),
		))
		r.header.Nested = true
		Expect(r.findingOn("unowned memory")).To(beInconclusive("hidden"))
	})

	DescribeTable("inspects a node with no job", func(duty uint32, span record.Millis, verdict OmegaMatcher) {
		r.addTenant(pool, 900, duty)
		Expect(r.wait(span).findingOn("node")).To(verdict)
	},
		Entry("an idle process", uint32(0), 12*second, failWith("900 MiB")),
		Entry("a busy one", uint32(50), 12*second, passWith("idle for 10 s")),
		Entry("for less than the grace", uint32(0), 4*second, beInconclusive("only 3.8 s")),
	)
})
