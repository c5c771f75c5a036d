package logs

import (
	"slices"
	"strings"
)

// aligned stands for the separator of columns that are lined up with spaces.
const aligned = ' '

// separators are tried in this order: a cell of a file with semicolons may
// hold commas, but seldom the reverse.
const separators = "\t|;,"

// splitCells appends the cells of a delimited line. Quoted cells may hold the
// separator but not a line end, since a log is read a line at a time: with
// encoding/csv, one quote in a prompt would swallow the rows below it.
func splitCells(cells []string, line string, separator byte) []string {
	if separator == '|' {
		line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|")
	}
	for {
		var cell string
		if line = strings.TrimLeft(line, " "); strings.HasPrefix(line, `"`) {
			cell, line = cutQuoted(line)
		}
		end := strings.IndexByte(line, separator)
		if end < 0 {
			return append(cells, trimCell(cell+line))
		}
		cells, line = append(cells, trimCell(cell+line[:end])), line[end+1:]
	}
}

func cutQuoted(s string) (cell, rest string) {
	for i := 1; i < len(s); i++ {
		if s[i] != '"' {
			continue
		}
		if i+1 == len(s) || s[i+1] != '"' {
			return strings.ReplaceAll(s[1:i], `""`, `"`), s[i+1:]
		}
		i++
	}
	return "", s
}

// trimCell drops padding and Markdown's emphasis.
func trimCell(cell string) string {
	cell = strings.TrimSpace(cell)
	if cell != "" && (cell[0] == '*' || cell[0] == '`') {
		return strings.Trim(cell, "*` ")
	}
	return cell
}

func nextField(s string) (field, rest string) {
	s = strings.TrimLeft(s, " \t")
	if end := strings.IndexAny(s, " \t"); end >= 0 {
		return s[:end], s[end:]
	}
	return s, ""
}

// splitAligned appends the cells of a line of a free-form table, keeping
// together a date and its time, a number and its unit, and usage / limit.
func splitAligned(cells []string, line string) []string {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimLeft(line, " \t") {
		if _, rest, ok := scanStamp(strings.TrimPrefix(line, "[")); ok {
			cells = append(cells, strings.TrimPrefix(line[:len(line)-len(rest)], "["))
			line = strings.TrimLeft(rest, "]:,")
			continue
		}
		_, rest := nextField(line)
		for {
			cell := line[:len(line)-len(rest)]
			next, after := nextField(rest)
			if next == "" || !continues(cell, next) {
				cells, line = append(cells, trimCell(strings.TrimRight(cell, ":,"))), rest
				break
			}
			rest = after
		}
	}
	return cells
}

func continues(cell, next string) bool {
	last := cell[len(cell)-1]
	if last == '/' && !strings.Contains(cell[:len(cell)-1], "/") || next == "/" {
		return true
	}
	if !isDigit(last) || !isDigit(cell[0]) && cell[0] != '~' {
		return false
	}
	name, _, _ := strings.Cut(strings.TrimRight(next, ":,"), "/")
	_, isUnit := parseUnit(name)
	_, isTimeUnit := timeUnits[name]
	return name == "%" || name == "B" || (isUnit || isTimeUnit) && len(name) > 1
}

// splitProcessRow appends the cells of a row of ps, top or pidstat. The command
// takes whatever the columns on either side of it leave.
func splitProcessRow(cells []string, line string, columns []column) ([]string, bool) {
	command := -1
	for i := range columns {
		if columns[i].role == roleCommand {
			command = i
		}
	}
	for i := range columns {
		var cell string
		line = strings.TrimSpace(line)
		switch {
		case i == command:
			cell, line = cutCommand(line, columns[i+1:])
		case columns[i].role == roleStarted:
			cell, line = cutStarted(line)
		default:
			cell, line = nextField(line)
		}
		if cell == "" {
			return cells, false
		}
		cells = append(cells, cell)
	}
	return cells, strings.TrimSpace(line) == ""
}

func cutCommand(line string, after []column) (command, rest string) {
	command = line
	dropField := func() { command = strings.TrimRight(command[:max(0, strings.LastIndexAny(command, " \t"))], " \t") }
	for i := range slices.Backward(after) {
		if dropField(); after[i].role != roleStarted {
			continue
		}
		// A start time is one, two or five fields long.
		short := command
		for range 4 {
			dropField()
			if cell, _ := cutStarted(strings.TrimSpace(line[len(command):])); strings.Contains(cell, " ") {
				short = command
			}
		}
		command = short
	}
	return command, line[len(command):]
}

// cutStarted cuts 05:28:03, Dec 25 or Fri Dec 25 05:28:03 2026.
func cutStarted(line string) (cell, rest string) {
	if s, rest, ok := scanStamp(line); ok && s.kind == dated && !s.has(noYear) {
		return line[:len(line)-len(rest)], rest
	}
	cell, rest = nextField(line)
	if months[strings.ToLower(cell)] > 0 {
		_, rest = nextField(rest)
	}
	return line[:len(line)-len(rest)], rest
}

// cutLeadingStamp cuts the date, time of day or epoch that a loop put before a
// tool's output.
func cutLeadingStamp(line string) (stamp, string, bool) {
	text := strings.TrimLeft(line, " \t[")
	s, rest, ok := scanStamp(text)
	if !ok {
		var field string
		field, rest = nextField(text)
		field = strings.TrimRight(field, "]:,")
		if s, ok = parseCompactDate(field); !ok && countDigits(field) >= 10 {
			n, isNumber := parseNumber(field)
			s, ok = epochStamp(n.value)
			ok = ok && isNumber
		}
	}
	if !ok {
		return stamp{}, line, false
	}
	return s, strings.TrimPrefix(strings.TrimLeft(rest, " \t]:,;|"), "- "), true
}
