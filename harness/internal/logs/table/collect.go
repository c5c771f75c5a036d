package table

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// collect adds a row's values to their tracks.
func (r *reader) collect(l *layout, w row, stamp times.Stamp, values []value) {
	r.countRow(l)
	r.observeMarks(l, w.cells, stamp)
	name, command := l.nameAndCommand(w.cells)
	tracks := r.trackBuffer[:0]
	for i := range values {
		tracks = append(tracks, r.trackFor(l, w.cells, name, values[i].column))
	}
	r.trackBuffer = tracks
	if r.Err() != nil {
		return
	}
	moment := r.momentFor(l, w, stamp, tracks)
	r.collectTotals(l, w.cells, moment)

	for i, t := range tracks {
		v := &values[i]
		// A zombie has no memory, and has lost its name too.
		if command != t.Command && v.Used.Value > 0 && (!r.mayBeCut || t.Len() == 0) {
			t.Name = strings.Clone(name)
			t.Command = strings.Clone(command)
		}
		v.Moment = moment
		if l.tag >= 0 {
			v.Tag = w.cells[l.tag]
		}
		l.readLimit(w.cells, v)
		if r.mayBeCut {
			r.AddUnlessCut(t, &v.Reading, r.text)
		} else {
			r.Add(t, &v.Reading)
		}
	}
}

// collectGap gives a moment to a row with no values, so that --interval does not move the later rows up.
func (r *reader) collectGap(l *layout, w row) {
	name, _ := l.nameAndCommand(w.cells)
	tracks := r.trackBuffer[:0]
	for _, i := range l.values {
		tracks = append(tracks, r.trackFor(l, w.cells, name, &l.columns[i]))
	}
	if l.metricName < 0 {
		moment := r.momentFor(l, w, times.Stamp{}, tracks)
		r.Timeline.At(moment).Gap = true
	}
}

// countGaps tells the track of each cell that has no value. The values are those that the row does have.
func (r *reader) countGaps(l *layout, cells []string, values []value) {
	if len(values) == len(l.values) {
		return
	}
	name, _ := l.nameAndCommand(cells)
	present := map[string]bool{}
	for _, v := range values {
		present[v.column.Subject] = true
	}
	for _, i := range l.values {
		col := r.valueColumn(l, i, cells)
		if col.Role == column.Value && numbers.IsMissing(cells[i]) {
			r.trackFor(l, cells, name, col).AddGap(len(values) > 0 && !present[col.Subject])
		}
	}
}

// readLimit gives a value the limit that another column of its row has for it.
func (l *layout) readLimit(cells []string, v *value) {
	for _, i := range l.limits {
		limit, ok := numbers.ParseSize(cells[i])
		if !ok || !l.columns[i].IsLimitOf(v.column) {
			continue
		}
		if !limit.Unit.Known() {
			limit.Unit = l.columns[i].Unit
		}
		v.Limit = limit
	}
}

func (l *layout) nameAndCommand(cells []string) (name, command string) {
	switch {
	case l.name < 0:
		return "", ""
	case l.namedByCommand():
		return ProgramName(cells[l.name]), cells[l.name]
	}
	return cells[l.name], ""
}

func (r *reader) countRow(l *layout) {
	if l.rows == 0 {
		r.layouts = append(r.layouts, l)
	}
	l.rows++
	r.rows++
	r.hasHeadedRows = r.hasHeadedRows || l.origin != fromPosition
}

// observeMarks passes on what a row shows about the decimal mark, apart from its values.
func (r *reader) observeMarks(l *layout, cells []string, stamp times.Stamp) {
	if l.separator == ';' {
		r.Marks.Semicolons = true
	}
	if l.dialect.NeverGroups {
		return
	}
	if stamp.HasAmbiguousMark() {
		r.Marks.AddAmbiguity(r.rowTime.number.Ambiguous, numbers.Ambiguity{Line: r.line, Text: r.rowTime.text})
	}
	r.Marks.Observe(r.rowTime.number)

	// Columns that are not read show the decimal mark as well as any.
	const enoughRows = 100
	if l.rows > enoughRows {
		return
	}
	for i, cell := range cells {
		if l.columns[i].Role != column.Ignored || !l.columns[i].Understood {
			continue
		}
		if n, ok := numbers.Parse(strings.TrimRight(cell, " %")); ok {
			r.Marks.Observe(n)
		}
	}
}

// trackFor returns the track of one of a row's values, and opens it if it is new.
func (r *reader) trackFor(l *layout, cells []string, name string, col *column.Column) *samples.Track {
	r.keyBuffer = l.appendRowKey(append(r.keyBuffer[:0], col.Key...), cells, name)
	t := r.Track(r.keyBuffer)
	if t == nil {
		t = l.newTrack(cells, name, col)
		if l.hasLegends {
			t.Legend = r.legend(l, name)
		}
		r.Open(r.keyBuffer, t, r.line)
		r.trackLayouts[t] = l
		for range l.leadingGaps {
			t.AddGap(false)
		}
	}
	return t
}

// appendRowKey appends what tells the subject of a row from those of other rows.
func (l *layout) appendRowKey(key []byte, cells []string, name string) []byte {
	if l.id >= 0 {
		key = appendKeyPart(key, cells[l.id])
	}
	// A command may change while its PID stays, so then it is no part of the key.
	if l.id < 0 || l.name >= 0 && !l.namedByCommand() {
		if l.dialect.FreeForm {
			name = strings.ToLower(name) // it may have been typed by hand
		}
		key = appendKeyPart(key, name)
	}
	for _, i := range l.scopes {
		key = appendKeyPart(key, cells[i])
	}
	return key
}

func appendKeyPart(key []byte, part string) []byte {
	return append(append(key, 0), part...)
}

// newTrack copies the texts that it keeps, so that they do not hold whole lines in memory.
func (l *layout) newTrack(cells []string, name string, col *column.Column) *samples.Track {
	t := &samples.Track{
		Row:         string(l.rowOwner(nil, cells)),
		Column:      col,
		Conventions: &l.dialect.Conventions,
		Table: &samples.TableOrigin{
			Headerless: l.origin == fromPosition,
			CountsRows: l.metricName >= 0 || col.Key == l.columns[l.values[0]].Key,
		},
	}
	if l.name >= 0 {
		t.Name = l.columns[l.name].Label(strings.Clone(name))
	}
	if l.id >= 0 && !numbers.IsMissing(cells[l.id]) {
		t.ID = l.columns[l.id].Label(strings.Clone(cells[l.id]))
	}
	if l.tag >= 0 {
		t.Table.TagHeader = l.columns[l.tag].Header
	}
	for _, i := range l.scopes {
		t.Labels = append(t.Labels, l.columns[i].Label(strings.Clone(cells[i])))
	}
	return t
}
