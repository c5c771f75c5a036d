package logs

import (
	"path"
	"strings"
)

// record files a row's readings under their tracks.
func (r *textReader) record(l *layout, w row, s stamp, readings []reading) {
	r.tally(l, w, s)
	name, command := l.nameIn(w.cells)
	tracks := r.rowTracks[:0]
	for _, v := range readings {
		tracks = append(tracks, r.trackFor(l, w.cells, name, v.col))
	}
	if r.rowTracks = tracks; r.err != nil {
		return
	}
	at := r.tickFor(l, w, s, tracks)
	if l.processTotal >= 0 || l.scrapeTotal >= 0 {
		r.setTotals(at, total(w.cells, l.processTotal), total(w.cells, l.scrapeTotal))
	}
	for i, v := range readings {
		t := tracks[i]
		if command != t.command && v.used.value > 0 { // a zombie loses its name
			t.name, t.command = strings.Clone(name), strings.Clone(command)
		}
		for _, j := range l.limits {
			if limit, ok := parseSize(w.cells[j]); ok && l.columns[j].limits(v.col) {
				if v.limit = limit; !limit.unit.known() {
					v.limit.unit = l.columns[j].unit
				}
			}
		}
		added := sample{tick: int32(at)}
		if l.tag >= 0 {
			added.tag = r.tags.number(w.cells[l.tag])
		}
		r.add(t, added, v, r.line)
		if r.mayBeCut && strings.HasSuffix(w.cells[len(w.cells)-1], v.text) {
			r.dropIfCut(t, r.line)
		}
	}
}

// recordGap lets a row with no values take its turn, so that --interval does
// not move the later rows up.
func (r *textReader) recordGap(l *layout, w row) {
	name, _ := l.nameIn(w.cells)
	tracks := r.rowTracks[:0]
	for _, i := range l.values {
		tracks = append(tracks, r.trackFor(l, w.cells, name, &l.columns[i]))
	}
	if l.metric < 0 {
		r.timeline.ticks.at(r.tickFor(l, w, stamp{}, tracks)).gap = true
	}
}

func (l *layout) nameIn(cells []string) (name, command string) {
	switch {
	case l.name < 0:
		return "", ""
	case l.columns[l.name].role == roleCommand:
		return programName(cells[l.name]), cells[l.name]
	}
	return cells[l.name], ""
}

func (r *textReader) tally(l *layout, w row, s stamp) {
	if r.rows++; l.guessed {
		r.guessedRows++
	}
	if l.rows++; l.rows == 1 {
		r.layouts = append(r.layouts, l)
		r.marks.semicolons = r.marks.semicolons || l.separator == ';'
	}
	if l.format.printsFractions() {
		return
	}
	if s.has(doubtPoint | doubtComma) {
		r.marks.doubt(r.timeNumber.doubt, doubtfulNumber{line: r.line, text: r.timeText})
	}
	r.marks.see(r.timeNumber)
	// Columns that are not read show the decimal mark as well as any.
	const enoughRows = 100
	for i := 0; i < len(w.cells) && l.rows <= enoughRows; i++ {
		if n, ok := parseNumber(strings.TrimRight(w.cells[i], " %")); ok && l.columns[i].role == roleNone && l.columns[i].understood {
			r.marks.see(n)
		}
	}
}

// limits is true when this limit column is that of the value column.
func (col *column) limits(value *column) bool {
	return inBytes(value.metric) && col.metric == value.metric && (col.subject == "" || col.subject == value.subject)
}

func total(cells []string, i int) float64 {
	if i >= 0 {
		if n, ok := parseNumber(cells[i]); ok && n.doubt != 0 {
			return thousandfold(n.value) // a count has no fractions
		} else if ok {
			return n.value
		}
	}
	return noTotal
}

func (r *textReader) trackFor(l *layout, cells []string, name string, col *column) *track {
	key := r.key[:0]
	key = append(key, col.key...)
	if l.guessed {
		key = append(key, l.shape...)
	}
	if l.id >= 0 {
		key = append(append(key, 0), cells[l.id]...)
	}
	if l.id < 0 || l.name >= 0 && l.columns[l.name].role != roleCommand {
		if key = append(key, 0); l.format.freeForm() {
			key = append(key, strings.ToLower(name)...) // as typed by hand
		} else {
			key = append(key, name...)
		}
	}
	for _, i := range l.scopes {
		key = append(append(key, 0), cells[i]...)
	}
	r.key = key
	if t := r.byKey[string(key)]; t != nil {
		return t
	}
	t := &track{name: strings.Clone(name), col: col, layout: l, format: l.format}
	if l.name >= 0 {
		t.name = l.columns[l.name].label(t.name)
	}
	if l.id >= 0 && !isMissing(cells[l.id]) {
		t.id = l.columns[l.id].label(strings.Clone(cells[l.id]))
	}
	for _, i := range l.scopes {
		t.labels = append(t.labels, l.columns[i].label(strings.Clone(cells[i])))
	}
	r.open(string(key), t, r.line)
	return t
}

func (col *column) label(cell string) string {
	if isInteger(cell) {
		return col.prefix + cell
	}
	return cell
}

// programName is "python" for "/usr/bin/python train.py", and "postgres" for
// "postgres: writer".
func programName(command string) string {
	name, _ := nextField(strings.TrimLeft(command, "\\_|`-─└├ \t"))
	if strings.IndexAny(name, "/.~") == 0 || strings.Contains(name, "bin/") {
		name = path.Base(name)
	}
	if name = strings.Trim(name, "[]():"); name == "" {
		return command
	}
	return name
}
