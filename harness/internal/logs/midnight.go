package logs

import (
	"slices"
	"time"
)

// clockSlip is the longest step back that is taken for one, as when daylight
// saving ends, and not for the same time on the next day.
const clockSlip = 65 * time.Minute

// placeClocks gives each bare time of day its day: that of the last date above
// it, plus the midnights passed since.
func (c *collector) placeClocks() {
	t := &c.timeline
	direction, slip, found := t.clockHabit()
	if !found {
		return
	}
	var previous *tick
	previousIndex, anchored := 0, false
	for i, k := range t.ticks.all() {
		switch {
		case k.kind == dated || k.kind == dayOnly:
			previous, previousIndex, anchored = k, i, true
			continue
		case k.kind != clockOnly:
			continue
		case previous == nil:
			t.dated = false
		case previous.kind == dayOnly:
			k.nanos += previous.nanos
		default:
			sign, back := direction, slip
			if previous.kind == dated {
				sign, back = 1, time.Minute
			}
			step := wrapDay(sign*time.Duration(k.nanos-previous.nanos)+back) - back
			step += t.daysByUptime(previousIndex, i, sign*step) * sign
			k.nanos, k.offset = previous.nanos+int64(sign*step), previous.offset
		}
		if previous, previousIndex = k, i; !anchored && k.has(noSeconds) {
			c.notes.add("times with one colon were read as hours and minutes; --time-unit s reads them as minutes and seconds")
		}
	}
	if !anchored && len(t.uptimes) == 0 {
		c.notes.add("the log has times of day but no dates: its samples were taken to be less than a day apart")
	}
}

func wrapDay(d time.Duration) time.Duration { return (d%day + day) % day }

// clockHabit finds from the usual step whether the clock runs forwards (1) or
// the newest row is first (-1), and how far it may slip the other way. Only a
// log that is sampled often can show either.
func (t *timeline) clockHabit() (direction, slip time.Duration, found bool) {
	var steps []time.Duration
	var previous *tick
	for _, k := range t.ticks.all() {
		if k.kind != clockOnly {
			continue
		}
		if previous != nil && k.nanos != previous.nanos {
			steps = append(steps, wrapDay(time.Duration(k.nanos-previous.nanos)+day/2)-day/2)
		}
		previous = k
	}
	if len(steps) == 0 {
		return 1, 0, previous != nil
	}
	slices.Sort(steps)
	// The upper quartile is negative only when nearly every step goes back.
	switch usual := steps[len(steps)*3/4]; {
	case usual < 0 && usual > -6*time.Hour:
		return -1, clockSlip, true
	case usual > 0 && usual <= clockSlip && steps[len(steps)/2] > 0:
		return 1, clockSlip, true
	}
	return 1, 0, true
}

// daysByUptime is the whole days that top's uptime adds to a step of the clock.
func (t *timeline) daysByUptime(from, to int, step time.Duration) time.Duration {
	before, ok := t.uptimes[from]
	after, ok2 := t.uptimes[to]
	extra := after - before - step
	// A reboot, or another host, leaves a remainder.
	if !ok || !ok2 || (extra-extra.Round(day)).Abs() > clockSlip {
		return 0
	}
	return extra.Round(day)
}
