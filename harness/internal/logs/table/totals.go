package table

import (
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// inferEpochs takes a column headed "epoch" for a training loop's count, if it is too small for a time
// since 1970. It is still the time if --time-unit gives it a unit and there is no other.
func (l *layout) inferEpochs(cells []string, hasTimeUnit bool) {
	const mostEpochs = 1e8
	for i := range l.columns {
		col := &l.columns[i]
		if col.Role != column.Time || column.ReadEvents(col.Header).Certainty == column.NotEvents {
			continue
		}
		n, isNumber := numbers.Parse(countIn(cells[i]))
		isOtherTime := func(other column.Column) bool { return other.Role == column.Time && other.Key != col.Key }
		if isNumber && n.Value < mostEpochs && (l.has(isOtherTime) || !hasTimeUnit) {
			col.Role = column.Ignored
		}
	}
}

// askForTotal applies a --trigger. It is no error if no column matches, since other rows may have the total.
func (l *layout) askForTotal(choice column.Choice) {
	chosen := choice.Find(l.columns)
	for i := range l.columns {
		switch col := &l.columns[i]; {
		case i != chosen && !col.IsCalled(choice.Column):
		case col.Role == column.Time, col.IsNamedValue() && col.InBytes() && l.origin != fromPosition:
			l.err = text.LineError(l.line, "--trigger %s is no running total, since it holds the times or "+
				"the memory: name a column that counts all events so far", text.Quote(choice.Column))
		default:
			col.Ask(choice.Column)
		}
	}
}

// findTotals lists the columns that may be running totals, going by their headers and one row.
func (l *layout) findTotals(cells []string, options samples.Options) {
	isLong := l.first(column.MetricName) >= 0
	for i := range l.columns {
		col := &l.columns[i]
		isLongValue := isLong && col.Role == column.Value
		mayGuess := len(options.Triggers) == 0 && !isLongValue
		if mayGuess {
			l.guessEvents(col, mayBeCount(cells[i]))
		}
		// With --unit, a column of bare numbers is memory unless its header leaves no doubt.
		isMemory := col.Role == column.Value && (options.Unit != "" || col.Unit.Known())
		if col.Role == column.Total || mayGuess && col.Events.Certainty != column.NotEvents && !isMemory {
			l.totals = append(l.totals, i)
		}
	}
}

func mayBeCount(cell string) bool {
	n, isNumber := numbers.Parse(countIn(cell))
	return isNumber && (n.Ambiguous != 0 || n.Value == math.Trunc(n.Value)) || numbers.IsMissing(cell)
}

// guessEvents says what a column with no other use would count. A column of unnamed values
// stays one too, since only the whole log shows whether they have a unit.
func (l *layout) guessEvents(col *column.Column, startsWithCount bool) {
	if col.Role != column.Ignored && !col.IsUnnamedValue() {
		return
	}
	events, seen := l.events[col.Header]
	if !seen {
		events = column.ReadEvents(col.Header)
		if len(l.events) < maxColumns {
			l.events[col.Header] = events
		}
	}
	// A tool's own columns are known, so only a script can have added a total.
	if events.Certainty == column.MaybeEvents && (!l.dialect.FreeForm || l.origin == fromPosition || !startsWithCount) {
		return
	}
	col.Events = events
	// A service may be called "inference", but "inferences" are counted.
	isCounted := events.Marked || strings.HasSuffix(col.Key, "s")
	if events.Certainty == column.UsualEvents && isCounted && startsWithCount {
		col.Role = column.Total
	}
}

// countIn is 120 for 120/5000, as a progress line has it.
func countIn(cell string) string {
	count, goal, found := strings.Cut(cell, "/")
	if found && numbers.IsInteger(goal) {
		return count
	}
	return cell
}

// describeTotal says whether a metric of a long table may be a running total.
func (r *reader) describeTotal(l *layout, col *column.Column) {
	if len(r.Options.Triggers) == 0 {
		l.guessEvents(col, true)
		return
	}
	col.Events = column.Events{}
	if i := slices.IndexFunc(r.Options.Triggers, col.IsCalled); i >= 0 {
		col.Ask(r.Options.Triggers[i])
	}
}

// collectTotals adds a row's running totals to their counters.
func (r *reader) collectTotals(l *layout, cells []string, moment int) {
	longTotal := r.longTotal(l, cells)
	if len(l.totals) == 0 && longTotal == nil {
		return
	}
	r.keyBuffer = l.rowOwner(r.keyBuffer[:0], cells)
	tag := ""
	if l.tag >= 0 {
		tag = cells[l.tag]
	}
	if longTotal != nil {
		r.AddCell(r.Counter(string(r.keyBuffer), longTotal), moment, tag, cells[l.values[0]])
	}
	counters, seen := l.counters[string(r.keyBuffer)]
	if !seen {
		row := string(r.keyBuffer)
		for _, i := range l.totals {
			counters = append(counters, r.Counter(row, &l.columns[i]))
		}
		if len(l.counters) < samples.MaxSeries {
			l.counters[row] = counters
		}
	}
	for k, i := range l.totals {
		r.AddCell(counters[k], moment, tag, countIn(cells[i]))
	}
}

// longTotal returns the metric or the legend of a long table's row if that may be a running total, or nil.
func (r *reader) longTotal(l *layout, cells []string) *column.Column {
	var col *column.Column
	switch {
	case l.metricName >= 0 && len(l.values) > 0:
		col = r.valueColumn(l, l.values[0], cells)
	case l.hasLegends:
		col = r.legend(l, cells[l.name])
	default:
		return nil
	}
	if col.Events.Certainty == column.NotEvents || l.unitName >= 0 && numbers.IsUnit(cells[l.unitName]) {
		return nil
	}
	if used, _, _ := numbers.ParseUsage(cells[l.values[0]]); used.Unit.Known() {
		return nil
	}
	return col
}

// findLegends recognises a table such as Series;Time;Value, where a name may be that of a running total.
func (l *layout) findLegends() {
	if l.name < 0 || l.metricName >= 0 || len(l.values) != 1 || len(l.totals) > 0 {
		return
	}
	key := l.columns[l.name].Key
	l.hasLegends = (key == "series" || key == "name") && l.columns[l.values[0]].IsUnnamedValue()
}

// legend describes a name in such a table. Its role is Total only if its rows cannot be samples.
func (r *reader) legend(l *layout, name string) *column.Column {
	if col := l.metricColumns[name]; col != nil {
		return col
	}
	col := column.Describe(strings.Clone(name))
	r.describeTotal(l, &col)
	mayBeMemory := r.Options.Unit != "" || l.columns[l.values[0]].Unit.Known()
	switch {
	case col.Role == column.Total:
	case mayBeMemory:
		col.Events = column.Events{}
	case col.Events.Certainty == column.UsualEvents:
		col.Role = column.Total
	}
	if len(l.metricColumns) < samples.MaxSeries {
		l.metricColumns[col.Header] = &col
	}
	return &col
}

// rowOwner appends the Track.Row of a row. A legend is no part of it, since the total's is not the memory's.
func (l *layout) rowOwner(key []byte, cells []string) []byte {
	name, _ := l.nameAndCommand(cells)
	if l.hasLegends {
		name = ""
	}
	return l.appendRowKey(key, cells, name)
}

// readTotalRow takes a row of a long table that has a running total, and so no sample.
func (r *reader) readTotalRow(l *layout, w row, stamp times.Stamp) bool {
	if r.longTotal(l, w.cells) == nil || r.current != l && !l.certain {
		return false
	}
	if !w.standalone {
		r.current = l
	}
	switch {
	case stamp.Known():
		r.observeMarks(l, w.cells, stamp)
		r.collectTotals(l, w.cells, r.ownMoment(l, w, stamp, nil))
	case r.moment >= 0:
		r.collectTotals(l, w.cells, r.moment)
	}
	return true
}

// readTotalLine takes the totals of a line of pairs that has no memory, such as "12:00:01 step=40 loss=0.3".
// It must have the kind of time that the samples before it have.
func (r *reader) readTotalLine(l *layout, w row) bool {
	isNamed := func(i int) bool { return l.columns[i].Events.Certainty > column.MaybeEvents }
	if l == nil || len(l.values) > 0 || r.rows == 0 || !slices.ContainsFunc(l.totals, isNamed) {
		return false
	}
	stamp, _ := r.readTime(l, w)
	last := r.Timeline.At(r.Timeline.Len() - 1)
	if !stamp.Known() || stamp.Kind != last.Kind || last.Source != times.FromRow {
		return false
	}
	r.collectTotals(l, w.cells, r.ownMoment(l, w, stamp, nil))
	return true
}
