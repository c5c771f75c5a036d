package table

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

var labelledValue = regexp.MustCompile(`(?i)` +
	`([a-z][\w.]*(?: usage| used| ?[(\[]\w+[)\]])?)` + // the name, perhaps with a unit
	`\s*[=:]\s*` +
	`("[^"]*"|\d[\d.,]*\d ?[kmgt]i?b\b|\d ?[kmgt]i?b\b|\d+ bytes|[^\s,;|]+)`)

// readLabelled takes a row that names its own values: a JSON object, or pairs such
// as rss=12MiB and "VmRSS: 1234 kB".
func (r *reader) readLabelled(line string) bool {
	if r.forced != nil && !r.forced.LabelledRows {
		return false
	}
	if r.sawHeader && r.rows > 0 {
		return false // the log is a table
	}
	stamp, afterTime, _ := times.CutLeading(line)
	names, cells := jsonFields(strings.TrimRight(afterTime, ", "))
	if names == nil && strings.ContainsAny(afterTime, "=:") {
		names, cells = pairFields(afterTime)
	}
	if len(names) == 0 {
		return false
	}

	rowErr := r.rowErr
	w := row{cells: cells, leadingTime: stamp, standalone: true}
	key := strings.Join(names, "=")
	taken := r.readUnderImpliedHeader(key, w, func() *header { return r.labelledHeader(names) })
	r.rowErr = rowErr // prose has colons too, so a failure here is not a bad row
	return taken || r.readTotalLine(r.impliedLayouts[key], w)
}

func (r *reader) labelledHeader(names []string) *header {
	h := r.newHeader(r.recognise(names), names)
	h.labelled = true
	for i := range h.columns {
		if h.columns[i].IsUnnamedValue() {
			h.columns[i].Role = column.Ignored
		}
	}
	return h
}

func pairFields(line string) (names, cells []string) {
	for _, match := range labelledValue.FindAllStringSubmatchIndex(line, -1) {
		// In "Mem: 24102 358 23310" the word labels the row, not its first number.
		if next, _ := text.CutField(line[match[1]:]); numbers.CountDigits(next) > 0 {
			return nil, nil
		}
		names = append(names, line[match[2]:match[3]])
		cells = append(cells, strings.Trim(line[match[4]:match[5]], `"`))
	}
	return names, cells
}

func jsonFields(line string) (names, cells []string) {
	if !strings.HasPrefix(line, "{") {
		return nil, nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &object) != nil {
		return nil, nil
	}
	names = slices.Sorted(maps.Keys(object))
	for _, name := range names {
		var cell string
		if json.Unmarshal(object[name], &cell) != nil {
			cell = string(object[name]) // it is not a string
		}
		cells = append(cells, text.Clean(cell))
	}
	return names, cells
}
