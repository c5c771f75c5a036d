package sites

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// A buffer that is grown from several lines belongs to the one that did so last. No line's floor then rises,
// but that of their sum does. Such stacks are found by how one gains just as the other gives up.

const (
	// leastHandover is in bytes. Smaller falls are too many, and too alike.
	leastHandover = 256
	// takenShare of a stack's falls must be taken over, by at most mostTakers others.
	takenShare = 0.9
	mostTakers = 5
)

// move is a rise or a fall of what a stack holds.
type move struct {
	stack   *record.Site
	reading int32
	bytes   int64
}

// handovers has the moves of a heap. Rises are by reading.
type handovers struct {
	heap  *Heap
	rises map[int32][]move
	falls map[*record.Site][]move
}

func findHandovers(s span, stacks []*record.Site) handovers {
	h := handovers{heap: s.heap, rises: map[int32][]move{}, falls: map[*record.Site][]move{}}
	for _, stack := range stacks {
		var before int64
		for _, now := range s.heap.changes[stack] {
			switch gain := now.bytes - before; {
			case int(now.reading) <= s.first:
			case gain >= leastHandover:
				h.rises[now.reading] = append(h.rises[now.reading], move{stack, now.reading, gain})
			case -gain >= leastHandover:
				h.falls[stack] = append(h.falls[stack], move{stack, now.reading, -gain})
			}
			before = now.bytes
		}
	}
	return h
}

// takerOf gives the stack whose rise is most like a fall, or nil. A collector may free the old buffer a reading late.
func (h handovers) takerOf(fall move) (taker *record.Site) {
	// One that changes so many times as often is garbage that matches by chance.
	const busierFactor, fewChanges = 4, 8
	mostChanges := busierFactor*len(h.heap.changes[fall.stack]) + fewChanges
	least := largestFactor*fall.bytes + 1
	for _, reading := range []int32{fall.reading, fall.reading - 1} {
		for _, rise := range h.rises[reading] {
			fits := rise.bytes >= fall.bytes && rise.bytes < least
			if fits && rise.stack != fall.stack && len(h.heap.changes[rise.stack]) <= mostChanges {
				taker = rise.stack
				least = rise.bytes
			}
		}
	}
	return taker
}

// takersOf is nil unless a few stacks take over nearly all that one gives up.
func (h handovers) takersOf(stack *record.Site) (takers []*record.Site) {
	missed := 0
	for _, fall := range h.falls[stack] {
		taker := h.takerOf(fall)
		if taker == nil {
			missed++
		} else if !slices.Contains(takers, taker) {
			takers = append(takers, taker)
		}
		if len(takers) > mostTakers || float64(missed) > (1-takenShare)*float64(len(h.falls[stack])) {
			return nil
		}
	}
	return takers
}

// groups gives the sets of stacks that pass a buffer round, in the order of the stacks.
func (h handovers) groups(stacks []*record.Site) (groups [][]*record.Site) {
	linked := map[*record.Site][]*record.Site{}
	for _, stack := range stacks {
		for _, taker := range h.takersOf(stack) {
			linked[stack] = append(linked[stack], taker)
			linked[taker] = append(linked[taker], stack)
		}
	}
	for _, stack := range stacks {
		if linked[stack] == nil {
			continue
		}
		group := []*record.Site{stack}
		for i := 0; i < len(group); i++ {
			for _, other := range linked[group[i]] {
				if !slices.Contains(group, other) {
					group = append(group, other)
				}
			}
			delete(linked, group[i])
		}
		groups = append(groups, group)
	}
	return groups
}

// judgeHandovers adds the groups that grow to the sites, in the place of their members if those showed less.
func judgeHandovers(s span, stacks []*record.Site, found []Site, pollCall string) []Site {
	for _, group := range findHandovers(s, stacks).groups(stacks) {
		var histories [][]change
		places := map[Place]bool{}
		for _, stack := range group {
			histories = append(histories, s.heap.changes[stack])
			places[placeOf(stack)] = true
		}
		sum := judgeCurve(newCurve(s, histories...))
		isKnown := func(site Site) bool { return places[site.Place] && site.Shape.Rank() >= sum.shape.Rank() }
		if len(places) == 1 || !sum.shape.Grows() || slices.ContainsFunc(found, isKnown) {
			continue
		}
		found = slices.DeleteFunc(found, func(site Site) bool { return places[site.Place] })
		site := describe(placeOf(group[0]), group[0], sum, pollCall)
		delete(places, site.Place)
		site.Partners = slices.SortedFunc(maps.Keys(places), comparePlaces)
		found = append(found, site)
	}
	return found
}
