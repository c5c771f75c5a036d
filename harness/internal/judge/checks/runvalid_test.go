package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("run-valid", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.DriverHealthCheck, catalog.RunValidCheck) })

	It("passes a whole run", func() {
		Expect(r.phase(threeWorkers()...).findingOn("run")).To(passWith("after 10 s, 3 workers reached the GPU"))
	})

	It("passes one stall, and one failed worker among many", func() {
		r.begin(record.Phase{Churn: true, ChurnRate: 1})
		r.churn(100, second)
		r.now += 5 * second
		r.step(r.launch(record.Worker{Churn: true}), record.Worker{State: record.Ended, Error: "busy"})
		Expect(r.rest(0).findingOn("run")).To(passWith("(1 failed: busy)"))
	})

	It("passes workers that took half of their phase to start", func() {
		r.begin(record.Phase{Workers: 3})
		r.wait(3 * second).start(threeWorkers()...)
		r.wait(3 * second).stopAll()
		Expect(r.rest(0).findingOn("run")).To(passWith("3 workers reached the GPU"))
	})

	It("passes workers that came late to a warm-up", func() {
		r.begin(record.Phase{Index: 1, Warmup: true, Workers: 3})
		r.wait(6 * second).start(threeWorkers()...)
		r.wait(400).stopAll()
		Expect(r.phase(threeWorkers()...).findingOn("run")).To(passWith("6 workers reached the GPU"))
	})

	DescribeTable("never fails, but is inconclusive by", func(addFlaw func(), phrase string) {
		r.phase(threeWorkers()...)
		addFlaw()
		Expect(r.findingOn("run")).To(beInconclusive(phrase))
	},
		Entry("no end", func() { r.killed = true }, "has no end"),
		Entry("an early end", func() {
			r.end = &record.End{Cut: "it was interrupted"}
		}, "early, as it was interrupted"),
		Entry("damage", func() { r.event(record.Damage, "", "line 3") }, "damaged (line 3)"),
		Entry("lost last segments", func() {
			r.header.Planned = minute
			r.end = &record.End{At: minute}
		}, "rows end after 10 s of its 60 s"),
		Entry("a blind agent", func() {
			r.event(record.AgentBlind, exporter, "sees no workers")
		}, "exporter sees no workers"),
		Entry("a failed job", func() {
			r.event(record.JobFailed, "train", "the job exited with 1")
		}, "in phase train the job exited"),
		Entry("an unkillable process", func() { r.event(record.Unkillable, "worker", "PID 9") }, "could not be killed"),
		Entry("polls that stop", func() {
			r.silent = record.Host
			r.phase().begin(record.Phase{Stage: record.Settle})
		}, "polls of NVML are missing for 9 s"),
		Entry("an agent with no samples", func() { r.watch(record.Agent{}) }, "no samples of the agents"),
		Entry("samples that begin late", func() {
			r.wait(minute).watch(record.Agent{}).wait(minute)
		}, "samples of the agents are missing for 70 s"),
		Entry("workers that never came", func() {
			r.begin(record.Phase{Index: 1, Workers: 2})
		}, "only 0 of the 2 workers"),
		Entry("workers that came as their phase ended", func() {
			r.begin(record.Phase{Index: 1, Workers: 3})
			r.wait(6 * second).start(threeWorkers()...)
			r.wait(400).stopAll()
		}, "had the GPU for 0.4 s of its 6.4 s"),
		Entry("churn that never came", func() { r.begin(record.Phase{Index: 1, Churn: true}) }, "no process of phase"),
		Entry("slow churn", func() {
			r.begin(record.Phase{Index: 1, Churn: true, ChurnRate: 10})
			r.churn(5, second)
		}, "churned 1 processes a second, of the 10"),
		Entry("a job during which only an agent took GPU memory", func() {
			r.begin(record.Phase{Index: 1, Job: true})
			r.addTenant(record.Tenant{PID: 77, Agent: true}, 100, 0)
			r.wait(second)
		}, "never used a GPU"),
		Entry("scrapes that got no answer", func() {
			r.watch(record.Agent{Scrape: "http://agent"}).page.Error = "refused"
			r.begin(record.Phase{Index: 1, ScrapeRate: 5})
			r.wait(5 * second)
		}, "0 scrapes a second"),
		Entry("failed workers", func() {
			r.step(r.launch(workerOf(64, 0)), record.Worker{State: record.Ended, Error: "out of memory"})
		}, "1 of 4 workers failed (out of memory)"),
		Entry("a phase's own worker that dies, however many others ran", func() {
			r.churn(100, 200)
			r.begin(record.Phase{Index: 1, Workers: 1})
			r.start(workerOf(64, 0))
			r.step(r.workers[0], record.Worker{State: record.Ended, Error: "killed"})
		}, "only 0 of the 1 workers"),
	)
})
