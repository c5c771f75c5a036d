package creep

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat"
)

// Work is an amount of work and what it is spread over: processor time over
// the time that passed, or the time that scrapes took over their number.
type Work struct{ Amount, Over float64 }

func (w Work) plus(other Work) Work { return Work{w.Amount + other.Amount, w.Over + other.Over} }

func (w Work) minus(other Work) Work { return Work{w.Amount - other.Amount, w.Over - other.Over} }

func (w Work) mean() float64 { return w.Amount / w.Over }

// Meter keeps a running total of work. When it is full it drops every other
// reading, which loses no work: the means between those that are left stay exact.
type Meter struct {
	// Most bounds the readings that are kept. Zero keeps all.
	Most int

	readings []reading
	count    int
	// skip is how many readings are dropped for each that is kept, and skipped counts them.
	skip, skipped int
}

type reading struct {
	hour  float64
	total Work
}

// Add takes the work that was done since the sample before. Hours must not fall, and Over must be positive.
func (m *Meter) Add(hour float64, work Work) {
	m.count++
	if len(m.readings) == 0 {
		// Nothing says when the first sample's work began, so it only starts the meter.
		m.readings = append(m.readings, reading{hour: hour})
		return
	}
	last := len(m.readings) - 1
	next := reading{hour, m.readings[last].total.plus(work)}
	if m.skipped < m.skip {
		m.skipped++
		m.readings[last] = next
		return
	}
	m.skipped = 0
	m.readings = append(m.readings, next)
	if m.Most > 0 && len(m.readings) > m.Most && len(m.readings)%2 == 1 {
		for i := range len(m.readings)/2 + 1 {
			m.readings[i] = m.readings[2*i]
		}
		m.readings = m.readings[:len(m.readings)/2+1]
		m.skip = 2*m.skip + 1
	}
}

// Count is the number of samples that were added.
func (m *Meter) Count() int { return m.count }

// Latest is the hour of the last sample, or zero if there is none.
func (m *Meter) Latest() float64 {
	if len(m.readings) == 0 {
		return 0
	}
	return m.readings[len(m.readings)-1].hour
}

// Means gives the mean work in stretches of at least some hours, each at the hour that it ends.
func (m *Meter) Means(leastHours float64) (hours, values []float64) {
	from := 0
	for to := 1; to < len(m.readings); to++ {
		if m.readings[to].hour-m.readings[from].hour >= leastHours {
			hours = append(hours, m.readings[to].hour)
			values = append(values, m.readings[to].total.minus(m.readings[from].total).mean())
			from = to
		}
	}
	return hours, values
}

// readings are some of a meter's, in order.
type readings []reading

func (r readings) within(span Span) readings {
	from := sort.Search(len(r), func(i int) bool { return r[i].hour >= span.From })
	to := sort.Search(len(r), func(i int) bool { return r[i].hour > span.To })
	return r[from:max(from, to)]
}

// enough reports whether the readings can be cut into windows. Only a damaged record has them all at one time.
func (r readings) enough() bool { return len(r) >= fewestSamples && r.span().hours() > 0 }

func (r readings) span() Span { return Span{r[0].hour, r[len(r)-1].hour} }

// overview gives a few windows that reach the last reading, since a pass must not leave a late rise out.
func (r readings) overview() table {
	cuts := r.cuts(fewestTimeWindows)
	if len(cuts) <= fewestWindows {
		// The bursts are too few to cut between.
		cuts = nil
		for i := range fewestTimeWindows + 1 {
			cuts = append(cuts, r[i*(len(r)-1)/fewestTimeWindows])
		}
	}
	cuts[len(cuts)-1] = r[len(r)-1]
	return cuts.windows()
}

// cuts picks the readings that make about so many windows. Each is moved to just
// before a burst, so that work that comes in bursts has whole cycles in each window.
func (r readings) cuts(count int) readings {
	span := r.span()
	width := span.hours() / float64(count)
	reach := cutReach * width
	var cuts readings
	for i := range count + 1 {
		planned := span.From + float64(i)*width
		middle := min(max(planned, span.From+reach), span.To-reach)
		near := r.within(Span{middle - reach, middle + reach})
		if len(near) == 0 {
			continue
		}
		cut := near.beforeBurst(planned)
		if len(cuts) == 0 || cut.hour-cuts[len(cuts)-1].hour >= narrowestWindow*width {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

// windows gives the work between each reading and the next.
func (r readings) windows() table {
	var t table
	for i := 1; i < len(r); i++ {
		work := r[i].total.minus(r[i-1].total)
		t = append(t, window{span: Span{r[i-1].hour, r[i].hour}, phases: []Work{work}})
	}
	return t
}

// beforeBurst gives the reading near an hour at which the work is furthest behind an even pace.
func (r readings) beforeBurst(hour float64) reading {
	over := make([]float64, len(r))
	amounts := make([]float64, len(r))
	for i, at := range r {
		done := at.total.minus(r[0].total)
		over[i] = done.Over
		amounts[i] = done.Amount
	}
	_, pace := stat.LinearRegression(over, amounts, nil, false)
	overPerHour := over[len(r)-1] / r.span().hours()
	best, bestScore := r[0], math.Inf(-1)
	for i, at := range r {
		score := -moveCost * math.Abs(at.hour-hour)
		if pace > 0 {
			score += (over[i] - amounts[i]/pace) / overPerHour // how far behind it is, in hours
		}
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	return best
}
