package document

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// missing fills a cell for which a run has no value.
const missing = "-"

// Table is rows of cells under a title.
type Table struct {
	Title string
	// Note says how to read it.
	Note    string
	Columns []Column
	Rows    [][]string
	// Omitted counts the rows that there was no room for.
	Omitted int
	// Anchors has, for each row, the ID that its Linked cell leads to on a page. One may be empty.
	Anchors []string
	// Remarks are sentences that follow the rows.
	Remarks []string
}

// Column is a heading, and the kind of cell under it.
type Column struct {
	Name string
	// Numeric cells are aligned to the right.
	Numeric bool
	// Verdict cells may name a status, and are then drawn as one.
	Verdict bool
	// Path cells are files, to be linked to.
	Path bool
	// Linked cells lead to their row's anchor.
	Linked bool
	// Optional columns are dropped on a terminal where they would make a row wrap.
	Optional bool
}

func textColumn(name string) Column    { return Column{Name: name} }
func numberColumn(name string) Column  { return Column{Name: name, Numeric: true} }
func verdictColumn(name string) Column { return Column{Name: name, Verdict: true} }
func pathColumn(name string) Column    { return Column{Name: name, Path: true} }

func newTable(title string, columns ...Column) Table {
	return Table{Title: title, Columns: columns}
}

func (t Table) empty() bool { return len(t.Rows) == 0 }

// add appends a row, with a cell for each column.
func (t *Table) add(cells ...string) {
	t.Rows = append(t.Rows, cells)
}

// rowFor returns the row that begins with the key's cells. If there is none, it
// adds one whose other cells are missing.
func (t *Table) rowFor(key ...string) []string {
	for _, row := range t.Rows {
		if slices.Equal(row[:len(key)], key) {
			return row
		}
	}
	row := slices.Concat(key, slices.Repeat([]string{missing}, len(t.Columns)-len(key)))
	t.add(row...)
	return row
}

// head keeps the first n rows, and drops the columns that are empty in them.
func (t Table) head(n int) Table {
	rows := t.Rows[:min(n, len(t.Rows))]
	kept := Table{
		Title:   t.Title,
		Note:    t.Note,
		Rows:    make([][]string, len(rows)),
		Omitted: t.Omitted + len(t.Rows) - len(rows),
		Anchors: t.Anchors,
		Remarks: t.Remarks,
	}
	for c, column := range t.Columns {
		if !slices.ContainsFunc(rows, func(row []string) bool { return row[c] != "" }) {
			continue
		}
		kept.Columns = append(kept.Columns, column)
		for i, row := range rows {
			kept.Rows[i] = append(kept.Rows[i], row[c])
		}
	}
	return kept
}

// WithoutOptional drops the optional columns.
func (t Table) WithoutOptional() Table {
	t.Rows = slices.Clone(t.Rows)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Clone(row)
		for c, column := range t.Columns {
			if column.Optional {
				t.Rows[i][c] = ""
			}
		}
	}
	return t.head(len(t.Rows))
}

// Href is the URL of a path cell, in which nothing can be taken for a scheme, a host or markup.
func Href(file string) string {
	parts := strings.Split(path.Clean(file), "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	return strings.Join(parts, "/")
}
