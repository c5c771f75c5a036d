package trace

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// errNoReading is from a source that has nothing new to say, which is no fault.
var errNoReading = errors.New("there is no new reading")

// source reads one process's sites in one way. It knows them by numbers of its own.
type source interface {
	read() (reading, error)
	// describe gives a site of the last reading, without its ID and its way.
	describe(site int) record.Site
	close()
}

type reading struct {
	// held may leave out the sites that hold nothing.
	held map[int]ledger.Held
	// tracerBytes is what the tracing takes in the process.
	tracerBytes int64
	// allocations counts those so far, for a way whose count is not in a ledger.
	allocations int64
}

// heap is a source, and what has been recorded of it.
type heap struct {
	source      source
	way         record.Way
	number, pid int
	// ids has the record's ID of each of the source's sites that has held anything.
	ids map[int]int
	// held and floors are by that ID.
	held        map[int]ledger.Held
	floors      map[int]*floors
	judged      int // how many readings were after the warm-up
	allocations int64
	failures    int // in a row
}

// newHeap records an empty reading, so that a heap which can never be read is missed.
func (s *session) newHeap(way record.Way, pid int, from source) *heap {
	h := &heap{source: from, way: way, pid: pid, ids: map[int]int{}, floors: map[int]*floors{}}
	h.number = s.sites.nextHeap()
	s.write(record.Row{Heap: s.rowFor(h)})
	return h
}

func (s *session) rowFor(h *heap) *record.Heap {
	return &record.Heap{Agent: s.tree.Agent, Number: h.number, PID: h.pid, Way: h.way}
}

// endHeap passes over a nil one.
func (s *session) endHeap(h *heap) {
	if h == nil {
		return
	}
	s.activity.ended.work[record.UnpacedAllocations] += h.allocations
	row := s.rowFor(h)
	row.Ended = true
	s.write(record.Row{Heap: row})
}

func (s *session) readHeap(h *heap, atRest bool) {
	// A process that is ending, or has yet to listen, fails a few readings.
	const mostFailures = 5
	got, err := h.source.read()
	if errors.Is(err, errNoReading) {
		return
	}
	if err != nil {
		h.failures++
		if h.failures >= mostFailures && s.judged {
			s.say(record.AgentUntraced, "its %s heap could not be read: %v", h.way, err)
		}
		return
	}
	h.failures = 0
	h.allocations = got.allocations

	held := h.byRecordID(got, s.sites)
	row := s.rowFor(h)
	row.AtRest = atRest
	row.Tracer = got.tracerBytes
	for _, id := range slices.Sorted(maps.Keys(h.floors)) {
		if now := held[id]; now != h.held[id] {
			row.Changed = append(row.Changed, record.Live{int64(id), now.Bytes, now.Blocks, now.EarlyBytes})
		}
		h.floors[id].add(held[id].Bytes, h.judged)
	}
	h.held = held
	if s.judged {
		h.judged++
	}
	s.write(record.Row{Heap: row})
}

// byRecordID adds up the sites that have one stack in the record, and records those that are new.
func (h *heap) byRecordID(got reading, table *siteTable) map[int]ledger.Held {
	held := make(map[int]ledger.Held, len(got.held))
	for _, site := range slices.Sorted(maps.Keys(got.held)) {
		if h.ids[site] == 0 {
			described := h.source.describe(site)
			described.Way = h.way
			h.ids[site] = table.add(described)
		}
		id := h.ids[site]
		if h.floors[id] == nil {
			h.floors[id] = &floors{}
		}
		sum := held[id]
		sum.Bytes += got.held[site].Bytes
		sum.Blocks += got.held[site].Blocks
		sum.EarlyBytes += got.held[site].EarlyBytes
		held[id] = sum
	}
	return held
}

// siteTable numbers the sites and heaps of a run. Processes with the same stack share a site.
type siteTable struct {
	write   func(record.Row)
	secrets redact.Set

	mu     sync.Mutex
	ids    map[uint64]int // by a hash of the site
	sites  []record.Site  // by ID, less one
	heaps  int
	masked map[string]string
}

var siteSeed = maphash.MakeSeed()

func (t *siteTable) nextHeap() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heaps++
	return t.heaps
}

// add gives a site's ID, and records the site if it is new.
func (t *siteTable) add(site record.Site) int {
	// Inlining can make many frames of one, and a template's name can be very long.
	const mostFrames, longestName = 32, 300
	site.Stack = slices.Clone(site.Stack[:min(len(site.Stack), mostFrames)])
	hash := maphash.String(siteSeed, fmt.Sprint(site))
	t.mu.Lock()
	defer t.mu.Unlock()
	if id := t.ids[hash]; id != 0 {
		return id
	}
	for i := range site.Stack {
		frame := &site.Stack[i]
		frame.Function = words.Cut(frame.Function, longestName)
		frame.File = t.mask(frame.File)
		frame.Module = t.mask(frame.Module)
	}
	site.ID = len(t.sites) + 1
	t.sites = append(t.sites, site)
	t.ids[hash] = site.ID
	t.write(record.Row{Site: &site})
	return site.ID
}

// mask takes the secrets out of a path, of which there are few beside the frames.
func (t *siteTable) mask(path string) string {
	masked, known := t.masked[path]
	if !known {
		masked = t.secrets.Mask(path)
		t.masked[path] = masked
	}
	return masked
}

func (t *siteTable) site(id int) record.Site {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sites[id-1]
}
