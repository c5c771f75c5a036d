package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// longestLapse is how long a figure may be missing or impossible. Prometheus marks it stale at the first such scrape.
const longestLapse = record.Millis(5000)

type lapseKind int

const (
	noLapse lapseKind = iota
	// notYet is a figure that is missing while the agent gives no other, as before its first collection.
	notYet
	missing
	noNumber
	impossible
)

// lapse is a run of readings in which a figure is missing, or cannot be true.
type lapse struct {
	kind     lapseKind
	value    float64 // the impossible one
	from, to record.Millis
	readings int
	// atStart is set if the agent has not given the figure since it started.
	atStart bool
}

func (l lapse) lasting() bool { return l.readings >= confirmingPolls && l.to-l.from >= longestLapse }

// lapses follows whether one figure of one GPU is there.
type lapses struct {
	// given is set once the agent has given the figure in this life.
	given   bool
	current lapse
	// lasted is the first lapse that was too long, and latest the last of those that bad counts.
	lasted, latest lapse
	// readings and bad count from when the figure was given.
	readings, bad int
}

func (l *lapses) add(now record.Millis, kind lapseKind, value float64) {
	if kind == notYet && l.given {
		kind = missing
	}
	if kind == noLapse || kind == notYet {
		l.end()
		l.given = l.given || kind == noLapse
	} else {
		if l.current.readings == 0 {
			l.current = lapse{kind: kind, value: value, from: now, atStart: !l.given}
		}
		l.current.to = now
		l.current.readings++
	}
	if l.given {
		l.readings++
		if kind != noLapse {
			l.bad++
			l.latest = l.current
		}
	}
}

// end forgives a lapse at an agent's start, unless it outlasted two collections of the slowest agent.
func (l *lapses) end() {
	ended := l.current
	forgiven := ended.atStart && ended.to-ended.from <= 2*slowestCollection
	if ended.lasting() && !forgiven && l.lasted.readings == 0 {
		l.lasted = ended
	}
	l.current = lapse{}
}

func (l *lapses) restart() {
	l.end()
	l.given = false
}

// describe completes "The figure ...", and is empty if there is no fault.
func (l *lapses) describe(q quantity) string {
	worst := l.lasted
	if worst.readings == 0 {
		worst = l.current
	}
	when := fmt.Sprintf("for %s, from %s into the run", duration(worst.to-worst.from), duration(worst.from))
	if !worst.lasting() {
		if l.bad < confirmingPolls || float64(l.bad) < wrongShare*float64(l.readings) {
			return ""
		}
		worst = l.latest
		when = fmt.Sprintf("in %d of %d readings", l.bad, l.readings)
	}
	switch {
	case worst.kind == noNumber:
		return "is not a number (NaN or other text) " + when
	case worst.kind == impossible:
		return fmt.Sprintf("is %s %s, which cannot be true: a sentinel for no value, or the wrong unit",
			q.format(worst.value), when)
	case worst.atStart:
		return "is missing " + when + ", though its other figures are there"
	}
	return "is gone: it is missing " + when
}
