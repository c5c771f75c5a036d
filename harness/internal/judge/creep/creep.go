// Package creep tells work that grows, such as processor time or the time that a
// page takes, from noise. Package trend cannot: it follows a series' floor, which
// work in bursts never raises. This compares the means of a few long windows.
//
// Work varies with the machine and the load far more than memory does, so only
// a rise that is large, steady and still going at the end is creep.
package creep

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// Rule is what the windows show, as results spell it.
type Rule string

// The rules. Only Creeping is a failure, and only Level and RoseAndStayed are passes.
const (
	Creeping      Rule = "creeping-work"
	Level         Rule = "level-work"
	RoseAndStayed Rule = "work-rose-and-stayed"
	UnevenRise    Rule = "uneven-work"
	TooLittle     Rule = "too-little-work-to-compare"
)

// Span is a stretch of a run, in hours.
type Span struct{ From, To float64 }

func (s Span) hours() float64 { return s.To - s.From }

func (s Span) last(share float64) Span { return Span{s.To - share*s.hours(), s.To} }

// Case is one measure of one agent's work.
type Case struct {
	Margins catalog.Margins
	Meter   *Meter
	// Repeats are those of a phased run.
	Repeats *Repeats
	// Stretches are the parts of the run in which the load that was asked for did not change.
	Stretches []Span
	// Whole is all of the run that is judged. If nothing in it can be compared, work that never rose still passes.
	Whole Span
}

// Outcome is the judgement of a case. With TooLittle it has no figures.
type Outcome struct {
	Rule Rule
	// Span is the part of the run that the figures are of. ByRepeats is set for creep that its repeats showed.
	Span      Span
	ByRepeats bool
	// First and Last are the work at the two ends of the span.
	First, Last float64
	// Level is the mean of the last half.
	Level   float64
	PerHour fit.Interval
	// Fitted is the value of the trend at the start of the span.
	Fitted float64
	// RulesOut is the steady growth per hour that Level excludes.
	RulesOut float64
}

// Judge gives the worst that the repeats or any stretch shows.
func Judge(c Case) Outcome {
	outcomes := []Outcome{c.judgeRepeats()}
	for _, stretch := range c.Stretches {
		outcomes = append(outcomes, c.judgeStretch(stretch))
	}
	worstFirst := []Rule{Creeping, UnevenRise, RoseAndStayed, Level, TooLittle}
	worst := slices.MinFunc(outcomes, func(a, b Outcome) int {
		return slices.Index(worstFirst, a.Rule) - slices.Index(worstFirst, b.Rule)
	})
	all := readings(c.Meter.readings).within(c.Whole)
	if worst.Rule == TooLittle && all.enough() && c.plainlyFlat(all.overview()) {
		return c.judgeWithoutCreep(all.overview())
	}
	return worst
}

func (c Case) judgeRepeats() Outcome {
	whole := c.Repeats.whole
	if len(whole) > mostWindows {
		whole = whole.paired()
	}
	if len(whole) < fewestWindows {
		return Outcome{Rule: TooLittle}
	}
	for _, share := range lateShares {
		// To try again with a few repeats would mostly give chance another try.
		late := whole[len(whole)-int(share*float64(len(whole))):]
		if (share == 1 || len(late) >= fewestTimeWindows) && c.creeps(late) {
			o := describe(Creeping, late)
			o.ByRepeats = true
			return o
		}
	}
	// Bursts fall unevenly on short phases. Work that does not follow the phases can be cut between them instead.
	if !c.plainlyFlat(whole) {
		span := Span{whole[0].span.From, whole[len(whole)-1].span.To}
		if windows := c.findCreep(readings(c.Meter.readings).within(span), windowCountsInRepeats); windows != nil {
			return describe(Creeping, windows)
		}
	}
	return c.judgeWithoutCreep(whole)
}

func (c Case) judgeStretch(stretch Span) Outcome {
	all := readings(c.Meter.readings).within(stretch)
	if !all.enough() {
		return Outcome{Rule: TooLittle}
	}
	overview := all.overview()
	if c.plainlyFlat(overview) {
		return c.judgeWithoutCreep(overview)
	}
	for _, share := range lateShares {
		if windows := c.findCreep(all.within(all.span().last(share)), windowCounts); windows != nil {
			return describe(Creeping, windows)
		}
	}
	return c.judgeWithoutCreep(overview)
}

// findCreep gives the windows of time that show creep, or nil.
func (c Case) findCreep(r readings, counts []int) table {
	if !r.enough() {
		return nil
	}
	for _, count := range counts {
		if windows := r.cuts(count).windows(); len(windows) >= fewestTimeWindows && c.creeps(windows) {
			return windows
		}
	}
	return nil
}

// plainlyFlat reports whether the last window is above no other by even half of the least rise.
func (c Case) plainlyFlat(t table) bool {
	last := t[len(t)-1:].mean()
	return !slices.ContainsFunc(t, func(w window) bool { return last-w.total().mean() > c.Margins.Leak/2 })
}

// margin is the least rise from a level that matters.
func (c Case) margin(level float64) float64 { return max(c.Margins.Leak, c.Margins.LeakShare*level) }

func (c Case) creeps(t table) bool {
	l := t.fit()
	long := t[len(t)-1].span.To-t[0].span.From >= shortestCreep
	if !long || l.rise() < c.margin(l.first) {
		return false
	}
	stillGoing := t.end().fit().perHour >= endPace*l.perHour
	noStep := t.largestJump(l.perHour) <= largestStep*l.rise()
	rising, moves := t.risingShare()
	return stillGoing && noStep && slices.ContainsFunc(creeps, func(s steadiness) bool {
		straight := l.scatter <= s.scatter*l.rise() && rising >= s.rising
		return straight && l.last >= s.factor*l.first && len(t) >= s.windows && moves >= s.moves
	})
}

// judgeWithoutCreep passes work that did not rise by its margin, or that then stayed level for the last half.
func (c Case) judgeWithoutCreep(t table) Outcome {
	whole := t.fit()
	lateHalf := t[len(t)/2:]
	late := lateHalf.fit()
	switch {
	case late.rise() >= c.margin(late.first):
		return describe(UnevenRise, t)
	case whole.rise() < c.margin(whole.first):
		o := describe(Level, t)
		o.RulesOut = max(o.PerHour.High, c.margin(whole.first)/whole.span.hours())
		return o
	case late.perHour < keptPace*whole.perHour:
		return describe(RoseAndStayed, t)
	}
	return describe(UnevenRise, t)
}

func describe(rule Rule, t table) Outcome {
	l := t.fit()
	return Outcome{
		Rule:    rule,
		Span:    l.span,
		First:   t[:1].mean(),
		Last:    t[len(t)-1:].mean(),
		Level:   t[len(t)/2:].mean(),
		PerHour: l.interval(),
		Fitted:  l.first,
	}
}
