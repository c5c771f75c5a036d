package table

import (
	"regexp"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// Dialect tells the table reader how to recognise one format, and what that format
// implies. Every field is optional. A dialect serves one log, so its functions may keep state.
type Dialect struct {
	samples.Conventions

	// MatchHeader recognises the format by the names of its columns. There is at least one.
	MatchHeader func(names []string) bool
	// MatchProcessHeader is MatchHeader for a list of processes, whose rows have a PID and
	// a command with spaces in it. It returns the names of the columns, or nil.
	MatchProcessHeader func(words []string, afterTime bool) []string
	// SplitProcessRow appends the cells of such a row. It goes with MatchProcessHeader.
	SplitProcessRow func(cells []string, line string, columns []column.Column) ([]string, bool)
	// Specificity decides between dialects that match the same header: the highest
	// wins, and of equals the first.
	Specificity int
	// RowPatterns recognise the format's rows when grep has dropped the header.
	RowPatterns []RowPattern
	// MatchHeaderless claims a row with no header and no pattern, whose only size is then its memory.
	MatchHeaderless func(line string) bool

	// ReadLine reads a format whose lines are not rows under a header. It sees each line
	// before anything else does, and returns true if it took the line. When such a format
	// is forced, the other lines are read only for their dates.
	ReadLine func(line Line) bool
	// ReadBanner sees the short lines that are not rows, whichever format is forced.
	// It returns true if it took the line.
	ReadBanner func(line Line) bool

	// Describe says what a column holds. The default is column.Describe.
	Describe func(header string) column.Column

	// LabelledRows is set when the format also comes as JSON lines, or as name=value pairs.
	LabelledRows bool
	// RowsStartWithTime is set when every sample's row starts with its time, so that a row
	// without one is a summary. The time before a header is then not that of the rows below.
	RowsStartWithTime bool
	// TimeIsAge is set when the time column is the age of the process, which is used only
	// if the log has no date lines.
	TimeIsAge bool
	// IgnoredProgram is a program whose rows are left out.
	IgnoredProgram string
}

func (d *Dialect) listsProcesses() bool {
	return d.MatchProcessHeader != nil
}

func (d *Dialect) describe(header string) column.Column {
	describe := column.Describe
	if d.Describe != nil {
		describe = d.Describe
	}
	col := describe(header)
	// A tool names its memory, so its other columns are something else.
	if !d.FreeForm && col.IsUnnamedValue() {
		col.Role = column.Ignored
	}
	return col
}

// RowPattern recognises a row by its look, and supplies the header that it would have had.
// The row must have at least two numbers.
type RowPattern struct {
	// header is comma-separated.
	header  string
	pattern func() *regexp.Regexp
	// onlyWithoutHeader turns the pattern off once the log has shown a header.
	onlyWithoutHeader bool
}

// NewRowPattern takes a comma-separated header, and a regular expression for a whole row
// in any letter case. In it, a space stands for any run of spaces, NAME for the name of
// a pod or container, REAL for 1.5 or 1,5, and SCALED for a number such as 652 or 1.5g.
func NewRowPattern(header, pattern string) RowPattern {
	pattern = strings.NewReplacer(
		" ", `\s+`,
		"NAME", `[a-z0-9][\w.-]*`,
		"REAL", `\d+[.,]\d+`,
		"SCALED", `\d+([.,]\d+)?[kmgtp]?`,
	).Replace(pattern)
	return RowPattern{header: header, pattern: text.Regexp(`(?i)^\s*` + pattern + `\s*$`)}
}

// OnlyWithoutHeader returns a pattern that is not used once the log has shown a header.
func (p RowPattern) OnlyWithoutHeader() RowPattern {
	p.onlyWithoutHeader = true
	return p
}
