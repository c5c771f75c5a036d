package sites

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// span is the readings of a heap that are judged, and the windows that they fall into.
type span struct {
	heap *Heap
	// first is the first reading that is judged. Last is the last whose floor can be trusted.
	first, last int
	// bounds has the reading at which each window begins, and then that at which the last ends.
	bounds []int
	// repeats is how many the windows are made of, or zero.
	repeats int
}

// newSpan reports false if the heap has too few readings.
func newSpan(h *Heap) (span, bool) {
	// A process that starts after the warm-up gets the first of so many parts of its life for its own.
	const startParts = 10
	n := len(h.readings)
	first := slices.IndexFunc(h.readings, func(r reading) bool { return r.Judged })
	if first < 0 {
		return span{}, false
	}
	started := h.From + (h.readings[n-1].At-h.From)/startParts
	for first < n && h.readings[first].At < started && h.readings[0].Judged && h.Way != record.Python {
		first++
	}
	if n-first < FewestReadings {
		return span{}, false
	}
	s := span{heap: h, first: first, last: n - max(fewestInTail, (n-first)/tailParts)}
	s.cutByRepeats()
	if s.repeats == 0 {
		s.cutByTime()
	}
	return s, s.seconds(s.last) > s.seconds(first)
}

func (s span) seconds(reading int) float64 { return s.heap.readings[reading].At.Seconds() }

// cutByRepeats gives each window whole repeats, so that all have the same load.
// It leaves repeats at zero if they are few.
func (s *span) cutByRepeats() {
	readings := s.heap.readings
	starts := []int{s.first}
	for i := s.first + 1; i < len(readings); i++ {
		if readings[i].Repeat > max(1, readings[i-1].Repeat) {
			starts = append(starts, i)
		}
	}
	// The last repeat ends in a rest. If the run was cut off, it has only a part of the load and is left out.
	const shortestLast = 0.8
	ends := slices.Concat(starts[1:], []int{len(readings) - 2})
	count := len(starts)
	if count > 1 {
		usual := s.seconds(ends[count-2]) - s.seconds(starts[count-2])
		if s.seconds(ends[count-1])-s.seconds(starts[count-1]) < shortestLast*usual {
			count--
		}
	}
	if count < fewestWindows {
		return
	}
	s.repeats = count
	s.bounds = []int{s.first}
	parts := min(count, windows)
	for part := 1; part <= parts; part++ {
		s.bounds = append(s.bounds, ends[part*count/parts-1])
	}
}

func (s *span) cutByTime() {
	s.bounds = []int{s.first}
	for part := 1; part <= windows; part++ {
		s.bounds = append(s.bounds, s.at(float64(part)/windows))
	}
	s.bounds = slices.Compact(s.bounds)
}

// at gives the first reading from a share of the span on.
func (s span) at(share float64) int {
	due := s.seconds(s.first) + share*s.length()
	i := s.first
	for i < s.last && s.seconds(i) < due {
		i++
	}
	return i
}

// length is in seconds.
func (s span) length() float64 { return s.seconds(s.last) - s.seconds(s.first) }

// curve is what one site, or several together, held at each reading of a heap.
type curve struct {
	span
	bytes, blocks, early []float64
	// floor has the least that was held from each reading on: what was never given back.
	floor []float64
}

func newCurve(s span, histories ...[]change) *curve {
	n := len(s.heap.readings)
	c := &curve{span: s, bytes: make([]float64, n), blocks: make([]float64, n), early: make([]float64, n)}
	for _, history := range histories {
		for k, held := range history {
			until := n
			if k+1 < len(history) {
				until = int(history[k+1].reading)
			}
			for i := int(held.reading); i < until; i++ {
				c.bytes[i] += float64(held.bytes)
				c.blocks[i] += float64(held.blocks)
				c.early[i] += float64(held.earlyBytes)
			}
		}
	}
	c.floor = slices.Clone(c.bytes)
	for i := n - 2; i >= 0; i-- {
		c.floor[i] = min(c.floor[i], c.floor[i+1])
	}
	return c
}

// gainSince is the floor's rise from a reading to the last that can be trusted.
func (c *curve) gainSince(reading int) float64 { return max(0, c.floor[c.last]-c.floor[reading]) }

// heightsSince has how far above its floor the site was at each reading, and at each that ended a fall.
func (c *curve) heightsSince(reading int) (all, troughs []float64) {
	fell := false
	for i := reading; i < len(c.bytes); i++ {
		height := c.bytes[i] - c.floor[i]
		all = append(all, height)
		if i > reading && c.bytes[i] != c.bytes[i-1] {
			fell = c.bytes[i] < c.bytes[i-1]
		}
		if fell && i+1 < len(c.bytes) && c.bytes[i+1] > c.bytes[i] {
			troughs = append(troughs, height)
		}
	}
	return all, troughs
}

func quantile(share float64, values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(share, stat.Empirical, values, nil)
}

// noiseSince is the site's usual height above its floor: the lower quartile, as garbage comes in bursts.
func (c *curve) noiseSince(reading int) float64 {
	const lowerQuartile = 0.25
	heights, _ := c.heightsSince(reading)
	return quantile(lowerQuartile, heights)
}

// swingSince is the most that the site was above its floor. A rise of the floor by less may only be its last swing.
func (c *curve) swingSince(reading int) float64 {
	heights, _ := c.heightsSince(reading)
	return slices.Max(heights)
}

// standsOut reports a rise that is no luck. The floor of a site that only wanders can rise for a whole run, but by no
// more than a few of its swings. Garbage on top of a leak may be far larger, but keeps falling back to the very floor.
func (c *curve) standsOut(reading int) bool {
	const nearlyAll, most = 0.95, 0.7
	gain := c.gainSince(reading)
	heights, troughs := c.heightsSince(reading)
	if gain > swingFactor*quantile(nearlyAll, heights) {
		return true
	}
	return len(troughs) >= fewestTroughs && gain > troughFactor*quantile(most, troughs)
}

// onlyWidens reports a buffer that is as large as the most that was ever put in it: no more blocks, and little larger.
func (c *curve) onlyWidens(reading int) bool {
	return c.blocks[c.last] <= c.blocks[reading] && c.gainSince(c.first) < wideningShare*c.floor[c.last]
}

// step is a rise of the floor.
type step struct{ seconds, size float64 }

func (c *curve) stepsSince(reading int) (steps []step) {
	for i := reading + 1; i <= c.last; i++ {
		if size := c.floor[i] - c.floor[i-1]; size > 0 {
			steps = append(steps, step{c.seconds(i), size})
		}
	}
	return steps
}

// paces has the bytes a second by which the floor rose in each window.
func (c *curve) paces() (paces []float64) {
	for k := 1; k < len(c.bounds); k++ {
		from := c.bounds[k-1]
		to := c.bounds[k]
		paces = append(paces, (c.floor[to]-c.floor[from])/max(fit.Instant, c.seconds(to)-c.seconds(from)))
	}
	return paces
}

// blockSize is the mean of the blocks that the site holds at the end.
func (c *curve) blockSize() float64 { return c.bytes[c.last] / max(1, c.blocks[c.last]) }

// survival is the share of the early blocks that were live near the middle and still are at the end.
// It reports false if there were too few, or if the run stopped while blocks still counted as early.
func (c *curve) survival() (share float64, known bool) {
	const middle = 0.4
	from := c.at(middle)
	before := c.early[from]
	after := c.early[len(c.early)-1]
	if before < fewestEarlyBlocks*c.blockSize() || before == 0 || after > before {
		return 0, false
	}
	return after / before, true
}
