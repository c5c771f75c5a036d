package reports_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

// soundTracedRun has only a cache.
func soundTracedRun() *result.Result {
	r := fixture.TracedRun()
	r.Verdict = result.Pass
	f := &r.Findings[0]
	f.Verdict = result.Pass
	f.Summary = "exporter does not leak heap memory."
	f.Sites = nil
	f.Details = nil
	f.Trigger = nil
	f.RulesOut = 1024
	// The heap must be found wherever it stands among the findings.
	r.Findings[0], r.Findings[1] = r.Findings[1], r.Findings[0]
	return r
}

var _ = Describe("The report of a traced agent", func() {
	DescribeTable("says how a passing one was traced and sped up, and names its cache", func(format string) {
		r := soundTracedRun()
		Expect(renderWith(r, reports.Options{Format: format, Width: 200})).To(And(
			ContainSubstring(r.Agents[0].Speed.Summary),
			ContainSubstring("exporter: native and python; 36,000 polls"),
			ContainSubstring("a cache of 2 MiB")))
	}, Entry(nil, "text"), Entry(nil, "markdown"), Entry(nil, "html"), Entry(nil, "junit"))

	It("gives its heap in the summary, in its own hours", func() {
		Expect(render(soundTracedRun(), "text")).To(
			MatchRegexp(`Agent +Heap .*\n +pass +exporter +8 MiB .*no leak faster than 1 KiB/h.*\n.*own hours`))
	})

	It("says that it could not be traced, and not so of one that was only sped up", func() {
		r := fixture.TracedRun()
		r.Agents[0].Trace = &result.Trace{}
		r.Series = nil
		r.Findings = []result.Finding{
			{Check: "leak", Subject: "exporter", Metric: result.Heap, Verdict: result.Inconclusive},
		}
		Expect(render(r, "html")).To(And(ContainSubstring("could not be traced"), Not(ContainSubstring(`id="sites"`))))
		r.Findings[0].Metric = result.Memory
		Expect(render(r, "text")).NotTo(ContainSubstring("Traced"))
	})

	It("keeps the site's own frame in a short stack, and cuts a long name", func() {
		text := render(fixture.TracedRun(), "text")
		Expect(text).To(MatchRegexp(`… 2 more frames\n(.*libnvidia-ml.*\n){2} +> list_processes at \S+:140\n`))
		Expect(strings.Count(text, "std::pair")).To(BeNumerically("<", 5))
	})

	It("lists every site and cache when verbose", func() {
		Expect(renderWith(fixture.TracedRun(), reports.Options{Verbose: true, Width: 200})).To(
			MatchRegexp(`inconclusive +exporter +exporter.c:31 \(log_line\).*\n +cache +exporter .* 2 MiB\n`))
	})

	It("has each site's samples in CSV", func() {
		Expect(parseCSV(render(fixture.TracedRun(), "csv"))).To(ContainElement(HaveExactElements(
			"", "exporter", "heap:cache 1 exporter.c:52 (intern)", "2026-03-02T09:40:00Z", "600", "2097152",
			"bytes", "false")))
	})

	It("draws a site with no stack and uneven samples", func() {
		r := fixture.TracedRun()
		r.Findings[0].Sites[0].Stack = nil
		r.Findings[0].Sites[0].Values = nil
		r.Findings[0].Sites[1].Seconds = []float64{0}
		for _, format := range reports.Formats() {
			Expect(render(r, format)).To(ContainSubstring("remember"), format)
		}
	})
})

var _ = Describe("The report of a sped-up agent", func() {
	It("has a trend and a forecast in the chart's hours", func() {
		const mib = 1 << 20
		r := fixture.LeakingRun()
		r.Agents[0].Speed = &result.Speed{Asked: 10, Reached: 10}
		r.Series = r.Series[1:2]
		r.Series[0].Fit = &result.Fit{To: 360, Value: 100 * mib, Speed: 10}
		charts := chartsOf(r)

		trend := charts["Memory"].Guides
		Expect(trend[0].Label).To(Equal("trend, 72 MiB/h of its own time"))
		Expect(trend[0].Y).To(HaveExactElements(100.0*mib, 172.0*mib))
		Expect(trend[1].Y).To(HaveExactElements(103.0*mib, 169.0*mib, 175.0*mib, 97.0*mib))
		forecast := charts["Forecast to the limit"].Guides[0]
		Expect(forecast.Label).To(Equal("reached in 4h 36m of its own time"))
		Expect(forecast.X).To(HaveExactElements(1470.0, 1470+4.6*360))
	})

	It("marks its rates in a history", func() {
		h := fixture.History(4)
		h.Tracks[0].Points[3].Speed = 60
		Expect(written(reports.WriteHistory, h, "markdown")).To(
			And(ContainSubstring("| 60× |"), ContainSubstring("own hours")))
	})
})
