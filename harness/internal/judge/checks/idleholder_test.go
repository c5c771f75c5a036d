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
		t := r.admit(who, 1750, 80)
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
		Expect(out.Findings).To(HaveExactElements(
			failWith("1 idle process", "PID 77 (ray::IDLE), 1750 MiB, idle for 11 s, in container 0123456789ab, not a descendant"), passWith()))
		Expect(out.Driver.Holders).To(HaveExactElements(HaveField("Bytes", BeEquivalentTo(1750*mib))))
	})

	It("fails an older process that grew during a job which then went quiet", func() {
		t := r.admit(pool, 500, 0)
		beginJob()
		t.bytes += 900 * mib
		Expect(end(record.JobQuiet).about("job")).To(failWith("1400 MiB"))
	})

	It("passes a job that cleans up, beside an older idle tenant", func() {
		r.admit(record.Tenant{PID: 5, Command: "Xorg"}, 200, 0)
		r.evict(work(pool))
		Expect(end(record.JobSucceeded).judge().Findings).To(HaveEach(passWith()))
	})

	It("passes an ignored holder, and lists it", func() {
		r.header.Ignore = []string{"^ray::"}
		work(pool)
		Expect(end(record.JobSucceeded).about("job")).To(passWith())
		Expect(r.judge().Driver.Holders).To(HaveExactElements(HaveField("Ignored", true)))
	})

	It("takes an agent on the GPU for neither a holder nor the job", func() {
		work(record.Tenant{PID: 77, Agent: true})
		Expect(end(record.JobSucceeded).about("job")).To(beUnsettled("never used a GPU"))
	})

	It("is unsettled for a job that failed, and still lists what it left", func() {
		work(pool)
		Expect(end(record.JobFailed).about("job")).To(And(beUnsettled("the job exited"), detail("PID 77")))
	})

	It("does not fail a job that was still running when gpusoak was killed", func() {
		work(pool)
		r.wait(minute).killed = true
		Expect(r.about("job")).To(beUnsettled("had not ended"))
	})

	It("is unsettled for a child that is still busy", func() {
		work(record.Tenant{PID: 77, Command: "loader", FromJob: true}).duty = 40
		Expect(end(record.JobSucceeded).about("job")).To(beUnsettled("outlived the job"))
	})

	It("is unsettled when the device is busy and the driver names nobody", func() {
		work(pool).duty = 80
		r.withDriver(sampleAs(0))
		Expect(end(record.JobSucceeded).about("job")).To(beUnsettled("does not say which process is busy"))
	})

	It("is unsettled when polls stop before the end of a long job", func() {
		work(pool).duty = 80
		r.wait(5 * minute).silent = record.Host
		Expect(end(record.JobSucceeded).judge().Findings).To(HaveEach(beUnsettled("11 s before the run's end")))
	})

	It("does not blame the job for tenants when polls began after it", func() {
		r.now = second
		r.admit(pool, 500, 0)
		beginJob()
		Expect(end(record.JobSucceeded).about("job")).To(beUnsettled("before the job began"))
	})

	It("remembers a holder through a job that churns thousands of processes", func() {
		work(pool)
		for pid := range uint32(2500) {
			t := r.admit(record.Tenant{PID: 1000 + pid}, 10, 5)
			r.wait(200).evict(t)
		}
		Expect(end(record.JobSucceeded).about("job")).To(failWith("1 idle process", "ray::IDLE"))
	})

	It("fails unowned memory, and says who has the device open", func() {
		r.evict(work(pool))
		r.withDriver(ghost)
		end(record.JobSucceeded).add(record.Row{Openers: &record.Openers{Processes: []record.Tenant{{PID: 78, Command: "loader", FromJob: true}}, Hidden: 2}})
		Expect(r.about("unowned memory")).To(And(failWith("700 MiB"), detail("PID 78 (loader), started by the job; 2 processes could not")))
		r.header.Nested = true
		Expect(r.about("unowned memory")).To(beUnsettled("hidden"))
	})

	DescribeTable("inspects a node with no job", func(duty uint32, span record.Millis, verdict OmegaMatcher) {
		r.admit(pool, 900, duty)
		Expect(r.wait(span).about("node")).To(verdict)
	},
		Entry("an idle process", uint32(0), 12*second, failWith("900 MiB")),
		Entry("a busy one", uint32(50), 12*second, passWith("idle for 10 s")),
		Entry("for less than the grace", uint32(0), 4*second, beUnsettled("only 3.8 s")),
	)
})
