package reports_test

import (
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

func written[T any](write func(io.Writer, *T, reports.Options) error, v *T, format string) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(write(&out, v, reports.Options{Format: format})).To(Succeed())
	return out.String()
}

// multiRunReports render a report of each kind, with every string beginning with name.
var multiRunReports = map[string]func(name, format string) string{
	"comparison": func(name, format string) string {
		c := fixture.Comparison()
		// Short series keep the many specs of names quick.
		for _, r := range []*result.Result{c.Old.Result, c.New.Result} {
			r.Phases = nil
			r.Series = []result.Series{
				{Subject: "exporter", Metric: result.Memory, Seconds: []float64{0, 1}, Values: []float64{1, 2}},
			}
		}
		return written(reports.WriteComparison, fixture.Prefixed(c, name), format)
	},
	"comparison of sites": func(name, format string) string {
		c := fixture.TracedComparison()
		c.Old.Result.Series = nil
		return written(reports.WriteComparison, fixture.Prefixed(c, name), format)
	},
	"history": func(name, format string) string {
		return written(reports.WriteHistory, fixture.Prefixed(fixture.History(4), name), format)
	},
	"fleet": func(name, format string) string {
		return written(reports.WriteFleet, fixture.Prefixed(fixture.Fleet(6), name), format)
	},
	"comparison of fleets": func(name, format string) string {
		return written(reports.WriteComparison, fixture.Prefixed(fixture.FleetComparison(), name), format)
	},
	"matrix": func(name, format string) string {
		return written(reports.WriteMatrix, fixture.Prefixed(fixture.Matrix(), name), format)
	},
}

var _ = Describe("A report about several runs", func() {
	DescribeTable("says that they were simulated", func(format, says string) {
		for kind, write := range multiRunReports {
			Expect(write("", format)).To(ContainSubstring(says), kind)
		}
		Expect(written(reports.WriteComparison, &result.Comparison{}, format)).NotTo(ContainSubstring(says))
		Expect(written(reports.WriteHistory, &result.History{}, format)).NotTo(ContainSubstring(says))
		Expect(written(reports.WriteFleet, &result.Fleet{}, format)).NotTo(ContainSubstring(says))
		Expect(written(reports.WriteMatrix, &result.Matrix{}, format)).NotTo(ContainSubstring(says))
	},
		Entry(nil, "text", "(simulated"),
		Entry(nil, "json", `"simulated": true`),
		Entry(nil, "junit", `classname="gpusoak.simulated.`),
		Entry(nil, "markdown", "**Simulated:"),
		Entry(nil, "html", "<b>Simulated."),
	)

	It("has no CSV", func() {
		err := reports.WriteMatrix(io.Discard, fixture.Matrix(), reports.Options{Format: "csv"})
		Expect(err).To(MatchError(HaveSuffix("use one of text, json, junit, markdown, html")))
	})

	It("lists what is worse first, then failures in both, and marks a changed namespace", func() {
		Expect(multiRunReports["comparison"]("", "text")).To(And(
			HavePrefix("FAIL  1 worse, 1 unsettled, 1 still failing"),
			MatchRegexp(`(?s)WORSE  memory-level.*UNSETTLED  agent-alive.*STILL FAILING  leak`),
			MatchRegexp(`nvmlDeviceGetProcessUtilization +inside +container +host +← changed\n`),
			Not(ContainSubstring("run-valid: exporter")),
		))
	})

	It("gives JUnit a failure only for what is worse, and no pass for what still fails", func() {
		Expect(parseJUnit(multiRunReports["comparison"]("", "junit"))).To(haveCases(4, 1, 2))
	})

	It("shows a history's jump with the release that brought it", func() {
		Expect(multiRunReports["history"]("", "text")).To(And(
			MatchRegexp(`exporter memory +level +200 MiB +▁▁▁█ +450 MiB`),
			MatchRegexp(`4 +450 MiB .* pass +exporter version 1.3 → 1.4`),
		))
	})

	It("keeps years of nights short in text", func() {
		text := written(reports.WriteHistory, fixture.History(1000), "text")
		Expect(strings.Count(text, "\n")).To(BeNumerically("<", 90))
	})

	It("shows no pass in a matrix for what was accepted or never run", func() {
		Expect(multiRunReports["matrix"]("", "text")).To(MatchRegexp(`\n  leak +fail +accepted +-\n`))
		Expect(parseJUnit(multiRunReports["matrix"]("", "junit"))).To(haveCases(3, 1, 2))
	})
})

var _ = It("lists a check that the old run of a comparison lacks only if it does not pass", func() {
	compared := func(verdict result.Verdict) string {
		pair := result.Pair{New: &result.Finding{Check: "agent-limit", Subject: "exporter", Verdict: verdict}}
		return written(reports.WriteComparison, &result.Comparison{Pairs: []result.Pair{pair}}, "text")
	}
	Expect(compared(result.Pass)).NotTo(ContainSubstring("agent-limit"))
	Expect(compared(result.Inconclusive)).To(ContainSubstring("agent-limit"))
})
