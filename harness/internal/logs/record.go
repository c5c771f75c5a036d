package logs

import (
	"path"
	"strings"
)

// A round is one pass of a loop that printed no times.
type round struct{ rows, rowsBefore int }

// record files a row's readings under their tracks.
func (r *textReader) record(l *layout, w row, s stamp, readings []reading) {
	r.tally(l, w, s)
	name, command := "", ""
	if l.name >= 0 {
		if name = w.cells[l.name]; l.columns[l.name].role == roleCommand {
			command, name = name, programName(name)
		}
	}
	tracks := r.rowTracks[:0]
	for _, v := range readings {
		tracks = append(tracks, r.trackFor(l, w.cells, name, v.col))
	}
	if r.rowTracks = tracks; r.err != nil {
		return
	}
	at := r.tickFor(l, w, s, tracks[0])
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

func (limit *column) limits(value *column) bool {
	return inBytes(value.metric) && limit.metric == value.metric && (limit.subject == "" || limit.subject == value.subject)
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
	key := append(r.key[:0], col.key...)
	if l.guessed {
		key = append(key, l.shape...)
	}
	if l.id >= 0 {
		key = append(append(key, 0), cells[l.id]...)
	}
	if l.id < 0 || l.name >= 0 && l.columns[l.name].role != roleCommand {
		key = append(append(key, 0), name...)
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

// tickFor returns the tick of a row whose first reading belongs to t.
func (r *textReader) tickFor(l *layout, w row, s stamp, t *track) int {
	ticks := &r.timeline.ticks
	last := ticks.len() - 1
	at := r.now
	switch {
	case s.kind != untimed:
		if l.format.printsFractions() {
			s.traits &^= doubtPoint | doubtComma
		}
		// Running totals are kept by tick, and may differ from row to row.
		if at = last; last < 0 || ticks.at(last).stamp != s || l.processTotal >= 0 || l.scrapeTotal >= 0 {
			at = r.timeline.add(s, r.line, fromRow)
		}
		if t.lastTick() == at {
			r.repeats++
		}
		if w.lead.kind != untimed {
			r.now = at
		}
	case at < 0:
		at = r.startRound(tick{})
	case t.lastTick() == at || r.replacesProcess(t):
		r.repeats++
		at = r.startRound(*ticks.at(at))
	}
	r.round.rows++
	r.lastSeen[t.name] = at
	ticks.at(at).used = true
	return at
}

func (r *textReader) startRound(like tick) int {
	r.now, r.round = r.timeline.add(like.stamp, r.line, like.from), round{rowsBefore: r.round.rows}
	return r.now
}

// replacesProcess is true when, in a log with no times, a new PID turns up
// under an old name after the round is full: it opens the next round.
func (r *textReader) replacesProcess(t *track) bool {
	if len(t.samples) > 0 || r.timeline.ticks.at(r.now).kind != untimed {
		return false
	}
	seen, ok := r.lastSeen[t.name]
	return ok && seen == r.now && r.round.rowsBefore > 0 && r.round.rows >= r.round.rowsBefore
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
