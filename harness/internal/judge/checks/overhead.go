package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// overheadSlack allows for allocations rounded up to 2 MiB and for contexts
// that differ a little. Workers' sizes should differ by much more.
const overheadSlack = 16 << 20

// figure is the memory that someone reported for a worker.
type figure struct {
	*worker
	reported float64
}

func (f figure) overhead() float64 { return f.reported - float64(f.Bytes) }

// The ways in which figures can be wrong.
const (
	zeroFault    = "zero"
	summedFault  = "summed"
	swappedFault = "swapped"
	smallFault   = "small"
	unevenFault  = "uneven"
)

var faultPhrases = map[string]string{
	zeroFault:    "gives zero for processes that hold GPU memory",
	summedFault:  "has summed the processes' memory, giving each its own and others' too",
	swappedFault: "has swapped the processes' memory figures, giving each another's",
	smallFault:   "gives processes less memory than they allocated",
	unevenFault:  "gives memory figures that are not each allocation plus the same overhead",
}

// diagnose names what is wrong with the figures of one GPU at one time, or is
// empty. The overhead depends on card and driver, so only its evenness is judged.
func diagnose(figures []figure) string {
	var overheads, reported, allocated []float64
	for _, f := range figures {
		overheads, reported, allocated = append(overheads, f.overhead()), append(reported, f.reported), append(allocated, float64(f.Bytes))
	}
	switch {
	case slices.ContainsFunc(figures, func(f figure) bool { return f.reported == 0 && f.Bytes > 0 }):
		return zeroFault
	case plausible(overheads):
		return ""
	}
	slices.Sort(reported)
	slices.Sort(allocated)
	for i := range reported {
		reported[i] -= allocated[i]
	}
	switch {
	case plausible(reported):
		return swappedFault
	case summed(figures) || slices.ContainsFunc(figures, func(f figure) bool {
		return summed(slices.DeleteFunc(slices.Clone(figures), func(other figure) bool { return other.Container != f.Container }))
	}):
		return summedFault
	case slices.Min(overheads) < -overheadSlack:
		return smallFault
	}
	return unevenFault
}

func plausible(overheads []float64) bool {
	return len(overheads) == 0 || slices.Min(overheads) >= -overheadSlack && slices.Max(overheads)-slices.Min(overheads) <= overheadSlack
}

// summed recognises a running sum, in any order, and the total given to all.
func summed(figures []figure) bool {
	if len(figures) < 2 {
		return false
	}
	figures = slices.SortedFunc(slices.Values(figures), func(a, b figure) int { return cmp.Compare(a.reported, b.reported) })
	var overheads []float64
	var before, total float64
	for _, f := range figures {
		overheads, before, total = append(overheads, f.overhead()-before), f.reported, total+float64(f.Bytes)
	}
	return plausible(overheads) || before-figures[0].reported <= overheadSlack && before >= total && varied(figures)
}

// varied reports whether the sizes differ enough for a mix-up to show.
func varied(figures []figure) bool {
	return slices.ContainsFunc(figures, func(f figure) bool {
		return max(f.Bytes, figures[0].Bytes)-min(f.Bytes, figures[0].Bytes) > 2*overheadSlack
	})
}

// describeFault is a predicate with the numbers, for whoever reported the figures.
func describeFault(fault string, figures []figure) string {
	figures = slices.SortedFunc(slices.Values(figures), func(a, b figure) int { return cmp.Compare(a.ID, b.ID) })
	var parts []string
	for _, f := range figures {
		parts = append(parts, fmt.Sprintf("%.0f MiB for PID %d (which allocated %.0f MiB)", f.reported/(1<<20), f.PID, float64(f.Bytes)/(1<<20)))
	}
	return faultPhrases[fault] + ": " + words.Some(parts, mostNamed)
}

var sameSizes = problem{"no two workers of different sizes held still together for long enough", "Give a phase workers whose sizes differ by 64 MiB or more, and at least 3 seconds."}

// comparison is a row of the result's table of workers.
type comparison struct {
	*worker
	reporter string
}

// mostCompared bounds that table.
const mostCompared = 400

// compare gives the row to fill in. Later repeats and churn add nothing to the
// table, so theirs is one that is thrown away.
func (k *knowledge) compare(w *worker, reporter string) *result.Worker {
	key := comparison{w, reporter}
	row := k.compared[key]
	if row == nil {
		row = &result.Worker{Phase: w.phase, GPU: w.GPU, PID: w.PID, Reporter: reporter, AllocatedBytes: float64(w.Bytes)}
		if w.repeat <= 1 && !w.Churn && len(k.compared) < mostCompared {
			k.compared[key] = row
		}
	}
	return row
}

func (k *knowledge) tabulateWorkers() {
	keys := slices.SortedFunc(maps.Keys(k.compared), func(a, b comparison) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.reporter, b.reporter))
	})
	for _, key := range keys {
		row := *k.compared[key]
		if key.Elapsed > 0 {
			row.Duty = 100 * float64(key.Spun) / float64(key.Elapsed)
		}
		k.driver().Workers = append(k.driver().Workers, row)
	}
}
