package reports_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

// seen is the words of a report that a reader sees without asking for more, on one line.
func seen(report, format string) string {
	GinkgoHelper()
	switch format {
	case "html":
		root, err := html.Parse(strings.NewReader(report))
		Expect(err).NotTo(HaveOccurred())
		report = unfoldedText(root)
	case "markdown":
		report = strings.ReplaceAll(report, `\`, "")
	}
	return strings.Join(strings.Fields(report), " ")
}

var _ = It("shows a terminal every failure of a crowd, and few of its passes", func() {
	pods := fixture.Pods(100)
	report := render(pods, "text")
	Expect(regexp.MustCompile(`(?m)^  fail +exporter`).FindAllString(report, -1)).To(HaveLen(50))
	Expect(regexp.MustCompile(`(?m)^  pass +engine`).FindAllString(report, -1)).To(HaveLen(10))
	Expect(seen(report, "text")).To(And(ContainSubstring("40 more findings"), ContainSubstring("subjects (40 passed)")))

	verbose := renderWith(pods, reports.Options{Format: "text", Verbose: true})
	Expect(regexp.MustCompile(`(?m)^  pass +engine`).FindAllString(verbose, -1)).To(HaveLen(50))
})

func unfoldedText(node *html.Node) string {
	if node.Type == html.TextNode {
		return node.Data
	}
	isOpen := slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == "open" })
	if node.Data == "script" || node.Data == "style" || node.Data == "details" && !isOpen {
		return ""
	}
	var text strings.Builder
	for child := range node.ChildNodes() {
		text.WriteString(unfoldedText(child) + " ")
	}
	return text.String()
}

func findingOf(r *result.Result, subject string, metric result.Metric) *result.Finding {
	GinkgoHelper()
	at := slices.IndexFunc(r.Findings, func(f result.Finding) bool {
		return f.Subject == subject && f.Metric == metric
	})
	Expect(at).NotTo(Equal(-1))
	return &r.Findings[at]
}

var _ = Describe("The summary", func() {
	DescribeTable("takes one line for each agent, and few others", func(agents int) {
		text := render(fixture.Agents(agents), "text")
		rows := regexp.MustCompile(`(?m)^  pass +agent-\d+ +200 MiB +\S+ +no leak faster than 2 MiB/h`)
		Expect(rows.FindAllString(text, -1)).To(HaveLen(agents))
		Expect(strings.Count(text, "\n")).To(BeNumerically("<", agents+20))
	}, Entry(nil, 1), Entry(nil, 7), Entry(nil, 100))

	It("says what would tighten each bound, and in full for the agent that needs the longest", func() {
		Expect(render(fixture.Agents(1), "text")).To(
			ContainSubstring("- Ruling out 1 MiB/h would take a run of about 2 h."))
		Expect(render(fixture.Agents(3), "text")).To(And(
			MatchRegexp(`agent-00 .* run 2h\n`),
			MatchRegexp(`agent-02 .* run 4h\n`),
			ContainSubstring("For agent-02, which needs the longest: Ruling out 1 MiB/h")))
	})

	It("gives the bounds for each event and on the GPU, and drops the shape to keep them on one line", func() {
		r := fixture.Agents(1)
		findingOf(r, "agent-00", result.Memory).Costs = []result.Trigger{
			{Name: "time", PerEvent: result.Interval{High: 7}},
			{Name: "process", PerEvent: result.Interval{High: 293}},
		}
		r.Findings = append(r.Findings, result.Finding{
			Check: "leak", Subject: "agent-00", Metric: result.GPUMemory, Verdict: result.Pass, RulesOut: 8 << 20,
		})
		Expect(render(r, "text")).To(
			ContainSubstring("200 MiB  no leak faster than 2 MiB/h, 293 B/process; on the GPU, 8 MiB/h\n"))
	})

	It("gives once what the passes did not try", func() {
		r := fixture.Agents(3)
		for _, agent := range r.Agents {
			findingOf(r, agent.Name, result.Memory).Details = []string{"Not tried: load."}
		}
		Expect(strings.Count(render(r, "text"), "Not tried: load.")).To(Equal(1))
		findingOf(r, "agent-01", result.Memory).Details = nil
		Expect(render(r, "text")).To(ContainSubstring("For agent-00 and agent-02: Not tried: load."))
	})

	It("puts failures first, then what is not settled, then what has a note", func() {
		r := fixture.Agents(4)
		findingOf(r, "agent-01", result.Descriptors).Notes = []string{"They rose."}
		findingOf(r, "agent-02", result.Memory).Verdict = result.Inconclusive
		r.Findings = append(r.Findings, result.Finding{Check: "agent-limit", Subject: "agent-03", Verdict: result.Fail})
		Expect(render(r, "text")).To(MatchRegexp(
			`fail +agent-03 .* fails agent-limit\n` +
				` +inconclusive +agent-02 .* not settled: memory\n` +
				` +pass +agent-01 .*; see the note.*\n` +
				` +pass +agent-00 `))
	})

	It("gives the bound on memory beside a leak that is accepted", func() {
		Expect(seen(render(fixture.LeakingRun(), "text"), "text")).To(
			ContainSubstring("accepted: children; memory: no leak faster than 655 KiB/h"))
	})

	It("claims no bound for an agent whose leaks were not checked", func() {
		r := fixture.Agents(1)
		r.Findings = slices.DeleteFunc(r.Findings, func(f result.Finding) bool { return f.Check == "leak" })
		Expect(render(r, "text")).To(And(ContainSubstring("passes agent-alive"), Not(ContainSubstring("no leak"))))
	})

	It("says that memory is not settled, even where that does not hold back the pass", func() {
		r := fixture.Agents(1)
		memory := findingOf(r, "agent-00", result.Memory)
		memory.Verdict = result.Inconclusive
		memory.Advisory = true
		Expect(render(r, "text")).To(MatchRegexp(`agent-00 .* not settled: memory\n`))
	})

	It("bounds the remarks on many agents", func() {
		r := fixture.Agents(30)
		for i, agent := range r.Agents {
			findingOf(r, agent.Name, result.Memory).Details = []string{fmt.Sprintf("It saw %d workers.", i)}
		}
		Expect(render(r, "text")).To(ContainSubstring("It saw 9 workers.\n  - --verbose shows 20 more like these."))
	})

	It("names the metric of a log that is not of memory", func() {
		r := fixture.Pods(1)
		r.Findings[0].Metric = result.GPUMemory
		r.Series[0].Metric = result.GPUMemory
		Expect(render(r, "text")).To(MatchRegexp(`pass +engine-00 +GPU memory +150 MiB`))
	})

	It("gives each passing check of the driver a line, but beside a failure only those with more to say", func() {
		r := fixture.FailedDriverCheck()
		r.Findings[2].Details = []string{"A tool cannot resolve them."}
		Expect(seen(render(r, "text"), "text")).To(And(
			ContainSubstring("device-memory holds from host. A tool cannot resolve them."),
			Not(ContainSubstring("pid-listed"))))

		r.Findings = slices.DeleteFunc(r.Findings, func(f result.Finding) bool { return f.Verdict != result.Pass })
		for _, format := range []string{"text", "markdown", "html"} {
			Expect(seen(render(r, format), format)).To(ContainSubstring(
				"pid-listed holds from host. It also passes for inside and neighbour."), format)
		}
	})
})

var _ = DescribeTableSubtree("Folding", func(format string) {
	brief := func(r *result.Result) string { return seen(render(r, format), format) }
	verbose := func(r *result.Result) string {
		return seen(renderWith(r, reports.Options{Format: format, Verbose: true}), format)
	}

	It("leaves out routine passes, advisory findings and observers, until it is verbose", func() {
		r := fixture.Agents(2)
		unsettled := findingOf(r, "agent-01", result.Descriptors)
		unsettled.Verdict = result.Inconclusive
		unsettled.Advisory = true
		for _, f := range r.Findings {
			Expect(verbose(r)).To(ContainSubstring(f.Summary))
			if f.Metric != result.Memory { // a page gives the memory's under its chart
				Expect(brief(r)).NotTo(ContainSubstring(f.Summary))
			}
		}
		Expect(brief(r)).NotTo(ContainSubstring("observer"))
	})

	It("keeps an observer that fails, and all the words of a failure", func() {
		r := fixture.Agents(1)
		f := findingOf(r, "observer", result.Memory)
		f.Verdict = result.Fail
		f.Details = []string{"A detail."}
		f.Notes = []string{"A note."}
		f.Next = "A step."
		for _, words := range []string{f.Summary, "A detail.", "A note.", "A step."} {
			Expect(strings.Count(brief(r), words)).To(Equal(1), words)
		}
	})

	It("keeps every note, whatever its finding's verdict and however many there are", func() {
		r := fixture.Agents(100)
		r.Series = nil
		verdicts := []result.Verdict{result.Pass, result.Inconclusive, result.Fail, result.Pass}
		for i := range r.Findings {
			r.Findings[i].Verdict = verdicts[i%len(verdicts)]
			r.Findings[i].Advisory = true
			r.Findings[i].Notes = []string{fmt.Sprintf("Note number %d.", i)}
		}
		for _, report := range []string{brief(r), verbose(r)} {
			for _, f := range r.Findings {
				Expect(strings.Count(report, f.Notes[0])).To(Equal(1), f.Notes[0])
			}
		}
	})

	It("keeps the note of a finding that did not change, and shows that finding when verbose", func() {
		same := result.Finding{
			Check: "leak", Subject: "a", Metric: result.Files,
			Summary: "It still passes.", Notes: []string{"It grows."},
		}
		c := &result.Comparison{Findings: []result.Change{{Direction: result.Same, Finding: same}}}
		Expect(seen(written(reports.WriteComparison, c, format), format)).To(And(
			ContainSubstring("a disk files: It grows."), Not(ContainSubstring(same.Summary))))

		var out strings.Builder
		Expect(reports.WriteComparison(&out, c, reports.Options{Format: format, Verbose: true})).To(Succeed())
		Expect(seen(out.String(), format)).To(ContainSubstring(same.Summary))
	})

	It("gives a note that many nodes have once", func() {
		f := fixture.Fleet(3)
		for i := range f.Nodes {
			f.Nodes[i].Name = fmt.Sprint("n", i)
			f.Nodes[i].Result = &result.Result{Run: &result.Run{}, Findings: []result.Finding{{
				Check: "leak", Subject: fmt.Sprintf("a (PID %d)", i), Metric: result.Files,
				Notes: []string{"It grows."},
			}}}
		}
		report := seen(written(reports.WriteFleet, f, format), format)
		Expect(report).To(
			ContainSubstring("On n0, with a note like it on 2 other nodes: a (PID 0) disk files: It grows."))
		Expect(strings.Count(report, "It grows.")).To(Equal(1))
	})
}, Entry("in text", "text"), Entry("in Markdown", "markdown"), Entry("in HTML", "html"))

var _ = DescribeTable("A format for programs has everything, verbose or not", func(format, words string) {
	r := fixture.Server()
	Expect(render(r, format)).To(And(
		ContainSubstring(words), Equal(renderWith(r, reports.Options{Format: format, Verbose: true}))))
},
	Entry(nil, "json", "/var/log/server.log grows"),
	Entry(nil, "junit", "Note: /var/log/server.log grows"),
	Entry(nil, "csv", ",server,files:/var/log/server.log,2026-03-02T09:30:00Z,0,2097152,bytes,"),
	Entry(nil, "csv", ",server,memory:held,2026-03-02T09:30:00Z,0,188743680,bytes,"),
)
