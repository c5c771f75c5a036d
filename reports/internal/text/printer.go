// Package text writes reports for a terminal. It expects strings that package
// plain has already made harmless.
package text

import (
	"bufio"
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

const (
	defaultWidth = 100
	leastWidth   = 40 // below this the labels would leave no room for words
)

// Style is the parameter of an ANSI colour sequence.
type Style string

// The styles that do not depend on a status.
const (
	Normal Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
)

// StyleOf is the colour of a status.
func StyleOf(s digest.Status) Style {
	return [...]Style{digest.Fail: "1;31", digest.Inconclusive: "1;33", digest.Accepted: "36", digest.Advisory: "33", digest.Pass: "32"}[s]
}

// Printer lays out paragraphs and tables within a width.
type Printer struct {
	out   *bufio.Writer
	width int
	color bool
}

// NewPrinter leaves it to out to remember a failed write.
func NewPrinter(out *bufio.Writer, width int, color bool) *Printer {
	if width <= 0 {
		width = defaultWidth
	}
	return &Printer{out: out, width: max(width, leastWidth), color: color}
}

// Paint styles s, if colour is on.
func (p *Printer) Paint(style Style, s string) string {
	if !p.color || style == Normal || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[0m"
}

// Line writes s as it is, however long.
func (p *Printer) Line(s string) {
	_, _ = p.out.WriteString(strings.TrimRight(s, " ") + "\n")
}

// Hang wraps text beside a label, which begins after indent columns.
func (p *Printer) Hang(indent int, style Style, label, text string) {
	margin := indent + columns(label)
	lead := spaces(indent) + p.Paint(style, label)
	for _, line := range wrap(text, p.width-margin) {
		p.Line(lead + line)
		lead = spaces(margin)
	}
}

// Heading starts a section.
func (p *Printer) Heading(title string) {
	p.Line("")
	p.Line(p.Paint(Bold, title))
}

// Facts writes each fact beside its label.
func (p *Printer) Facts(style Style, facts []table.Fact) {
	widest := 0
	for _, f := range facts {
		widest = max(widest, columns(f.Label))
	}
	for _, f := range facts {
		p.Hang(0, style, f.Label+spaces(widest+2-columns(f.Label)), f.Value)
	}
}

// Table writes t as a section, wrapping its widest cells to fit. When the
// columns cannot sit side by side, each row becomes a paragraph.
func (p *Printer) Table(t table.Table) {
	if len(t.Rows) == 0 {
		return
	}
	t = t.Head(len(t.Rows))
	p.Heading(t.Title)
	if t.Note != "" {
		p.Hang(2, Normal, "", t.Note)
	}
	t, paths := withoutPaths(t)
	var names []string
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	if widths, ok := fit(append([][]string{names}, t.Rows...), p.width); ok {
		p.row(Faint, t.Columns, widths, names)
		for i, row := range t.Rows {
			p.row(Normal, t.Columns, widths, row)
			p.path(paths[i])
		}
	} else {
		for i, row := range t.Rows {
			p.Hang(2, Normal, "- ", paragraph(names, row))
			p.path(paths[i])
		}
	}
	if t.Omitted > 0 {
		p.Hang(2, Normal, "", "and "+digest.Whole(t.Omitted)+" more in the JSON result")
	}
}

// withoutPaths takes off a last column of files, as one that is wrapped cannot be opened.
func withoutPaths(t table.Table) (table.Table, []string) {
	paths, last := make([]string, len(t.Rows)), len(t.Columns)-1
	if last > 0 && t.Columns[last].Path {
		t.Columns = t.Columns[:last]
		for i, row := range t.Rows {
			paths[i], t.Rows[i] = row[last], row[:last]
		}
	}
	return t, paths
}

func (p *Printer) path(file string) {
	if file != "" {
		p.Line(spaces(2*gutter) + p.Paint(Faint, file))
	}
}

func (p *Printer) row(style Style, heads []table.Column, widths []int, cells []string) {
	wrapped := make([][]string, len(cells))
	height := 0
	for c, cell := range cells {
		wrapped[c] = wrap(cell, widths[c])
		height = max(height, len(wrapped[c]))
	}
	for i := range height {
		line := ""
		for c, lines := range wrapped {
			part := ""
			if i < len(lines) {
				part = lines[i]
			}
			fill := spaces(widths[c] - columns(part))
			if status := digest.StatusNamed(part); heads[c].Verdict && status != nil {
				part = p.Paint(StyleOf(*status), part)
			}
			if heads[c].Numeric {
				line += spaces(gutter) + fill + part
			} else {
				line += spaces(gutter) + part + fill
			}
		}
		p.Line(p.Paint(style, strings.TrimRight(line, " ")))
	}
}

func paragraph(names, row []string) string {
	var parts []string
	for c, cell := range row {
		if cell != "" {
			parts = append(parts, names[c]+": "+cell)
		}
	}
	return strings.Join(parts, "; ")
}
