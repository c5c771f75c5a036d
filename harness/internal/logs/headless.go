package logs

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var labelledValue = regexp.MustCompile(`(?i)([a-z][\w.]*(?: usage| used| ?[(\[]\w+[)\]])?)\s*[=:]\s*("[^"]*"|\d[\d.,]*\d ?[kmgt]i?b\b|\d ?[kmgt]i?b\b|\d+ bytes|[^\s,;|]+)`)

// readLabelled reads a row that names its own values: a JSON object, or pairs
// such as rss=12MiB and "VmRSS: 1234 kB".
func (r *textReader) readLabelled(text string) bool {
	if r.forced != "" && r.forced != formatTable && r.forced != formatDocker || r.sawHeader && r.rows > 0 {
		return false
	}
	s, rest, _ := cutLeadingStamp(text)
	names, cells := jsonFields(strings.TrimRight(rest, ", "))
	if names == nil && strings.ContainsAny(rest, "=:") {
		names, cells = pairFields(rest)
	}
	if len(names) == 0 {
		return false
	}
	misfit := r.misfit
	defer func() { r.misfit = misfit }() // prose has colons too
	return r.readCells(strings.Join(names, "="), row{cells: cells, lead: s, selfDescribed: true}, func() *heading {
		h := r.toolHeading(tableFormat(names), names)
		for i := range h.columns {
			if col := &h.columns[i]; col.role == roleValue && col.rank == rankUnnamed {
				col.role = roleNone
			}
		}
		h.labelled = true
		return h
	})
}

func pairFields(text string) (names, cells []string) {
	for _, m := range labelledValue.FindAllStringSubmatchIndex(text, -1) {
		// In "Mem: 24102 358 23310" the word labels the row, not its first number.
		if next, _ := nextField(text[m[1]:]); next != "" && isDigit(next[0]) {
			return nil, nil
		}
		names, cells = append(names, text[m[2]:m[3]]), append(cells, strings.Trim(text[m[4]:m[5]], `"`))
	}
	return names, cells
}

func jsonFields(text string) (names, cells []string) {
	var object map[string]json.RawMessage
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &object) != nil {
		return nil, nil
	}
	names = slices.Sorted(maps.Keys(object))
	for _, name := range names {
		var cell string
		if json.Unmarshal(object[name], &cell) != nil {
			cell = string(object[name])
		}
		cells = append(cells, cleanText(cell))
	}
	return names, cells
}

var nvidiaRow = regexp.MustCompile(`^\s*\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{3}, `)

// readGuess reads a row of a table that has no header.
func (r *textReader) readGuess(text string) bool {
	if r.sawHeader || r.rows > r.guessedRows || !strings.ContainsAny(text, digits) || r.forced == formatMprof {
		return false
	}
	for _, separator := range []byte(separators + " ") {
		var cells []string
		if separator == aligned {
			cells = splitAligned(nil, text)
		} else if cells = splitCells(nil, text, separator); len(cells) < 2 {
			continue
		}
		kinds := cellKinds(cells)
		// Few words may stand beside the numbers, or any sentence would do.
		const mostWords = 3
		if !strings.ContainsAny(kinds, "sn") || strings.Count(kinds, "w") > mostWords && len(r.choices) == 0 {
			continue
		}
		if r.readCells(string(separator)+kinds, row{cells: cells}, func() *heading { return r.guessHeading(text, kinds, separator) }) {
			return true
		}
		if r.misfit = nil; separator != aligned {
			return false
		}
	}
	return false
}

// cellKinds gives a letter for each cell: time, size, number, word or other.
func cellKinds(cells []string) string {
	kinds := make([]byte, len(cells))
	for i, cell := range cells {
		used, _, isSize := parseUsage(cell)
		switch {
		case len(cells) > 1 && looksLikeTime(cell, i == 0):
			kinds[i] = 't'
		case isSize && used.unit.known() && !strings.HasSuffix(cell, "m"): // 8m may be minutes or millicores
			kinds[i] = 's'
		case isSize:
			kinds[i] = 'n'
		case isMissing(cell) || isDigit(cell[0]):
			kinds[i] = '-'
		default:
			kinds[i] = 'w'
		}
	}
	return string(kinds)
}

func (r *textReader) guessHeading(text, kinds string, separator byte) *heading {
	h := r.toolHeading(formatTable, nil)
	h.separator, h.guessed, h.shape = separator, true, string(separator)+kinds
	metric := metricMemory
	if r.forced == formatNvidiaSMI || r.forced == "" && nvidiaRow.MatchString(text) {
		h.format, metric = formatNvidiaSMI, metricGPUMemory
	}
	value := "s"
	if !strings.Contains(kinds, value) {
		value = "n"
	}
	for i, kind := range kinds {
		col := column{header: fmt.Sprintf("column %d", i+1)}
		switch col.key = col.header; {
		case kind == 't':
			col.role = roleTime
		case kind == 'w':
			col.role = roleTag
		case string(kind) == value:
			col.role, col.metric, col.rank = roleValue, metric, rankGeneral
		}
		h.columns = append(h.columns, col)
	}
	return h
}
