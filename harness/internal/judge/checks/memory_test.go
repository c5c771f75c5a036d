package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func runningSum(p *record.Poll) {
	for i := 1; i < len(p.Processes); i++ {
		p.Processes[i].Bytes += p.Processes[i-1].Bytes
	}
}

func swapEnds(p *record.Poll) {
	if last := len(p.Processes) - 1; last > 0 {
		p.Processes[0].Bytes, p.Processes[last].Bytes = p.Processes[last].Bytes, p.Processes[0].Bytes
	}
}

func giveEach(bytes uint64) func(*record.Poll) {
	return func(p *record.Poll) {
		for i := range p.Processes {
			p.Processes[i].Bytes = bytes
		}
	}
}

func ghost(p *record.Poll) { p.Used += 700 * mib }

var _ = Describe("process-memory", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.ProcessMemoryCheck).from(record.Inside) })

	It("passes a healthy driver, and measures the context", func() {
		out := r.phase(trio()...).judge()
		Expect(out.Findings).To(HaveExactElements(passWith("same 500 MiB"), passWith("same 500 MiB")))
		Expect(out.Driver.ContextBytes).To(BeEquivalentTo(context))
		Expect(out.Driver.Workers).To(HaveLen(6))
	})

	It("passes GPUs whose contexts differ", func() {
		r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: "GPU-1"})
		r.withDriver(func(p *record.Poll) {
			if p.GPU != gpu0 && len(p.Processes) > 0 {
				p.Processes[0].Bytes -= 200 * mib
			}
		})
		Expect(r.phase(append(trio(), record.Worker{GPU: "GPU-1", Bytes: 64 * mib})...).about(record.Host)).To(passWith())
	})

	DescribeTable("names the fault", func(driver func(*record.Poll), phrases ...string) {
		Expect(r.withDriver(driver).phase(trio()...).about(record.Host)).To(failWith(phrases...))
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
		Expect(r.withDriver(runningSum).phase(sized(24, 0), sized(24, 0)).about(record.Host)).To(failWith("summed", "524 MiB", "1048 MiB"))
	})

	It("names the first good version for zeros inside", func() {
		r.header.Node.Driver = "560.35.03"
		Expect(r.withDriver(giveEach(0)).phase(trio()...).about(record.Inside)).To(And(failWith("zero"), advise("good is 565.57.01")))
	})

	It("passes over one wrong poll", func() {
		r.withDriver(func(p *record.Poll) {
			if p.To == 3*second {
				swapEnds(p)
			}
		})
		Expect(r.phase(trio()...).about(record.Host)).To(passWith())
	})

	It("is unsettled with workers of one size", func() {
		Expect(r.phase(sized(256, 0), sized(256, 0)).about(record.Host)).To(beUnsettled("different sizes"))
	})

	It("is unsettled when the figures are not available", func() {
		Expect(r.withDriver(giveEach(record.Unavailable)).phase(trio()...).about(record.Host)).To(beUnsettled("not available"))
	})
})

var _ = Describe("device-memory", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.DeviceMemoryCheck) })

	It("passes beside a tenant", func() {
		r.admit(record.Tenant{PID: 77}, 9000, 50)
		Expect(r.phase(trio()...).about(record.Host)).To(passWith("within 18 MiB"))
	})

	It("passes a driver that counts what it reserves", func() {
		r.withDriver(func(p *record.Poll) { p.Used, p.WithReserved = p.Used+480*mib, true })
		Expect(r.phase(trio()...).about(record.Host)).To(passWith())
	})

	It("passes though a process ended between two calls of the baseline", func() {
		r.withDriver(func(p *record.Poll) { p.Processes = []record.Listed{{PID: 77, Bytes: 900 * mib}} }).wait(200).withDriver(nil).wait(second)
		Expect(r.phase(trio()...).about(record.Host)).To(passWith())
	})

	It("fails memory that no process has", func() {
		Expect(r.wait(second).withDriver(ghost).phase(trio()...).about(record.Host)).To(failWith(gpu0, "718 MiB belongs to no listed process"))
	})

	It("fails a device that uses less than its processes", func() {
		Expect(r.withDriver(func(p *record.Poll) { p.Used = 0 }).phase(trio()...).about(record.Host)).To(failWith("only 0 B in use", "3.21 GiB"))
	})

	It("leaves wrong process figures to process-memory", func() {
		Expect(r.withDriver(runningSum).phase(trio()...).about(record.Host)).To(And(beUnsettled("themselves wrong"), advise("process-memory")))
	})

	It("is unsettled when a hidden tenant was there first", func() {
		Expect(r.withDriver(ghost).phase(trio()...).about(record.Host)).To(beUnsettled("702 MiB", "before the run"))
	})

	It("is unsettled in a nested run, where a tenant may be hidden", func() {
		r.header.Nested = true
		Expect(r.wait(second).withDriver(ghost).phase(trio()...).about(record.Host)).To(beUnsettled("hidden"))
	})

	It("does not blame the driver without a baseline", func() {
		r.now = second
		Expect(r.withDriver(ghost).phase(trio()...).about(record.Host)).To(beUnsettled("not read before the load"))
	})
})

var _ = Describe("memory-release", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.MemoryReleaseCheck) })

	It("passes, and counts the ways in which workers ended", func() {
		r.phase(trio()...).churn(2, second)
		Expect(r.rest(0).about(record.Host)).To(passWith("3 clean and 2 sigkill"))
	})

	It("passes when a tenant arrives, and when memory is only late", func() {
		r.phase(trio()...).admit(record.Tenant{PID: 77}, 9000, 0)
		Expect(r.withDriver(ghost).wait(second).withDriver(nil).wait(second).about(record.Host)).To(passWith())
	})

	It("fails memory that stays on one GPU of two", func() {
		r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: "GPU-1"})
		r.wait(second).withDriver(func(p *record.Poll) {
			if p.GPU != gpu0 {
				ghost(p)
			}
		})
		Expect(r.phase(sized(64, 0), record.Worker{GPU: "GPU-1"}).about(record.Host)).To(failWith("GPU-1 still has 700 MiB", "after phase work"))
	})

	It("is unsettled when what stays may be a tenant's", func() {
		r.wait(second).withDriver(ghost).admit(record.Tenant{PID: 77}, 9000, 0)
		Expect(r.phase(trio()...).about(record.Host)).To(beUnsettled("other processes changed"))
	})

	It("is unsettled when polls end before the last worker", func() {
		r.phase(trio()...).silent = record.Host
		Expect(r.phase(trio()...).about(record.Host)).To(beUnsettled("after the last worker ended"))
	})

	It("is unsettled when no worker got its memory", func() {
		r.begin(record.Phase{})
		r.step(r.launch(sized(64, 0)), record.Worker{State: record.Ended, Error: "out of memory"})
		Expect(r.rest(0).about(record.Host)).To(beUnsettled("no worker took GPU memory"))
	})
})
