package matchers_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/matchers"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("the matchers", func() {
	perProcess := result.Trigger{Name: "process", PerEvent: result.Interval{Value: 6, Low: 5, High: 7}}
	run := &matchers.Run{Dir: "/runs/one", Result: result.Result{Verdict: result.Fail, Findings: []result.Finding{
		{
			Check:   "leak",
			Subject: "leaky",
			Metric:  result.Memory,
			Verdict: result.Fail,
			Summary: "It leaks\x1b[2J.",
			Details: []string{"In the heap."},
			Next:    "Fix it.",
			Trigger: &perProcess,
			Costs:   []result.Trigger{perProcess, {Name: "load", PerEvent: result.Interval{Low: -1, High: 1}}},
		},
		{Check: "leak", Subject: "leaky", Metric: result.Threads, Verdict: result.Pass},
		{
			Check:   "leak",
			Subject: "unsure",
			Metric:  result.Memory,
			Verdict: result.Inconclusive,
			Next:    "Run for longer.",
		},
		{Check: "leak", Subject: "unsure", Metric: result.Threads, Verdict: result.Pass},
		{Check: "agent-alive", Subject: "leaky", Verdict: result.Pass},
	}}}
	leaky := matchers.Subject("leaky")

	DescribeTable(
		"answer what the run settled",
		func(m OmegaMatcher, want bool) { Expect(m.Match(run)).To(Equal(want)) },
		Entry("the verdict", matchers.Pass(), false),
		Entry("any leak", matchers.Leak(), true),
		Entry("its trigger", matchers.Leak(leaky, matchers.Trigger("process")), true),
		Entry("a trigger that cost nothing",
			matchers.Leak(leaky, matchers.Metric(result.Memory), matchers.Trigger("load")), false),
		Entry("another metric", matchers.Leak(matchers.Metric(result.Threads)), false),
		Entry("another check", matchers.FailCheck("agent-alive"), false),
	)

	DescribeTable(
		"fail both ways on what it did not",
		func(m OmegaMatcher, actual *matchers.Run, message string) {
			Expect(InterceptGomegaFailure(func() { Expect(actual).To(m) })).To(MatchError(ContainSubstring(message)))
			Expect(InterceptGomegaFailure(func() { Expect(actual).NotTo(m) })).To(MatchError(ContainSubstring(message)))
		},
		Entry("an inconclusive run", matchers.Pass(),
			&matchers.Run{Result: result.Result{Verdict: result.Inconclusive}}, "neither passed nor failed"),
		Entry("an inconclusive finding beside a pass", matchers.Leak(matchers.Subject("unsure")), run,
			"Next: Run for longer."),
		Entry("an absent subject", matchers.Leak(matchers.Subject("laeky")), run, `did not look for a leak in "laeky"`),
		Entry("an absent check", matchers.FailCheck("pid-listed"), run, "did not look for"),
		Entry("a trigger that was not exercised", matchers.Leak(leaky, matchers.Trigger("scrape")), run,
			"did not settle"),
		Entry("an unknown trigger", matchers.Leak(matchers.Trigger("churn")), run, "use time, load, process or scrape"),
		Entry("no run", matchers.Leak(), nil, "not nil"),
	)

	It("take any trigger that the run measured", func() {
		reload := result.Trigger{Name: "reload", PerEvent: result.Interval{Value: 6, Low: 5, High: 7}}
		reloading := &result.Result{Findings: []result.Finding{
			{Check: "leak", Verdict: result.Fail, Trigger: &reload, Costs: []result.Trigger{reload}},
		}}
		Expect(reloading).To(matchers.Leak(matchers.Trigger("reload")))
	})

	It("give the finding and the run directory, as harmless text", func() {
		messages := []string{matchers.Pass().FailureMessage(run), matchers.Leak().NegatedFailureMessage(run)}
		for _, message := range messages {
			Expect(message).To(
				HaveSuffix("FAIL  leak: leaky memory\n  It leaks\\x1b[2J.\n  - In the heap.\n" +
					"  Next: Fix it.\n\nReport: /runs/one/report.html"))
		}
	})
})

var _ = DescribeTableSubtree("A healthy agent's unsettled", func(metric result.Metric) {
	with := func(verdict result.Verdict) *result.Result {
		return &result.Result{Findings: []result.Finding{
			{Check: "leak", Metric: result.Memory, Verdict: result.Pass},
			{Check: "leak", Metric: metric, Verdict: verdict, Advisory: true, Notes: []string{"It rose."}},
		}}
	}

	It("is no obstacle to ruling out a leak, unless it is asked about", func() {
		Expect(with(result.Inconclusive)).NotTo(matchers.Leak())
		Expect(matchers.Leak(matchers.Metric(metric)).Match(with(result.Inconclusive))).Error().
			To(MatchError(And(ContainSubstring("did not settle"), ContainSubstring("Note: It rose."))))
	})

	It("is a leak once it fails", func() {
		Expect(with(result.Fail)).To(matchers.Leak())
	})
}, Entry("CPU time", result.CPU), Entry("scrape latency", result.ScrapeLatency), Entry("files", result.Files))
