package times

import (
	"slices"
	"time"
)

// Spread places listings that carry the same whole second evenly within it. Repeats has the indexes of
// the moments at which a series has a second sample for one time. It is called after Resolve,
// and reports whether any moment moved.
func (t *Timeline) Spread(repeats map[int]bool) (moved bool) {
	// Only neighbours in the file are spread, so that a block which was pasted twice still has the same times twice.
	var listings [][]*Moment
	var first, last *Moment
	var seconds [][][]*Moment
	for i, m := range t.all() {
		if !m.Used {
			continue
		}
		switch {
		case last == nil || m.nanos != last.nanos:
			if len(listings) > 1 {
				seconds = append(seconds, listings)
			}
			listings = [][]*Moment{nil}
		case repeats[i] && m.StartsListing && m.isWholeSecond():
			listings = append(listings, nil)
		}
		listings[len(listings)-1] = append(listings[len(listings)-1], m)
		if first == nil {
			first = m
		}
		last = m
	}
	if len(listings) > 1 {
		seconds = append(seconds, listings)
	}
	newestFirst := len(seconds) > 0 && last.nanos < first.nanos
	for _, listings := range seconds {
		if newestFirst {
			slices.Reverse(listings)
		}
		spreadOverSecond(listings)
	}
	return len(seconds) > 0
}

func spreadOverSecond(listings [][]*Moment) {
	step := int64(time.Second) / int64(len(listings))
	for i, listing := range listings {
		for _, m := range listing {
			m.nanos += int64(i) * step
		}
	}
}

// isWholeSecond reports whether the log gave the time to the second, and no finer.
func (s Stamp) isWholeSecond() bool {
	return s.Kind != DateOnly && !s.has(noSeconds) && s.nanos%int64(time.Second) == 0
}
