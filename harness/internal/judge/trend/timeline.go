package trend

import "slices"

const (
	// recentShare is the shortest window: it still holds a few garbage
	// collections, and is past all but the slowest warm-up.
	recentShare = 0.3

	// leakDoubt is the chance, at most, that a leak's slope is under the margin.
	leakDoubt = 0.005
	// keptPace is how much of its early pace a leak keeps late. A warm-up that
	// is levelling off keeps less.
	keptPace = 0.6
	// lastPace is the same for the very end, where few points make it noisy.
	lastPace = 0.3
	// halfPace is the same for the last half against a longer window.
	halfPace = 0.5
	// A leak is quoted at its recent rate when that is a tenth faster, with
	// little doubt: the forecast would otherwise be late.
	faster      = 1.1
	fasterDoubt = 0.1

	// growingDoubt withholds a pass on less evidence than a leak needs.
	growingDoubt = 0.01
	// quietChance is the least chance of growth under the least leak that a pass needs.
	quietChance = 0.02
	// stableChance is how surely a pass excludes the stable margin.
	stableChance = 0.95
	// levelChance is the least chance of no growth at all for a series that is
	// too noisy to exclude the margin.
	levelChance = 0.1
	// levelPoints gives each quarter of such a series six samples.
	levelPoints = 4 * fewestPoints
	// shortLog is the length under which one printed digit may be the whole story.
	shortLog = 12
	// endShare of the samples, held above all that came before, is a step
	// rather than a spike.
	endShare = 0.01

	lateStep = "it stepped up near the end"
)

// timeline is one stretch of samples, fitted against time alone.
type timeline struct {
	points
	margins
	// The windows all end at the last sample.
	recent, half, most, whole slope
}

func newTimeline(p points, s Series) *timeline {
	m := defaultMargins(p.level(), s.Quantum, s.Count).withBudget(s.Budget.PerHour, p.span()/2)
	return &timeline{
		points: p, margins: m,
		recent: fitWindow(p.tail(recentShare), m.quantum),
		half:   fitWindow(p.tail(0.5), m.quantum),
		most:   fitWindow(p.tail(0.75), m.quantum),
		whole:  fitWindow(p, m.quantum),
	}
}

// judgeTime judges one life of a process against time.
func judgeTime(p points, s Series) Outcome {
	if p.len() < fewestPoints {
		return tooFew(p)
	}
	l := newTimeline(p, s)
	if w := l.climb(); w != nil {
		return l.outcome(Leak, "its floor keeps rising", w)
	}
	switch stairs := findStairs(p, l.margins); stairs.verdict() {
	case Leak:
		o := l.outcome(Leak, "it rises in steps that keep coming", &l.whole)
		o.PerHour, o.Fit = stairs.rate()
		return o
	case Inconclusive:
		return l.undecided("it rose in steps, too few to tell whether they keep coming")
	case Stable:
	}
	switch {
	case l.stillGrowing():
		return l.undecided("it is still growing, but not steadily enough to tell a leak from warm-up")
	case l.len() < shortLog && l.coarse() && last(l.y) > l.y[0]:
		return l.undecided("it rose, and the log has too few digits and samples to say how fast")
	case l.recent.below(l.leastRate()) <= quietChance:
		return l.undecided("it is rising at the end")
	case l.endsHigh():
		return l.undecided(lateStep)
	case l.settled(&l.half) || l.settled(&l.recent):
		return l.passed("its floor is level")
	case l.wanders():
		return l.passed("it is noisy, but its floor ends no higher than it was")
	case l.jumped(&l.half) || l.jumped(&l.recent):
		return l.undecided(lateStep)
	case l.half.below(l.leastRate()) <= quietChance:
		return l.undecided("it grew until too near the end to tell whether it has stopped")
	case l.budget > 0:
		return l.undecided(budgetOpen)
	}
	return l.undecided("it varies too much to rule out a leak")
}

func (l *timeline) leastRate() float64  { return l.leak / (l.span() / 2) }
func (l *timeline) stableRate() float64 { return l.stable / (l.span() / 2) }

// climb is the window whose rate describes a steady leak, or nil.
func (l *timeline) climb() *slope {
	drift := measureWalk(l.points, l.whole.rate)
	for _, w := range []*slope{&l.half, &l.recent, &l.most, &l.whole} {
		if w.below(l.leakRate(w.span())) > leakDoubt || !keepsPace(w) || drift.explains(w) && drift.explains(&l.whole) {
			continue
		}
		long := w == &l.most || w == &l.whole
		if long && l.recent.below(lastPace*w.rate) > 0.5 && l.half.below(halfPace*w.rate) > 0.5 {
			continue
		}
		if l.recent.rate > faster*w.rate && l.recent.below(w.rate) < fasterDoubt {
			return &l.recent
		}
		return w
	}
	return nil
}

func keepsPace(w *slope) bool {
	f, m := w.floor, w.floor.len()
	return f.from(m/2).sen() >= keptPace*f.slice(0, (m+1)/2).sen() &&
		f.from(m-max(3, (m+2)/3)).chord() >= lastPace*w.rate
}

func (l *timeline) stillGrowing() bool {
	return l.whole.below(l.leastRate()) < growingDoubt &&
		l.half.rate > max(l.leastRate(), halfPace*l.whole.rate) &&
		l.recent.rate > lastPace*l.whole.rate
}

func (l *timeline) settled(w *slope) bool {
	return w.below(l.stableRate()) >= stableChance && w.below(l.leastRate()) > quietChance && !l.jumped(w)
}

// jumped reports a rise in the last sixth, which a slope barely feels.
func (l *timeline) jumped(w *slope) bool {
	y := w.floor.y
	k := max(1, len(y)/6)
	return slices.Min(y[len(y)-k:])-median(y[len(y)-max(3*k, 4):]) > max(l.stable/2, l.quantum)
}

// endsHigh reports a step so late that the last blocks still reach under it.
func (l *timeline) endsHigh() bool {
	n := l.len()
	if n < levelPoints {
		return false
	}
	end := l.from(n - max(samplesAfter, int(endShare*float64(n))))
	return end.bottom() > slices.Max(l.y[n/2:n*5/6])+l.stable
}

// wanders reports a series whose noise hides the margin, but which comes back
// down to where it was. That proves no bound, so it cannot meet a budget.
func (l *timeline) wanders() bool {
	n := l.len()
	if n < levelPoints || l.budget > 0 {
		return false
	}
	quarter := func(k int) float64 { return slices.Min(l.y[(k-1)*n/4 : k*n/4]) }
	return quarter(4)-min(quarter(2), quarter(3)) <= l.stable/4 &&
		l.half.below(0) > levelChance && l.recent.below(0) > levelChance
}
