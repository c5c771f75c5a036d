// Package reports renders a result for people and for pipelines. It shows what
// judging found: it never decides a verdict and never fits a trend.
package reports

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/data"
	"github.com/gpusoak/gpusoak/reports/internal/document"
	"github.com/gpusoak/gpusoak/reports/internal/html"
	"github.com/gpusoak/gpusoak/reports/internal/markdown"
	"github.com/gpusoak/gpusoak/reports/internal/sanitize"
	"github.com/gpusoak/gpusoak/reports/internal/text"
)

// Options choose a format and tune it. The zero value gives uncoloured text.
type Options struct {
	Format string // one of Formats; empty is text
	Color  bool   // text: use ANSI colours
	Width  int    // text: terminal columns; zero is 100
	// Verbose shows in text, Markdown and HTML what they otherwise fold away: routine
	// passes, advisory findings and gpusoak's own observers. The other formats always have all.
	Verbose bool
	// InconclusiveFails makes an inconclusive finding a JUnit failure, where it
	// would be skipped. Advisory and accepted findings stay skipped.
	InconclusiveFails bool
	// Gate is set when something other than the verdict decides the build. Only JUnit shows it.
	Gate *Gate
}

// Gate is a caller's own verdict, from some of the findings. In JUnit it is a test case
// of its own, and a finding that does not count is skipped where it would fail.
type Gate struct {
	Name    string
	Verdict result.Verdict
	Summary string                    // what decided it, in a sentence
	Counts  func(result.Finding) bool // nil counts every finding
}

func (g *Gate) apply(suite *document.Suite) {
	if g == nil {
		return
	}
	own := result.Finding{Check: "gate", Subject: Plain(g.Name), Verdict: g.Verdict, Summary: Plain(g.Summary)}
	suite.ApplyGate(own, func(f result.Finding) bool { return g.Counts == nil || g.Counts(f) })
}

const (
	textFormat     = "text"
	jsonFormat     = "json"
	junitFormat    = "junit"
	markdownFormat = "markdown"
	htmlFormat     = "html"
	csvFormat      = "csv"
)

// Formats lists the legal values of Options.Format.
func Formats() []string {
	return append(OverviewFormats(), csvFormat)
}

// OverviewFormats lists the formats of a comparison, a history, a matrix and a
// fleet: all but csv, which holds the samples of one run.
func OverviewFormats() []string {
	return []string{textFormat, jsonFormat, junitFormat, markdownFormat, htmlFormat}
}

// Write renders r, which it leaves unchanged. Whatever the names in r hold, they
// come out as harmless text.
func Write(w io.Writer, r *result.Result, o Options) error {
	o.Format = cmp.Or(o.Format, textFormat)
	if !slices.Contains(Formats(), o.Format) {
		return fmt.Errorf("write report: unknown format %q; use one of %s", o.Format, strings.Join(Formats(), ", "))
	}
	if o.Format == csvFormat {
		return buffered(w, o.Format, func(out *bufio.Writer) error { return data.CSV(out, sanitize.Copy(r)) })
	}
	return write(w, r, o, document.OfResult)
}

// WriteComparison is Write for a comparison.
func WriteComparison(w io.Writer, c *result.Comparison, o Options) error {
	return writeMultiRun(w, c, o, document.OfComparison)
}

// WriteHistory is Write for a history.
func WriteHistory(w io.Writer, h *result.History, o Options) error {
	return writeMultiRun(w, h, o, document.OfHistory)
}

// WriteMatrix is Write for a matrix.
func WriteMatrix(w io.Writer, m *result.Matrix, o Options) error {
	return writeMultiRun(w, m, o, document.OfMatrix)
}

// WriteFleet is Write for a fleet. Its links to the nodes' reports are the nodes' own
// paths, so the report of a fleet directory should be saved in that directory.
func WriteFleet(w io.Writer, f *result.Fleet, o Options) error {
	return writeMultiRun(w, f, o, document.OfFleet)
}

// Plain makes s one line that is harmless on a terminal. Control characters
// (newlines included), invisible formatting and invalid UTF-8 become visible
// escapes such as \n, \x1b and \u202e. Applying it twice changes nothing more.
func Plain(s string) string {
	return sanitize.Text(s)
}

// builder makes the document of one kind of result.
type builder[T any] func(*T, document.Layout) document.Document

func writeMultiRun[T any](w io.Writer, v *T, o Options, build builder[T]) error {
	o.Format = cmp.Or(o.Format, textFormat)
	if !slices.Contains(OverviewFormats(), o.Format) {
		legal := strings.Join(OverviewFormats(), ", ")
		return fmt.Errorf("write report: several runs have no format %q; use one of %s", o.Format, legal)
	}
	return write(w, v, o, build)
}

// write renders v in one of OverviewFormats. Only JSON keeps its strings as they are.
func write[T any](w io.Writer, v *T, o Options, build builder[T]) error {
	width := text.Width(o.Width)
	documentFor := func(format document.Format) document.Document {
		return build(sanitize.Copy(v), document.Layout{Format: format, Width: width, Verbose: o.Verbose})
	}
	return buffered(w, o.Format, func(out *bufio.Writer) error {
		switch o.Format {
		case jsonFormat:
			return data.JSON(out, v)
		case junitFormat:
			d := documentFor(document.JUnit)
			o.Gate.apply(&d.Suite)
			return data.JUnit(out, d, o.InconclusiveFails)
		case markdownFormat:
			_, err := out.WriteString(markdown.Render(documentFor(document.Markdown)))
			return err
		case htmlFormat:
			return html.Write(out, documentFor(document.HTML))
		default:
			text.Write(out, documentFor(document.Text), width, o.Color)
			return nil
		}
	})
}

// buffered renders through a buffer, which keeps the first failed write for Flush to return.
func buffered(w io.Writer, format string, render func(*bufio.Writer) error) error {
	out := bufio.NewWriter(w)
	if err := cmp.Or(render(out), out.Flush()); err != nil {
		return fmt.Errorf("write %s report: %w", format, err)
	}
	return nil
}
