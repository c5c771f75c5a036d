package reports_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html"

	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

// goldenExtensions gives the file name extension of each format's golden files.
// An HTML page is stored as its outline.
var goldenExtensions = map[string]string{
	"text":     ".txt",
	"markdown": ".md",
	"junit":    ".xml",
	"html":     ".outline",
	"json":     ".json",
	"csv":      ".csv",
}

// goldenSpecs compares v with testdata/NAME.* in the formats for people, in JUnit
// and in any extra formats. With UPDATE_GOLDEN set, it writes those files first.
func goldenSpecs[T any](name string, write func(io.Writer, *T, reports.Options) error, v *T, extra ...string) {
	for _, format := range append([]string{"text", "markdown", "html", "junit"}, extra...) {
		It(name+" as "+format, func() {
			got := written(write, v, format)
			if format == "html" {
				got = outline(got)
			}
			path := filepath.Join("testdata", name+goldenExtensions[format])
			if os.Getenv("UPDATE_GOLDEN") != "" {
				Expect(os.WriteFile(path, []byte(got), 0o644)).To(Succeed())
			}
			want, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			Expect(got).To(BeComparableTo(string(want)), "if the change is meant, run make update and review it")
		})
	}
}

// JSON and CSV hold every sample, so they are pinned only where those are few.
var _ = Describe("A report matches its golden file:", func() {
	goldenSpecs("leak", reports.Write, fixture.LeakingRun())
	goldenSpecs("server", reports.Write, fixture.Server())
	goldenSpecs("driver", reports.Write, fixture.FailedDriverCheck())
	goldenSpecs("idling", reports.Write, fixture.IdlingJob(), "csv")
	goldenSpecs("pods", reports.Write, fixture.Pods(4), "json", "csv")
	goldenSpecs("traced", reports.Write, fixture.TracedRun())
	goldenSpecs("traced-comparison", reports.WriteComparison, fixture.TracedComparison())
	goldenSpecs("comparison", reports.WriteComparison, fixture.Comparison())
	goldenSpecs("history", reports.WriteHistory, fixture.History(6))
	goldenSpecs("matrix", reports.WriteMatrix, fixture.Matrix(), "json")
	goldenSpecs("fleet", reports.WriteFleet, fixture.Fleet(6), "json")
	goldenSpecs("fleet-comparison", reports.WriteComparison, fixture.FleetComparison())
})

// outline is a page's title, header and main part with a line for each block
// element. Styles, code and spacing are left out, and long lists of numbers are counted.
func outline(page string) string {
	GinkgoHelper()
	root, err := html.Parse(strings.NewReader(page))
	Expect(err).NotTo(HaveOccurred())
	var out strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && outlinedParts.MatchString(node.Data) {
			writeOutline(&out, node, 0)
		}
	}
	return strings.TrimSpace(out.String()) + "\n"
}

var (
	outlinedParts  = regexp.MustCompile(`^(title|header|main)$`)
	inlineElements = regexp.MustCompile(`^(a|b|bdi|button|dd|span|td|th)$`)
	longNumberList = regexp.MustCompile(`\[([-\d.]+,){12,}[-\d.]+\]`)
)

func writeOutline(out *strings.Builder, node *html.Node, depth int) {
	if node.Type == html.TextNode {
		text := longNumberList.ReplaceAllStringFunc(node.Data, func(list string) string {
			return fmt.Sprintf("[%d numbers]", strings.Count(list, ",")+1)
		})
		for word := range strings.FieldsSeq(text) {
			out.WriteString(" " + word)
		}
		return
	}
	if !inlineElements.MatchString(node.Data) {
		out.WriteString("\n" + strings.Repeat(" ", depth))
	}
	out.WriteString("<" + node.Data)
	for _, attribute := range node.Attr {
		fmt.Fprintf(out, " %s=%q", attribute.Key, attribute.Val)
	}
	out.WriteString(">")
	for child := range node.ChildNodes() {
		writeOutline(out, child, depth+1)
	}
}
