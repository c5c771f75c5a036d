package logs

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A heading is a line read as a header. Prose can pass for one, so it counts
// only once a row fits it.
type heading struct {
	line      int
	format    format
	separator byte
	columns   []column
	// firm is set when the line can hardly be anything but a header.
	firm bool
	// guessed is set when there was no header, and the columns come from a row.
	guessed bool
	shape   string // the kinds of a guessed row's cells
	// labelled is set when each row names its own values.
	labelled bool
}

// readHeadings returns the ways to read a line as a header.
func (r *textReader) readHeadings(line string) []*heading {
	line = strings.TrimPrefix(strings.TrimLeft(line, " "), "#")
	_, afterStamp, stamped := cutLeadingStamp(line)
	words := strings.Fields(afterStamp)
	mayAlign := r.mayBeAlignedHeader(words)
	if mayAlign {
		if h := r.processHeading(words, stamped); h != nil {
			return []*heading{h}
		}
	}
	var all []*heading
	for _, separator := range []byte(separators) {
		if strings.IndexByte(strings.TrimSpace(line), separator) < 0 && !strings.HasSuffix(line, string(separator)) {
			continue
		}
		if h := r.tableHeading(splitCells(nil, line, separator), separator); h != nil {
			all = append(all, h)
		}
	}
	// Tabs may only be lining columns up.
	if mayAlign && !slices.ContainsFunc(all, func(h *heading) bool { return h.separator != '\t' && h.firm }) {
		for _, names := range [][]string{splitHeaderWords(afterStamp), wideGap.Split(strings.TrimSpace(afterStamp), -1)} {
			if h := r.tableHeading(names, aligned); h != nil {
				all = append(all, h)
			}
		}
	}
	if slices.ContainsFunc(all, func(h *heading) bool { return h.firm }) {
		all = slices.DeleteFunc(all, func(h *heading) bool { return !h.firm })
	}
	return all
}

// mayBeAlignedHeader cheaply tells most prose from a header: a quarter of a
// header's words are known or hold punctuation, or it starts with the time.
func (r *textReader) mayBeAlignedHeader(words []string) bool {
	const mostWords = 100
	if len(words) == 0 || len(words) > mostWords {
		return false
	}
	telling := 0
	for _, text := range words {
		key := strings.ToLower(text)
		if senses[key] > 0 && sense(senses[key]) != senseFiller || psHeaders[key] > 0 || nameHeaders[key] > 0 || strings.ContainsAny(text, "_%([") || strings.ContainsFunc(text[1:], unicode.IsUpper) {
			telling++
		}
	}
	first := sense(senses[strings.ToLower(words[0])])
	return telling*4 >= len(words) || first == senseClock || first == senseElapsed || len(r.choices) > 0
}

var (
	wideGap       = regexp.MustCompile(`\s{2,}|\t`)
	headerPhrases = numbered(`container_id mem_usage memory_usage net_i_o block_i_o net_io block_io cpu_time avg_cpu
		elapsed_time date_time read_count write_count read_bytes write_bytes dir_size`)
	psHeaders = numbered(`pid ppid user uid %cpu %mem vsz rss rsz sz size tty tt stat s start started stime time
		command cmd comm args elapsed nlwp thcnt lwp spid tid`)
)

// splitHeaderWords splits a header at spaces, but not "CPU %" or "Real (MB)".
func splitHeaderWords(line string) []string {
	var names []string
	for _, field := range strings.Fields(line) {
		if n := len(names); n > 0 {
			_, isUnit := parseUnit(field)
			if strings.IndexByte("([", field[0]) >= 0 || field == "%" || field == "/" || strings.HasSuffix(names[n-1], "/") ||
				isUnit && len(field) > 1 || headerPhrases[headerKey(names[n-1]+" "+field)] > 0 {
				names[n-1] += " " + field
				continue
			}
		}
		names = append(names, field)
	}
	return names
}

func (r *textReader) toolHeading(f format, names []string) *heading {
	if r.forced != "" {
		f = r.forced
	}
	h := &heading{line: r.line, format: f, separator: aligned, firm: true}
	for _, name := range names {
		h.columns = append(h.columns, describeIn(f, name))
	}
	return h
}

func (r *textReader) tableHeading(names []string, separator byte) *heading {
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	if len(names) == 0 {
		return nil
	}
	if len(names) > maxColumns {
		r.problem = lineError(r.line, "over the limit of %d columns", maxColumns)
		return nil
	}
	// Grafana names a column by a label's value, which may be a number.
	timeFirst := separator != aligned && describe(names[0]).role == roleTime
	for _, name := range names {
		if _, _, isSize := parseUsage(name); (isSize || looksLikeTime(name, true)) && !timeFirst {
			return nil
		}
	}
	recognised := tableFormat(names)
	h := r.toolHeading(recognised, names)
	h.separator = separator
	understood, timed := 0, false
	for _, col := range h.columns {
		if col.understood || col.header == "" && separator != aligned || col.unit.known() || col.role == roleValue && col.rank != rankUnnamed && separator != aligned {
			understood++
		}
		timed = timed || col.role == roleTime
	}
	chosen := slices.ContainsFunc(r.choices, func(c choice) bool { return !isInteger(c.column) && c.find(h.columns) >= 0 })
	if separator == aligned && understood == 0 && !chosen {
		return nil
	}
	h.firm = len(names) > 1 && (!recognised.freeForm() || understood == len(names) || separator != aligned && (timed || chosen))
	return h
}
