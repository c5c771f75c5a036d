package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("device-memory", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.DeviceMemoryCheck) })

	It("passes while a worker of another GPU has this one open as it starts", func() {
		r := newRun(catalog.DeviceMemoryCheck).phase(threeWorkers()...)
		r.begin(record.Phase{})
		visitor := r.launch(record.Worker{GPU: "GPU-1"})
		r.withDriver(func(p *record.Poll) {
			p.Processes = append(p.Processes, record.Listed{PID: uint32(visitor.PID), Bytes: contextBytes})
			p.Used += contextBytes
		})
		Expect(r.wait(2 * second).findingOn(record.Host)).To(passWith())
	})

	It("passes beside a tenant", func() {
		r.addTenant(record.Tenant{PID: 77}, 9000, 50)
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith("within 18 MiB"))
	})

	It("passes a driver that counts what it reserves", func() {
		r.withDriver(func(p *record.Poll) {
			p.Used += 480 * mib
			p.WithReserved = true
		})
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith())
	})

	It("passes though a process ended between two calls of the baseline", func() {
		r.withDriver(func(p *record.Poll) { p.Processes = []record.Listed{{PID: 77, Bytes: 900 * mib}} })
		r.wait(200).withDriver(nil).wait(second)
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith())
	})

	It("fails memory that no process has", func() {
		r.wait(second).withDriver(addUnownedMemory).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(failWith(gpu0, "718 MiB belongs to no listed process"))
	})

	It("fails a device that uses less than its processes", func() {
		r.withDriver(func(p *record.Poll) { p.Used = 0 }).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(failWith("only 0 B in use", "3.21 GiB"))
	})

	It("leaves wrong process figures to process-memory", func() {
		r.withDriver(runningSum).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(And(beInconclusive("themselves wrong"), advise("process-memory")))
	})

	It("is inconclusive when a hidden tenant was there first", func() {
		r.withDriver(addUnownedMemory).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("702 MiB", "before the run"))
	})

	It("is inconclusive in a nested run, where a tenant may be hidden", func() {
		r.header.Nested = true
		r.wait(second).withDriver(addUnownedMemory).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("hidden"))
	})

	It("does not blame the driver without a baseline", func() {
		r.now = second
		r.withDriver(addUnownedMemory).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("not read before the load"))
	})
})
