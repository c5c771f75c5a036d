package browser_test

import (
	"bytes"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/browser"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

// page renders v when a spec asks for it, with every string beginning with name.
func page[T any](write func(io.Writer, *T, reports.Options) error, v *T) func(name string) []byte {
	return func(name string) []byte {
		GinkgoHelper()
		var html bytes.Buffer
		Expect(write(&html, fixture.Prefixed(v, name), reports.Options{Format: "html"})).To(Succeed())
		return html.Bytes()
	}
}

var _ = Describe("The HTML report of several runs", Ordered, ContinueOnFailure, Label("browser", "slow"), func() {
	var chromium *browser.Browser
	BeforeAll(func() { chromium = browser.Start() })

	DescribeTable("shows its failure at once, draws its charts and shows markup as text",
		func(name string, html func(string) []byte, titles []string) {
			p := chromium.Open(html(""), browser.Screen{})
			const onFirstScreen = `document.querySelector(".finding.fail").getBoundingClientRect().bottom < innerHeight`
			Expect(browser.Eval[bool](p, onFirstScreen)).To(BeTrue())
			Expect(p.Count("td .badge.fail")).To(BeNumerically(">", 0))
			Expect(p.DrawCharts()).To(And(ContainElements(titles), HaveLen(p.Count("figure"))))
			p.Screenshot(name + "-light")
			p.Show(browser.Screen{Dark: true, Narrow: true})
			Eventually(p.DrawCharts).Should(HaveLen(p.Count("figure")))
			Expect(browser.Eval[bool](p, overflows)).To(BeFalse())
			p.Screenshot(name + "-dark-narrow")

			p = chromium.Open(html(`</script><!--<script>"'><img src=x onerror=alert(1)><u>`), browser.Screen{})
			Expect(p.DrawCharts()).To(HaveLen(p.Count("figure")))
			Expect(p.Count("img, u")).To(BeZero())
		},
		Entry("for a comparison",
			"comparison",
			page(reports.WriteComparison, fixture.Comparison()),
			[]string{"Old: exporter", "New: exporter"}),
		Entry("for a comparison of sites",
			"sites", page(reports.WriteComparison, fixture.TracedComparison()), []string{"Old: exporter"}),
		Entry("for a history",
			"history",
			page(reports.WriteHistory, fixture.History(30)),
			[]string{"Level", "Growth", "nvmlDeviceGetMemoryInfo"}),
		Entry("for a matrix", "matrix", page(reports.WriteMatrix, fixture.Matrix()), []string{}),
		Entry("for a fleet", "fleet", page(reports.WriteFleet, fixture.Fleet(1000)), []string{}),
		Entry("for a comparison of fleets",
			"fleets", page(reports.WriteComparison, fixture.FleetComparison()), []string{}),
	)

	It("links to the report of every node of a fleet, and only ever to a file", func() {
		f := fixture.Fleet(1000)
		f.Nodes[0].Report = "javascript:alert(1)"
		f.Nodes[1].Report = "//example.invalid/a b#c?d"
		p := chromium.Open(page(reports.WriteFleet, f)(""), browser.Screen{})
		links := browser.Eval[[]string](p, `[...document.querySelectorAll("td a")]
			.map(a => a.protocol + a.host + a.search + a.hash + decodeURIComponent(a.pathname))`)
		Expect(links).To(HaveLen(999))
		Expect(links).To(HaveEach(HavePrefix("file:/")))
		Expect(links).To(ContainElements(HaveSuffix("/nodes/gpu-0998/report.html"), "file:/example.invalid/a b#c?d"))
	})
})
