package survey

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

// hangSeconds is how long a call may take, as in the observers' polls.
const hangSeconds = 8

// connection is the supervisor's end of one child.
type connection struct {
	child   io.ReadWriteCloser
	replies chan reply
	// task is the one under way, and current the function that the child is in for it, or empty.
	task    task
	current string
}

// outcome is how a task went. At most one of its fields is set.
type outcome struct {
	reply *reply
	fault *record.CallFault
	// stuck is set when a call has taken a second, and may still return.
	stuck bool
	// lost says why there is nothing to record, through no fault of a call.
	lost string
}

func newConnection(child io.ReadWriteCloser) *connection {
	c := &connection{child: child, replies: make(chan reply)}
	go func() {
		defer close(c.replies)
		decoder := json.NewDecoder(child)
		for {
			var r reply
			if decoder.Decode(&r) != nil {
				return
			}
			c.replies <- r
		}
	}()
	return c
}

// close ends the child, and says how it ended.
func (c *connection) close() error {
	end := c.child.Close()
	for range c.replies { // lets the reader finish
	}
	return end
}

// ask sends a task, and waits until it ends or is stuck.
func (c *connection) ask(ctx context.Context, t task) outcome {
	c.task = t
	c.current = ""
	_ = json.NewEncoder(c.child).Encode(t) // a dead child shows in its replies
	for {
		select {
		case r, open := <-c.replies:
			o := c.take(r, open)
			if o != (outcome{}) {
				return o
			}
		case <-ctx.Done():
			return outcome{lost: outOfTime}
		}
	}
}

// awaitStuck waits for a task that is stuck. It counts ticks, not time, so that the
// seconds in which gpusoak itself was stopped count against nobody.
func (c *connection) awaitStuck(ctx context.Context) outcome {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for seconds := 1; seconds < hangSeconds; {
		select {
		case r, open := <-c.replies:
			o := c.take(r, open)
			if o != (outcome{}) && !o.stuck {
				return o
			}
			seconds = 1 // that call has returned
		case <-ticker.C:
			seconds++
		case <-ctx.Done():
			return outcome{lost: c.current + " had not returned when the time was up"}
		}
	}
	text := fmt.Sprintf("it had not returned after %d s", hangSeconds)
	return outcome{fault: &record.CallFault{Call: c.current, GPU: c.task.GPU, Hung: true, Text: text}}
}

// take gives the zero outcome for a reply that only says how far the child has got.
func (c *connection) take(r reply, open bool) outcome {
	switch {
	case !open:
		return c.died()
	case r.Error != "":
		return outcome{lost: "NVML did not start: " + r.Error}
	case r.endsTask():
		return outcome{reply: &r}
	case r.Stuck:
		return outcome{stuck: true}
	case r.Calling:
		c.current = loadTable().Functions[c.task.Function].Name
	default:
		c.current = r.Preparing
	}
	return outcome{}
}

func (c *connection) died() outcome {
	end := c.child.Close()
	text := "it exited"
	if end != nil {
		text = end.Error()
	}
	if c.current == "" || errors.Is(end, workloads.ErrLost) {
		return outcome{lost: "the process that makes the calls was lost: " + text}
	}
	return outcome{fault: &record.CallFault{Call: c.current, GPU: c.task.GPU, Text: text}}
}
