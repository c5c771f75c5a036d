package checks_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("pid-namespace", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.PIDNamespaceCheck).withVantages(record.Inside, record.Neighbour) })
	split := func(p *record.Poll) {
		if p.Vantage == record.Inside && len(p.Samples) > 0 {
			p.Samples[0].PID += hostPIDs - ownPIDs
		}
	}

	It("passes calls that agree, and tabulates them", func() {
		out := r.phase(threeWorkers()...).judge()
		Expect(out.Findings).To(HaveExactElements(
			passWith("both give host PIDs"),
			passWith("both give container PIDs"),
			passWith("neither call"),
		))
		Expect(out.Driver.Behaviour).To(ContainElement(result.Behaviour{
			Call:      record.UtilizationCall,
			Vantage:   record.Inside,
			Namespace: "container",
		}))
	})

	It("passes host PIDs inside, and says that a tool cannot resolve them", func() {
		r.hostPIDs = true
		Expect(r.phase(threeWorkers()...).findingOn(record.Inside)).To(And(passWith(), haveDetail("cannot resolve")))
	})

	DescribeTable("fails samples in host PIDs beside a list in the container's", func(driver, next string) {
		r.header.Node.Driver = driver
		const example = "101 in its container and 5001 on the host"
		Expect(r.withDriver(split).phase(threeWorkers()...).judge().Findings).To(HaveExactElements(
			passWith(),
			And(failWith("list gives container PIDs", "samples give host PIDs", example), advise(next)),
			passWith(),
		))
	},
		Entry("first in the known range", "535.113.01", "good is 570.86.15"),
		Entry("last in it", "565.77", "good is 570.86.15"),
		Entry("before it, by number and not by spelling", "535.86.05", "No such fault is known"),
		Entry("after it", "570.86.15", "No such fault is known"),
	)

	It("fails a call that changes namespace", func() {
		r.phase(threeWorkers()...).withDriver(split).phase(threeWorkers()...)
		Expect(r.findingOn(record.Inside)).To(failWith("mixed"))
	})

	It("is inconclusive when no sample names a worker", func() {
		Expect(r.phase(workerOf(256, 0)).findingOn(record.Inside)).To(beInconclusive("never named a worker"))
	})

	It("is inconclusive when the GPU has no samples to give", func() {
		r.withDriver(func(p *record.Poll) { p.Utilization.Error = record.NotSupported })
		r.phase(threeWorkers()...)
		Expect(r.findingOn(record.Inside)).To(beInconclusive(record.UtilizationCall, record.NotSupported))
	})

	It("is inconclusive with no observer inside", func() {
		r.header.Vantages = slices.Clone(r.header.Vantages[:1])
		Expect(r.phase(threeWorkers()...).findingOn(record.Inside)).To(beInconclusive("not observed from inside"))
	})
})
