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
	r := repeats{samples: p, rests: make([]Rest, 0, len(all)), marks: make([]mark, 0, len(all))}
	phases := map[int]bool{}
	unsampled := 0
	for _, rest := range all {
		if rest.Repeat < 1 {
			continue
		}
		phases[rest.Phase] = true
		inOrder := len(r.rests) == 0 || rest.To > r.rests[len(r.rests)-1].To+instant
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

// deepestFall is the most that any rest lies under the same rest a repeat before.
func (r repeats) deepestFall() (fall float64) {
	for k := r.phases; k < len(r.marks); k++ {
		fall = max(fall, r.marks[k-r.phases].floor-r.marks[k].floor)
	}
	return fall
}
