package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// A layout is a header whose columns have their final roles, from their names, the
// user's flags and the look of the first row.
type layout struct {
	*header
	columns []column.Column
	// err says why no series can come of the layout.
	err error
	// rows counts those that gave samples, and longest the samples of the layout's longest track.
	rows, longest int

	// These are indexes of columns.
	times, values, limits, scopes []int
	// These are too, with -1 for none.
	name, id, threadID, cpu, metricName, unitName, tag int
	// totals are the indexes of the columns that may be running totals.
	totals []int
	// hasLegends is set when the names in the rows may be those of running totals too.
	hasLegends bool
	// counters has a counter for each of the totals, by the key of a row.
	counters map[string][]*samples.Counter

	// outranked and unrelated are the headers of sizes that are not read: see samples.Headers.
	outranked, unrelated []string
	// metricColumns has the value column as each text in the metricName column describes it,
	// or else each legend.
	metricColumns map[string]*column.Column
}

// newLayout decides the roles with the help of one row, which has a cell for each column.
func newLayout(h *header, cells []string, options samples.Options) *layout {
	l := &layout{header: h, columns: slices.Clone(h.columns), metricColumns: map[string]*column.Column{}}
	l.counters = map[string][]*samples.Counter{}
	if h.dialect.FreeForm {
		l.inferLongForm()
		l.inferEpochs(cells, options.TimeUnit != "")
		l.inferFromRow(cells)
		l.inferGPUMemory()
	}
	l.applyChoices(options.Choices())
	for i := range l.columns {
		if col := &l.columns[i]; l.dialect.PerGPU && col.Role == column.Value && col.Metric == catalog.Memory {
			col.Metric = catalog.GPUMemory
		}
	}
	l.dropOutranked()
	l.findTotals(cells, options)
	l.indexColumns()
	l.findLegends()
	if l.origin == fromPosition && len(l.values) > 1 && len(options.ValueColumns) == 0 {
		var offers []string
		for _, i := range l.values {
			offers = append(offers, fmt.Sprintf("--column %d for %s", i+1, text.Quote(cells[i])))
		}
		l.err = text.LineError(h.line, "no header says which cell is the memory in use: pass %s",
			strings.Join(offers, ", or "))
	}
	if len(l.values) == 0 && l.err == nil {
		l.err = text.LineError(h.line,
			"no column holds memory, descriptors, threads, children or series: name one of %s with --column",
			text.QuoteList(h.names()))
	}
	return l
}

func (l *layout) has(match func(column.Column) bool) bool {
	return slices.ContainsFunc(l.columns, match)
}

func (l *layout) first(role column.Role) int {
	return slices.IndexFunc(l.columns, func(col column.Column) bool { return col.Role == role })
}

// inferLongForm takes a column such as "metric" for a part of the name, unless there is a "value" for it to describe.
func (l *layout) inferLongForm() {
	isValue := func(col column.Column) bool { return col.IsUnnamedValue() && strings.HasPrefix(col.Key, "value") }
	for i := range l.columns {
		if l.columns[i].Role == column.MetricName && !l.has(isValue) {
			l.columns[i].Role = column.Scope
		}
	}
}

// inferGPUMemory takes plain "memory" for the GPU's, in a table whose rows are GPUs.
func (l *layout) inferGPUMemory() {
	rowsAreGPUs := l.has(func(col column.Column) bool { return col.Prefix == column.GPUPrefix })
	hasGPUMemory := l.has(func(col column.Column) bool { return col.Metric == catalog.GPUMemory })
	if !rowsAreGPUs || hasGPUMemory {
		return
	}
	for i := range l.columns {
		col := &l.columns[i]
		isPlain := col.Subject == "" && (col.Rank == column.General || col.Role == column.Limit)
		if col.Metric == catalog.Memory && isPlain {
			col.Metric = catalog.GPUMemory
		}
	}
}

// inferFromRow corrects the roles that the names of the columns leave open, by what a row has in them.
func (l *layout) inferFromRow(cells []string) {
	hasTime := l.first(column.Time) >= 0
	hasNamedValue := l.has(func(col column.Column) bool { return col.IsNamedValue() })
	hasNamedMemory := l.has(func(col column.Column) bool { return col.IsNamedValue() && col.InBytes() })
	hasKnownValue := hasNamedValue ||
		l.has(func(col column.Column) bool { return col.Role == column.Value && col.Understood })
	for i, cell := range cells {
		col := &l.columns[i]
		used, _, isSize := numbers.ParseUsage(cell)
		isUnexplained := col.IsUnnamedValue() && !col.Unit.Known()
		isUnknown := col.Role == column.Ignored && !col.Understood
		isName := col.Role == column.Name || col.Role == column.Scope && col.Prefix == ""
		isText := !isSize && !numbers.IsMissing(cell)
		switch {
		case !hasTime && (isUnexplained || isUnknown) && times.LooksLikeTime(cell, i == 0 && len(cells) > 1):
			col.Role = column.Time
		case col.Role == column.Ignored && !hasNamedValue && used.Unit.Known():
			l.unrelated = append(l.unrelated, col.Header)
		case col.IsUnnamedValue() && col.Header == "":
			col.Role = column.Ignored // a data frame's index
		case isUnexplained && isText && !mentionsSize().MatchString(cell):
			col.Role = roleOfText(cell)
		case isUnexplained && isSize && !used.Unit.Known() && hasNamedMemory:
			col.Role = column.Ignored
		case col.Prefix == column.GPUPrefix && used.Unit.Known() && col.Key == "gpu":
			col.Measure(catalog.GPUMemory, column.General)
			col.Prefix = ""
		case col.Prefix == column.GPUPrefix && strings.HasSuffix(cell, "%"):
			*col = column.Named(col.Header) // it is how busy the GPU was
		case isName && isSize && (!hasKnownValue || used.Unit.Known()):
			// A wide table may have a column of sizes that is headed "agent".
			col.Measure(catalog.Memory, column.Unnamed)
			col.Subject = col.Header
		case col.Metric == catalog.SeriesCount && isText:
			// A long table may have a column of names that is headed "series".
			col.Role = column.Name
			col.Metric = ""
		}
	}
}

// mentionsSize matches a size with a remark, such as "about 1 MiB".
var mentionsSize = text.Regexp(`(^|[ :~])[\d.,]+ ?[kKMGT]i?B($|[^/\w)])`)

func roleOfText(cell string) column.Role {
	if numbers.IsDigit(cell[0]) {
		return column.Ignored
	}
	return column.Tag
}

func (l *layout) applyChoices(choices []column.Choice) {
	for _, choice := range choices {
		l.vacate(choice.Role)
	}
	for _, choice := range choices {
		if choice.Role == column.Total {
			l.askForTotal(choice)
			continue
		}
		i := choice.Find(l.columns)
		if i < 0 {
			l.err = text.LineError(l.line, "%s %s is none of the columns, which are %s",
				choice.Flag, text.Quote(choice.Column), text.QuoteList(l.names()))
			continue
		}
		l.columns[i].Choose(choice.Role)
	}
}

// vacate takes a role from the columns that have it, so that the user's choice has it alone.
func (l *layout) vacate(role column.Role) {
	for i := range l.columns {
		switch col := &l.columns[i]; {
		case role == column.Name && col.Role == column.Name:
			col.Role = column.Scope // it still tells series apart
		case role == column.Name && col.Role == column.Command, col.Role == role:
			col.Role = column.Ignored
		}
	}
}

func (l *layout) dropOutranked() {
	best := column.BestRanks{}
	for _, col := range l.columns {
		if col.Role == column.Value {
			best.Add(col.Subject, &col)
		}
	}
	for i := range l.columns {
		col := &l.columns[i]
		if col.Role != column.Value || !best.HasBetter(col.Subject, col) {
			continue
		}
		col.Role = column.Ignored
		if col.Rank != column.Unnamed || col.Unit.Known() {
			l.outranked = append(l.outranked, col.Header)
		}
	}
}

func (l *layout) indexColumns() {
	l.id = l.first(column.ID)
	l.threadID = l.first(column.ThreadID)
	l.metricName = l.first(column.MetricName)
	l.unitName = l.first(column.UnitName)
	l.tag = l.first(column.Tag)
	l.name = l.bestName()
	// With no PID, a command's arguments are all that can tell two processes apart.
	if l.id < 0 && l.namedByCommand() {
		l.tag = l.name
	}
	l.cpu = slices.IndexFunc(l.columns, func(col column.Column) bool {
		return !l.dialect.FreeForm && strings.HasPrefix(column.Normalize(col.Header), "cpu")
	})

	seenKeys := map[string]bool{}
	for i := range l.columns {
		switch col := &l.columns[i]; {
		case i == l.name:
		case col.Role == column.Time:
			l.times = append(l.times, i)
		case col.Role == column.Limit:
			l.limits = append(l.limits, i)
		case col.Role == column.Scope, col.Role == column.Name:
			l.scopes = append(l.scopes, i)
		case col.Role == column.Value && seenKeys[col.Key]:
			l.values = append(l.values, i)
			col.Labels = []string{positionName(i)}
			col.Key += positionName(i)
		case col.Role == column.Value:
			l.values = append(l.values, i)
			seenKeys[col.Key] = true
		}
	}
}

// positionName names a column that has no header of its own.
func positionName(index int) string {
	return fmt.Sprintf("column %d", index+1)
}

// bestName returns the column that names the series, or -1.
func (l *layout) bestName() int {
	roles := []column.Role{column.Name, column.Command}
	// A host or GPU names a series only when no process or metric does.
	if l.id < 0 && l.metricName < 0 {
		roles = append(roles, column.Scope)
	}
	for _, role := range roles {
		best := -1
		for i, col := range l.columns {
			if col.Role == role && (best < 0 || col.NameOrder < l.columns[best].NameOrder) {
				best = i
			}
		}
		if best >= 0 {
			return best
		}
	}
	return -1
}

func (l *layout) namedByCommand() bool {
	return l.name >= 0 && l.columns[l.name].Role == column.Command
}
