package reports_test

import (
	"regexp"
	"strings"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

var _ = Describe("Text", func() {
	DescribeTable("wraps all but the command and the last line", func(width int) {
		r := fixture.Named(strings.Repeat("x", 70) + "界界界")
		r.Run.Rerun = ""
		lines := strings.Split(strings.TrimSpace(renderWith(r, reports.Options{Width: width})), "\n")
		for _, line := range lines[:len(lines)-1] {
			Expect(utf8.RuneCountInString(line)+strings.Count(line, "界")).To(BeNumerically("<=", width), line)
		}
	}, Entry(nil, 40), Entry(nil, 80), Entry(nil, 200))

	It("adds colour only when asked, and changes nothing else", func() {
		r := fixture.FailedDriverCheck()
		coloured := renderWith(r, reports.Options{Color: true})
		Expect(coloured).To(HavePrefix("\x1b[1;31mFAIL"))
		Expect(regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")).To(Equal(render(r, "text")))
	})

	It("shows the result's verdict, whatever the findings are", func() {
		r := fixture.Pods(2)
		r.Verdict = result.Inconclusive
		Expect(render(r, "text")).To(And(
			HavePrefix("INCONCLUSIVE"), HaveSuffix("\nINCONCLUSIVE  1 failed, 1 passed\n")))
	})

	It("names the file of each finding, and the ones not read, when there are several", func() {
		r := fixture.Pods(2)
		r.Sources = append(r.Sources, result.Source{Name: "gone.txt", Error: "no such file"})
		Expect(render(r, "text")).To(And(ContainSubstring("exporter-01 memory in top.txt"),
			ContainSubstring("gone.txt: not read: no such file"), HaveSuffix("1 file not read\n")))
	})

	It("bounds the events without losing a rare kind", func() {
		r := fixture.FailedDriverCheck()
		for i := range 1000 {
			r.Events = append(r.Events, result.Event{At: float64(i), Kind: "scrape-failed", Text: "refused"})
		}
		r.Events = append(r.Events, result.Event{At: 2000, Kind: "xid", Text: "Xid 79"})
		Expect(render(r, "text")).To(And(ContainSubstring("Xid 79"), ContainSubstring("and 989 more")))
	})

	It("draws a steady rise as one, across a gap in the samples", func() {
		r := fixture.Pods(1)
		r.Series[0].Seconds = []float64{0, 1, 100}
		r.Series[0].Values = []float64{0, 1, 100}
		Expect(render(r, "text")).To(MatchRegexp(`▁+▂+▃+▄+▅+▆+▇+█+`))
	})

	It("keeps a spike in a sparkline, and does not magnify jitter", func() {
		r := fixture.Pods(1)
		r.Series[0].Values[2] += 4096
		Expect(render(r, "text")).To(ContainSubstring(strings.Repeat("▁", 10)))
		r.Series[0].Values[2] *= 2
		Expect(render(r, "text")).To(ContainSubstring("█"))
	})
})
