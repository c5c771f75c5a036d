package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// mostEvents bounds the log. Beyond it, an event is counted with an earlier one
// of the same kind and subject, whatever its text.
const mostEvents = 200

// mostSubjects bounds the log even then.
const mostSubjects = 20 * mostEvents

// Event is an event and its repetitions.
type Event struct {
	record.Event
	// At is when it first happened.
	At    record.Millis
	Count int
}

type eventLog []Event

// Events gives what happened, in order, apart from the agents' starts.
func (r *Run) Events() []Event { return slices.Clone(r.events) }

func (log *eventLog) add(now record.Millis, event record.Event) {
	if event.Kind == record.AgentStarted {
		return
	}
	alike := func(old Event) bool { return old.Kind == event.Kind && old.Subject == event.Subject }
	at := slices.IndexFunc(*log, func(old Event) bool { return alike(old) && old.Text == event.Text })
	if at < 0 && len(*log) >= mostEvents {
		at = slices.IndexFunc(*log, alike)
	}
	if at >= 0 {
		(*log)[at].Count++
		return
	}
	// A record names far fewer kinds and subjects, unless it was made to fill memory.
	if len(*log) >= mostSubjects {
		return
	}
	*log = append(*log, Event{Event: event, At: now, Count: 1})
}
