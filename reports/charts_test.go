package reports_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

var titledChart = regexp.MustCompile(`(?s)<h4>(.*?)</h4>.*?<script type="application/json">(.*?)</script>`)

// chartsOf gives what a page tells its script to draw, by the charts' titles.
func chartsOf(r *result.Result) map[string]document.Chart {
	GinkgoHelper()
	charts := map[string]document.Chart{}
	for _, match := range titledChart.FindAllStringSubmatch(render(r, "html"), -1) {
		var chart document.Chart
		Expect(json.Unmarshal([]byte(match[2]), &chart)).To(Succeed())
		charts[match[1]] = chart
	}
	return charts
}

func seriesOf(r *result.Result, metric result.Metric) *result.Series {
	return &r.Series[slices.IndexFunc(r.Series, func(s result.Series) bool { return s.Metric == metric })]
}

var _ = Describe("The charts", func() {
	labelled := func(label string) OmegaMatcher { return HaveField("Label", label) }

	It("stack the parts of a series from zero", func() {
		charts := chartsOf(fixture.Server())
		Expect(charts["GPU memory by process"].Layers).To(
			HaveExactElements(labelled("python3 (PID 41)"), labelled("worker (PID 57)")))
		Expect(charts["Disk files by name"].Layers).To(HaveLen(2))
		Expect(charts["Working set by kind of memory"]).To(And(
			HaveField("Layers", HaveLen(4)), HaveField("Y.Include", ContainElement(0.0))))
		Expect(render(fixture.Server(), "html")).To(
			ContainSubstring("the number that kubectl top and docker stats give"))
	})

	It("name a lone part on its line", func() {
		r := fixture.Server()
		s := seriesOf(r, result.GPUMemory)
		s.Parts = []result.Part{{Name: "python3", Values: s.Values}}
		Expect(chartsOf(r)["GPU memory"].Traces).To(HaveExactElements(labelled("python3")))
	})

	It("sum the smallest of many parts, and leave out one that lacks values", func() {
		r := fixture.Server()
		s := seriesOf(r, result.Files)
		s.Parts = []result.Part{{Name: "cut", Values: []float64{1e9}}}
		for i := range 12 {
			values := slices.Repeat([]float64{float64(i + 1)}, len(s.Values))
			s.Parts = append(s.Parts, result.Part{Name: fmt.Sprint("file-", i), Values: values})
		}
		layers := chartsOf(r)["Disk files by name"].Layers
		Expect(layers).To(HaveLen(9))
		Expect(layers[0]).To(labelled("file-11"))
		Expect(layers[8]).To(And(labelled("4 others"), HaveField("Values", HaveEach(1.0+2+3+4))))
	})

	It("draw held memory beside resident memory, and forecast from the held", func() {
		r := fixture.Server()
		r.Findings[0].Limit = &result.Forecast{Bytes: 300 << 20, Hours: 1, HoursLow: 0.9, HoursHigh: 1.1}
		charts := chartsOf(r)
		Expect(charts["Memory"].Traces).To(
			HaveExactElements(labelled("cannot be reclaimed"), labelled("resident memory")))
		Expect(charts["Forecast to the limit"].Guides[0].Y).To(HaveExactElements(240.0*(1<<20), 300.0*(1<<20)))
		Expect(render(r, "text")).To(
			MatchRegexp(`cannot be reclaimed +180 MiB +\S+ +240 MiB +fail\n.* resident memory`))
	})

	It("keep the digits of a latency under a millisecond", func() {
		chart := chartsOf(fixture.Server())["Scrape latency"]
		Expect(chart.Y.Unit).To(BeEquivalentTo("seconds"))
		Expect(chart.Traces[0].Values[0]).To(Equal(0.0006))
	})
})
