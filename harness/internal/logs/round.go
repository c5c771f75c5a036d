package logs

import "slices"

// A round is one pass of a loop that printed no times.
type round struct{ rows, rowsBefore int }

// tickFor returns the tick of a row that feeds the given tracks.
func (r *textReader) tickFor(l *layout, w row, s stamp, tracks []*track) int {
	hasRowAt := func(at int) bool { return slices.ContainsFunc(tracks, func(t *track) bool { return t.lastTick == at }) }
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
		if hasRowAt(at) {
			r.repeats++
		}
		if w.lead.kind != untimed {
			r.now = at
		}
	case at < 0:
		at = r.startRound(tick{})
	case hasRowAt(at) || r.replacesProcess(tracks[0]):
		r.repeats++
		at = r.startRound(*ticks.at(at))
	}
	r.round.rows++
	if s.kind == untimed {
		r.lastSeen[tracks[0].name] = at
	}
	for _, t := range tracks {
		t.lastTick = at
	}
	return at
}

func (r *textReader) startRound(like tick) int {
	r.now, r.round = r.timeline.add(like.stamp, r.line, like.from), round{rowsBefore: r.round.rows}
	return r.now
}

// replacesProcess is true when, in a log with no times, a new PID turns up
// under an old name after the round is full: it opens the next round.
func (r *textReader) replacesProcess(t *track) bool {
	if t.lastTick >= 0 || r.timeline.ticks.at(r.now).kind != untimed {
		return false
	}
	seen, ok := r.lastSeen[t.name]
	return ok && seen == r.now && r.round.rowsBefore > 0 && r.round.rows >= r.round.rowsBefore
}
