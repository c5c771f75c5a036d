package reports_test

import (
	"encoding/csv"
	"encoding/xml"
	"math"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

type junitSuite struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
	Cases    []struct {
		Name    string `xml:"name,attr"`
		Outcome struct {
			XMLName xml.Name
			Message string `xml:"message,attr"`
		} `xml:",any"`
	} `xml:"testcase"`
}

func parseJUnit(text string) junitSuite {
	GinkgoHelper()
	var suites struct {
		Suite junitSuite `xml:"testsuite"`
	}
	Expect(xml.Unmarshal([]byte(text), &suites)).To(Succeed())
	return suites.Suite
}

func haveCases(all, failed, skipped int) OmegaMatcher {
	return And(HaveField("Tests", all), HaveField("Failures", failed), HaveField("Skipped", skipped))
}

func parseCSV(text string) [][]string {
	GinkgoHelper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	Expect(err).NotTo(HaveOccurred())
	return rows
}

var _ = Describe("JUnit", func() {
	DescribeTable("gives a finding its outcome", func(f result.Finding, lenient, strict string) {
		f.Check = "leak"
		f.Summary = "Why."
		r := &result.Result{Findings: []result.Finding{f}}
		for fails, want := range map[bool]string{false: lenient, true: strict} {
			text := renderWith(r, reports.Options{Format: "junit", InconclusiveFails: fails})
			got := parseJUnit(text).Cases[0].Outcome
			Expect(got.XMLName.Local + " " + got.Message).To(Equal(want))
		}
	},
		Entry("pass", result.Finding{Verdict: result.Pass}, "system-out ", "system-out "),
		Entry("fail", result.Finding{Verdict: result.Fail}, "failure Why.", "failure Why."),
		Entry("inconclusive",
			result.Finding{Verdict: result.Inconclusive}, "skipped inconclusive: Why.", "failure Why."),
		Entry("advisory fail", result.Finding{Verdict: result.Fail, Advisory: true}, "failure Why.", "failure Why."),
		Entry("advisory inconclusive",
			result.Finding{Verdict: result.Inconclusive, Advisory: true},
			"skipped inconclusive: Why.", "skipped inconclusive: Why."),
		Entry("accepted fail",
			result.Finding{Verdict: result.Fail, Accepted: "known"},
			"skipped accepted: known", "skipped accepted: known"),
		Entry("accepted inconclusive",
			result.Finding{Verdict: result.Inconclusive, Accepted: "known"},
			"skipped accepted: known", "skipped accepted: known"),
	)

	It("counts its cases, with an error for a file that was not read", func() {
		r := fixture.Pods(5)
		r.Findings[0].Verdict = result.Inconclusive
		r.Sources = append(r.Sources, result.Source{Name: "gone.txt", Error: "no such file"})
		suite := parseJUnit(render(r, "junit"))
		Expect([]int{suite.Tests, suite.Failures, suite.Errors, suite.Skipped}).To(Equal([]int{6, 2, 1, 1}))
		Expect(suite.Cases).To(HaveLen(6))
		Expect(suite.Cases[5]).To(And(HaveField("Name", "gone.txt"), HaveField("Outcome.XMLName.Local", "error")))
	})
})

var _ = Describe("CSV", func() {
	It("has a row for each sample, with the time when it is known and no zero for a gap", func() {
		start := time.Date(2026, 1, 2, 4, 0, 0, 0, time.FixedZone("", 3600))
		r := &result.Result{Series: []result.Series{
			{
				Subject: "a",
				Metric:  result.Memory,
				Start:   start,
				Seconds: []float64{0, 1.2},
				Values:  []float64{3e10, math.NaN()},
			},
			{Source: "-", Subject: "b, c", Metric: result.Descriptors, Seconds: []float64{7}, Values: []float64{12}},
		}}
		Expect(render(r, "csv")).To(Equal(`source,subject,metric,time,elapsed_seconds,value,unit,simulated
,a,memory,2026-01-02T03:00:00Z,0,30000000000,bytes,false
,a,memory,2026-01-02T03:00:01.2Z,1.2,,bytes,false
-,"b, c",fds,,7,12,count,false
`))
	})
})
