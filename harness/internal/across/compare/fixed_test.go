package compare_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

func fixed(before, after *result.Result, chosen func(result.Finding) bool) *result.Comparison {
	return compare.Fixed(result.Entry{Path: "old", Result: before}, result.Entry{Path: "new", Result: after}, chosen)
}

func expectFix(verdict result.Verdict) func(before, after *result.Result, notable ...string) {
	return func(before, after *result.Result, notable ...string) {
		c := fixed(before, after, nil)
		Expect(s.Notable(c.Findings)).To(ConsistOf(notable))
		Expect(c.Verdict).To(Equal(verdict))
	}
}

func cost(name string, low, high float64) result.Trigger {
	return result.Trigger{Name: name, PerEvent: result.Interval{Value: (low + high) / 2, Low: low, High: high}}
}

// hourly leaks 1.5 to 2.5 MiB an hour, with no trigger.
func hourly() result.Finding { return s.Leaking("a", 2, 0.5) }

// drivenBy is hourly with these costs, of which the first is its trigger.
func drivenBy(costs ...result.Trigger) result.Finding {
	f := hourly()
	f.Trigger = &costs[0]
	f.Costs = costs
	return f
}

// either is hourly with candidates.
func either(costs ...result.Trigger) result.Finding {
	f := hourly()
	f.Costs = costs
	for _, c := range costs {
		f.Candidates = append(f.Candidates, c.Name)
	}
	return f
}

// bounded is a pass that rules out so many MiB an hour, and these costs.
func bounded(perHour float64, costs ...result.Trigger) result.Finding {
	f := s.Steady("a", 200)
	f.RulesOut = perHour * s.MiB
	f.Costs = costs
	return f
}

// tolerated is a leak that passes under a budget.
func tolerated(perHour float64) result.Finding {
	f := s.Memory("a", pass, 200, perHour, 0.01)
	f.RulesOut = f.PerHour.High
	return f
}

// lasting changes the length of a run, and keeps the pace of its load.
func lasting(hours float64, r *result.Result) *result.Result {
	r.Counts.Processes = int(float64(r.Counts.Processes) * hours * 3600 / r.Run.Seconds)
	r.Run.Seconds = hours * 3600
	return r
}

func withProcesses(n int, r *result.Result) *result.Result {
	r.Counts.Processes = n
	return r
}

// inSteps is a run whose leak rises once every two hours, and so every 250 processes.
func inSteps(leak result.Finding) *result.Result {
	series := result.Series{Subject: "a", Metric: result.Memory}
	for minute := range 8 * 60 {
		series.Seconds = append(series.Seconds, float64(minute*60))
		series.Events = append(series.Events, float64(minute)*1000/(8*60))
		series.Values = append(series.Values, float64(200+4*(minute/120))*s.MiB)
	}
	return s.With(s.Run(leak), func(r *result.Result) { r.Series = []result.Series{series} })
}

func alive(verdict result.Verdict) *result.Result {
	return s.Run(s.Check("agent-alive", "a", verdict))
}

func invalid(r *result.Result) *result.Result {
	r.Findings[len(r.Findings)-1].Verdict = inconclusive
	return r
}

var _ = DescribeTable("A fix is shown", expectFix(pass),
	Entry("by a bound under the old leak's low end", s.Run(hourly()), s.Run(bounded(1.4)), "fixed leak"),
	Entry("by a shorter run that has such a bound", s.Run(hourly()), lasting(1, s.Run(bounded(1))), "fixed leak"),
	Entry("by the cost of an action, whatever the hourly bound",
		s.Run(drivenBy(cost("reload", 900, 1100))), s.Run(bounded(50, cost("reload", 0, 800))), "fixed leak"),
	Entry("by a bound on every candidate",
		s.Run(either(cost("time", 400, 700), cost("scrape", 400, 700))),
		s.Run(bounded(1, cost("scrape", 0, 300))), "fixed leak"),
	Entry("by growth within a budget that is far under the old leak",
		s.Run(hourly()), s.Run(tolerated(0.2)), "fixed leak"),
	Entry("by a run that spans two of the old leak's steps",
		inSteps(hourly()), lasting(4, s.Run(bounded(1))), "fixed leak"),
	Entry("by a short run that has the events of two steps",
		inSteps(drivenBy(cost("process", 900, 1100))),
		withProcesses(600, lasting(1, s.Run(bounded(1, cost("process", 0, 100))))), "fixed leak"),
	Entry("by a pass of the same check", runWith(s.Listed(fail)), runWith(s.Listed(pass)), "fixed pid-listed"),
	Entry("by an agent that outlives the crash that cut the old run off",
		s.CutOff(lasting(1, alive(fail))), lasting(2, alive(pass)), "fixed agent-alive"),
	Entry("beside a failure that both runs accept",
		s.Run(hourly(), s.Accepted(s.Listed(fail))), s.Run(bounded(1), s.Accepted(s.Listed(fail))),
		"fixed leak", "failing pid-listed"),
	Entry("for an accepted failure that is the only one", s.Run(s.Accepted(hourly())), s.Run(bounded(1)), "fixed leak"),
)

var _ = DescribeTable("A fix is refuted", expectFix(fail),
	Entry("by the same leak", s.Run(hourly()), s.Run(hourly()), "not-fixed leak"),
	Entry("by a slower one", s.Run(hourly()), s.Run(s.Leaking("a", 0.2, 0.01)), "not-fixed leak", "better leak-rate"),
	Entry("by a run that was cut off",
		s.Run(hourly()), s.CutOff(s.Run(hourly())), "not-fixed leak", "not-shown comparable"),
	Entry("by a new failure",
		s.Run(hourly(), s.Listed(pass)), s.Run(bounded(1), s.Listed(fail)), "fixed leak", "worse pid-listed"),
	Entry("by a failure that is no longer accepted",
		s.Run(hourly(), s.Accepted(s.Listed(fail))), s.Run(bounded(1), s.Listed(fail)),
		"fixed leak", "not-fixed pid-listed"),
	Entry("by a level that took the leak's place", s.Run(hourly()),
		s.With(s.Run(bounded(1)), func(r *result.Result) { r.Findings[0].Level *= 3 }),
		"fixed leak", "worse memory-level"),
)

var _ = DescribeTable("A leak that now passes is not shown to be fixed",
	func(before, after *result.Result, why string) {
		c := fixed(before, after, nil)
		Expect(s.Notable(c.Findings)).To(ConsistOf("not-shown leak"))
		Expect(c.Findings[0].Summary).To(ContainSubstring(why))
		Expect(c.Verdict).To(Equal(inconclusive))
	},
	Entry(nil, s.Run(hourly()), s.Run(bounded(1.8)), "only growth over 1.8 MiB/h"),
	Entry(nil, s.Run(hourly()), s.Run(bounded(0)), "no bound"),
	Entry(nil, s.Run(hourly()), s.Run(tolerated(1.3)), "still grows by 1.3 MiB/h"),
	Entry(nil, s.Run(s.Leaking("a", 2, 3)), s.Run(bounded(0.1)), "too uncertain"),
	Entry(nil, s.Run(hourly()), withProcesses(0, s.Run(bounded(0.1))), "no GPU process"),
	Entry(nil, s.Run(hourly()), withProcesses(100, s.Run(bounded(1))), "as little as 154 KiB/h"),
	Entry(nil, s.Run(drivenBy(cost("time", 400, 700))), withProcesses(0, s.Run(bounded(0.1))), "no GPU process"),
	Entry(nil, s.Run(drivenBy(cost("request", 900, 1100))), s.Run(bounded(0.1)), "grow with each request"),
	Entry(nil, s.Run(drivenBy(cost("request", 900, 1100))), s.Run(bounded(0.1, cost("signal", 0, 1))), "each request"),
	Entry(nil, s.Run(drivenBy(cost("request", 900, 1100))),
		s.Run(bounded(0.1, cost("request", 0, 950))), "over 950 B per request"),
	Entry(nil, s.Run(drivenBy(cost("request", 900, 1100), cost("reload", 10, 20))),
		s.Run(bounded(0.1, cost("request", 0, 1))), "each reload"),
	Entry(nil, s.Run(either(cost("time", 400, 700), cost("scrape", 400, 700))),
		s.Run(bounded(0.1, cost("scrape", 0, 500))), "over 500 B per scrape"),
	Entry(nil, inSteps(hourly()), lasting(1, s.Run(bounded(1))), "the new run lasted"),
	Entry(nil, inSteps(drivenBy(cost("process", 900, 1100))),
		withProcesses(200, s.Run(bounded(1, cost("process", 0, 100)))), "the new run had 200"),
)

var _ = DescribeTable("A fix is not shown", expectFix(inconclusive),
	Entry("by an inconclusive", runWith(s.Listed(fail)), runWith(s.Listed(inconclusive)), "not-shown pid-listed"),
	Entry("by an advisory one",
		runWith(s.Advisory(s.Listed(fail))), runWith(s.Advisory(s.Listed(inconclusive))), "not-shown pid-listed"),
	Entry("by a check that is gone", runWith(s.Listed(fail)), runWith(), "not-shown pid-listed"),
	Entry("by accepting it", runWith(s.Listed(fail)), runWith(s.Accepted(s.Listed(fail))), "not-shown pid-listed"),
	Entry("when nothing failed", runWith(), runWith(), "not-shown comparable"),
	Entry("by a simulated run", runWith(s.Listed(fail)), s.Simulated(runWith(s.Listed(pass))), "not-shown comparable"),
	Entry("by a run that is no more valid than the old one",
		invalid(s.Run(hourly())), invalid(s.Run(bounded(1))), "fixed leak", "not-shown run-valid"),
	Entry("by a run that ends before the old crash",
		s.CutOff(lasting(1, alive(fail))), lasting(0.95, alive(pass)), "not-shown agent-alive"),
	Entry("by an agent that lives with no load", alive(fail), withProcesses(0, alive(pass)), "not-shown agent-alive"),
	Entry("at the cost of another pass",
		s.Run(hourly(), s.Listed(pass)), s.Run(bounded(1)), "fixed leak", "unsettled pid-listed"),
)

var _ = Describe("A fix of chosen findings", func() {
	leaks := func(f result.Finding) bool { return f.Check == "leak" }

	It("is shown whatever the others do", func() {
		for _, was := range []result.Verdict{pass, fail} {
			Expect(fixed(s.Run(hourly(), s.Listed(was)), s.Run(bounded(1), s.Listed(fail)), leaks).Verdict).
				To(Equal(pass))
		}
	})

	It("needs one of them to have failed, and a valid run", func() {
		Expect(fixed(s.Run(bounded(1), s.Listed(fail)), s.Run(bounded(1), s.Listed(pass)), leaks).Verdict).
			To(Equal(inconclusive))
		Expect(fixed(s.Run(hourly()), invalid(s.Run(bounded(1))), leaks).Verdict).To(Equal(inconclusive))
	})

	It("counts the level of a chosen leak", func() {
		Expect(fixed(s.Run(hourly()), s.Run(s.Steady("a", 900)), leaks).Verdict).To(Equal(fail))
	})
})

var _ = Describe("A plain comparison", func() {
	It("calls no leak better for a pass that has no cost of its trigger", func() {
		c := compared(s.Run(drivenBy(cost("process", 900, 1100))), s.Run(bounded(0.1)))
		Expect(s.Notable(c.Findings)).To(ConsistOf("noted leak"))
	})

	It("holds a leak for each action by its cost, however often the action came", func() {
		before := s.Run(drivenBy(cost("request", 900, 1100)))
		oftener := drivenBy(cost("request", 900, 1100))
		oftener.PerHour = s.Leaking("a", 20, 1).PerHour
		Expect(s.Notable(compared(before, s.Run(oftener)).Findings)).To(ConsistOf("failing leak"))
		Expect(compared(before, s.Run(drivenBy(cost("request", 1900, 2100)))).Verdict).To(Equal(fail))
	})
})

var _ = DescribeTable("a fix under an action", func(does string, done int, want result.Verdict) {
	before := s.Run(drivenBy(cost("request", 30_000, 34_000)))
	before.Actions = []result.Action{{Name: "request", Does: "GET http://127.0.0.1:8000/work", Done: 400}}
	after := s.Run(bounded(0.1, cost("request", 0, 500)))
	after.Actions = []result.Action{{Name: "request", Does: does, Done: done}}
	Expect(fixed(before, after, nil).Verdict).To(Equal(want))
},
	Entry("is shown on another port", "GET http://127.0.0.1:8001/work", 400, result.Pass),
	Entry("is not shown on another path", "GET http://127.0.0.1:8000/health", 400, result.Inconclusive),
	Entry("is not shown if it was never done", "GET http://127.0.0.1:8000/work", 0, result.Inconclusive),
)
