package times

import (
	"slices"
	"time"
)

// maxStepBack is the most that a clock is believed to go back, as it does when
// daylight saving ends. An even earlier time of day is taken to be on the next day.
const maxStepBack = 65 * time.Minute

// A clockOrder says how one time of day follows another.
type clockOrder struct {
	// direction is 1, or -1 when the newest row comes first.
	direction time.Duration
	// stepBack is how far a time may go the other way and still be on the same day.
	stepBack time.Duration
}

// step returns the time from one time of day to the next.
func (o clockOrder) step(from, to *Moment) time.Duration {
	onwards := o.direction * time.Duration(to.nanos-from.nanos)
	return o.direction * (withinDay(onwards+o.stepBack) - o.stepBack)
}

// withinDay adds or removes whole days, for a result from zero up to a day.
func withinDay(d time.Duration) time.Duration {
	return (d%Day + Day) % Day
}

// supplyDays gives each bare time of day its day: that of the last date above it,
// plus the midnights that have passed since.
func (r *resolver) supplyDays() {
	usualOrder, hasTimesOfDay := r.clockOrder()
	if !hasTimesOfDay {
		return
	}
	var previous *Moment
	previousIndex := 0
	sawDate := false
	for i, m := range r.all() {
		switch {
		case m.hasDate():
			sawDate = true
		case m.Kind != TimeOfDay:
			continue
		case previous == nil:
			r.axis.Dated = false
		case previous.Kind == DateOnly:
			m.nanos += previous.nanos
		default:
			order := usualOrder
			if previous.Kind == DateTime {
				order = clockOrder{direction: 1, stepBack: time.Minute}
			}
			step := order.step(previous, m)
			step += r.daysByUptime(previousIndex, i, step)
			m.nanos = previous.nanos + int64(step)
			m.offset = previous.offset
		}
		previous = m
		previousIndex = i
		if !sawDate && m.has(noSeconds) {
			r.notes.Add("times with one colon were read as hours and minutes; " +
				"--time-unit s reads them as minutes and seconds")
		}
	}
	if !sawDate && len(r.uptimes) == 0 {
		r.notes.Add("the log has times of day but no dates: its samples were taken to be less than a day apart")
	}
}

// clockOrder works the order out from the usual step between times of day. Only a
// log that is sampled often can show that it runs backwards, or that its clock stepped back.
func (r *resolver) clockOrder() (order clockOrder, hasTimesOfDay bool) {
	var steps []time.Duration // each within half a day of zero
	var previous *Moment
	for _, m := range r.all() {
		if m.Kind != TimeOfDay {
			continue
		}
		if previous != nil && m.nanos != previous.nanos {
			steps = append(steps, withinDay(time.Duration(m.nanos-previous.nanos)+Day/2)-Day/2)
		}
		previous = m
	}
	if len(steps) == 0 {
		return clockOrder{direction: 1}, previous != nil
	}
	slices.Sort(steps)
	median := steps[len(steps)/2]
	// The upper quartile is negative only when nearly every step goes back.
	switch upperQuartile := steps[len(steps)*3/4]; {
	case upperQuartile < 0 && upperQuartile > -6*time.Hour:
		return clockOrder{direction: -1, stepBack: maxStepBack}, true
	case median > 0 && upperQuartile <= maxStepBack:
		return clockOrder{direction: 1, stepBack: maxStepBack}, true
	}
	return clockOrder{direction: 1}, true
}

// daysByUptime returns the whole days that the machine's uptime adds to a step of the clock.
func (r *resolver) daysByUptime(from, to int, step time.Duration) time.Duration {
	before, hasBefore := r.uptimes[from]
	after, hasAfter := r.uptimes[to]
	if !hasBefore || !hasAfter {
		return 0
	}
	extra := after - before - step
	days := extra.Round(Day)
	if (extra - days).Abs() > maxStepBack {
		return 0 // the machine rebooted, or it is another one
	}
	return days
}
