package checks

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// slowestCollection is assumed where nothing shows an agent's interval. It is twice dcgm-exporter's default.
	slowestCollection = record.Millis(60_000)
	// movesPerCollection is more than the scrapes that can see a page move during one slow collection.
	movesPerCollection = 4
	// Moves that are separateMoves and a reading apart, twice in a row, are not the parts of one collection.
	separateMoves = record.Millis(2000)
	// delaysPerInterval times the longest delay bounds the interval, as a change waits half of one on average.
	delaysPerInterval = 4
	// sureDelays are too many to have all been short by luck.
	sureDelays = 4
	// A page of stillFamilies about GPUs has power or a temperature, which vary from one collection to the next.
	// If none has moved in stillPage, which is four of dcgm-exporter's default intervals, there was no collection.
	stillFamilies = 5
	stillPage     = record.Millis(120_000)
)

// paceFinder works out how often an agent collects. It takes all its figures, and its page, to be collected together.
type paceFinder struct {
	// stated is the header's interval, and shownBound the least that the run has shown it to be under. Zero is unknown.
	stated, shownBound record.Millis
	reading            record.Millis

	// moves are the latest times at which its page moved.
	moves []record.Millis
	// richFrom and richTo are the first and last scrapes of a page with stillFamilies.
	richFrom, richTo record.Millis
}

func (f *paceFinder) pace() pace {
	return pace{interval: cmp.Or(f.stated, f.shownBound, slowestCollection), reading: f.reading}
}

// bound notes that the interval is no longer than a time. Zero says nothing.
func (f *paceFinder) bound(most record.Millis) {
	if most > 0 && (f.shownBound == 0 || most < f.shownBound) {
		f.shownBound = most
	}
}

func (f *paceFinder) addPage(now record.Millis, page *record.Page) {
	if page.GPU.All >= stillFamilies {
		f.richFrom = cmp.Or(f.richFrom, now)
		f.richTo = now
	}
	if !page.Moved || page.GPU.All == 0 {
		return
	}
	if n := len(f.moves); n >= 2 {
		earlier, later := f.moves[n-1]-f.moves[n-2], now-f.moves[n-1]
		if min(earlier, later) >= separateMoves+f.reading {
			f.bound(max(earlier, later) + f.reading)
		}
	}
	f.moves = append(f.moves, now)
	if len(f.moves) > movesPerCollection {
		f.bound(now - f.moves[0])
		f.moves = slices.Delete(f.moves, 0, 1)
	}
}

// pageStoodStill reports whether nothing on its page ever moved, for longer than a slow agent explains.
func (f *paceFinder) pageStoodStill() bool {
	return f.stated == 0 && len(f.moves) == 0 && f.richTo-f.richFrom >= stillPage
}

// addFigure takes what a figure's changes show, and how it did if it is taken to be slow.
func (f *paceFinder) addFigure(t *track, sightings []sighting) {
	gap := t.shortGap()
	if gap > 0 {
		f.bound(gap + f.reading)
	}
	// A figure that changes only with the load has long gaps. How soon it followed then says more.
	delays := delaysUntilStuck(t, sightings)
	if len(delays) < 2 {
		return
	}
	longest := slices.Max(delays)
	most := delaysPerInterval * (longest + f.reading)
	if len(delays) >= sureDelays {
		f.bound(most)
	} else if longest <= f.reading {
		f.bound(max(most, gap/2))
	}
}

// delaysUntilStuck gives how long a figure took to show each new level. It gives none
// for one that missed a level and then moved again, as a slow agent's does.
func delaysUntilStuck(t *track, sightings []sighting) (delays []record.Millis) {
	for i, s := range sightings {
		if s.outcome != levelSeen {
			if t.at(t.until).from > s.from {
				return nil
			}
			break
		}
		if i > 0 && s.shown.from >= sightings[i-1].to && s.differsFrom(sightings[i-1].level) {
			delays = append(delays, max(0, s.shown.from-s.from))
		}
	}
	return delays
}

// describe is a clause on the interval that was allowed for.
func (f *paceFinder) describe() string {
	switch {
	case f.stated > 0:
		return "it collects every " + duration(f.stated)
	case f.shownBound > 0:
		return "it was seen to collect at least every " + duration(f.shownBound)
	}
	return "nothing shows how often it collects, so " + duration(slowestCollection) + " is assumed"
}
