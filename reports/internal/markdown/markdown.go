// Package markdown draws a document in GitHub's Markdown.
package markdown

import (
	"fmt"
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/document"
)

const (
	// mostBytes leaves room for a few words of one's own in a GitHub issue,
	// which holds 65,536 characters. A job summary holds more.
	mostBytes = 60_000
	// mostCommandBytes is the longest command that is shown. A longer one is left
	// out, since a command that was cut short could do harm.
	mostCommandBytes = 4000
)

// Render draws d. It stops at the first piece that would take it past mostBytes, and says so.
func Render(d document.Document) string {
	pieces := []string{
		"## gpusoak " + d.Status.Label() + ": " + escape(d.Name),
		"**" + escape(d.Headline()) + "**",
		facts("> - ", d.Caveats),
	}
	for _, block := range d.Blocks() {
		pieces = append(pieces, piecesOf(block)...)
	}

	var out strings.Builder
	for _, piece := range pieces {
		if out.Len()+len(piece) > mostBytes {
			return out.String() + "_Cut to fit. The JSON result has the rest._\n"
		}
		if piece != "" {
			out.WriteString(strings.TrimRight(piece, "\n") + "\n\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// piecesOf draws a block as pieces of markup, each of which is shown whole or not at all.
func piecesOf(block document.Block) []string {
	var pieces []string
	switch b := block.(type) {
	case document.Facts:
		pieces = append(pieces, facts("- ", b))
	case document.Findings:
		for _, f := range b.Items {
			pieces = append(pieces, finding(f))
			for _, stack := range f.Stacks {
				pieces = append(pieces, fenced("text", stack.String()))
			}
		}
	case document.Notes:
		for _, note := range b {
			pieces = append(pieces, "**Note:** "+escape(note.Text))
		}
	case document.Settled:
		for _, t := range b.Tables {
			pieces = append(pieces, table(t))
		}
		if b.Folded != "" {
			pieces = append(pieces, "_"+escape(b.Folded)+"_")
		}
	case document.Files:
		pieces = append(pieces, table(b.Table))
	case document.Table:
		pieces = append(pieces, table(b))
	case document.Command:
		if len(b.Line) <= mostCommandBytes {
			pieces = append(pieces, heading(b.Title)+fenced("sh", b.Line))
		}
	case document.Panels, document.Heaps: // only a page has charts
	default:
		panic(fmt.Sprintf("markdown cannot draw a %T", block))
	}
	return pieces
}

func heading(title string) string { return "### " + escape(title) + "\n\n" }

// facts is a list of labelled values, each line after prefix.
func facts(prefix string, all document.Facts) string {
	var b strings.Builder
	for _, f := range all {
		b.WriteString(prefix + "**" + escape(f.Label) + ":** " + escape(f.Value) + "\n")
	}
	return b.String()
}

func finding(f document.Finding) string {
	var b strings.Builder
	b.WriteString("### " + strings.ToUpper(f.Label) + " " + escape(f.Title) + "\n\n")
	b.WriteString(escape(f.Summary) + "\n\n")
	for _, detail := range f.Details {
		b.WriteString("- " + escape(detail) + "\n")
	}
	for _, note := range f.Notes {
		b.WriteString("- **Note:** " + escape(note) + "\n")
	}
	if f.Accepted != "" {
		b.WriteString("- **Accepted:** " + escape(f.Accepted) + "\n")
	}
	if f.Next != "" {
		b.WriteString("- **Next:** " + escape(f.Next) + "\n")
	}
	return b.String()
}

func table(t document.Table) string {
	var b strings.Builder
	b.WriteString(heading(t.Title))
	if t.Note != "" {
		b.WriteString(escape(t.Note) + "\n\n")
	}
	alignments := "|"
	for _, column := range t.Columns {
		b.WriteString("| " + escape(column.Name) + " ")
		if column.Numeric {
			alignments += "--:|"
		} else {
			alignments += "---|"
		}
	}
	b.WriteString("|\n" + alignments + "\n")
	for _, row := range t.Rows {
		for c, cell := range row {
			markup := escape(cell)
			if t.Columns[c].Path && cell != "" {
				markup = "[" + markup + "](" + document.Href(cell) + ")"
			}
			b.WriteString("| " + markup + " ")
		}
		b.WriteString("|\n")
	}
	if t.Omitted > 0 {
		b.WriteString("\nAnd " + document.Whole(t.Omitted) + " more in the JSON result.\n")
	}
	for _, remark := range t.Remarks {
		b.WriteString("\n" + escape(remark) + "\n")
	}
	return b.String()
}
