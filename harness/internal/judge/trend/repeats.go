package trend

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// repeats measures one life of a process at the rests of its repeated phases.
type repeats struct {
	samples fit.Points
	rests   []series.Rest
	marks   []fit.Mark // the floor of each rest
	phases  int        // in a repeat
	sampled bool       // enough of the rests hold a sample
}

func findRepeats(samples fit.Points, in *input) repeats {
	r := repeats{
		samples: samples,
		rests:   make([]series.Rest, 0, len(in.Rests)),
		marks:   make([]fit.Mark, 0, len(in.Rests)),
	}
	phases := map[int]bool{}
	unsampled := 0
	for _, rest := range in.Rests {
		if rest.Repeat < 1 {
			continue
		}
		phases[rest.Phase] = true
		totals, usable := in.totalsAt(rest)
		inOrder := len(r.rests) == 0 || rest.To > r.rests[len(r.rests)-1].To+fit.Instant
		inLife := samples.T[0] <= rest.From && rest.From <= samples.End()
		if !usable || !inOrder || !inLife {
			continue
		}
		from := samples.Index(rest.From)
		to := samples.After(rest.To)
		if to <= from {
			to = from + 1
			unsampled++
		}
		r.rests = append(r.rests, rest)
		r.marks = append(r.marks, fit.Mark{Floor: samples.Slice(from, to).Min(), Totals: totals})
	}
	r.phases = len(phases)
	r.sampled = !guard("unsampled-rests", float64(unsampled) > unsampledShare*float64(len(r.rests)))
	return r
}

// totalsAt has each trigger's events up to the end of a rest, and says whether all can be computed with.
func (in *input) totalsAt(rest series.Rest) (totals []float64, usable bool) {
	totals = make([]float64, len(in.triggers))
	for i, trigger := range in.triggers {
		totals[i] = rest.Totals[trigger.Name]
		if !fit.Usable(totals[i]) {
			return nil, false
		}
	}
	totals[fit.Clock] = rest.To * fit.SecondsPerHour
	return totals, fit.Usable(rest.To)
}

// count is the number of whole repeats after the first, which holds each phase's
// first use. They are counted back from the last rest, so that a run that was
// cut short keeps its latest evidence.
func (r repeats) count() int {
	if r.phases == 0 {
		return 0
	}
	return max(len(r.marks)/r.phases-1, 0)
}

// base is the index of the mark that growth is measured from.
func (r repeats) base() int { return len(r.marks) - 1 - r.count()*r.phases }

func (r repeats) lastMark() fit.Mark { return r.marks[len(r.marks)-1] }

// hoursEach is the length of a repeat.
func (r repeats) hoursEach() float64 {
	return r.lastMark().Since(r.marks[r.base()]).Hours() / float64(r.count())
}

// firstGrowth is the growth in the repeat that is left out, as far as it has marks.
func (r repeats) firstGrowth() float64 {
	return r.marks[r.base()].Floor - r.marks[max(r.base()-r.phases, 0)].Floor
}

// toRounds needs a count of one or more. It adds a one-off release back.
func (r repeats) toRounds() fit.Rounds {
	count := r.count()
	rounds := make(fit.Rounds, min(count, mostRounds))
	for i := range rounds {
		rounds[i] = make([]fit.Change, r.phases)
	}
	release := r.findRelease()
	for k := range count * r.phases {
		mark := r.base() + k + 1
		change := r.marks[mark].Since(r.marks[mark-1])
		if mark == release.mark {
			change.Growth += release.size
		}
		repeat := k / r.phases
		rounds[repeat*len(rounds)/count][k%r.phases].Add(change)
	}
	return rounds
}

// deepestFall is the most that any rest lies under the same rest a repeat before.
func (r repeats) deepestFall() (fall float64) {
	for k := r.phases; k < len(r.marks); k++ {
		fall = max(fall, r.marks[k-r.phases].Floor-r.marks[k].Floor)
	}
	return fall
}

// withinSawtooth reports growth that is small enough to be one tooth of the series' own ups and downs.
func (r repeats) withinSawtooth(growth float64) bool { return growth < fallsCleared*r.deepestFall() }

// creepAfter sums the gradual growth of the phases after an hour. Each phase is
// taken without its rest, so that memory held throughout the phase does not mask it.
func (r repeats) creepAfter(hour float64) (total float64) {
	release := r.findRelease()
	if r.rests[release.mark].From > hour {
		total = release.size
	}
	for k := 1; k < len(r.rests); k++ {
		from := r.samples.After(r.rests[k-1].To)
		to := r.samples.Index(r.rests[k].From)
		if r.rests[k].From > hour && from < to {
			total += r.samples.Slice(from, to).Creep()
		}
	}
	return total
}

// stillAtRest reports whether the later halves of the rests move far less than
// growth at this rate would move them, provided that such growth would show.
func (r repeats) stillAtRest(perHour float64, m margins) bool {
	var moved, expected float64
	for _, rest := range r.rests[r.base()+1:] {
		from := r.samples.Index((rest.From + rest.To) / 2)
		to := r.samples.After(rest.To)
		if to-from < 2 {
			continue
		}
		half := r.samples.Slice(from, to)
		moved += slices.Max(half.Y) - half.Min()
		expected += perHour * half.Span()
	}
	return expected >= max(m.step, restQuanta*m.quantum) && moved < restPace*expected
}
