package reports_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

// named cuts the series short, which keeps the many specs below quick.
func named(name string) *result.Result {
	r := fixture.Named(name)
	for i := range r.Series {
		r.Series[i].Values = r.Series[i].Values[:2]
	}
	return r
}

// elements lists a page's tags with the names of their attributes.
func elements(page string) []string {
	GinkgoHelper()
	root, err := html.Parse(strings.NewReader(page))
	Expect(err).NotTo(HaveOccurred())
	var all []string
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			all = append(all, node.Data)
			for _, attribute := range node.Attr {
				all = append(all, attribute.Key)
			}
		}
	}
	return all
}

// markup is the characters that give a Markdown document its structure.
func markup(document string) string {
	// A stack is a title, and frames that begin with their marker.
	literal := regexp.MustCompile("(?m)^`{3,}(sh|text)\n.*\n([> ] .*\n)*`{3,}$" + `|\\[[:punct:]]|<!---->`)
	structure := regexp.MustCompile("(?m)^[-+=]|[\n`*_\\[\\]<>|~&$#]|://")
	return strings.Join(structure.FindAllString(literal.ReplaceAllString(document, "x"), -1), "")
}

// expectPrintable allows only valid UTF-8 that is visible, and newlines.
func expectPrintable(out, description string) {
	GinkgoHelper()
	Expect(utf8.ValidString(out)).To(BeTrue(), description)
	invisible := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	Expect(strings.IndexFunc(out, invisible)).To(Equal(-1), description)
}

var (
	ordinaryMarkup   = sync.OnceValue(func() string { return markup(render(named("x"), "markdown")) })
	ordinaryElements = sync.OnceValue(func() []string { return elements(render(named("x"), "html")) })
)

var _ = DescribeTableSubtree("A name in every field", func(name, shown string) {
	It("is shown by Plain", func() {
		Expect(reports.Plain(name)).To(Equal(shown))
		Expect(reports.Plain(shown)).To(Equal(shown))
	})

	It("is harmless on a terminal in every format", func() {
		for _, format := range reports.Formats() {
			expectPrintable(render(named(name), format), format)
		}
	})

	It("stays on its line in text", func() {
		text := renderWith(named(name), reports.Options{Width: 1000})
		Expect(text).To(ContainSubstring("leak: " + shown + "exporter memory\n"))
	})

	It("stays text in a stack", func() {
		frame := "> " + shown + "collect at " + shown + "/src/exporter/exporter.c:85\n"
		Expect(renderWith(named(name), reports.Options{Width: 1000})).To(ContainSubstring(frame))
		Expect(render(named(name), "markdown")).To(ContainSubstring(frame))
		Expect(html.UnescapeString(render(named(name), "junit"))).To(ContainSubstring(frame))
	})

	It("leaves JSON and XML that parse", func() {
		Expect(json.Valid([]byte(render(named(name), "json")))).To(BeTrue())
		suite := parseJUnit(render(named(name), "junit"))
		Expect(suite.Cases[0].Name).To(Equal("leak: " + shown + "exporter memory"))
	})

	It("is one cell of CSV, and no formula", func() {
		rows := parseCSV(render(named(name), "csv"))
		Expect(rows).To(HaveEach(HaveEach(Not(MatchRegexp(`^\s*[=+@-]`)))))
		Expect(strings.TrimPrefix(rows[1][1], "'")).To(Equal(shown + "monitor"))
	})

	It("is as harmless in every report about several runs", func() {
		for kind, write := range multiRunReports {
			for _, format := range reports.OverviewFormats() {
				expectPrintable(write(name, format), kind+" as "+format)
			}
			Expect(json.Valid([]byte(write(name, "json")))).To(BeTrue(), kind)
			Expect(parseJUnit(write(name, "junit")).Cases[0].Name).To(ContainSubstring(shown+"exporter"), kind)
			Expect(markup(write(name, "markdown"))).To(Equal(markup(write("x", "markdown"))), kind)
			Expect(elements(write(name, "html"))).To(Equal(elements(write("x", "html"))), kind)
		}
	})

	It("adds no markup to Markdown", func() {
		Expect(markup(render(named(name), "markdown"))).To(Equal(ordinaryMarkup()))
	})

	It("adds no element or attribute to HTML", func() {
		Expect(elements(render(named(name), "html"))).To(Equal(ordinaryElements()))
	})
},
	asItIs("with markup", `<b>*a*</b>[l](http://x.invalid)&amp;]]>`),
	asItIs("with quotes", `"a" onclick='b',`),
	asItIs("with a leading =", `=SUM(A1)`),
	asItIs("with a leading @", `@SUM(A1)`),
	asItIs("with a list marker", `- # a`),
	asItIs("with the end of a script", `</script><!--<script>`),
	asItIs("of a C++ template", `std::map<A*, B&>::operator|`),
	asItIs("with pipes", `a|b\|c`),
	asItIs("with backticks", "```a`"),
	asItIs("in other scripts", "naïve-监控"),
	Entry("with newlines", "a\nPASS\r\u2028", `a\nPASS\r\u2028`),
	Entry("with control characters", "\x00\a\b\t\x7f\uffff", `\x00\a\b\t\x7f\uffff`),
	Entry("with bidi overrides", "\u202eabc\u2066\u200b", `\u202eabc\u2066\u200b`),
	Entry("with invalid UTF-8", "a\xff\xc3", `a\xff\xc3`),
	Entry("with terminal escapes", "\x1b[2J\x1b]0;t\a\u009b31m", `\x1b[2J\x1b]0;t\a\u009b31m`),
)

// asItIs is an entry for a name that is shown with no escapes.
func asItIs(description, name string) TableEntry { return Entry(description, name, name) }

var _ = Describe("Markdown of users' text", func() {
	It("mentions no person and no issue", func() {
		markdown := render(named("@team #12 "), "markdown")
		Expect(markdown).To(ContainSubstring(`leak: @<!---->team \#<!---->12 exporter`))
	})

	It("fences a command with more backticks than it holds", func() {
		Expect(render(named("```"), "markdown")).To(ContainSubstring("``````sh\n```gpusoak run"))
	})

	It("fences a stack in the same way", func() {
		Expect(render(named("```"), "markdown")).To(ContainSubstring("``````text\nexporter.c:85 (```collect)"))
	})
})
