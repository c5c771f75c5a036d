package logs

import (
	"regexp"
	"strings"
)

// A shape recognises a tool's row by its look, for when grep has dropped the
// header.
type shape struct {
	format  format
	header  string // comma-separated
	pattern *regexp.Regexp
}

func newShape(f format, header, pattern string) shape {
	pattern = strings.NewReplacer(
		" ", `\s+`,
		"NAME", `[a-z0-9][\w.-]*`,
		"REAL", `\d+[.,]\d+`,
		"SCALED", `\d+([.,]\d+)?[kmgtp]?`,
		"PAIR", `([\d.,]+\s?[kmgtp]?i?b|--)\s?/\s?([\d.,]+\s?[kmgtp]?i?b|--)`,
		"SHARE", `([\d.,]+\s?%|--)`,
	).Replace(pattern)
	return shape{f, header, regexp.MustCompile(`(?i)^\s*` + pattern + `\s*$`)}
}

const (
	kubectlUsage = `\d+[mnu]? \d+[KMGT]i`
	pidstatUsage = `\d+ REAL REAL SCALED SCALED REAL%? \S.*`
)

var shapes = []shape{
	newShape(formatKubectl, "NAME,CPU(cores),MEMORY(bytes)", `NAME `+kubectlUsage),
	// The first of two names is the namespace after -A, and the pod after --containers.
	newShape(formatKubectl, "NAMESPACE,NAME,CPU(cores),MEMORY(bytes)", `NAME NAME `+kubectlUsage),
	newShape(formatKubectl, "NAMESPACE,POD,NAME,CPU(cores),MEMORY(bytes)", `NAME NAME NAME `+kubectlUsage),
	newShape(formatKubectl, "NAME,CPU(cores),CPU%,MEMORY(bytes),MEMORY%", `NAME \d+m \d+% \d+[KMGT]i \d+%`),
	newShape(formatDocker, "CONTAINER ID,NAME,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O,BLOCK I/O,PIDS", `[0-9a-f]{12,64} NAME SHARE PAIR SHARE PAIR PAIR \S+`),
	newShape(formatDocker, "CONTAINER,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O,BLOCK I/O,PIDS", `NAME SHARE PAIR SHARE PAIR PAIR \S+`),
	newShape(formatDocker, "CONTAINER,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O,BLOCK I/O", `NAME SHARE PAIR SHARE PAIR PAIR`),
	newShape(formatDocker, "CONTAINER,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O", `NAME SHARE PAIR SHARE PAIR`),
	newShape(formatDocker, "NAME,CPU %,MEM USAGE / LIMIT,MEM %", `NAME SHARE PAIR SHARE`),
	newShape(formatDocker, "NAME,CPU %,MEM USAGE / LIMIT", `NAME SHARE PAIR`),
	newShape(formatDocker, "NAME,MEM USAGE / LIMIT", `NAME:? PAIR`),
	newShape(formatTop, "PID,USER,PR,NI,VIRT,RES,SHR,S,%CPU,%MEM,TIME+,COMMAND",
		`\d+ \S+ (rt|-?\d+) -?\d+ SCALED SCALED SCALED [A-Z] [\d.,]+ REAL \d\S* \S.*`),
	newShape(formatPS, "USER,PID,%CPU,%MEM,VSZ,RSS,TTY,STAT,STARTED,TIME,COMMAND",
		`\S+ \d+ [\d.,]+ REAL \d+ \d+ \S+ [A-Z][a-z<+]* (\S+|[a-z]{3} \d+) \d+:\d\d\S* \S.*`),
	newShape(formatPidstat, "UID,PID,minflt/s,majflt/s,VSZ,RSS,%MEM,Command", `\S+ `+pidstatUsage),
	newShape(formatPidstat, "PID,minflt/s,majflt/s,VSZ,RSS,%MEM,Command", pidstatUsage),
}

func (r *textReader) readShape(text string) bool {
	_, rest, _ := cutLeadingStamp(text)
	// Every shape has at least two numbers, which spares prose the patterns.
	if len(strings.FieldsFunc(rest, func(r rune) bool { return r < '0' || r > '9' })) < 2 {
		return false
	}
	for _, s := range shapes {
		if r.forced != "" && r.forced != s.format || !s.pattern.MatchString(rest) {
			continue
		}
		// Under a header of the same tool, a row that does not fit is damaged or not a sample.
		if s.format == formatPidstat && r.sawHeader {
			return false
		}
		return r.readAs(s.header, text, func() *heading { return r.toolHeading(s.format, strings.Split(s.header, ",")) })
	}
	return false
}

// readAs reads a row that has no header line, under a heading made once for
// each key.
func (r *textReader) readAs(key, text string, create func() *heading) bool {
	var h *heading
	if l := r.known[key]; l != nil {
		h = l.heading
	} else {
		h = create()
	}
	w, ok := r.split(h, text)
	return ok && r.readCells(key, w, func() *heading { return h })
}

func (r *textReader) readCells(key string, w row, create func() *heading) bool {
	l := r.known[key]
	if l == nil {
		if len(r.known) == maxSeries {
			return false
		}
		l = create().bind(w.cells, r.choices)
		r.known[key] = l
	}
	if l.problem != nil && r.problem == nil && len(r.choices) > 0 {
		r.problem = l.problem
	}
	return r.readRow(l, w)
}

// readMprof reads "MEM <MiB> <epoch>" and "CHLD <number> <MiB> <epoch>".
func (r *textReader) readMprof(text string) bool {
	if r.forced != "" && r.forced != formatMprof || isDigit(text[0]) {
		return false
	}
	kind, rest := nextField(text)
	name := r.program
	switch strings.ToUpper(kind) {
	case "CMDLINE":
		r.program = programName(strings.TrimSpace(rest))
		return true
	case "CHLD":
		var child string
		child, rest = nextField(rest)
		name = strings.TrimSpace(name + " child " + child)
	case "MEM":
	default:
		return false
	}
	fields := strings.Fields(rest)
	if len(fields) != 2 || countDigits(fields[1]) != len("1700000000") {
		return false
	}
	return r.readCells("mprof", row{cells: []string{name, fields[0], fields[1]}, selfDescribed: true}, func() *heading {
		return r.toolHeading(formatMprof, []string{"name", "MEM", "time"})
	})
}
