package logs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A layout is a heading whose columns have their final roles, from the header,
// the user's flags and the look of a row.
type layout struct {
	*heading
	columns []column
	// problem says why no series can come of it.
	problem error
	// Indexes of columns, by role.
	times, values, limits, scopes            []int
	name, id, thread, cpu, metric, unit, tag int // or -1
	processTotal, scrapeTotal                int
	outranked, passedOver                    []string
	rows                                     int
	// described holds the value column as each cell of the metric column describes it.
	described map[string]*column
}

func (h *heading) headers() []string {
	names := make([]string, len(h.columns))
	for i, col := range h.columns {
		names[i] = col.header
	}
	return names
}

// bind settles the roles against one row, which has a cell for each column.
func (h *heading) bind(cells []string, choices []choice) *layout {
	l := &layout{heading: h, columns: slices.Clone(h.columns), described: map[string]*column{}}
	if h.format.freeForm() {
		l.learnLongForm()
		l.learnFromRow(cells)
		l.learnGPUs()
	}
	l.applyChoices(choices)
	l.dropOutranked()
	l.index()
	if len(l.values) == 0 && l.problem == nil {
		l.problem = lineError(h.line, "no column holds memory, descriptors, threads, children or series: name one of %s with --column", excerpts(h.headers()))
	}
	return l
}

func (l *layout) find(match func(column) bool) int { return slices.IndexFunc(l.columns, match) }

// learnLongForm serves a table with one Value column, where another column
// says what each row's value is.
func (l *layout) learnLongForm() {
	long := l.find(func(c column) bool { return c.rank == rankUnnamed && strings.HasPrefix(c.key, "value") }) >= 0
	for i := range l.columns {
		switch col := &l.columns[i]; {
		case long && col.key == "series":
			col.role = roleMetric
		case !long && col.role == roleMetric:
			col.role = roleScope
		}
	}
}

// learnGPUs takes plain "memory" for the GPU's, where the rows are GPUs.
func (l *layout) learnGPUs() {
	if l.find(func(c column) bool { return c.prefix == gpuPrefix }) < 0 || l.find(func(c column) bool { return c.metric == metricGPUMemory }) >= 0 {
		return
	}
	for i := range l.columns {
		if col := &l.columns[i]; col.metric == metricMemory && col.subject == "" && (col.rank == rankGeneral || col.role == roleLimit) {
			col.metric = metricGPUMemory
		}
	}
}

// mentionsSize keeps a column whose first cell is a size with a remark.
var mentionsSize = regexp.MustCompile(`\d ?[kKMGT]i?B($|[^/\w])`)

func (l *layout) learnFromRow(cells []string) {
	measured := l.find(func(c column) bool { return c.role == roleValue && c.rank != rankUnnamed }) >= 0
	timed := l.find(func(c column) bool { return c.role == roleTime }) >= 0
	long := l.find(func(c column) bool { return c.role == roleValue && c.understood }) >= 0
	for i := range l.columns {
		col, cell := &l.columns[i], cells[i]
		used, _, isSize := parseUsage(cell)
		vague := col.role == roleValue && col.rank == rankUnnamed
		switch {
		case !timed && (vague && !col.unit.known() || col.role == roleNone && !col.understood) && looksLikeTime(cell, i == 0 && len(cells) > 1):
			col.role = roleTime
		case col.role == roleNone && !measured && used.unit.known():
			l.passedOver = append(l.passedOver, col.header)
		case vague && col.header == "":
			col.role = roleNone // a data frame's index
		case vague && !isSize && !isMissing(cell) && !col.unit.known() && !mentionsSize.MatchString(cell):
			if col.role = roleNone; !isDigit(cell[0]) {
				col.role = roleTag
			}
		case isSize && (col.role == roleName || col.role == roleScope && col.prefix == "") && (!measured && !long || used.unit.known()),
			col.metric == metricSeries && !isSize && !isMissing(cell):
			// A wide table may call a column "agent", and a long one "series".
			if isSize {
				col.role, col.metric, col.rank, col.subject = roleValue, metricMemory, rankUnnamed, col.header
			} else {
				col.role, col.metric = roleName, ""
			}
		}
	}
}

func (l *layout) applyChoices(choices []choice) {
	for _, c := range choices {
		for i := range l.columns {
			if col := &l.columns[i]; col.role == c.role && c.role == roleName {
				col.role = roleScope
			} else if col.role == c.role || c.role == roleName && col.role == roleCommand {
				col.role = roleNone
			}
		}
	}
	for _, c := range choices {
		i := c.find(l.columns)
		if i < 0 {
			l.problem = lineError(l.line, "%s %s is none of the columns, which are %s", c.flag, excerpt(c.column), excerpts(l.headers()))
			continue
		}
		col := &l.columns[i]
		if col.role = c.role; c.role == roleTime && col.timeUnit == 0 {
			col.timeUnit = readWording(col.header).timeUnit
		}
		if c.role == roleValue {
			col.choose(l.format)
		}
	}
}

// choose makes a series of a column that the user named.
func (col *column) choose(f format) {
	col.role, col.rank = roleValue, rankChosen
	switch {
	case col.metric != "":
	case f == formatNvidiaSMI:
		col.metric = metricGPUMemory
	case f == formatDocker && col.key == "pids":
		col.metric = metricThreads
	case col.key == "nproc":
		col.metric = metricChildren
	default:
		col.metric, _ = readWording(col.header).metric()
	}
}

// A podium holds the best rank of each metric and subject.
type podium map[[2]string]rank

func (p podium) enter(metric, subject string, r rank) {
	if best, ok := p[[2]string{metric, subject}]; !ok || r < best {
		p[[2]string{metric, subject}] = r
	}
}

// beats is true when the same subject, or the log's only one, has a better measure.
func (p podium) beats(metric, subject string, r rank) bool {
	own, hasOwn := p[[2]string{metric, subject}]
	only, hasOnly := p[[2]string{metric, ""}]
	return hasOwn && own < r || hasOnly && only < r
}

func (l *layout) dropOutranked() {
	best := podium{}
	for _, col := range l.columns {
		if col.role == roleValue {
			best.enter(col.metric, col.subject, col.rank)
		}
	}
	for i := range l.columns {
		if col := &l.columns[i]; col.role == roleValue && best.beats(col.metric, col.subject, col.rank) {
			if col.role = roleNone; col.rank != rankUnnamed || col.unit.known() {
				l.outranked = append(l.outranked, col.header)
			}
		}
	}
}

func (l *layout) index() {
	first := func(r role) int { return l.find(func(c column) bool { return c.role == r }) }
	l.id, l.thread, l.metric, l.unit = first(roleID), first(roleThread), first(roleMetric), first(roleUnit)
	l.tag, l.processTotal, l.scrapeTotal = first(roleTag), first(roleProcesses), first(roleScrapes)
	l.name = l.bestName()
	l.cpu = l.find(func(c column) bool { return !l.format.freeForm() && strings.HasPrefix(headerKey(c.header), "cpu") })
	seen := map[string]int{}
	for i := range l.columns {
		switch col := &l.columns[i]; {
		case i == l.name:
		case col.role == roleTime:
			l.times = append(l.times, i)
		case col.role == roleLimit:
			l.limits = append(l.limits, i)
		case col.role == roleScope || col.role == roleName:
			l.scopes = append(l.scopes, i)
		case col.role == roleValue:
			l.values = append(l.values, i)
			if seen[col.key]++; seen[col.key] > 1 {
				col.labels = []string{fmt.Sprintf("column %d", i+1)}
				col.key += col.labels[0]
			}
		}
	}
	// With no PID, a command's arguments are all that can tell two processes apart.
	if l.name >= 0 && l.id < 0 && l.columns[l.name].role == roleCommand {
		l.tag = l.name
	}
}

func (l *layout) bestName() int {
	for _, r := range []role{roleName, roleCommand, roleScope} {
		best := -1
		for i, col := range l.columns {
			if col.role == r && (best < 0 || col.order < l.columns[best].order) {
				best = i
			}
		}
		// A host or GPU names a series only when no process does.
		if best >= 0 && (r != roleScope || l.id < 0 && l.metric < 0) {
			return best
		}
	}
	return -1
}
