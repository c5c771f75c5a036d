package fleet_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

func expectNode(m fleet.Member, verdict result.Verdict, reason string, untested int) {
	m.Name = "a"
	m.GPUs = 4
	f := fleet.Of([]fleet.Member{{Name: "b", Result: usual(s.Listed(pass))}, m})
	Expect(f.Verdict).To(Equal(verdict))
	Expect(f.Nodes[0].Verdict).To(Equal(verdict))
	Expect(f.Nodes[0].Reason).To(Equal(reason))
	Expect(f.Nodes[0].Untested).To(Equal(untested))
	Expect(f.Nodes[1].Verdict).To(Equal(pass))
}

var _ = DescribeTable("Beside a healthy node, one with 4 GPUs", expectNode,
	Entry("passes on the GPU that was tested", fleet.Member{Result: usual(s.Listed(pass))}, pass, "", 3),
	Entry("passes with an accepted failure", fleet.Member{Result: usual(s.Accepted(s.Listed(fail)))}, pass, "", 3),
	Entry("fails", fleet.Member{Result: usual(s.Listed(fail))}, fail, "", 3),
	Entry("fails for what a cut-off run proves",
		fleet.Member{Reason: "it was evicted", Result: s.CutOff(usual(s.Listed(fail)))},
		fail, "It was evicted. Its run did not reach its end.", 4),
	Entry("fails when a finding does, whatever the result claims",
		fleet.Member{Result: s.With(usual(s.Listed(fail)), func(r *result.Result) { r.Verdict = pass })}, fail, "", 3),
	Entry("is inconclusive with no run", fleet.Member{}, inconclusive, "It has no run.", 4),
	Entry("is inconclusive when pending",
		fleet.Member{Reason: "it stayed pending"}, inconclusive, "It stayed pending.", 4),
	Entry("is inconclusive when unreadable",
		fleet.Member{Unread: errors.New("torn")}, inconclusive, "Its run could not be read: torn.", 4),
	Entry("is inconclusive with a reason beside a pass",
		fleet.Member{Reason: "a checksum differs", Result: usual(s.Listed(pass))},
		inconclusive, "A checksum differs.", 3),
	Entry("is inconclusive when cut off",
		fleet.Member{Result: s.CutOff(usual(s.Listed(pass)))}, inconclusive, "Its run did not reach its end.", 4),
	Entry("is inconclusive when simulated",
		fleet.Member{Result: s.Simulated(usual(s.Listed(pass)))},
		inconclusive, "Its run was simulated, unlike others of the fleet.", 4),
	Entry("is inconclusive when a check is",
		fleet.Member{Result: usual(s.Listed(inconclusive))}, inconclusive, "Its run could not settle pid-listed.", 3),
	Entry("is inconclusive when the run is not valid",
		fleet.Member{Result: usual(s.Listed(inconclusive), s.Check("run-valid", "run", inconclusive))},
		inconclusive, "It is inconclusive.", 4),
)

var _ = Describe("A fleet", func() {
	It("of no nodes is inconclusive", func() { Expect(fleetOf().Verdict).To(Equal(inconclusive)) })

	It("is grouped by driver, in order of version, and by model", func() {
		f := fleetOf(
			cell("535.104.12", "H100", 0, 2),
			cell("535.54.03", "H100", 1, 3),
			cell("535.54.03", "A100", 0, 1),
			runs{nil})
		Expect(f.Groups).To(Equal([]result.Group{
			{Driver: "535.54.03", Model: "A100", Scenario: "nightly", Passed: 1},
			{Driver: "535.54.03", Model: "H100", Scenario: "nightly", Failed: 1, Passed: 3},
			{Driver: "535.104.12", Model: "H100", Scenario: "nightly", Passed: 2},
		}))
		Expect(f.Complete).To(BeFalse())
	})

	It("makes one finding of a pattern's matches, whatever their PIDs", func() {
		f := fleetOf(runs{
			usual(s.Steady("a (PID 1)", 9), s.Leaking("a (PID 2)", 1, 0.1)),
			usual(s.Leaking("a (PID 7)", 1, 0.1)),
		})
		Expect(f.Findings).To(ConsistOf(And(HaveField("Subject", "a"), HaveField("Nodes", []string{"n0000", "n0001"}))))
	})

	It("accepts a failure only if every node's scenario does", func() {
		excused := usual(s.Accepted(s.Listed(fail)))
		Expect(fleetOf(times(2, excused)).Findings[0].Accepted).To(Equal("known"))
		Expect(fleetOf(runs{excused, usual(s.Listed(fail))}).Findings[0].Accepted).To(BeEmpty())
	})
})

var _ = DescribeTable("A failure follows", func(f *result.Fleet, cause result.Cause, names string) {
	Expect(f.Findings[0].Follows).To(Equal(cause))
	Expect(strings.Join(append(f.Findings[0].Drivers, f.Findings[0].Models...), " ")).To(Equal(names))
	blamesDriver := strings.Contains(f.Findings[0].Summary, "follows the driver version")
	Expect(blamesDriver).To(Equal(cause == result.FollowsDriver))
},
	Entry("the driver, on two nodes",
		fleetOf(cell("560", "H100", 1, 0), cell("570", "H100", 0, 1)), result.FollowsDriver, "560"),
	Entry("two drivers of three",
		fleetOf(cell("560", "H100", 9, 0), cell("565", "H100", 4, 0), cell("570", "H100", 0, 9)),
		result.FollowsDriver, "560 565"),
	Entry("the driver, despite a stray failure",
		fleetOf(cell("560", "H100", 49, 1), cell("570", "H100", 1, 99)), result.FollowsDriver, "560"),
	Entry("the driver, when it comes and goes",
		fleetOf(cell("560", "H100", 30, 70), cell("570", "H100", 0, 100)), result.FollowsDriver, "560"),
	Entry("the driver, on every model",
		fleetOf(cell("560", "H100", 3, 0), cell("560", "A100", 3, 0), cell("570", "H100", 0, 3)),
		result.FollowsDriver, "560"),
	Entry("the model", fleetOf(cell("570", "H100", 3, 0), cell("570", "A100", 0, 3)), result.FollowsModel, "H100"),
	Entry("the model, though one driver has more of it",
		fleetOf(cell("560", "H100", 90, 0), cell("570", "H100", 2, 0), cell("570", "A100", 0, 90)),
		result.FollowsModel, "H100"),
	Entry("both",
		fleetOf(cell("560", "H100", 5, 0), cell("560", "A100", 0, 5), cell("570", "H100", 0, 5)),
		result.FollowsBoth, "560 H100"),
	Entry("neither, when they differ together",
		fleetOf(cell("560", "H100", 50, 0), cell("570", "A100", 0, 50)), result.Confounded, ""),
	Entry("neither, when all fail",
		fleetOf(cell("560", "H100", 5, 0), cell("570", "H100", 5, 0)), result.FollowsAll, ""),
	Entry("neither, when the other driver settled nothing",
		fleetOf(cell("560", "H100", 5, 0), times(5, usual(s.Listed(inconclusive)))), result.FollowsAll, ""),
	Entry("neither, when the other driver was simulated",
		fleetOf(cell("560", "H100", 5, 0), times(5, s.Simulated(usual(s.Listed(pass))))), result.FollowsAll, ""),
	Entry("a single node", fleetOf(cell("560", "H100", 1, 9), cell("570", "H100", 0, 10)), result.FollowsNodes, ""),
	Entry("single nodes, though two lone ones differ by chance",
		fleetOf(cell("570", "H100", 9, 191), cell("560", "L4", 1, 0), cell("570", "L4", 0, 1)),
		result.FollowsNodes, ""),
	Entry("neither, when the agent's release differs too",
		fleetOf(runs{release("560", "1.3", s.Leaking("a", 1, 0.1)), release("570", "1.4", s.Steady("a", 200))}),
		result.Confounded, ""),
)

func release(driver, version string, f result.Finding) *result.Result {
	return s.With(run(driver, "H100", f), func(r *result.Result) { r.Agents[0].Version = version })
}

var _ = Describe("Blame on a driver", func() {
	It("says when it rests on few nodes, or the kernel differs too", func() {
		older := s.With(run("560", "H100", s.Listed(fail)), func(r *result.Result) { r.Node.Kernel = "5.15" })
		doubtful := fleetOf(runs{older}, cell("570", "H100", 0, 9))
		Expect(doubtful.Findings[0].Details).To(ContainElements(
			ContainSubstring("in kernel, which may be"), ContainSubstring("fewer than 3 nodes")))

		certain := fleetOf(cell("560", "H100", 3, 0), cell("570", "H100", 0, 3))
		Expect(certain.Findings[0].Details).NotTo(ContainElement(ContainSubstring("may be the cause")))
	})

	It("is rare for a check that fails at random", func() {
		random := rand.New(rand.NewPCG(1, 1))
		var blamed, tried int
		for range 300 {
			var all runs
			for range 60 {
				verdict := pass
				if random.Float64() < 0.1 {
					verdict = fail
				}
				driver := []string{"560", "570", "570", "580"}[random.IntN(4)]
				model := []string{"A100", "H100", "H100"}[random.IntN(3)]
				all = append(all, run(driver, model, s.Listed(verdict)))
			}
			for _, f := range fleetOf(all).Findings {
				tried++
				if len(f.Drivers) > 0 {
					blamed++
				}
			}
		}
		GinkgoWriter.Printf("%d of %d blamed\n", blamed, tried)
		Expect(tried).To(BeNumerically(">", 290))
		Expect(blamed).To(BeNumerically("<=", 3))
	})
})

// varying is healthy nodes whose levels vary by a tenth around 200 MiB.
func varying(random *rand.Rand, nodes int) (all runs) {
	for range nodes {
		all = append(all, usual(s.Steady("a", 200*math.Exp(0.1*random.NormFloat64()))))
	}
	return all
}

var _ = DescribeTable("The outliers of a fleet", func(f *result.Fleet, want ...string) {
	found := []string{}
	for _, o := range f.Outliers {
		found = append(found, o.Node+" "+o.Check)
	}
	Expect(found).To(ConsistOf(want))
},
	Entry("have the one node that fails", fleetOf(cell("570", "H100", 1, 4)), "n0000 pid-listed"),
	Entry("have a high level",
		fleetOf(runs{usual(s.Steady("a", 450))}, times(4, usual(s.Steady("a", 200)))), "n0000 memory-level"),
	Entry("have a faster leak",
		fleetOf(runs{usual(s.Leaking("a", 3, 0.1))}, times(9, usual(s.Leaking("a", 1, 0.1)))), "n0000 leak-rate"),
	Entry("have a slow call and a large context",
		fleetOf(runs{s.Timed(0.05, 1500)}, times(9, s.Timed(0.001, 500))),
		"n0000 nvml-latency", "n0000 context-overhead"),
	Entry("have none among four nodes", fleetOf(cell("570", "H100", 1, 3))),
	Entry("have none where many fail", fleetOf(cell("570", "H100", 3, 7))),
	Entry("have none for another driver or model",
		fleetOf(cell("570", "H100", 0, 9), cell("560", "H100", 1, 0), cell("570", "L4", 1, 0))),
	Entry("have none in a fleet of two sorts",
		fleetOf(times(3, usual(s.Steady("a", 450))), times(7, usual(s.Steady("a", 200))))),
	Entry("have none by chance among a thousand", fleetOf(varying(rand.New(rand.NewPCG(2, 2)), 1000))),
	Entry("have the odd one among a thousand",
		fleetOf(runs{usual(s.Steady("a", 450))}, varying(rand.New(rand.NewPCG(2, 2)), 999)), "n0000 memory-level"),
)
