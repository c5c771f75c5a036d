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

// expectVerdict makes a table's body. Each entry ends with the changes that a report would show.
func expectVerdict(verdict result.Verdict) func(before, after *result.Fleet, notable ...string) {
	return func(before, after *result.Fleet, notable ...string) {
		c := compared(before, after)
		Expect(s.Notable(c.Findings)).To(ConsistOf(notable))
		Expect(c.Verdict).To(Equal(verdict))
	}
}

func healthy(nodes int) runs              { return cell("570", "H100", 0, nodes) }
func canaries(all ...runs) *result.Fleet  { return namedFleet("canary", all...) }
func level(nodes int, mib float64) runs   { return times(nodes, usual(s.Steady("a", mib))) }
func leaking(nodes int, mib float64) runs { return times(nodes, usual(s.Leaking("a", mib, 0.1))) }

func addGPU(r *result.Result) { r.Node.GPUs = append(r.Node.GPUs, result.GPU{Index: 1, Name: "H100"}) }

var _ = DescribeTable("A comparison of fleets fails", expectVerdict(fail),
	Entry("for an upgrade that breaks a check",
		fleetOf(healthy(9)), fleetOf(cell("580", "H100", 9, 0)), "worse pid-listed"),
	Entry("for one node in a hundred", fleetOf(healthy(100)), fleetOf(cell("580", "H100", 1, 99)), "worse pid-listed"),
	Entry("for a failure that moved to another node",
		fleetOf(cell("570", "H100", 1, 1)),
		fleetOf(healthy(1), cell("570", "H100", 1, 0)),
		"better pid-listed", "worse pid-listed"),
	Entry("for one node's level", fleetOf(level(9, 200)), fleetOf(level(1, 450), level(8, 200)), "worse memory-level"),
	Entry("for the level of the smaller of two nodes",
		fleetOf(level(1, 200), level(1, 500)), fleetOf(level(1, 450), level(1, 500)), "worse memory-level"),
	Entry("for what a cut-off run proves",
		fleetOf(healthy(1)),
		fleetOf(runs{s.CutOff(usual(s.Listed(fail)))}),
		"worse pid-listed", "unsettled comparable"),
	Entry("for a node that was lost before",
		fleetOf(runs{nil}, healthy(2)), fleetOf(cell("580", "H100", 1, 2)), "worse pid-listed"),
	Entry("for a canary that fails",
		fleetOf(cell("570", "H100", 1, 20)), canaries(cell("580", "H100", 1, 1)), "worse pid-listed"),
	Entry("for a canary whose model passed, though most other nodes failed",
		fleetOf(healthy(2), cell("570", "L4", 20, 0)), canaries(cell("580", "H100", 1, 0)), "worse pid-listed"),
	Entry("for a canary's faster leak",
		fleetOf(leaking(9, 1)), canaries(leaking(1, 2)), "failing leak", "worse leak-rate"),
	Entry("for a canary's level, under a new name",
		fleetOf(level(9, 200)), canaries(runs{usual(s.Steady("b", 450))}), "worse memory-level"),
)

var _ = DescribeTable("A comparison of fleets is inconclusive", expectVerdict(inconclusive),
	Entry("for a node that is now lost", fleetOf(healthy(3)), fleetOf(healthy(2), runs{nil}), "unsettled comparable"),
	Entry("for a node that is now absent", fleetOf(healthy(3)), fleetOf(healthy(2)), "unsettled comparable"),
	Entry("for a node that is now cut off, with one finding for that",
		fleetOf(healthy(1)), fleetOf(runs{s.CutOff(usual(s.Listed(inconclusive)))}), "unsettled comparable"),
	Entry("for a pass that is lost",
		fleetOf(healthy(2)), fleetOf(healthy(1), runs{usual(s.Listed(inconclusive))}), "unsettled pid-listed"),
	Entry("for a GPU that is gone",
		fleetOf(runs{s.With(usual(s.Listed(pass)), addGPU)}), fleetOf(healthy(1)), "unsettled comparable"),
	Entry("for an old fleet with no run", fleetOf(runs{nil}), fleetOf(healthy(1)), "unsettled comparable"),
	Entry("for simulated nodes against real ones",
		fleetOf(healthy(2)), fleetOf(times(2, s.Simulated(usual(s.Listed(fail))))), "unsettled comparable"),
	Entry("for simulated canaries",
		fleetOf(healthy(2)), canaries(runs{s.Simulated(usual(s.Listed(pass)))}), "unsettled comparable"),
	Entry("for a canary that is lost", fleetOf(healthy(9)), canaries(healthy(1), runs{nil}), "unsettled comparable"),
	Entry("for a canary that skips a check",
		fleetOf(times(9, usual(s.Listed(pass), s.Steady("a", 200)))), canaries(healthy(1)), "unsettled leak"),
)

var _ = DescribeTable("A comparison of fleets passes", expectVerdict(pass),
	Entry("for a harmless upgrade", fleetOf(healthy(9)), fleetOf(cell("580", "H100", 0, 9))),
	Entry("for a fix", fleetOf(cell("560", "H100", 9, 0)), fleetOf(healthy(9)), "better pid-listed"),
	Entry("for a failure in both",
		fleetOf(cell("560", "H100", 2, 7)), fleetOf(cell("565", "H100", 2, 7)), "failing pid-listed"),
	Entry("for a node that was added", fleetOf(healthy(3)), fleetOf(healthy(4))),
	Entry("for healthy canaries, though one of the rest is lost",
		fleetOf(healthy(9), runs{nil}), canaries(cell("580", "H100", 0, 2))),
	Entry("for a canary that fails as the rest do",
		fleetOf(cell("560", "H100", 8, 1)), canaries(cell("565", "H100", 1, 0)), "failing pid-listed"),
	Entry("for a canary with a level that many of the rest have",
		fleetOf(level(6, 200), level(4, 450)), canaries(level(1, 450)), "noted memory-level"),
	Entry("for a canary of a new model", fleetOf(healthy(9)), canaries(cell("580", "B200", 0, 1)), "noted comparable"),
)

var _ = Describe("A comparison of large fleets", func() {
	worseOn := func(nodes ...string) OmegaMatcher {
		return And(HaveField("Direction", result.Worse), HaveField("Nodes", nodes))
	}

	It("names the nodes that got worse", func() {
		c := compared(fleetOf(healthy(50)), fleetOf(cell("580", "H100", 2, 48)))
		Expect(c.Findings).To(ContainElement(worseOn("n0000", "n0001")))
	})

	It("ignores chance variation, but sees a small rise on all nodes and a large one on a single node", func() {
		random := rand.New(rand.NewPCG(3, 3))
		before := fleetOf(varying(random, 1000))
		Expect(compared(before, fleetOf(varying(random, 1000))).Verdict).To(Equal(pass))
		Expect(compared(before, fleetOf(level(1000, 270))).Findings).To(ContainElement(And(
			HaveField("Direction", result.Worse),
			HaveField("Summary", HavePrefix("At the median of 1000 nodes")))))
		one := slices.Concat(level(1, 450), varying(random, 999))
		Expect(compared(before, fleetOf(one)).Findings).To(ContainElement(worseOn("n0000")))
	})
})
