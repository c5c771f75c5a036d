package formats

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// A processHeader is a line of words that may head the list of ps, top or pidstat.
type processHeader struct {
	// names has at least one word, and no number.
	names []string
	// afterTime is set when a time stood before the words.
	afterTime bool
}

// matchProcesses makes a dialect's MatchProcessHeader.
func matchProcesses(match func(processHeader) []string) func(words []string, afterTime bool) []string {
	return func(words []string, afterTime bool) []string {
		h := processHeader{names: words, afterTime: afterTime}
		isNumber := func(word string) bool {
			_, ok := numbers.Parse(word)
			return ok
		}
		if !h.has("pid", "tgid", "rss", "rsz") || slices.ContainsFunc(words, isNumber) {
			return nil
		}
		return match(h)
	}
}

// has reports whether any of the names is in the header, in any letter case.
func (h processHeader) has(names ...string) bool {
	return slices.ContainsFunc(h.names, func(word string) bool { return slices.Contains(names, strings.ToLower(word)) })
}

// startsWithTimeColumn reports whether the first word is one such as "Time". ELAPSED is the age of a process.
func (h processHeader) startsWithTimeColumn() bool {
	return !strings.EqualFold(h.names[0], "elapsed") && column.Describe(h.names[0]).Role == column.Time
}

func (h processHeader) isUpperCase() bool {
	return !slices.ContainsFunc(h.names, func(word string) bool { return word != strings.ToUpper(word) })
}

// usual counts the words that are usual in such a header.
func (h processHeader) usual() int {
	count := 0
	for _, word := range h.names {
		if column.IsProcessHeader(word) {
			count++
		}
	}
	return count
}

// splitProcessRow appends the cells of a row in a list of processes. The command
// takes whatever the columns on either side of it leave.
func splitProcessRow(cells []string, line string, columns []column.Column) ([]string, bool) {
	command := -1
	for i := range columns {
		if columns[i].Role == column.Command {
			command = i
		}
	}
	for i := range columns {
		var cell string
		line = strings.TrimSpace(line)
		switch {
		case i == command:
			cell, line = cutCommand(line, columns[i+1:])
		case columns[i].Role == column.StartTime:
			cell, line = cutStartTime(line)
		default:
			cell, line = text.CutField(line)
		}
		if cell == "" {
			return cells, false
		}
		cells = append(cells, cell)
	}
	return cells, strings.TrimSpace(line) == ""
}

// cutCommand cuts off a command line, and leaves enough fields for the columns after it.
func cutCommand(line string, after []column.Column) (command, rest string) {
	command = line
	for i := range slices.Backward(after) {
		command = dropLastField(command)
		if after[i].Role != column.StartTime {
			continue
		}
		// A start time is one, two or five fields long.
		shorter := command
		for range 4 {
			shorter = dropLastField(shorter)
			startTime, _ := cutStartTime(strings.TrimSpace(line[len(shorter):]))
			if strings.Contains(startTime, " ") {
				command = shorter
			}
		}
	}
	return command, line[len(command):]
}

func dropLastField(s string) string {
	end := max(0, strings.LastIndexAny(s, " \t"))
	return strings.TrimRight(s[:end], " \t")
}

// cutStartTime cuts off 05:28:03, Dec 25 or Fri Dec 25 05:28:03 2026.
func cutStartTime(line string) (cell, rest string) {
	stamp, rest, isTime := times.Scan(line)
	if !isTime || stamp.Kind != times.DateTime || !stamp.HasYear() {
		cell, rest = text.CutField(line)
		if times.IsMonth(cell) {
			_, rest = text.CutField(rest)
		}
	}
	return strings.TrimSuffix(line, rest), rest
}
