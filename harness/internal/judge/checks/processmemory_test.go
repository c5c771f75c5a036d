package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("process-memory", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.ProcessMemoryCheck).withVantages(record.Inside) })

	It("passes a healthy driver, and measures the context", func() {
		out := r.phase(threeWorkers()...).judge()
		Expect(out.Findings).To(HaveExactElements(passWith("same 500 MiB"), passWith("same 500 MiB")))
		Expect(out.Driver.ContextBytes).To(BeEquivalentTo(contextBytes))
		Expect(out.Driver.Workers).To(HaveLen(6))
	})

	It("passes GPUs whose contexts differ", func() {
		r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: "GPU-1"})
		r.withDriver(func(p *record.Poll) {
			if p.GPU != gpu0 && len(p.Processes) > 0 {
				p.Processes[0].Bytes -= 200 * mib
			}
		})
		r.phase(append(threeWorkers(), record.Worker{GPU: "GPU-1", Bytes: 64 * mib})...)
		Expect(r.findingOn(record.Host)).To(passWith())
	})

	DescribeTable("names the fault", func(driver func(*record.Poll), phrases ...string) {
		Expect(r.withDriver(driver).phase(threeWorkers()...).findingOn(record.Host)).To(failWith(phrases...))
	},
		Entry("a running sum", runningSum, "summed", "1768 MiB for PID 5002 (which allocated 512 MiB)"),
		Entry("the total for each", giveEach(3292*mib), "summed"),
		Entry("a swap", swapEnds, "swapped", "1524 MiB for PID 5001 (which allocated 256 MiB)"),
		Entry("zeros", giveEach(0), "gives zero"),
		Entry("too little", giveEach(100*mib), "less memory than they allocated"),
		Entry("a swap in every other poll", func(p *record.Poll) {
			if p.To%400 == 0 {
				swapEnds(p)
			}
		}, "swapped"),
	)

	It("fails a sum of two equal workers, which could not pass", func() {
		r.withDriver(runningSum).phase(workerOf(24, 0), workerOf(24, 0))
		Expect(r.findingOn(record.Host)).To(failWith("summed", "524 MiB", "1048 MiB"))
	})

	It("names the first good version for zeros inside", func() {
		r.header.Node.Driver = "560.35.03"
		r.withDriver(giveEach(0)).phase(threeWorkers()...)
		Expect(r.findingOn(record.Inside)).To(And(failWith("zero"), advise("good is 565.57.01")))
	})

	It("passes over one wrong poll", func() {
		r.withDriver(func(p *record.Poll) {
			if p.To == 3*second {
				swapEnds(p)
			}
		})
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith())
	})

	It("is inconclusive with workers of one size", func() {
		Expect(r.phase(workerOf(256, 0), workerOf(256, 0)).findingOn(record.Host)).To(beInconclusive("different sizes"))
	})

	It("is inconclusive when the figures are not available", func() {
		r.withDriver(giveEach(record.Unavailable)).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("not available"))
	})
})
