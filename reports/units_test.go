package reports_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

// Each entry has a unit as the result carries it and as the reports name it, and then
// 2,048 and 4,096 as they are written in it.
var _ = DescribeTableSubtree("A metric that reports do not know", func(carried result.Unit, unit, small, large string) {
	const metric = "widgets"
	finding := result.Finding{
		Check:   "leak",
		Subject: "exporter",
		Metric:  metric,
		Unit:    carried,
		Verdict: result.Fail,
		Level:   4096,
		PerHour: &result.Interval{Value: 2048, Low: 2048, High: 4096},
	}
	run := &result.Result{
		Findings: []result.Finding{finding},
		Series: []result.Series{{
			Subject: "exporter",
			Metric:  metric,
			Unit:    carried,
			Seconds: []float64{0, 3600},
			Values:  []float64{2048, 4096},
			Fit:     &result.Fit{To: 3600, Value: 2048},
		}},
	}

	It("is listed in its unit", func() {
		Expect(render(run, "text")).To(MatchRegexp(`exporter +widgets +%s +\S+ +%s +fail`, small, large))
		Expect(render(run, "markdown")).To(ContainSubstring("| exporter | widgets | %s |", small))
		Expect(render(run, "csv")).To(ContainSubstring(",exporter,widgets,,0,2048,%s,", unit))
	})

	It("is charted in its unit", func() {
		Expect(render(run, "html")).To(And(
			ContainSubstring("<h4>Widgets</h4>"),
			ContainSubstring(`"y":{"unit":%q,"label":"widgets"`, unit),
			ContainSubstring(`"trend, %s/h"`, small),
			ContainSubstring("<dd>%s to %s/h</dd>", small, large),
		))
	})

	It("is compared in its unit, and is among the memory levels only if that is bytes", func() {
		pair := result.Pair{Old: &finding, New: &finding, PerHour: &result.Interval{}}
		text := written(reports.WriteComparison, &result.Comparison{Pairs: []result.Pair{pair}}, "text")
		Expect(text).To(MatchRegexp(`exporter widgets +%s/h +%[1]s/h`, small))
		if unit == "bytes" {
			Expect(text).To(ContainSubstring("Memory levels"))
		} else {
			Expect(text).NotTo(ContainSubstring("Memory levels"))
		}
	})

	It("is tracked in its unit", func() {
		h := fixture.History(2)
		h.Tracks = []result.Track{{
			Subject: "exporter",
			Metric:  metric,
			Unit:    carried,
			Points:  []result.TrackPoint{{Run: 0, Level: 2048}, {Run: 1, Level: 4096}},
		}}
		Expect(written(reports.WriteHistory, h, "text")).To(MatchRegexp(`widgets +level +%s +\S+ +%s\n`, small, large))
		Expect(written(reports.WriteHistory, h, "html")).To(ContainSubstring(`"y":{"unit":%q,"label":"level"`, unit))
	})
},
	Entry("in bytes", result.Unit("bytes"), "bytes", "2 KiB", "4 KiB"),
	Entry("that is a count", result.Unit("count"), "count", "2048", "4096"),
	Entry("in a unit of a later version", result.Unit("joules"), "joules", "2048", "4096"),
	Entry("that carries no unit", result.Unit(""), "count", "2048", "4096"),
)
