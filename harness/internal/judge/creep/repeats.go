package creep

import "slices"

// Repeats sums work by the phases and repeats of a run. When there are too
// many repeats it joins neighbours, so that each window is of whole repeats.
type Repeats struct {
	whole table
	// extra is how many repeats a window has beyond one, and room how many the last window still lacks.
	extra, room int
	current     window
}

// Add takes work that was done in a phase of the repeat under way, or in the rest after it.
func (r *Repeats) Add(hour float64, phase int, work Work) {
	if r.current.phases == nil {
		r.current.span.From = hour
	}
	r.current.span.To = hour
	r.current.add(phase, work)
}

// End says that the repeat under way is whole. One that never ends is left out.
func (r *Repeats) End() {
	ended := r.current
	r.current = window{}
	if ended.phases == nil {
		return
	}
	if r.room > 0 {
		r.room--
		r.whole[len(r.whole)-1].join(ended)
		return
	}
	if len(r.whole) == 2*mostWindows {
		r.whole = r.whole.paired()
		r.extra = 2*r.extra + 1
	}
	r.whole = append(r.whole, ended)
	r.room = r.extra
}

// window is the work of a stretch of the run.
type window struct {
	span Span
	// phases has the work of each phase. A window of time, and not of repeats, has one.
	phases []Work
}

func (w *window) add(phase int, work Work) {
	for len(w.phases) <= phase {
		w.phases = append(w.phases, Work{})
	}
	w.phases[phase] = w.phases[phase].plus(work)
}

func (w *window) join(next window) {
	w.span.To = next.span.To
	for phase, work := range next.phases {
		w.add(phase, work)
	}
}

// paired joins each two windows into one. An odd one at the start is dropped.
func (t table) paired() table {
	var pairs table
	for i := len(t) % 2; i < len(t); i += 2 {
		pair := window{span: t[i].span, phases: slices.Clone(t[i].phases)}
		pair.join(t[i+1])
		pairs = append(pairs, pair)
	}
	return pairs
}
