package fleet_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("A fleet of traced agents", func() {
	withCanaries := func(before, after *result.Result) *result.Comparison {
		return fleet.Compare(
			result.Entry{Fleet: fleetOf(times(6, before))}, result.Entry{Fleet: namedFleet("canary", times(2, after))})
	}

	It("keeps the figures of sites, without their stacks and samples", func() {
		r := s.Traced(s.Site("collect", 2))
		Expect(fleet.Brief(r).Findings[0].Sites).To(ConsistOf(And(
			HaveField("Function", "collect"), HaveField("Stack", BeEmpty()), HaveField("Values", BeEmpty()))))
		Expect(r.Findings[0].Sites).To(ConsistOf(s.Site("collect", 2)))
	})

	It("is worse for a new site", func() {
		c := withCanaries(s.Traced(s.Site("collect", 2)), s.Traced(s.Site("label", 2)))
		Expect(s.Notable(c.Findings)).To(ConsistOf("failing leak", "worse leak-site"))
	})

	It("is better for a leak that is gone, and says that the speeds differ", func() {
		c := withCanaries(s.Traced(s.Site("collect", 2)), s.SpedUp(s.Traced(), 60))
		Expect(s.Notable(c.Findings)).To(ConsistOf("better leak"))
		Expect(c.Differences).To(
			ContainElement(result.Difference{Fact: "tracing and speed", Old: "a traced", New: "a traced at 60×"}))
	})
})
