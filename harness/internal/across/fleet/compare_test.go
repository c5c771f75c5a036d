package fleet_test

import (
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

func compared(before, after *result.Fleet) *result.Comparison {
	return fleet.Compare(result.Entry{Path: "old", Fleet: before}, result.Entry{Path: "new", Fleet: after})
}

func gives(verdict result.Verdict) func(before, after *result.Fleet, notable ...string) {
	return func(before, after *result.Fleet, notable ...string) {
		c := compared(before, after)
		Expect(s.Notable(c.Findings)).To(ConsistOf(notable))
		Expect(c.Verdict).To(Equal(verdict))
	}
}

func healthy(nodes int) runs              { return cell("570", "H100", 0, nodes) }
func canaries(all ...runs) *result.Fleet  { return named("canary", all...) }
func level(nodes int, mib float64) runs   { return times(nodes, usual(s.Steady("a", mib))) }
func leaking(nodes int, mib float64) runs { return times(nodes, usual(s.Leaking("a", mib, 0.1))) }

var _ = DescribeTable("A comparison of fleets fails", gives(fail),
	Entry("for an upgrade that breaks a check", of(healthy(9)), of(cell("580", "H100", 9, 0)), "worse pid-listed"),
	Entry("for one node in a hundred", of(healthy(100)), of(cell("580", "H100", 1, 99)), "worse pid-listed"),
	Entry("for a failure that moved to another node", of(cell("570", "H100", 1, 1)), of(healthy(1), cell("570", "H100", 1, 0)), "better pid-listed", "worse pid-listed"),
	Entry("for one node's level", of(level(9, 200)), of(level(1, 450), level(8, 200)), "worse memory-level"),
	Entry("for the level of the smaller of two nodes", of(level(1, 200), level(1, 500)), of(level(1, 450), level(1, 500)), "worse memory-level"),
	Entry("for what a cut-off run proves", of(healthy(1)), of(runs{s.With(usual(listed(fail)), cutOff)}), "worse pid-listed", "unsettled comparable"),
	Entry("for a node that was lost before", of(runs{nil}, healthy(2)), of(cell("580", "H100", 1, 2)), "worse pid-listed"),
	Entry("for a canary that fails", of(cell("570", "H100", 1, 20)), canaries(cell("580", "H100", 1, 1)), "worse pid-listed"),
	Entry("for a canary whose like pass, though most others fail", of(healthy(2), cell("570", "L4", 20, 0)), canaries(cell("580", "H100", 1, 0)), "worse pid-listed"),
	Entry("for a canary's faster leak", of(leaking(9, 1)), canaries(leaking(1, 2)), "failing leak", "worse leak-rate"),
	Entry("for a canary's level, under a new name", of(level(9, 200)), canaries(runs{usual(s.Steady("b", 450))}), "worse memory-level"),
)

var _ = DescribeTable("A comparison of fleets is inconclusive", gives(unsure),
	Entry("for a node that is now lost", of(healthy(3)), of(healthy(2), runs{nil}), "unsettled comparable"),
	Entry("for a node that is now absent", of(healthy(3)), of(healthy(2)), "unsettled comparable"),
	Entry("for a node that is now cut off, once", of(healthy(1)), of(runs{s.With(usual(listed(unsure)), cutOff)}), "unsettled comparable"),
	Entry("for a pass that is lost", of(healthy(2)), of(healthy(1), runs{usual(listed(unsure))}), "unsettled pid-listed"),
	Entry("for a GPU that is gone", of(runs{s.With(usual(listed(pass)), func(r *result.Result) {
		r.Node.GPUs = append(r.Node.GPUs, result.GPU{Index: 1, Name: "H100"})
	})}), of(healthy(1)), "unsettled comparable"),
	Entry("for an old fleet with no run", of(runs{nil}), of(healthy(1)), "unsettled comparable"),
	Entry("for simulated nodes against real ones", of(healthy(2)), of(times(2, s.With(usual(listed(fail)), simulated))), "unsettled comparable"),
	Entry("for simulated canaries", of(healthy(2)), canaries(runs{s.With(usual(listed(pass)), simulated)}), "unsettled comparable"),
	Entry("for a canary that is lost", of(healthy(9)), canaries(healthy(1), runs{nil}), "unsettled comparable"),
	Entry("for a canary that skips a check", of(times(9, usual(listed(pass), s.Steady("a", 200)))), canaries(healthy(1)), "unsettled leak"),
)

var _ = DescribeTable("A comparison of fleets passes", gives(pass),
	Entry("for a harmless upgrade", of(healthy(9)), of(cell("580", "H100", 0, 9))),
	Entry("for a fix", of(cell("560", "H100", 9, 0)), of(healthy(9)), "better pid-listed"),
	Entry("for a failure in both", of(cell("560", "H100", 2, 7)), of(cell("565", "H100", 2, 7)), "failing pid-listed"),
	Entry("for a node that was added", of(healthy(3)), of(healthy(4))),
	Entry("for healthy canaries, though one of the rest is lost", of(healthy(9), runs{nil}), canaries(cell("580", "H100", 0, 2))),
	Entry("for a canary that fails as the rest do", of(cell("560", "H100", 8, 1)), canaries(cell("565", "H100", 1, 0)), "failing pid-listed"),
	Entry("for a canary with a level that many of the rest have", of(level(6, 200), level(4, 450)), canaries(level(1, 450)), "noted memory-level"),
	Entry("for a canary of a new model", of(healthy(9)), canaries(cell("580", "B200", 0, 1)), "noted comparable"),
)

var _ = Describe("A comparison of large fleets", func() {
	It("names the nodes that got worse", func() {
		c := compared(of(healthy(50)), of(cell("580", "H100", 2, 48)))
		Expect(c.Findings).To(ContainElement(And(HaveField("Direction", result.Worse), HaveField("Nodes", []string{"n0000", "n0001"}))))
	})

	It("takes no scatter for a change, and sees a rise on all nodes that is within it", func() {
		random := rand.New(rand.NewPCG(3, 3))
		before := of(scattered(random, 1000))
		Expect(compared(before, of(scattered(random, 1000))).Verdict).To(Equal(pass))
		Expect(compared(before, of(level(1000, 270))).Findings).To(ContainElement(And(HaveField("Direction", result.Worse), HaveField("Summary", HavePrefix("At the median of 1000 nodes")))))
		one := slices.Concat(level(1, 450), scattered(random, 999))
		Expect(compared(before, of(one)).Findings).To(ContainElement(And(HaveField("Direction", result.Worse), HaveField("Nodes", []string{"n0000"}))))
	})
})
