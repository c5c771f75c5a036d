package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a resumed run", func() {
	var p *fakeAgent
	BeforeEach(func() { p = watchAlone(catalog.LeakCheck, record.Agent{}) })
	resume := func(mebibytes int64) {
		p.event(record.Resumed, "", "the run went on")
		p.processes = nil
		p.fork("exporter --port 8000", mebibytes)
	}
	memory := func() result.Finding { return p.findingOn(exporter) }

	It("does not call it a leak when the agent comes back larger", func() {
		p.wait(5 * minute)
		resume(200)
		p.wait(5 * minute)
		Expect(memory()).To(passWith())
	})

	It("still fails a leak that the new agent has given back", func() {
		p.beforeSample = func() { grow(p.root(), 100) }
		p.wait(5 * minute)
		resume(50)
		p.wait(5 * minute)
		Expect(memory()).To(failWith("352 MiB/h"))
	})

	It("is inconclusive when only its first part grew, however quiet the rest", func() {
		p.beforeSample = func() { grow(p.root(), 100) }
		p.wait(5 * minute)
		p.beforeSample = nil
		resume(50)
		p.wait(20 * minute)
		Expect(memory()).To(beInconclusive("352 MiB/h"))
	})

	It("keeps a driver's rising latency, which the reboot reset", func() {
		r := newRun(catalog.DriverHealthCheck)
		r.withDriver(func(poll *record.Poll) { poll.List.Micros = 100 + int64(r.now%(2*minute))/10 })
		r.wait(2*minute - second)
		r.event(record.Resumed, "", "the run went on")
		Expect(r.wait(2 * minute).findingOn("driver")).To(failWith("steadily slower"))
	})
})

var _ = Describe("a step of the wall clock", func() {
	// NVML stamps its samples by that clock, so after a step back it gives none for a while.
	stepped := func(recorded bool) result.Finding {
		r := newRun(catalog.UtilizationCheck)
		r.phase(threeWorkers()...)
		if recorded {
			r.event(record.ClockStepped, "", "the wall clock jumped 20s back")
		}
		r.withDriver(func(p *record.Poll) { p.Samples = nil }).phase(threeWorkers()...)
		return r.findingOn(record.Host)
	}

	It("is not held against the driver", func() {
		Expect(stepped(false)).To(failWith("zero utilization"))
		Expect(stepped(true)).To(passWith())
	})
})
