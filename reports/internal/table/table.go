// Package table holds the shapes of content that text, Markdown and HTML all
// draw, so that a section is worded once. Its strings hold no markup.
package table

import (
	"net/url"
	"path"
	"strings"
)

// Table is rows of cells under a title. One without rows is not drawn.
type Table struct {
	Title   string
	Note    string // how to read it
	Columns []Column
	Rows    [][]string
	Omitted int // rows that Head left out
}

// Column is a heading, and how its cells line up.
type Column struct {
	Name    string
	Numeric bool
	Verdict bool // its cells may be statuses, to be drawn as such
	Path    bool // its cells are files, to be linked to
}

// Words is a column that is set flush left.
func Words(name string) Column { return Column{Name: name} }

// Numbers is a column that is set flush right.
func Numbers(name string) Column { return Column{Name: name, Numeric: true} }

// Verdicts is a column of statuses.
func Verdicts(name string) Column { return Column{Name: name, Verdict: true} }

// Paths is a column of files.
func Paths(name string) Column { return Column{Name: name, Path: true} }

// Href is the URL of a file, in which nothing can be taken for a scheme, a host or markup.
func Href(file string) string {
	parts := strings.Split(path.Clean(file), "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	return strings.Join(parts, "/")
}

// Add appends a row, with a cell for each column.
func (t *Table) Add(cells ...string) {
	t.Rows = append(t.Rows, cells)
}

// Head keeps the first n rows, and drops the columns that are empty in them.
func (t Table) Head(n int) Table {
	rows := t.Rows[:min(n, len(t.Rows))]
	head := Table{Title: t.Title, Note: t.Note, Omitted: t.Omitted + len(t.Rows) - len(rows)}
	head.Rows = make([][]string, len(rows))
	for c, column := range t.Columns {
		used := false
		for _, row := range rows {
			used = used || row[c] != ""
		}
		if !used {
			continue
		}
		head.Columns = append(head.Columns, column)
		for i, row := range rows {
			head.Rows[i] = append(head.Rows[i], row[c])
		}
	}
	return head
}

// Fact is a labelled line of text.
type Fact struct {
	Label string
	Value string
}
