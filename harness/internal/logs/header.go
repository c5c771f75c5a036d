package logs

import (
	"regexp"
	"slices"
	"strings"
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
	if h := r.processHeading(strings.Fields(afterStamp), stamped); h != nil {
		return []*heading{h}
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
	if !slices.ContainsFunc(all, func(h *heading) bool { return h.separator != '\t' && h.firm }) {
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

// processHeading recognises the headers of ps, top and pidstat.
func (r *textReader) processHeading(names []string, stamped bool) *heading {
	if len(names) == 0 || r.forced != "" && !r.forced.listsProcesses() {
		return nil
	}
	has, known := map[string]bool{}, 0
	for _, name := range names {
		if _, isNumber := parseNumber(name); isNumber {
			return nil
		}
		has[strings.ToLower(name)] = true
		known += psHeaders[strings.ToLower(name)]
	}
	timeFirst := describe(names[0]).role == roleTime && !strings.EqualFold(names[0], "elapsed")
	hasPID, hasRSS := has["pid"] || has["tgid"], has["rss"] || has["rsz"]
	shouted := strings.Join(names, "") == strings.ToUpper(strings.Join(names, ""))
	f := formatPS
	switch {
	case hasPID && has["command"] && (has["minflt/s"] || has["fd-nr"] || r.banner == formatPidstat && (stamped || timeFirst)):
		if f = formatPidstat; !stamped && (timeFirst || strings.HasSuffix(names[0], ":")) {
			names = names[1:]
		}
	case timeFirst:
		return nil
	case hasPID && has["res"] && (shouted || known*3 >= len(names)):
		f = formatTop
	case hasRSS && shouted && (hasPID || known == len(names)), hasRSS && hasPID && known*4 > len(names)*3 && len(names) > 2:
	case hasPID && shouted && known > 2 && !slices.ContainsFunc(names, func(s string) bool { return describe(s).unit.known() }) && !has["mem"] && !has["memory"]:
		// A listing with no memory in it, whose rows must not pass for others.
	default:
		return nil
	}
	return r.toolHeading(f, names)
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
	// Grafana names a column by a label's value, which may be a number.
	timeFirst := separator != aligned && describe(names[0]).role == roleTime
	for _, name := range names {
		if _, _, isSize := parseUsage(name); (isSize || looksLikeTime(name, true)) && !timeFirst {
			return nil
		}
	}
	h := r.toolHeading(tableFormat(names), names)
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
	h.firm = len(names) > 1 && (!tableFormat(names).freeForm() || understood == len(names) || separator != aligned && (timed || chosen))
	return h
}

// tableFormat recognises a tool by the names of its columns.
func tableFormat(names []string) format {
	has, labelled := map[string]bool{}, true
	for i, name := range names {
		has[headerKey(name)] = true
		if col := describe(name); i > 0 && col.understood && col.role != roleName && col.role != roleScope {
			labelled = false
		}
	}
	switch {
	case has["cpu_cores"] && has["memory_bytes"]:
		return formatKubectl
	case has["mem_usage_limit"], has["memusage"] && (has["memperc"] || has["cpuperc"]):
		return formatDocker
	case has["elapsed_time"] && (has["real_mb"] || has["mem_real"]):
		return formatPsrecord
	case slices.ContainsFunc(names, nvidiaColumn.MatchString):
		return formatNvidiaSMI
	case len(names) == 3 && has["series"] && has["time"] && has["value"], names[0] == "Time" && len(names) > 1 && labelled:
		return formatGrafana
	}
	return formatTable
}

var nvidiaColumn = regexp.MustCompile(`(?i)^(memory\.(used|free|total) *\[MiB\]|memory\.used$|used_(gpu_)?memory *\[MiB\]|used_gpu_memory$|utilization\.gpu)`)

// describeIn adds what a format knows about its own columns.
func describeIn(f format, header string) column {
	if f.listsProcesses() {
		return describeProcessColumn(header)
	}
	col, key := describe(header), headerKey(header)
	switch {
	case f == formatPsrecord && col.role == roleTime:
		col.timeUnit = timeUnits["s"]
	case f == formatDocker && key == "id":
		col.role = roleID
	case f == formatNvidiaSMI && key == "index":
		col = describe("gpu")
		col.header = header
	case f == formatNvidiaSMI && (key == "name" || key == "gpu_name"):
		col.role = roleNone // the model, which all of a node's GPUs share
	case f == formatNvidiaSMI && strings.HasPrefix(key, "memory_total"):
		col.role, col.metric = roleLimit, metricGPUMemory
	case f == formatNvidiaSMI && col.metric == metricMemory:
		col.metric = metricGPUMemory
	}
	if !f.freeForm() && col.role == roleValue && col.rank == rankUnnamed {
		col.role = roleNone
	}
	return col
}
