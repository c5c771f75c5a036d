package text

import (
	"bufio"
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/document"
)

// style is the parameter of an ANSI colour sequence.
type style string

const (
	normal style = ""
	bold   style = "1"
	faint  style = "2"
	// noteStyle stands out, and is no status's.
	noteStyle style = "1;34"
)

var statusStyles = [...]style{
	document.Fail:         "1;31",
	document.Inconclusive: "1;33",
	document.Accepted:     "36",
	document.Advisory:     "33",
	document.Pass:         "32",
}

// printer lays out lines within a width.
type printer struct {
	out   *bufio.Writer
	width int
	color bool
}

// paint styles text, if colour is on.
func (p printer) paint(s style, text string) string {
	if !p.color || s == normal || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// line writes text as it is, however long.
func (p printer) line(text string) {
	_, _ = p.out.WriteString(strings.TrimRight(text, " ") + "\n")
}

// labelled wraps text beside a label, which begins after indent columns.
func (p printer) labelled(indent int, labelStyle style, label, text string) {
	margin := indent + columns(label)
	lead := spaces(indent) + p.paint(labelStyle, label)
	for _, line := range wrap(text, p.width-margin) {
		p.line(lead + line)
		lead = spaces(margin)
	}
}

func (p printer) paragraph(indent int, text string) {
	p.labelled(indent, normal, "", text)
}

func (p printer) bullet(indent int, text string) {
	p.labelled(indent, normal, "- ", text)
}

func (p printer) heading(title string) {
	p.line("")
	p.line(p.paint(bold, title))
}
