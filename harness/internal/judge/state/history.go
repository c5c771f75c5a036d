package state

import (
	"slices"
	"sort"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// mostSnapshots bounds a history. When it is full, every other one is dropped.
const mostSnapshots = 1024

// mostShares is more than gpusoak writes in a row.
const mostShares = 16

// History is a total with named parts, over time. Each snapshot holds until the next.
type History struct {
	snapshots []namedParts
	// gap is the least time between two snapshots, in hours. The last one is always the latest, and may be closer.
	gap float64
}

type namedParts struct {
	hour   float64
	shares []record.Share
}

func (h *History) add(hour float64, shares []record.Share) {
	shares = slices.Clone(shares[:min(len(shares), mostShares)])
	n := len(h.snapshots)
	if n == 0 && len(shares) == 0 || n > 0 && slices.Equal(shares, h.snapshots[n-1].shares) {
		return
	}
	if n >= 2 && h.snapshots[n-1].hour-h.snapshots[n-2].hour < h.gap {
		h.snapshots = h.snapshots[:n-1]
	}
	h.snapshots = append(h.snapshots, namedParts{hour: hour, shares: shares})
	if len(h.snapshots) <= mostSnapshots {
		return
	}
	h.gap = 2 * (hour - h.snapshots[0].hour) / mostSnapshots
	kept := h.snapshots[:0]
	for i := 0; i < len(h.snapshots); i += 2 {
		kept = append(kept, h.snapshots[i])
	}
	h.snapshots = kept
}

// Empty reports whether there has never been a part.
func (h *History) Empty() bool { return len(h.snapshots) == 0 }

// At gives the parts at an hour. They are nil before the first snapshot. The caller must not change them.
func (h *History) At(hour float64) []record.Share {
	later := sort.Search(len(h.snapshots), func(i int) bool { return h.snapshots[i].hour > hour })
	if later == 0 {
		return nil
	}
	return h.snapshots[later-1].shares
}

// Hours gives the times of the snapshots.
func (h *History) Hours() []float64 {
	hours := make([]float64, len(h.snapshots))
	for i, snapshot := range h.snapshots {
		hours[i] = snapshot.hour
	}
	return hours
}
