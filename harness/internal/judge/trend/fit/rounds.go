package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Clock is the trigger for time, whose events are seconds. This package knows a
// trigger only as an index in a list of events.
const Clock = 0

// SecondsPerHour converts the clock's events to hours.
const SecondsPerHour = 3600

// Mark is a floor at one moment.
type Mark struct {
	Floor float64
	// Totals has each trigger's events so far.
	Totals []float64
}

// Hour is the time of the mark.
func (m Mark) Hour() float64 { return m.Totals[Clock] / SecondsPerHour }

// Since is the change from an earlier mark. A total that fell counts as no events.
func (m Mark) Since(earlier Mark) Change {
	c := Change{Growth: m.Floor - earlier.Floor, Events: make([]float64, len(m.Totals))}
	for trigger, total := range m.Totals {
		c.Events[trigger] = max(total-earlier.Totals[trigger], 0)
	}
	return c
}

// Change is the growth from one floor to a later one.
type Change struct {
	Growth float64
	// Events has each trigger's events in between.
	Events []float64
}

// Add adds another change to this one, which may be the zero value.
func (c *Change) Add(other Change) {
	if c.Events == nil {
		c.Events = make([]float64, len(other.Events))
	}
	c.Growth += other.Growth
	floats.Add(c.Events, other.Events)
}

// Hours is the time that the change took.
func (c Change) Hours() float64 { return c.Events[Clock] / SecondsPerHour }

// Rounds is a run cut into rounds of equally many changes. In a phased run a
// round is one repeat or several, with a change for each phase. Rounds are the
// unit of evidence: an allocator's lumps make the changes within one depend on each other.
type Rounds [][]Change

// Total sums all of the changes.
func (r Rounds) Total() (total Change) {
	for _, round := range r {
		for _, change := range round {
			total.Add(change)
		}
	}
	return total
}

// Late is the last half of the rounds, and at least two if there are two.
func (r Rounds) Late() Rounds { return r[max(0, min(len(r)/2, len(r)-2)):] }

// Pooled sums each round into a single change.
func (r Rounds) Pooled() Rounds {
	pooled := make(Rounds, len(r))
	for i := range r {
		pooled[i] = []Change{r[i : i+1].Total()}
	}
	return pooled
}

// Rates has each round's growth per hour.
func (r Rounds) Rates() []float64 {
	rates := make([]float64, len(r))
	for i, round := range r.Pooled() {
		rates[i] = round[0].Growth / round[0].Hours()
	}
	return rates
}

// TypicalGrowth is the total growth, without the excess of one unusual round.
func (r Rounds) TypicalGrowth() float64 {
	total := r.Total()
	return min(total.Growth, Median(r.Rates())*total.Hours())
}

// GivenBack is the total fall in those phases that fall in every round. That is
// how memory shows that is held past the end of its phase's rest.
func (r Rounds) GivenBack() (fall float64) {
	for phase := range r[0] {
		if slices.ContainsFunc(r, func(round []Change) bool { return round[phase].Growth >= 0 }) {
			continue
		}
		for _, round := range r {
			fall -= round[phase].Growth
		}
	}
	return fall
}

// Scatter is how much a phase's growth varies from one round to the next. It needs two rounds.
func (r Rounds) Scatter() Noise {
	var squares, degrees float64
	for i := 1; i < len(r); i++ {
		for phase, change := range r[i] {
			difference := change.Growth - r[i-1][phase].Growth
			squares += difference * difference / 2
			degrees++
		}
	}
	return Noise{SD: math.Sqrt(squares / degrees), Degrees: degrees}
}

// Exercised are the triggers that had any event.
func (r Rounds) Exercised() (set Set) {
	for trigger, events := range r.Total().Events {
		if events > 0 {
			set = append(set, trigger)
		}
	}
	return set
}
