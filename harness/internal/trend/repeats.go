package trend

import (
	"math"
	"slices"
)

const (
	// ledgerRounds bounds the work on a long run, whose repeats are summed into
	// this many rounds. More would hardly narrow an interval.
	ledgerRounds = 12
	// unsampledShare of the rests may lack a sample, and borrow the next one.
	unsampledShare = 0.25
	// A dip is a one-off release when it is loneDip times any other, and gives
	// back at most releasedShare of the growth so far. A garbage collector dips
	// again and again, and gives back everything.
	loneDip       = 4
	releasedShare = 0.6
	// gradualShare of the growth must remain without each round's largest
	// rise. A high-water mark moves in single jumps.
	gradualShare = 0.4
)

// repeats are the floors of the rests of repeated phases, in one life.
type repeats struct {
	samples points
	rests   []Rest
	marks   []mark // one for each rest
	phases  int
	sampled bool // enough of the rests hold a sample
}

func findRepeats(p points, all []Rest) repeats {
	r := repeats{samples: p}
	phases := map[int]bool{}
	unsampled := 0
	for _, rest := range all {
		if rest.Repeat < 1 {
			continue
		}
		phases[rest.Phase] = true
		inOrder := len(r.rests) == 0 || rest.To > r.rests[len(r.rests)-1].To
		if !inOrder || !rest.valid() || rest.From < p.t[0] || rest.From > p.end() {
			continue
		}
		from, to := p.index(rest.From), p.after(rest.To)
		if to <= from {
			to = from + 1
			unsampled++
		}
		r.rests = append(r.rests, rest)
		r.marks = append(r.marks, mark{
			floor:  slices.Min(p.y[from:to]),
			totals: events{rest.To * secondsPerHour, rest.BusySeconds, rest.Processes, rest.Scrapes},
		})
	}
	r.phases = len(phases)
	r.sampled = float64(unsampled) <= unsampledShare*float64(len(r.rests))
	return r
}

func (r Rest) valid() bool {
	return usable(r.From) && usable(r.To) && usable(r.BusySeconds) && usable(r.Processes) && usable(r.Scrapes)
}

// after is the index of the first sample past the hour.
func (p points) after(hour float64) int { return p.index(math.Nextafter(hour, math.Inf(1))) }

// count is the number of whole repeats after the first, which holds each
// phase's first-use step. They are counted back from the last rest, so that a
// run that was cut short keeps its latest evidence.
func (r repeats) count() int {
	if r.phases == 0 {
		return 0
	}
	return max(len(r.marks)/r.phases-1, 0)
}

// base is the index of the mark that growth is measured from.
func (r repeats) base() int { return len(r.marks) - 1 - r.count()*r.phases }

func (r repeats) final() mark { return r.marks[len(r.marks)-1] }

// hoursEach is the length of a repeat.
func (r repeats) hoursEach() float64 {
	return r.final().since(r.marks[r.base()]).hours() / float64(r.count())
}

// ledger needs a count of one or more.
func (r repeats) ledger() ledger {
	n, base := r.count(), r.base()
	l := make(ledger, min(n, ledgerRounds))
	for i := range l {
		l[i] = make([]step, r.phases)
	}
	release, size := r.release()
	for k := range n * r.phases {
		s := r.marks[base+k+1].since(r.marks[base+k])
		if base+k+1 == release {
			s.growth += size
		}
		l[k/r.phases*len(l)/n][k%r.phases].add(s)
	}
	return l
}

// release finds the mark, if any, before which an allocator handed back a
// large block once. Growth in that step counts from the bottom of the dip.
func (r repeats) release() (at int, size float64) {
	var second float64
	for k := r.base() + 1; k < len(r.marks); k++ {
		from, to := r.samples.after(r.rests[k-1].To), r.samples.after(r.rests[k].To)
		if from >= to {
			continue
		}
		if dip := r.marks[k-1].floor - slices.Min(r.samples.y[from:to]); dip > size {
			at, size, second = k, dip, size
		} else {
			second = max(second, dip)
		}
	}
	if size == 0 || size < loneDip*second || size > releasedShare*(r.marks[at-1].floor-r.marks[r.base()].floor) {
		return 0, 0
	}
	return at, size
}

// deepestFall is the most that any rest lies under the same rest a repeat before.
func (r repeats) deepestFall() (fall float64) {
	for k := r.phases; k < len(r.marks); k++ {
		fall = max(fall, r.marks[k-r.phases].floor-r.marks[k].floor)
	}
	return fall
}

// gradual reports whether what is never given back between these hours arrives
// in many rises, rather than in one for each of so many equal parts.
func (p points) gradual(from, to float64, parts int) bool {
	p = p.slice(p.index(from), p.after(to))
	if p.len() < 2 {
		return false
	}
	largest := make([]float64, parts)
	kept := last(p.y)
	for i := p.len() - 2; i >= 0; i-- {
		part := i * parts / p.len()
		largest[part] = max(largest[part], kept-p.y[i])
		kept = min(kept, p.y[i])
	}
	growth := last(p.y) - kept
	return growth > 0 && growth-sum(largest) >= gradualShare*growth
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
