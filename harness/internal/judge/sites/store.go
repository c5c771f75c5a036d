// Package sites judges a traced agent's heaps by the place that allocates. A total hides a slow leak in
// the garbage of all the other sites. One site's floor is exact, so a few bytes for each poll show.
package sites

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// These bound the memory of judging one record. A run of weeks stays far below them.
const (
	mostSites    = 500_000
	mostChanges  = 8_000_000
	mostReadings = 500_000
	mostHeaps    = 2000
	// mostEnded heaps are kept, the longest.
	mostEnded = 200
)

// Moment is where a run and an agent stood at a reading.
type Moment struct {
	At record.Millis
	// Judged is set after the warm-up.
	Judged bool
	// Repeat is that of the latest stage. It is zero outside the repeats.
	Repeat int
	// Totals are by trigger. Calls and Polls are by NVML function: in all, and for one GPU.
	Totals       map[catalog.TriggerName]float64
	Calls, Polls map[string]float64
}

type reading struct {
	*Moment
	atRest bool
	// live is the sum of the sites, and tracer what the tracing takes.
	live, tracer int64
}

// change is what a site holds from a reading on.
type change struct {
	reading           int32
	blocks            int32
	bytes, earlyBytes int64
}

// Heap is the readings of one process in one way.
type Heap struct {
	Way record.Way
	PID int
	// From and To are when it was first recorded and when it ended. To is zero while it lasts.
	From, To record.Millis

	readings []reading
	changes  map[*record.Site][]change
	live     int64
}

// Store keeps the sites and the heaps of a run.
type Store struct {
	sites   map[int]*record.Site
	current map[int]*Heap // by number
	byAgent map[int][]*Heap
	// names lets the frames of all stacks share their strings.
	names                        map[string]string
	siteCount, changes, readings int
	overflowed                   bool
}

// NewStore makes an empty store.
func NewStore() *Store {
	return &Store{
		sites:   map[int]*record.Site{},
		current: map[int]*Heap{},
		byAgent: map[int][]*Heap{},
		names:   map[string]string{},
	}
}

// Overflowed reports whether rows were dropped, as the record has too many.
func (s *Store) Overflowed() bool { return s.overflowed }

// Heaps gives an agent's heaps, in the order that they began.
func (s *Store) Heaps(agent int) []*Heap { return s.byAgent[agent] }

// AddSite takes a site's row.
func (s *Store) AddSite(row *record.Site) {
	const mostFrames = 64
	if s.siteCount == mostSites {
		s.overflowed = true
		return
	}
	site := *row
	site.Stack = slices.Clone(row.Stack[:min(len(row.Stack), mostFrames)])
	for i := range site.Stack {
		frame := &site.Stack[i]
		frame.Function = s.share(frame.Function)
		frame.File = s.share(frame.File)
		frame.Module = s.share(frame.Module)
	}
	s.sites[site.ID] = &site
	s.siteCount++
}

func (s *Store) share(name string) string {
	s.names[name] = cmp.Or(s.names[name], name)
	return s.names[name]
}

// AddHeap takes a heap's row.
func (s *Store) AddHeap(row *record.Heap, now *Moment) {
	h := s.current[row.Number]
	switch {
	case row.Ended:
		s.end(row.Agent, row.Number, now.At)
		return
	case s.readings >= mostReadings || s.changes >= mostChanges || h == nil && len(s.current) == mostHeaps:
		s.overflowed = true
		return
	case h == nil:
		// Its first row only says that it is there.
		h = &Heap{Way: row.Way, PID: row.PID, From: now.At, changes: map[*record.Site][]change{}}
		s.current[row.Number] = h
		s.byAgent[row.Agent] = append(s.byAgent[row.Agent], h)
		return
	}
	for _, live := range row.Changed {
		site := s.sites[int(live[record.SiteID])]
		if site == nil || isRuntimes(site) {
			continue
		}
		history := h.changes[site]
		if len(history) > 0 {
			h.live -= history[len(history)-1].bytes
		}
		next := change{
			reading:    int32(len(h.readings)),
			bytes:      max(0, live[record.LiveBytes]),
			blocks:     int32(live[record.LiveBlocks]),
			earlyBytes: live[record.EarlyBytes],
		}
		h.live += next.bytes
		h.changes[site] = append(history, next)
		s.changes++
	}
	h.readings = append(h.readings, reading{Moment: now, atRest: row.AtRest, live: h.live, tracer: row.Tracer})
	s.readings++
}

// end drops the briefest heap once an agent has too many that ended.
func (s *Store) end(agent, number int, now record.Millis) {
	h := s.current[number]
	if h == nil {
		return
	}
	delete(s.current, number)
	h.To = now
	ended := slices.DeleteFunc(slices.Clone(s.byAgent[agent]), func(h *Heap) bool { return h.To == 0 })
	if len(ended) <= mostEnded {
		return
	}
	briefest := slices.MinFunc(ended, func(a, b *Heap) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
	s.byAgent[agent] = slices.DeleteFunc(s.byAgent[agent], func(h *Heap) bool { return h == briefest })
	s.readings -= len(briefest.readings)
	for _, history := range briefest.changes {
		s.changes -= len(history)
	}
}

// Resume ends every heap. The resumed run numbers its sites and heaps anew.
func (s *Store) Resume(now record.Millis) {
	for _, h := range s.current {
		h.To = now
	}
	clear(s.current)
	clear(s.sites)
}

// Total gives the sum of the heaps' live bytes at each of their readings, and what the tracing took then.
func Total(heaps []*Heap) (hours, live, tracer []float64) {
	type step struct {
		at           record.Millis
		live, tracer int64
	}
	var steps []step
	for _, h := range heaps {
		var before reading
		for _, r := range h.readings {
			steps = append(steps, step{r.At, r.live - before.live, r.tracer - before.tracer})
			before = r
		}
		if h.To > 0 && len(h.readings) > 0 {
			steps = append(steps, step{h.To, -before.live, -before.tracer})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	var sum step
	for i, s := range steps {
		sum.live += s.live
		sum.tracer += s.tracer
		if i+1 == len(steps) || steps[i+1].at > s.at {
			hours = append(hours, s.at.Hours())
			live = append(live, float64(sum.live))
			tracer = append(tracer, float64(sum.tracer))
		}
	}
	return hours, live, tracer
}
