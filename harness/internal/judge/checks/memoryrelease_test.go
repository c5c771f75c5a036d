package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("memory-release", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.MemoryReleaseCheck) })

	It("passes, and counts the ways in which workers ended", func() {
		r.phase(threeWorkers()...).churn(2, second)
		Expect(r.rest(0).findingOn(record.Host)).To(passWith("3 clean and 2 sigkill"))
	})

	It("passes when a tenant arrives, and when memory is only late", func() {
		r.phase(threeWorkers()...).addTenant(record.Tenant{PID: 77}, 9000, 0)
		r.withDriver(addUnownedMemory).wait(second).withDriver(nil).wait(second)
		Expect(r.findingOn(record.Host)).To(passWith())
	})

	It("fails memory that stays on one GPU of two", func() {
		r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: "GPU-1"})
		r.wait(second).withDriver(func(p *record.Poll) {
			if p.GPU != gpu0 {
				addUnownedMemory(p)
			}
		})
		r.phase(workerOf(64, 0), record.Worker{GPU: "GPU-1"})
		Expect(r.findingOn(record.Host)).To(failWith("GPU-1 still has 700 MiB", "after phase work"))
	})

	DescribeTable("of a driver that keeps every context, that of the trial too", func(before int, want OmegaMatcher) {
		r.header.UsedBeforeTrial = []record.Share{{Name: gpu0, Amount: int64(before)}}
		r.withDriver(func(p *record.Poll) { p.Used += uint64(1+r.lastID-len(r.workers)) * contextBytes })
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(want)
	},
		Entry("fails if the GPU was empty before", 0, failWith("still has")),
		Entry("is inconclusive if it was not", contextBytes, beInconclusive("before the run")),
	)

	It("is inconclusive when what stays may be a tenant's", func() {
		r.wait(second).withDriver(addUnownedMemory).addTenant(record.Tenant{PID: 77}, 9000, 0)
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(beInconclusive("other processes changed"))
	})

	It("is inconclusive when polls end before the last worker", func() {
		r.phase(threeWorkers()...).silent = record.Host
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(beInconclusive("after the last worker ended"))
	})

	It("is inconclusive when no worker got its memory", func() {
		r.begin(record.Phase{})
		r.step(r.launch(workerOf(64, 0)), record.Worker{State: record.Ended, Error: "out of memory"})
		Expect(r.rest(0).findingOn(record.Host)).To(beInconclusive("no worker took GPU memory"))
	})
})
