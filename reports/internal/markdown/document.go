// Package markdown writes reports in GitHub's Markdown. It expects strings that
// package plain has already made harmless on a terminal.
package markdown

import (
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/plain"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

const (
	// mostBytes leaves room for a few words of one's own in a GitHub issue,
	// which holds 65,536 characters. A job summary holds more.
	mostBytes = 60_000
	// mostCharacters of one string, so that no single name uses up the room.
	mostCharacters = 800
)

// Document is Markdown of bounded size: add what matters most first.
type Document struct {
	text strings.Builder
	full bool
}

// Block adds markup as a paragraph of its own, if there is room for all of it.
func (d *Document) Block(markup string) {
	d.full = d.full || d.text.Len()+len(markup) > mostBytes
	if !d.full && markup != "" {
		d.text.WriteString(strings.TrimRight(markup, "\n") + "\n\n")
	}
}

// String is the document, which says so if it was cut.
func (d *Document) String() string {
	if d.full {
		return d.text.String() + "_Cut to fit. The JSON result has the rest._\n"
	}
	return strings.TrimSuffix(d.text.String(), "\n")
}

// Facts adds a list of labelled values, each line after prefix.
func (d *Document) Facts(prefix string, facts []table.Fact) {
	var b strings.Builder
	for _, f := range facts {
		b.WriteString(prefix + "**" + Escape(f.Label) + ":** " + Escape(f.Value) + "\n")
	}
	d.Block(b.String())
}

// Table adds at most limit rows of t under its title.
func (d *Document) Table(t table.Table, limit int) {
	if t = t.Head(limit); len(t.Rows) == 0 {
		return
	}
	var b strings.Builder
	b.WriteString("### " + Escape(t.Title) + "\n\n")
	if t.Note != "" {
		b.WriteString(Escape(t.Note) + "\n\n")
	}
	rule := "|"
	for _, c := range t.Columns {
		b.WriteString("| " + Escape(c.Name) + " ")
		if c.Numeric {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	b.WriteString("|\n" + rule + "\n")
	for _, row := range t.Rows {
		for c, cell := range row {
			markup := Escape(cell)
			if t.Columns[c].Path && cell != "" {
				markup = "[" + markup + "](" + table.Href(cell) + ")"
			}
			b.WriteString("| " + markup + " ")
		}
		b.WriteString("|\n")
	}
	if t.Omitted > 0 {
		b.WriteString("\nAnd " + digest.Whole(t.Omitted) + " more in the JSON result.")
	}
	d.Block(b.String())
}

// Command fences a line of shell with more backticks than it holds in a row.
func Command(line string) string {
	fence := "```"
	for strings.Contains(line, fence) {
		fence += fence
	}
	return fence + "sh\n" + line + "\n" + fence
}

// Escape makes s literal text anywhere in a document: no markup, link or block
// of its own, and no mention of a person or an issue.
func Escape(s string) string {
	s = plain.Clip(strings.TrimSpace(s), mostCharacters)
	var b strings.Builder
	for i, r := range s {
		before, after := s[:i], s[i+len(string(r)):]
		if strings.ContainsRune("\\`*_[]<>|~&$#", r) || startsBlock(before, r, after) || startsLink(before, r, after) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		// GitHub finds mentions after it has removed backslashes, but not across a comment.
		if r == '@' || r == '#' && strings.IndexFunc(after, unicode.IsDigit) == 0 {
			b.WriteString("<!---->")
		}
	}
	return b.String()
}

// startsBlock reports whether r would begin a list, a rule or an underline.
func startsBlock(before string, r rune, after string) bool {
	if before == "" {
		return strings.ContainsRune("-+=", r)
	}
	return (r == '.' || r == ')') && strings.Trim(before, "0123456789") == "" && (after == "" || after[0] == ' ')
}

func startsLink(before string, r rune, after string) bool {
	return r == ':' && strings.HasPrefix(after, "//") || r == '.' && strings.HasSuffix(strings.ToLower(before), "www")
}
