package trend

import "slices"

const (
	// A fall is a one-off release when it is loneFall times any other, and gives
	// back at most releasedShare of the growth so far. A garbage collector falls
	// again and again, and gives back everything.
	loneFall      = 4
	releasedShare = 2.0 / 3
)

// release finds the mark, if any, before which an allocator handed back one
// large block, and its size. That would otherwise cancel a repeat's growth and
// make a leak look like a cache that has filled.
func (r repeats) release() (at int, size float64) {
	var fromPeak, underFloor loneMax
	for k := r.base() + 1; k < len(r.marks); k++ {
		from, to := r.samples.after(r.rests[k-1].To), r.samples.after(r.rests[k].To)
		if from >= to {
			continue
		}
		stretch, floor, base := r.samples.slice(from, to), r.marks[k-1].floor, r.marks[r.base()].floor
		underFloor.offer(k, floor-stretch.bottom(), floor-base)
		// Only what crept up counts as growth: a spike's fall releases nothing.
		peak, fall := stretch.drawdown()
		fromPeak.offer(k, fall, floor-base+stretch.slice(0, peak+1).creep())
	}
	// Memory that every phase holds hides a fall from the peak, but not one
	// under the floor before.
	for _, m := range []loneMax{fromPeak, underFloor} {
		if m.size > loneFall*m.second && m.size <= releasedShare*m.grown {
			return m.at, m.size
		}
	}
	return 0, 0
}

// loneMax tracks the two largest falls, and the growth before the larger.
type loneMax struct {
	at                  int
	size, second, grown float64
}

func (m *loneMax) offer(at int, size, grown float64) {
	if size > m.size {
		*m = loneMax{at: at, size: size, second: m.size, grown: grown}
	} else {
		m.second = max(m.second, size)
	}
}

// drawdown is the deepest fall, and the index of the peak that it fell from.
func (p points) drawdown() (peak int, fall float64) {
	top := 0
	for i, v := range p.y {
		if v >= p.y[top] {
			top = i
		} else if p.y[top]-v > fall {
			peak, fall = top, p.y[top]-v
		}
	}
	return peak, fall
}

// creep is the growth that is never given back, less its largest single rise.
func (p points) creep() float64 {
	if p.len() == 0 {
		return 0
	}
	kept, largest := last(p.y), 0.0
	for _, v := range slices.Backward(p.y) {
		kept, largest = min(kept, v), max(largest, kept-v)
	}
	return last(p.y) - kept - largest
}

// creep sums that of the phases after the hour. Each is taken without its
// rest, so that memory held throughout a phase does not mask it.
func (r repeats) creep(hour float64) (total float64) {
	if at, size := r.release(); r.rests[at].From > hour {
		total = size
	}
	for k := 1; k < len(r.rests); k++ {
		if from, to := r.samples.after(r.rests[k-1].To), r.samples.index(r.rests[k].From); r.rests[k].From > hour && from < to {
			total += r.samples.slice(from, to).creep()
		}
	}
	return total
}

// stillAtRest reports whether the later halves of the rests move far less than
// growth at this rate would make them, where that is enough to show.
func (r repeats) stillAtRest(perHour float64, m margins) bool {
	var moved, expected float64
	for _, rest := range r.rests[r.base()+1:] {
		from, to := r.samples.index((rest.From+rest.To)/2), r.samples.after(rest.To)
		if to-from < 2 {
			continue
		}
		half := r.samples.slice(from, to)
		moved += slices.Max(half.y) - slices.Min(half.y)
		expected += perHour * half.span()
	}
	return expected >= max(m.step, leastCount*m.quantum) && moved < showing*expected
}
