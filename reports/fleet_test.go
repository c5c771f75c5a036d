package reports_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

var _ = Describe("The report of a fleet", func() {
	const untested = "9 of 18 GPUs went untested"
	DescribeTable("has the groups, the cause, the outlier, the lost node, the links and the untested GPUs",
		func(format, saysUntested string) {
			Expect(multiRunReports["fleet"]("", format)).To(And(
				ContainSubstring("560.35.03"),
				ContainSubstring("570.172.08"),
				ContainSubstring("follows the driver"),
				ContainSubstring("holds 450 MiB"),
				ContainSubstring("Its pod was evicted."),
				ContainSubstring("nodes/gpu-0004/report.html"),
				ContainSubstring(saysUntested),
			))
		},
		Entry("in text", "text", untested),
		Entry("in JSON", "json", `"untested": 8`),
		Entry("in JUnit", "junit", untested),
		Entry("in Markdown", "markdown", untested),
		Entry("in HTML", "html", untested),
	)

	It("counts a lost node in no driver's group, and says why each GPU is untested", func() {
		Expect(multiRunReports["fleet"]("", "text")).To(And(
			HavePrefix("FAIL  6 nodes: 2 failed, 1 inconclusive, 3 passed (simulated, incomplete, partly tested)\n"),
			MatchRegexp(`\n  unknown +unknown +1 +0 +1 +0\n`),
			MatchRegexp(`leak: exporter memory +fail +2 +driver 560.35.03\n`),
			MatchRegexp(`8 of 8 +it has no run +spare\n +1 of 2 +its run used only GPU 1 +gpu-0001\n`),
		))
	})

	It("gives JUnit a case for each node, and no pass for one that is lost", func() {
		Expect(parseJUnit(multiRunReports["fleet"]("", "junit"))).To(haveCases(7, 3, 1))
	})

	It("keeps a path whole however narrow the terminal, and links to it in Markdown", func() {
		var text strings.Builder
		Expect(reports.WriteFleet(&text, fixture.Fleet(6), reports.Options{Width: 40})).To(Succeed())
		Expect(text.String()).To(ContainSubstring(" nodes/gpu-0003/report.html\n"))
		Expect(multiRunReports["fleet"]("", "markdown")).To(ContainSubstring("](nodes/gpu-0003/report.html)"))
	})

	It("stays short at a thousand nodes, and says what it left out", func() {
		text := written(reports.WriteFleet, fixture.Fleet(1000), "text")
		Expect(strings.Count(text, "\n")).To(BeNumerically("<", 100))
		Expect(text).To(And(ContainSubstring("and 980 more"), ContainSubstring("Its pod was evicted.")))
		Expect(written(reports.WriteFleet, fixture.Fleet(1000), "markdown")).NotTo(ContainSubstring("Cut to fit"))
	})
})
