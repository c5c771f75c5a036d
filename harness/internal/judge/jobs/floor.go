package jobs

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// Floor is what the GPU holds between jobs.
type Floor struct {
	// First and Last are its levels before and after it rose, or at the ends of the log if it did not.
	First, Last float64
	// Rises counts the jobs after which it stayed higher.
	Rises int
	// Known is set when the GPU was idle both before and after some job.
	Known bool

	standing standing
	outcome  trend.Outcome
}

// trough is the lowest level between two jobs.
type trough struct {
	hour, low float64
	// after is the peak of the stretch before it, and spread is how far its own samples differ.
	after, spread float64
	idle          bool
	// rested is set when two samples in a row show its level. Otherwise the next job may have been loading.
	rested bool
}

func troughsOf(stretches []stretch) (troughs []trough) {
	peak := 0.0
	for i, s := range stretches {
		if !isTrough(stretches, i) {
			peak = max(peak, s.high)
			continue
		}
		t := trough{hour: s.steady.T[0], low: s.low, after: peak, idle: s.idle, rested: rests(s.steady.Y)}
		if i == 0 {
			t.hour = s.steady.End()
		}
		// Its first and last samples may belong to the jobs on each side.
		if inner := s.steady.Y; len(inner) > 2 {
			t.spread = largestMove(inner[1 : len(inner)-1])
		}
		troughs = append(troughs, t)
		peak = 0
	}
	return troughs
}

// rests reports whether some value is much the same as the one before, and as the lowest.
func rests(values []float64) bool {
	highest := slices.Min(values) + idleDrift
	for i := 1; i < len(values); i++ {
		if values[i-1] <= highest && values[i] <= highest {
			return true
		}
	}
	return false
}

// judgeFloor says whether jobs leave memory behind.
func (l *gpuLog) judgeFloor(troughs []trough) Floor {
	if len(troughs) < 2 {
		return Floor{}
	}
	spreads := make([]float64, len(troughs))
	for i, t := range troughs {
		spreads[i] = t.spread
	}
	noise := max(fit.Median(spreads), leastLeak(l.series, troughs[0].low))

	// A floor that has risen far is no longer known for idle, so the other troughs are tried too.
	idle := slices.DeleteFunc(slices.Clone(troughs), func(t trough) bool { return !t.idle || !t.rested })
	l.idleWanders = fit.Median(spreads) > 0 || pointsOf(idle).SharpestFall() > noise
	floor := l.judgeTroughs(troughs, noise)
	if len(idle) < 2 {
		return floor
	}
	ends := Floor{First: idle[0].low, Last: idle[len(idle)-1].low, Known: true, standing: level}
	return graver(graver(ends, floor), l.judgeTroughs(idle, noise))
}

// judgeTroughs takes the most by which troughs may differ and count as level.
func (l *gpuLog) judgeTroughs(troughs []trough, noise float64) Floor {
	floor := l.fitTroughs(pointsOf(troughs))
	if kept := neverUndercut(troughs, noise); float64(len(kept)) >= keptTroughs*float64(len(troughs)) {
		floor = graver(floor, l.judgeRises(kept, noise, fewestLeftovers))
	}
	if run := longestRun(troughs, noise); float64(len(run)) >= runTroughs*float64(len(troughs)) {
		// There are many runs to pick from, so this one needs one rise more.
		if cleared := l.judgeRises(run, noise, fewestLeftovers+1); cleared.standing > level {
			floor = graver(floor, cleared)
		}
	}
	return floor
}

// graver prefers the first, unless the second has more to say.
func graver(a, b Floor) Floor {
	if b.standing > a.standing || b.standing == a.standing && a.Rises == 0 && b.Rises > 0 {
		return b
	}
	return a
}

// fitTroughs finds a slow rise under the noise of many troughs.
func (l *gpuLog) fitTroughs(troughs fit.Points) Floor {
	if !isGradual(troughs, idleDrift) {
		return Floor{}
	}
	o := l.fit(troughs, endsWithLog)
	if o.Verdict != trend.Leak {
		return Floor{}
	}
	return Floor{First: troughs.Y[0], Last: troughs.Floor(floorBlocks).At(troughs.End()), standing: leaking, outcome: o}
}

func pointsOf(troughs []trough) (p fit.Points) {
	for _, t := range troughs {
		p.T = append(p.T, t.hour)
		p.Y = append(p.Y, t.low)
	}
	return p
}

// neverUndercut has the troughs that no later one goes under.
func neverUndercut(troughs []trough, noise float64) (kept []trough) {
	laterLow := math.Inf(1)
	for _, t := range slices.Backward(troughs) {
		laterLow = min(laterLow, t.low)
		if t.low <= laterLow+noise {
			kept = append(kept, t)
		}
	}
	slices.Reverse(kept)
	return kept
}

// longestRun has the most troughs in a row among which none falls.
func longestRun(troughs []trough, noise float64) (longest []trough) {
	from := 0
	for i := range troughs {
		if i > 0 && troughs[i].low < troughs[i-1].low-noise {
			from = i
		}
		if i+1-from > len(longest) {
			longest = troughs[from : i+1]
		}
	}
	return longest
}

// judgeRises takes troughs that do not fall, and the number of rises that makes a leak. Rises that are
// neither small beside their jobs nor alike are those of smaller jobs, which ran with no idle time between.
func (l *gpuLog) judgeRises(troughs []trough, noise float64, fewest int) Floor {
	var rises []float64
	small := true
	rested := true
	lastRise := 0
	before := troughs[0].low
	for i, t := range troughs {
		if rise := t.low - before; rise > noise {
			rises = append(rises, rise)
			small = small && t.rested && rise <= idleShare*(t.after-before)
			rested = rested && t.rested
			lastRise = i
			before = t.low
		}
	}
	if len(rises) == 0 || !small && (len(rises) == 1 || !areAlike(rises)) {
		return Floor{}
	}
	if !rested {
		// Samples of jobs that were loading can be alike by chance.
		fewest++
	}
	points := pointsOf(troughs)
	if l.idleWanders && !areAlike(rises) && fit.Median(rises) < leastJob {
		// Rises that are less than a process would leave can be a desktop's drift, which came in order.
		fewest += fewestLeftovers
	}
	floor := Floor{First: points.Y[0], Last: fit.Last(points.Y), Rises: len(rises), standing: level}
	floor.Known = troughs[0].idle
	floor.outcome = climbOver(points)
	rate := *floor.outcome.PerHour
	budget := l.options.Budget.PerHour
	switch {
	case 2*lastRise < len(troughs), rate.High <= budget:
		// It has stopped, or is tolerated.
	case len(rises) >= fewest && rate.Low > budget:
		floor.standing = leaking
		floor.outcome.ToLimit = trend.Forecast(fit.Last(l.samples.Y), l.series.Limit, rate)
	case len(rises) >= fewest-1:
		floor.standing = suspect
	}
	return floor
}
