// Package text draws a document for a terminal.
package text

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/document"
)

const (
	defaultWidth = 100
	// leastWidth leaves room for words beside the labels.
	leastWidth = 40
	// findingIndent lines a finding's text up after the label "FAIL".
	findingIndent = 6
)

// Width is the number of columns to lay out for, given the terminal's. Zero is unknown.
func Width(terminal int) int {
	if terminal <= 0 {
		return defaultWidth
	}
	return max(terminal, leastWidth)
}

// Write draws d within a width that Width gave. The verdict comes first, and again
// last because a long report scrolls. A failed write is left for out's Flush to return.
func Write(out *bufio.Writer, d document.Document, width int, color bool) {
	p := printer{out: out, width: width, color: color}
	p.labelled(0, statusStyles[d.Status], d.Status.Label()+"  ", d.Headline())
	p.facts(statusStyles[document.Inconclusive], d.Caveats)
	for _, block := range d.Blocks() {
		p.block(block)
	}
	p.line("")
	// Never wrapped, so that tail -1 gives all of it.
	p.line(p.paint(statusStyles[d.Status], d.Status.Label()) + "  " + d.Headline())
}

func (p printer) block(block document.Block) {
	switch b := block.(type) {
	case document.Facts:
		p.line("")
		p.facts(faint, b)
	case document.Findings:
		for _, f := range b.Items {
			p.finding(f)
		}
	case document.Notes:
		p.line("")
		for _, note := range b {
			p.labelled(0, noteStyle, "NOTE  ", note.Text)
		}
	case document.Settled:
		p.settled(b)
	case document.Files:
		p.files(b)
	case document.Table:
		p.table(b)
	case document.Command:
		p.heading(b.Title)
		p.line("  " + b.Line) // a wrapped command would not paste
	case document.Panels, document.Heaps: // only a page has charts
	default:
		panic(fmt.Sprintf("text cannot draw a %T", block))
	}
}

// facts writes each fact beside its label.
func (p printer) facts(labelStyle style, facts document.Facts) {
	widest := 0
	for _, f := range facts {
		widest = max(widest, columns(f.Label))
	}
	for _, f := range facts {
		p.labelled(0, labelStyle, f.Label+spaces(widest+2-columns(f.Label)), f.Value)
	}
}

func (p printer) finding(f document.Finding) {
	p.line("")
	p.labelled(0, statusStyles[f.Status], strings.ToUpper(f.Label)+"  ", f.Title)
	p.paragraph(findingIndent, f.Summary)
	for _, detail := range f.Details {
		p.bullet(findingIndent, detail)
	}
	for _, stack := range f.Stacks {
		p.labelled(findingIndent, bold, "Site: ", stack.Title)
		for _, frame := range stack.Frames {
			p.labelled(findingIndent+gutter, bold, frame.Marker(), frame.String())
		}
	}
	for _, note := range f.Notes {
		p.labelled(findingIndent, bold, "Note: ", note)
	}
	if f.Accepted != "" {
		p.labelled(findingIndent, bold, "Accepted: ", f.Accepted)
	}
	if f.Next != "" {
		p.labelled(findingIndent, bold, "Next: ", f.Next)
	}
}

func (p printer) settled(s document.Settled) {
	withStatus := func(status document.Status, text string) {
		p.labelled(0, statusStyles[status], status.Label()+"  ", text)
	}
	if len(s.Advisory) > 0 {
		p.line("")
		withStatus(document.Advisory, "inconclusive, with no effect on the verdict")
	}
	for _, advisory := range s.Advisory {
		p.bullet(findingIndent-2, advisory)
	}
	if len(s.Passes) > 0 {
		p.line("")
	}
	for _, pass := range s.Passes {
		withStatus(document.Pass, pass)
	}
	if s.Folded != "" {
		p.line("")
		for _, line := range wrap(s.Folded, p.width) {
			p.line(p.paint(faint, line))
		}
	}
}

func (p printer) files(files document.Files) {
	p.heading(files.Table.Title)
	for _, file := range files.Items {
		p.paragraph(2, file.Name+": "+file.Reading)
		for _, note := range file.Notes {
			p.bullet(4, note)
		}
	}
}
