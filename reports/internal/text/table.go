package text

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/document"
)

const (
	// gutter is the spaces before each column.
	gutter = 2
	// leastColumn is as far as a column is narrowed: any more, and it reads worse than a paragraph.
	leastColumn = 20
)

// table wraps the widest cells to fit. When the columns cannot sit side by side,
// each row becomes a paragraph.
func (p printer) table(t document.Table) {
	if unwrappedWidth(t) > p.width {
		t = t.WithoutOptional()
	}
	p.heading(t.Title)
	if t.Note != "" {
		p.paragraph(gutter, t.Note)
	}
	// A last column of files goes on lines of its own, since a wrapped path cannot be opened.
	heads := t.Columns
	endsWithPath := len(heads) > 1 && heads[len(heads)-1].Path
	if endsWithPath {
		heads = heads[:len(heads)-1]
	}
	var names []string
	for _, column := range heads {
		names = append(names, column.Name)
	}

	widths, fits := columnWidths(names, t.Rows, p.width)
	if fits {
		p.row(faint, heads, widths, names)
	}
	for _, row := range t.Rows {
		cells := row[:len(heads)]
		if fits {
			p.row(normal, heads, widths, cells)
		} else {
			p.bullet(gutter, rowAsSentence(names, cells))
		}
		if endsWithPath && row[len(heads)] != "" {
			p.line(spaces(2*gutter) + p.paint(faint, row[len(heads)]))
		}
	}
	if t.Omitted > 0 {
		p.paragraph(gutter, "and "+document.Whole(t.Omitted)+" more in the JSON result")
	}
	for _, remark := range t.Remarks {
		p.bullet(gutter, remark)
	}
}

// unwrappedWidth is what a table takes when each row is one line.
func unwrappedWidth(t document.Table) int {
	total := 0
	for c, column := range t.Columns {
		total += gutter + widestCell(column.Name, t.Rows, c)
	}
	return total
}

func widestCell(name string, rows [][]string, column int) int {
	widest := columns(name)
	for _, row := range rows {
		widest = max(widest, columns(row[column]))
	}
	return widest
}

// columnWidths narrows the widest columns until the rows fit in limit, and says whether they do.
func columnWidths(names []string, rows [][]string, limit int) (widths []int, fits bool) {
	total := 0
	for c, name := range names {
		widths = append(widths, min(widestCell(name, rows, c), limit))
		total += gutter + widths[c]
	}
	for ; total > limit; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= leastColumn {
			return nil, false
		}
		widths[widest]--
	}
	return widths, true
}

// row takes as many lines as its tallest cell.
func (p printer) row(rowStyle style, heads []document.Column, widths []int, cells []string) {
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
			line += spaces(gutter) + p.padded(heads[c], widths[c], part)
		}
		p.line(p.paint(rowStyle, strings.TrimRight(line, " ")))
	}
}

// padded aligns one line of a cell in its column, and colours it if it is a status.
func (p printer) padded(column document.Column, width int, text string) string {
	padding := spaces(width - columns(text))
	if status := document.StatusNamed(text); column.Verdict && status != nil {
		text = p.paint(statusStyles[*status], text)
	}
	if column.Numeric {
		return padding + text
	}
	return text + padding
}

func rowAsSentence(names, cells []string) string {
	var parts []string
	for c, cell := range cells {
		if cell != "" {
			parts = append(parts, names[c]+": "+cell)
		}
	}
	return strings.Join(parts, "; ")
}
