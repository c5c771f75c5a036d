package fleet_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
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

var _ = Describe("The checks and metrics that the first release lacks", func() {
	released := func(nodes int) runs { return times(nodes, usual(s.Released("a").Findings...)) }
	current := func(nodes int, scale float64) runs { return times(nodes, usual(s.Current("a", scale).Findings...)) }

	It("make no node an outlier, by their absence or by their levels", func() {
		Expect(fleetOf(current(9, 1), current(1, 10), released(1))).To(And(
			HaveField("Verdict", pass), HaveField("Findings", BeEmpty()), HaveField("Outliers", BeEmpty())))
	})

	DescribeTable("let a comparison of fleets pass", expectVerdict(pass),
		Entry("after an upgrade", fleetOf(released(9)), fleetOf(current(9, 1))),
		Entry("when their levels rise", fleetOf(current(9, 1)), fleetOf(current(9, 10))),
		Entry("when canaries lack them",
			fleetOf(current(9, 1)), canaries(released(2)), "noted agent-limit", "noted agent-page"),
	)

	It("keep the notes of a node whose finding did not change", func() {
		noted := s.Steady("a", 200)
		noted.Notes = []string{"It grows."}
		c := fleet.Compare(
			result.Entry{Fleet: fleetOf(level(3, 200))},
			result.Entry{Fleet: fleetOf(level(2, 200), times(1, usual(noted)))})
		Expect(c.Findings).To(ContainElement(HaveField("Notes", ConsistOf(MatchRegexp(`^On \S+: It grows\.$`)))))
	})
})
