package reports_test

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

func TestReports(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Reports")
}

func renderWith(r *result.Result, o reports.Options) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(reports.Write(&out, r, o)).To(Succeed())
	return out.String()
}

func render(r *result.Result, format string) string {
	GinkgoHelper()
	return renderWith(r, reports.Options{Format: format})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

// simulatedPatterns match what each format says of a simulated run.
var simulatedPatterns = map[string]string{
	"text":     `\(simulated\)`,
	"json":     `"simulated": true`,
	"junit":    `classname="gpusoak\.simulated\.`,
	"markdown": `\*\*Simulated:`,
	"html":     `<b>Simulated\.`,
	"csv":      `,simulated\n.*,true\n`,
}

var _ = Describe("Write", func() {
	It("names the formats when given an unknown one", func() {
		Expect(reports.Write(fullDisk{}, fixture.Pods(1), reports.Options{Format: "pdf"})).
			To(MatchError(`write report: unknown format "pdf"; use one of text, json, junit, markdown, html, csv`))
	})

	It("writes JSON that reads back as it was, invisible characters included", func() {
		r := fixture.Named("\u202e\x1b\u009b\U000e0041")
		var back result.Result
		Expect(json.Unmarshal([]byte(render(r, "json")), &back)).To(Succeed())
		Expect(&back).To(BeComparableTo(r))
	})

	for _, format := range reports.Formats() {
		Describe(format, func() {
			It("says that a run is simulated only when it is", func() {
				says := MatchRegexp(simulatedPatterns[format])
				r := fixture.FailedDriverCheck()
				Expect(render(r, format)).To(says)
				r.Simulated = false
				Expect(render(r, format)).NotTo(says)
			})

			It("renders a result with nothing in it", func() {
				empty := &result.Result{Series: []result.Series{{}}, Driver: &result.Driver{}}
				Expect(render(empty, format)).To(HaveSuffix("\n"))
			})

			It("leaves the result as it was", func() {
				r := fixture.Named("\x1b")
				render(r, format)
				Expect(r).To(Equal(fixture.Named("\x1b")))
			})

			It("reports a failed write", func() {
				err := reports.Write(fullDisk{}, fixture.Pods(1), reports.Options{Format: format})
				Expect(err).To(MatchError(syscall.ENOSPC))
			})
		})
	}

	It("names the rule that decided a leak in HTML and JSON, and in no other format", func() {
		r := fixture.Pods(2)
		r.Findings[0].Rule = "rule-of-the-pass"
		r.Findings[1].Rule = "rule-of-the-failure"
		for _, format := range []string{"html", "json"} {
			Expect(render(r, format)).To(And(
				ContainSubstring("rule-of-the-pass"), ContainSubstring("rule-of-the-failure")), format)
		}
		for _, format := range []string{"text", "markdown", "junit", "csv"} {
			Expect(render(r, format)).To(Equal(render(fixture.Pods(2), format)), format)
		}
	})

	for _, format := range []string{"text", "junit", "markdown", "html"} {
		It("says in "+format+" that a result is incomplete or provisional", func() {
			r := fixture.FailedDriverCheck()
			Expect(render(r, format)).NotTo(ContainSubstring("stopped early"))
			r.Complete = false
			Expect(render(r, format)).To(ContainSubstring("stopped early"))
			r.Provisional = true
			Expect(render(r, format)).To(And(ContainSubstring("still going"), Not(ContainSubstring("stopped early"))))
		})

		It("gives in "+format+" the reason for an accepted finding, and what a pass rules out", func() {
			Expect(renderWith(fixture.LeakingRun(), reports.Options{Format: format, Verbose: true})).To(And(
				ContainSubstring("fixed in the next release"), ContainSubstring("growth over 655 KiB/h is ruled out")))
		})
	}
})

var _ = Describe("HTML", func() {
	It("keeps a 30-day run of four agents under 3 MB, with its phases", func() {
		r := fixture.Month()
		Expect(len(r.Phases)).To(BeNumerically(">", 60_000))
		html := render(r, "html")
		Expect(len(html)).To(BeNumerically("<", 3_000_000))
		Expect(strings.Count(html, ",100,300")).To(Equal(len(r.Phases) - 1))
	})

	It("gives its script the names of sizes", func() {
		Expect(render(fixture.Pods(1), "html")).To(ContainSubstring(`id="size-names">["B","KiB","MiB","GiB","TiB"]<`))
	})

	It("carries uPlot's licence", func() {
		Expect(render(fixture.Pods(1), "html")).To(ContainSubstring("Copyright (c) 2022 Leon Sorokin"))
	})

	It("forecasts nothing for a limit that is already reached", func() {
		r := fixture.Pods(2)
		Expect(render(r, "html")).To(ContainSubstring("Forecast to the limit"))
		r.Findings[1].Limit = &result.Forecast{Bytes: 200 << 20}
		Expect(render(r, "html")).To(And(
			ContainSubstring("200 MiB, already reached"), Not(ContainSubstring("Forecast to the limit"))))
	})

	It("draws the result's own trend, pivoting the bounds on its middle", func() {
		r := fixture.Pods(1)
		r.Series[0].Start = time.Time{}
		r.Series[0].Fit = &result.Fit{From: 3600, To: 5 * 3600, Value: 1000}
		r.Findings[0].PerHour = &result.Interval{Value: 100, Low: 50, High: 200}
		Expect(render(r, "html")).To(And(
			ContainSubstring(`"x":[3600,18000],"y":[1000,1400]`),
			ContainSubstring(`"x":[3600,18000,18000,3600],"y":[1100,1300,1600,800]`)))
	})
})

var _ = Describe("Markdown", func() {
	It("starts with the verdict and the failures", func() {
		Expect(render(fixture.LeakingRun(), "markdown")).To(MatchRegexp(
			`(?s)^## gpusoak FAIL: agent-leak\n.*### FAIL leak: exporter memory\n.*\*\*Next:\*\* Look.*### Summary\n`))
	})

	It("fits a GitHub issue, and says what it left out", func() {
		Expect(render(fixture.Pods(2000), "markdown")).To(And(
			ContainSubstring("1,000 failed"), ContainSubstring("And 850 more"),
			WithTransform(length, BeNumerically("<", 65_536))))
		Expect(render(fixture.Named(strings.Repeat("<", 5000)), "markdown")).To(And(
			ContainSubstring("Cut to fit"), WithTransform(length, BeNumerically("<", 65_536))))
	})
})

func length(s string) int { return len(s) }
