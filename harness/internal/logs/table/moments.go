package table

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// iterations follows the shell loop that wrote rows with no times of their own. The
// rows of one iteration share a moment, and a series that comes again starts the next.
type iterations struct {
	// rows counts those of the current iteration.
	rows         int
	previousRows int
	// lastMoments has the moment of the last such row under each name.
	lastMoments map[string]int
}

// momentFor returns the moment of a row that adds to the given tracks.
func (r *reader) momentFor(l *layout, w row, stamp times.Stamp, tracks []*samples.Track) int {
	var moment int
	if stamp.Known() {
		moment = r.ownMoment(l, w, stamp, tracks)
	} else {
		moment = r.sharedMoment(tracks)
	}
	r.iterations.rows++
	for _, t := range tracks {
		t.LastMoment = moment
	}
	return moment
}

// ownMoment is momentFor for a row that has a time.
func (r *reader) ownMoment(l *layout, w row, stamp times.Stamp, tracks []*samples.Track) int {
	if l.dialect.NeverGroups {
		stamp = stamp.WithDecimalMark()
	}
	moment := r.Timeline.Len() - 1
	if moment < 0 || r.Timeline.At(moment).Stamp != stamp {
		moment = r.Timeline.Add(stamp, r.line, times.FromRow)
	}
	switch {
	case !hasRowAt(tracks, moment):
	case l.origin == fromDialect && !l.dialect.FreeForm && tracks[0].Name != "":
		// A tool lists each of its subjects once, so this is its next listing.
		moment = r.Timeline.Add(stamp, r.line, times.FromRow)
		r.Timeline.At(moment).StartsListing = true
	default:
		r.Timeline.HasRepeats = true
	}
	if w.leadingTime.Known() {
		r.moment = moment
	}
	return moment
}

// sharedMoment is momentFor for a row that has no time.
func (r *reader) sharedMoment(tracks []*samples.Track) int {
	switch {
	case r.moment < 0:
		r.startIteration(times.Stamp{}, times.FromRow)
	case hasRowAt(tracks, r.moment), r.replacesProcess(tracks[0]):
		r.Timeline.HasRepeats = true
		previous := r.Timeline.At(r.moment)
		r.startIteration(previous.Stamp, previous.Source)
	}
	r.iterations.lastMoments[tracks[0].Name] = r.moment
	return r.moment
}

func hasRowAt(tracks []*samples.Track, moment int) bool {
	return slices.ContainsFunc(tracks, func(t *samples.Track) bool { return t.LastMoment == moment })
}

func (r *reader) startIteration(stamp times.Stamp, source times.Source) {
	r.moment = r.Timeline.Add(stamp, r.line, source)
	r.iterations.previousRows = r.iterations.rows
	r.iterations.rows = 0
}

// replacesProcess finds a restart in a log with no times: a new PID under a name that
// this iteration already has, when the iteration is as long as the last one was.
func (r *reader) replacesProcess(t *samples.Track) bool {
	if t.LastMoment >= 0 || t.Conventions.EachPID || r.Timeline.At(r.moment).Known() {
		return false
	}
	lastMoment, seen := r.iterations.lastMoments[t.Name]
	isFull := r.iterations.previousRows > 0 && r.iterations.rows >= r.iterations.previousRows
	return seen && lastMoment == r.moment && isFull
}
