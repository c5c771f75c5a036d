package observer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/workloads"
)

const (
	// hangSeconds is over twenty times the slowest call seen under heavy churn.
	hangSeconds = 8
	// initSeconds allows for a node of many GPUs without persistence mode.
	initSeconds = 40
	// stallSeconds is the shortest wait that is recorded when the run ends before the call does.
	stallSeconds = 2
)

// connection is the supervisor's end of one life of an observer.
type connection struct {
	child    io.ReadWriteCloser
	messages chan Message
}

func connect(ctx context.Context, start Starter, process workloads.Process) (*connection, error) {
	process.Role = Role
	child, err := start(ctx, process)
	if err != nil {
		return nil, err
	}
	c := &connection{child: child, messages: make(chan Message)}
	go c.readMessages()
	return c, nil
}

func (c *connection) readMessages() {
	defer close(c.messages)
	decoder := json.NewDecoder(c.child)
	for {
		var m Message
		if decoder.Decode(&m) != nil {
			return
		}
		c.messages <- m
	}
}

func (c *connection) send(request Request) {
	_ = json.NewEncoder(c.child).Encode(request) // follow notices a dead child
}

// follow hands messages to take until that returns false, ctx ends or the child
// fails. It ends the child, and describes what went wrong, if anything.
func (c *connection) follow(ctx context.Context, take func(Message) bool) *record.Event {
	fault, died := c.listen(ctx, take)
	end := c.child.Close()
	for range c.messages { // lets the reader finish
	}
	switch {
	case errors.Is(end, workloads.ErrLost):
		return &record.Event{Kind: record.ObserverLost, Text: "the observer's container ended"}
	case died && end != nil:
		fault.Text += end.Error()
	case died:
		fault.Text += "it exited"
	case errors.Is(end, workloads.ErrUnkillable) && fault != nil:
		fault.Text += "; " + end.Error()
	case errors.Is(end, workloads.ErrUnkillable):
		return &record.Event{Kind: record.Unkillable, Text: "the observer, " + end.Error()}
	}
	return fault
}

// listen watches the child for a hang, silence or death. When it died, the caller
// completes the fault's text with the cause.
func (c *connection) listen(ctx context.Context, take func(Message) bool) (fault *record.Event, died bool) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var health health
	for {
		select {
		case m, open := <-c.messages:
			switch {
			case !open && !health.initialised:
				return &record.Event{Kind: record.NVMLFailed}, true
			case !open:
				return &record.Event{Kind: record.NVMLCrash, Text: "the observer died while polling NVML: "}, true
			case m.Stuck != nil:
				health.stuck = *m.Stuck
				health.silentSeconds = 0
				if health.hung() {
					return health.stuckEvent(record.NVMLHang), false
				}
			case !take(m):
				return nil, false
			default:
				health.answered()
			}
		case <-ticker.C:
			health.secondPassed()
			if health.silentSeconds > initSeconds {
				text := fmt.Sprintf("the observer said nothing for %d s", initSeconds)
				return &record.Event{Kind: record.ObserverLost, Text: text}, false
			}
		case <-ctx.Done():
			if health.stuck.Seconds >= stallSeconds {
				return health.stuckEvent(record.NVMLStall), false
			}
			return nil, false
		}
	}
}

// health is what the supervisor knows of a child. It counts ticks, not time, so
// that the seconds in which gpusoak itself was stopped count against nobody.
type health struct {
	initialised   bool // the child has got past nvmlInit
	silentSeconds int
	stuck         StuckCall // zero when no call is overdue
	// witnessedSeconds is how much of that call the supervisor was running for. While
	// gpusoak is stopped the simulated driver is too, and its calls only seem to hang.
	witnessedSeconds int
}

func (h *health) answered() { *h = health{initialised: true} }

func (h *health) secondPassed() {
	h.silentSeconds++
	if h.stuck.Call != "" {
		h.witnessedSeconds++
	}
}

func (h *health) hung() bool {
	allowed := initSeconds
	if h.initialised {
		allowed = hangSeconds
	}
	return h.stuck.Seconds >= allowed && h.witnessedSeconds >= hangSeconds/2
}

func (h *health) stuckEvent(kind record.EventKind) *record.Event {
	return &record.Event{Kind: kind, Text: fmt.Sprintf("%s had not returned after %d s", h.stuck.Call, h.stuck.Seconds)}
}
