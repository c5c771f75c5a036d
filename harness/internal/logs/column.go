package logs

import (
	"strings"
	"time"
)

// A role is what a column is read for.
type role uint8

const (
	roleNone role = iota
	roleTime
	roleValue
	roleLimit
	roleName    // names the series
	roleCommand // names it too, but may change while its PID stays
	roleScope   // tells apart series of one name: a namespace, host or GPU
	roleID      // a PID or container ID
	roleThread
	roleStarted // ps's start time, which holds spaces
	roleMetric  // says what the row's value measures
	roleUnit
	roleTag // unexplained text, which may turn out to name the series
	roleProcesses
	roleScrapes
)

// A rank orders the measures of memory: of one process, only the best is read.
type rank uint8

const (
	rankChosen   rank = iota
	rankResident      // RSS, working set
	rankGeneral       // "memory", "used"
	rankPart          // heap, anonymous
	rankUnnamed       // the header does not say that it is memory
)

// A column is what a header says.
type column struct {
	header string
	key    string // identifies the column from one header line to the next
	role   role
	// understood is set when the header holds nothing but known words.
	understood bool

	metric  string
	rank    rank
	subject string // what the header names besides the measure: "api" in api_rss_kb
	unit    unit
	labels  []string // that tell it from other columns with the same subject

	timeUnit time.Duration
	elapsed  bool

	prefix string // goes before a cell in a series' name, as in "GPU 0"
	order  int    // among name columns, the lowest names the series
}

const gpuPrefix = "GPU "

func describe(header string) column {
	if name, labels, ok := parseSelector(header); ok {
		col := describeMetric(name, labels)
		col.header, col.key = header, header
		return col
	}
	key := headerKey(header)
	col := column{header: header, key: strings.ToLower(header), understood: true}
	switch {
	case key == "series":
		col.role, col.metric = roleValue, metricSeries
	case nameHeaders[key] > 0:
		col.role, col.order = roleName, nameHeaders[key]
	case commandHeaders[key] > 0:
		col.role = roleCommand
	case scopeHeaders[key] > 0:
		col.role = roleScope
	case gpuHeaders[key] == 1:
		col.role, col.prefix, col.order = roleScope, gpuPrefix, -1
	case gpuHeaders[key] > 0:
		col.role = roleScope
	case idHeaders[key] == 1:
		col.role, col.prefix = roleID, "pid "
	case idHeaders[key] > 0:
		col.role = roleID
	case processTotals[key] > 0:
		col.role = roleProcesses
	case scrapeTotals[key] > 0:
		col.role = roleScrapes
	case key == "metric" || key == "metric_name" || key == "measure" || key == "variable":
		col.role = roleMetric
	case key == "unit" || key == "units":
		col.role = roleUnit
	case key == "id" || key == "index" || key == "n" || key == "count" || header == "#":
	default:
		col.readWords()
	}
	return col
}

// wording is what the words of a header add up to.
type wording struct {
	has      [senseCount + 1]bool
	unit     unit
	timeUnit time.Duration
	subject  string
}

func readWording(header string) wording {
	var w wording
	words := splitWords(header)
	start, end := -1, 0
	for i, word := range words {
		u, isUnit := unitsByName[word.text]
		of, isTimeUnit := timeUnits[word.text]
		if len(word.text) == 1 && (len(words) == 1 || i < len(words)-1) {
			isUnit, isTimeUnit = false, false // a letter is a unit only after what it measures
		}
		// "pod b" is a name, and "rss (b)" is not.
		if len(word.text) == 1 && !w.measuresMemory() && !strings.ContainsAny(header[:word.start], "([") {
			isUnit = false
		}
		if isUnit {
			w.unit = u
		}
		if isTimeUnit {
			w.timeUnit = of
		}
		if w.has[word.sense] = w.has[word.sense] || word.sense != senseUnknown; word.sense == senseUnknown && !isUnit && !isTimeUnit {
			if end = word.end; start < 0 {
				start = word.start
			}
		}
	}
	if start >= 0 {
		w.subject = header[start:end]
	}
	return w
}

func (w wording) measuresMemory() bool {
	return w.has[senseResident] || w.has[senseMemory] || w.has[sensePart]
}

func (col *column) readWords() {
	w := readWording(col.header)
	col.understood, col.subject, col.unit = w.subject == "", w.subject, w.unit
	metric, measure := w.metric()
	isTime := w.has[senseClock] || w.has[senseElapsed] || w.timeUnit != 0 && col.understood
	switch {
	case isTime && !w.measuresMemory() && measure == rankUnnamed:
		// Of cpu_time or gc_seconds, no word is the time of the row. "min" is both a unit and the least.
		if col.understood && (!w.has[senseOther] || w.timeUnit == time.Minute) {
			col.role, col.timeUnit, col.elapsed = roleTime, w.timeUnit, w.has[senseElapsed]
		}
	case w.has[senseOther], w.timeUnit != 0 && strings.Contains(col.header, "/"):
	case w.has[senseLimit] && !w.has[senseUsed], w.has[senseTotal] && metric == metricGPUMemory && !w.has[senseUsed]:
		col.role, col.metric = roleLimit, metric
	case w.has[senseTotal] && col.understood && measure >= rankGeneral && !w.has[senseUsed]:
		// The size of the machine, as free(1) gives it.
	default:
		col.role, col.metric, col.rank = roleValue, metric, measure
		if measure == rankUnnamed {
			col.understood = col.understood && headerKey(col.header) != ""
			col.subject = withoutUnit(col.header, w.unit)
		}
	}
}

func (w wording) metric() (string, rank) {
	for _, c := range [...]struct {
		sense  sense
		metric string
	}{{senseFDs, metricFDs}, {senseThreads, metricThreads}, {senseChildren, metricChildren}, {senseSeries, metricSeries}} {
		if w.has[c.sense] && !w.measuresMemory() && !w.unit.known() {
			return c.metric, rankResident
		}
	}
	metric := metricMemory
	if w.has[senseGPU] && !w.has[senseResident] {
		metric = metricGPUMemory
	}
	switch {
	case w.has[sensePart]:
		return metric, rankPart
	case w.has[senseResident]:
		return metric, rankResident
	case w.has[senseMemory], w.has[senseUsed] && (w.subject == "" || w.unit.known()), w.has[senseGPU] && w.unit.known():
		return metric, rankGeneral
	}
	if w.subject != "" && !isInteger(w.subject) {
		metric = metricMemory // "gpu operator" is a program
	}
	return metric, rankUnnamed
}

// withoutUnit turns "api (MiB)" or api_mib into "api".
func withoutUnit(header string, u unit) string {
	if words := splitWords(header); u.known() && len(words) > 1 && unitsByName[words[len(words)-1].text] == u {
		return strings.TrimRight(header[:words[len(words)-1].start], " _-.,([/")
	}
	return header
}

// describeProcessColumn reads a header of ps, top or pidstat, where TIME is
// CPU time and SIZE is not memory in use.
func describeProcessColumn(header string) column {
	col := column{header: header, key: strings.ToLower(header), understood: true}
	switch col.key {
	case "pid", "tgid":
		col.role, col.prefix = roleID, "pid "
	case "lwp", "spid", "tid":
		col.role = roleThread
	case "rss", "rsz", "res":
		col.role, col.metric, col.rank = roleValue, metricMemory, rankResident
	case "nlwp", "thcnt", "nth", "threads":
		col.role, col.metric, col.rank = roleValue, metricThreads, rankResident
	case "fd-nr", "fds":
		col.role, col.metric, col.rank = roleValue, metricFDs, rankResident
	case "command", "cmd", "comm", "args":
		col.role = roleCommand
	case "started":
		col.role = roleStarted
	case "elapsed":
		col.role, col.elapsed, col.timeUnit = roleTime, true, time.Second
	}
	return col
}
