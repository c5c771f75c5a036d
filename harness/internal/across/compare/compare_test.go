package compare_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

func TestCompare(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Compare")
}

const (
	pass         = result.Pass
	fail         = result.Fail
	inconclusive = result.Inconclusive
)

func compared(before, after *result.Result) *result.Comparison {
	return compare.Runs(result.Entry{Path: "old", Result: before}, result.Entry{Path: "new", Result: after})
}

// runWith is a run with these findings, and one more that all such runs have in common.
func runWith(findings ...result.Finding) *result.Result {
	return s.Run(append(findings, s.Check("driver-health", "driver", pass))...)
}

// rulingOut is a pass that rules out so many MiB an hour, from a run with no processes.
func rulingOut(perHour float64) result.Finding {
	f := s.Steady("a", 200)
	f.RulesOut = perHour * s.MiB
	f.Costs = []result.Trigger{{Name: "time"}}
	return f
}

func doubleChurn(r *result.Result) { r.Counts.Processes *= 2 }

// expectVerdict makes a table's body. Each entry ends with the changes that a report would show.
func expectVerdict(verdict result.Verdict) func(before, after *result.Result, notable ...string) {
	return func(before, after *result.Result, notable ...string) {
		c := compared(before, after)
		Expect(s.Notable(c.Findings)).To(ConsistOf(notable))
		Expect(c.Verdict).To(Equal(verdict))
	}
}

var _ = DescribeTable("A comparison fails", expectVerdict(fail),
	Entry("for a pass that became a failure", runWith(s.Listed(pass)), runWith(s.Listed(fail)), "worse pid-listed"),
	Entry("for a failure that was inconclusive",
		runWith(s.Listed(inconclusive)), runWith(s.Listed(fail)), "worse pid-listed"),
	Entry("for a failure that was absent", runWith(), runWith(s.Listed(fail)), "worse pid-listed"),
	Entry("for an advisory failure",
		runWith(s.Advisory(s.Listed(pass))), runWith(s.Advisory(s.Listed(fail))), "worse pid-listed"),
	Entry("for what a cut-off run proves",
		runWith(s.Listed(pass)), s.CutOff(runWith(s.Listed(fail))), "worse pid-listed", "unsettled comparable"),
	Entry("for a new leak, and not again for its level",
		s.Run(s.Steady("a", 200)), s.Run(s.Leaking("a", 30, 1)), "worse leak", "noted memory-level"),
	Entry("for a leak that doubled",
		s.Run(s.Leaking("a", 1, 0.1)), s.Run(s.Leaking("a", 2, 0.1)), "failing leak", "worse leak-rate"),
	Entry("for a leak that costs more for each of fewer processes",
		s.Run(s.PerProcess(s.Leaking("a", 1, 0.1), 4000)),
		s.Run(s.PerProcess(s.Leaking("a", 1, 0.1), 8000)),
		"failing leak", "worse leak-rate"),
	Entry("for a level that went from 200 to 450",
		s.Run(s.Steady("a", 200)), s.Run(s.Steady("a", 450)), "worse memory-level"),
	Entry("for that jump beside an old, slow leak",
		s.Run(s.Memory("a", fail, 200, 0.5, 0.1)),
		s.Run(s.Memory("a", fail, 450, 0.5, 0.1)),
		"failing leak", "worse memory-level"),
	Entry("for a call that is far slower", s.Timed(0.001, 500), s.Timed(0.05, 500), "worse nvml-latency"),
	Entry("for a context that tripled", s.Timed(0.001, 500), s.Timed(0.001, 1500), "worse context-overhead"),
)

var _ = DescribeTable("A comparison passes", expectVerdict(pass),
	Entry("for healthy runs that differ a little", s.Run(s.Steady("a", 200)), s.Run(s.Steady("a", 225))),
	Entry("for a few MiB on a small agent", s.Run(s.Steady("a", 10)), s.Run(s.Steady("a", 20))),
	Entry("for an observer's level",
		runWith(s.Advisory(s.Steady("NVML", 20))), runWith(s.Advisory(s.Steady("NVML", 60)))),
	Entry("for latency and overhead that rose only a little", s.Timed(0.0001, 400), s.Timed(0.005, 600)),
	Entry("for slow calls under another scenario",
		s.Timed(0.001, 500),
		s.With(s.Timed(0.05, 500), func(r *result.Result) { r.Run.Scenario = "churn-storm" }),
		"noted nvml-latency"),
	Entry("for a fix", runWith(s.Listed(fail)), runWith(s.Listed(pass)), "better pid-listed"),
	Entry("for a leak that is now ruled out", s.Run(s.Leaking("a", 2, 0.1)), s.Run(rulingOut(1)), "better leak"),
	Entry("for a pass that could hide the old leak, which is no fix",
		s.Run(s.Leaking("a", 2, 0.1)), s.Run(rulingOut(38)), "noted leak"),
	Entry("for a pass that never tried the old trigger, which is no fix",
		s.Run(s.PerProcess(s.Leaking("a", 2, 0.1), 4000)), s.Run(rulingOut(1)), "noted leak"),
	Entry("for a failure in both", runWith(s.Listed(fail)), runWith(s.Listed(fail)), "failing pid-listed"),
	Entry("for a failure that is no longer settled",
		runWith(s.Listed(fail)), runWith(s.Listed(inconclusive)), "noted pid-listed"),
	Entry("for what neither run settles",
		runWith(s.Listed(inconclusive)), runWith(s.Listed(inconclusive)), "noted pid-listed"),
	Entry("for an accepted failure", runWith(s.Listed(pass)), runWith(s.Accepted(s.Listed(fail))), "noted pid-listed"),
	Entry("for an accepted leak that is faster",
		s.Run(s.Leaking("a", 1, 0.1)), s.Run(s.Accepted(s.Leaking("a", 3, 0.1))), "failing leak", "noted leak-rate"),
	Entry("for an advisory pass that is lost",
		runWith(s.Advisory(s.Listed(pass))), runWith(s.Advisory(s.Listed(inconclusive)))),
	Entry("for a leak that is surely, but only a little, faster",
		s.Run(s.Leaking("a", 1, 0.01)), s.Run(s.Leaking("a", 1.2, 0.01)), "failing leak"),
	Entry("for a leak that is much, but not surely, faster",
		s.Run(s.Leaking("a", 1, 0.8)), s.Run(s.Leaking("a", 2, 0.9)), "failing leak"),
	Entry("for the same leak under twice the churn",
		s.Run(s.PerProcess(s.Leaking("a", 1, 0.1), 4000)),
		s.With(s.Run(s.PerProcess(s.Leaking("a", 2, 0.1), 4000)), doubleChurn),
		"failing leak"),
	Entry("for a level that the old run was still rising to",
		s.Run(s.Memory("a", inconclusive, 200, 20, 15)), s.Run(s.Steady("a", 400)), "noted memory-level"),
	Entry("for a level that fell", s.Run(s.Steady("a", 450)), s.Run(s.Steady("a", 200)), "better memory-level"),
)

var _ = DescribeTable("A comparison is inconclusive", expectVerdict(inconclusive),
	Entry("for a pass that became inconclusive",
		runWith(s.Listed(pass)), runWith(s.Listed(inconclusive)), "unsettled pid-listed"),
	Entry("for a pass that is absent", runWith(s.Listed(pass)), runWith(), "unsettled pid-listed"),
	Entry("for a cut-off old run", s.CutOff(runWith()), runWith(), "unsettled comparable"),
	Entry("for a cut-off new run", runWith(), s.CutOff(runWith()), "unsettled comparable"),
	Entry("for simulated against real, whatever fails",
		runWith(s.Listed(pass)), s.Simulated(runWith(s.Listed(fail))), "unsettled comparable"),
	Entry("for runs that share only their validity", runWith(), s.Run(s.Leaking("a", 1, 0.1)), "unsettled comparable"),
	Entry("for results with no findings",
		&result.Result{Complete: true}, &result.Result{Complete: true}, "unsettled comparable"),
)

var _ = Describe("A comparison", func() {
	It("adds the margins of two rates in quadrature", func() {
		c := compared(s.Run(s.Leaking("a", 10, 3)), s.Run(s.Leaking("a", 20, 4)))
		Expect(*c.Pairs[0].PerHour).To(Equal(result.Interval{Value: 10 * s.MiB, Low: 5 * s.MiB, High: 15 * s.MiB}))
	})

	It("is simulated when either run is", func() {
		Expect(compared(s.Simulated(runWith()), runWith()).Simulated).To(BeTrue())
		Expect(compared(runWith(), runWith()).Simulated).To(BeFalse())
	})

	It("lists only the facts that differ", func() {
		after := s.Run(s.Steady("a", 200))
		after.Node.Driver = "580.1"
		after.Node.Kernel = "6.8"
		after.Agents[0].Version = "2"
		Expect(compared(s.Run(s.Steady("a", 200)), after).Differences).To(Equal([]result.Difference{
			{Fact: "driver", Old: "570.172.08", New: "580.1"},
			{Fact: "a version", New: "2"},
			{Fact: "kernel", New: "6.8"},
		}))
	})
})

var _ = Describe("A matrix", func() {
	entry := func(v result.Verdict, findings ...result.Finding) result.Entry {
		r := s.Run(findings...)
		r.Verdict = v
		return result.Entry{Path: "dir", Result: r}
	}

	It("has the worst verdict of each check, and of all", func() {
		m := compare.Matrix("x", []string{"1", "2"}, []result.Entry{
			entry(fail, s.Listed(pass), s.Listed(fail), s.Listed(inconclusive)),
			entry(pass, s.Listed(pass), s.Accepted(s.Listed(fail)), s.Advisory(s.Listed(inconclusive))),
		})
		Expect(m.Runs[0].Checks).To(Equal([]result.CheckVerdict{
			{Check: "pid-listed", Verdict: fail},
			{Check: "run-valid", Verdict: pass},
		}))
		Expect(m.Runs[1].Checks).To(HaveEach(HaveField("Verdict", pass)))
		Expect(m).To(And(HaveField("Verdict", fail), HaveField("Complete", true)))
	})

	It("passes only when every driver was reached", func() {
		Expect(compare.Matrix("x", []string{"1"}, []result.Entry{entry(pass)}).Verdict).To(Equal(pass))
		Expect(compare.Matrix("x", []string{"1", "2"}, []result.Entry{entry(pass)})).
			To(And(HaveField("Verdict", inconclusive), HaveField("Complete", false)))
	})
})
