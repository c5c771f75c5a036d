package checks

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// collectionSlack is how late a collection may be, on a busy node.
	collectionSlack = record.Millis(1500)
	// noisyCollections must fall in a noisy level for one of them to be sure to match it.
	noisyCollections = 3
	// A figure that has had time to settle is wrong if it is off for these shares of the level.
	// A sample of utilization can be off by chance.
	offMemoryShare, offBusyShare = 0.25, 0.5
	// clearlyLonger sets a level apart from those that the agent is too slow for.
	clearlyLonger = 1.25
	// mostSeenLevels bounds the different levels that are remembered. Two are enough for a pass.
	mostSeenLevels = 32
	// wrongInARow levels fail a figure in a run of any length.
	wrongInARow = 2
)

// pace is how an agent's figures follow the GPU in time.
type pace struct {
	// interval is the most that there is between its collections.
	interval record.Millis
	// reading is the time between our readings of its figures.
	reading record.Millis
}

// lag is the oldest that a figure may be. An exporter and the daemon that it asks may each have a timer.
func (p pace) lag() record.Millis { return 2*p.interval + p.reading + collectionSlack }

// mustShow reports whether the agent is sure to have collected during a level, and we to have read that.
func (p pace) mustShow(l level) bool {
	collections := record.Millis(1)
	if l.noisy {
		collections = noisyCollections
	}
	return l.length() >= collections*(p.interval+p.reading)+collectionSlack
}

// comparison holds a track against levels. A value stands for value×scale − offset.
type comparison struct {
	quantity      quantity
	track         *track
	pace          pace
	scale, offset float64
}

// outcome is how a figure did in one level.
type outcome int

const (
	levelSeen outcome = iota
	// levelMissed is one that the figure did not show, where a slow agent or a gap in reading may be why.
	levelMissed
	levelWrong
)

// sighting is a level, and what the figure was for it.
type sighting struct {
	level
	outcome outcome
	shown   shown
}

func (c comparison) matches(l level, step shown) bool { return l.admits(step.value*c.scale - c.offset) }

// offShare is the share of the time that was read, from a time to the level's end, in which the figure was off.
func (c comparison) offShare(l level, from record.Millis) (share float64, longestOff shown) {
	var read, off, longest record.Millis
	for step, lasted := range c.track.between(from, l.to) {
		if math.IsNaN(step.value) {
			continue
		}
		read += lasted
		if !c.matches(l, step) {
			off += lasted
			if lasted >= longest {
				longest, longestOff = lasted, step
			}
		}
	}
	return float64(off) / float64(max(1, read)), longestOff
}

func (c comparison) sight(l level) sighting {
	limit := offMemoryShare
	if c.quantity == deviceBusy {
		limit = offBusyShare
	}
	settled := l.from + c.pace.lag()
	if l.to-settled >= confirmingPolls*c.pace.reading {
		if share, off := c.offShare(l, settled); share > limit {
			return sighting{l, levelWrong, off}
		}
	}

	// Of an agent that may be slower than the level, a late match could be of a later level like it.
	deadline := l.to + c.pace.reading
	if c.pace.mustShow(l) {
		deadline = max(deadline, settled)
	}
	for step := range c.track.between(l.from, deadline) {
		if !c.matches(l, step) {
			continue
		}
		// It must stay, for a figure can pass through the right value by chance.
		middle := l.to - l.length()/2
		if share, off := c.offShare(l, max(step.from, min(settled, middle))); share > limit {
			return sighting{l, levelMissed, off}
		}
		return sighting{l, levelSeen, step}
	}
	if c.pace.mustShow(l) && c.track.readThroughout(l.from, deadline) {
		return sighting{l, levelWrong, c.track.at(l.to)}
	}
	end := l.to
	if end-c.track.until <= c.pace.reading+collectionSlack {
		end = min(end, c.track.until) // a run's last poll may come after its last reading
	}
	return sighting{l, levelMissed, c.track.at(end)}
}

// sightings leaves out the time before the agent's first value.
func (c comparison) sightings(levels []level) (all []sighting) {
	for _, l := range levels {
		l.from = max(l.from, c.track.firstAt)
		if c.track.hasValue && l.length() >= shortestLevel {
			all = append(all, c.sight(l))
		}
	}
	return all
}

func (c comparison) tally(levels []level) (t levelTally) {
	t.add(c.sightings(levels))
	return t
}

// levelTally sums up how a figure did in the levels so far.
type levelTally struct {
	levels, missed, wrong int
	time, wrongTime       record.Millis
	longestMissed         sighting
	firstWrong            sighting
	// seen has the longest of each different level that it showed.
	seen []level
	// These count from when it last moved to a right value.
	missedSince, wrongSince int
	mostWrongInARow         int
	previousEnd             record.Millis
}

func (t *levelTally) add(sightings []sighting) {
	for _, s := range sightings {
		t.levels++
		t.time += s.length()
		switch s.outcome {
		case levelSeen:
			t.addSeen(s)
		case levelMissed:
			t.missed++
			t.missedSince++
			if s.length() > t.longestMissed.length() {
				t.longestMissed = s
			}
		case levelWrong:
			if t.wrong == 0 {
				t.firstWrong = s
			}
			t.wrong++
			t.wrongSince++
			t.wrongTime += s.length()
			t.mostWrongInARow = max(t.mostWrongInARow, t.wrongSince)
		}
		t.previousEnd = s.to
	}
}

func (t *levelTally) addSeen(s sighting) {
	if s.shown.from >= t.previousEnd {
		t.missedSince = 0
		t.wrongSince = 0
	}
	alike := slices.IndexFunc(t.seen, func(l level) bool { return l.admits(s.mean) && s.admits(l.mean) })
	if alike < 0 && len(t.seen) < mostSeenLevels {
		t.seen = append(t.seen, s.level)
	} else if alike >= 0 && s.length() > t.seen[alike].length() {
		t.seen[alike] = s.level
	}
}

func (t *levelTally) seenCount() int { return t.levels - t.missed - t.wrong }

// fails allows one stall in a long run, if the figure moved on after it.
func (t *levelTally) fails() bool {
	often := float64(t.wrong) >= wrongShare*float64(t.levels) || float64(t.wrongTime) >= wrongShare*float64(t.time)
	return t.wrong > 0 && (often || t.wrongSince > 0 || t.mostWrongInARow >= wrongInARow)
}

// follows reports whether the figure showed two levels that no constant fits. If it missed more than
// a few, or has not moved since, then only levels count that are longer than all that it missed.
func (t *levelTally) follows() bool {
	var least record.Millis
	if t.missedSince > 0 || float64(t.missed) > wrongShare*float64(t.levels) {
		least = record.Millis(clearlyLonger * float64(t.longestMissed.length()))
	}
	counted := slices.DeleteFunc(slices.Clone(t.seen), func(l level) bool { return l.length() < least })
	return !t.fails() && anyDiffer(counted)
}

func anyDiffer(levels []level) bool {
	return slices.ContainsFunc(levels, func(l level) bool { return slices.ContainsFunc(levels, l.differsFrom) })
}
