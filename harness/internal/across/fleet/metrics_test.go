package fleet_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("A metric that only some nodes have", func() {
	without := func(nodes int) runs { return level(nodes, 200) }
	with := func(nodes int, v result.Verdict) runs {
		return times(nodes, usual(s.Steady("a", 200), s.NewMetric("a", v)))
	}

	DescribeTable("leaves a fleet passing, with no finding and no outlier", func(f *result.Fleet) {
		Expect(f.Verdict).To(Equal(pass))
		Expect(f.Findings).To(BeEmpty())
		Expect(f.Outliers).To(BeEmpty())
	},
		Entry("when few have it", fleetOf(without(9), with(1, pass), with(1, inconclusive))),
		Entry("when few lack it", fleetOf(without(1), with(9, pass))),
	)

	DescribeTable("lets a comparison of fleets pass", expectVerdict(pass),
		Entry("when the whole new fleet has it", fleetOf(without(9)), fleetOf(with(5, pass), with(4, inconclusive))),
		Entry("when canaries have it", fleetOf(without(9)), canaries(with(1, pass), with(1, inconclusive))),
		Entry("when canaries lack it", fleetOf(with(9, pass)), canaries(without(2))),
	)

	It("gives a finding in its own unit when it leaks", func() {
		Expect(fleetOf(without(9), with(1, fail)).Findings).To(HaveExactElements(And(
			HaveField("Verdict", fail), HaveField("Unit", result.Unit("count")))))
	})
})
