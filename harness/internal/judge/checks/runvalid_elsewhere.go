package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Agents worked for an action if they used busierFactor times the CPU that they use at rest, and leastWork more.
// The second is three steps of the kernel's count.
const (
	busierFactor = 1.5
	leastWork    = 30
)

// answeredElsewhere is the part of run-valid for requests to a port on which no agent listens. That is
// a proxy in front of them if they work for the requests, and otherwise some other server, such as a stale one.
type answeredElsewhere struct {
	run *state.Run
	// events has the text of each action's event.
	events map[catalog.TriggerName]string
	// work is by action, with the rests under the empty name. It leaves the warm-up out.
	work map[catalog.TriggerName]*stageWork
	// current is nil in any other stage. It began at the total in atStart.
	current *stageWork
	atStart stageWork
}

type stageWork struct{ millis, cpuMillis float64 }

func newAnsweredElsewhere(run *state.Run) answeredElsewhere {
	work := map[catalog.TriggerName]*stageWork{"": {}}
	return answeredElsewhere{run: run, events: map[catalog.TriggerName]string{}, work: work}
}

func (c *answeredElsewhere) observe(row *record.Row) {
	if row.Is(record.AnsweredElsewhere) && len(c.events) < state.MostActions {
		trigger := c.run.Stage().Action
		c.events[trigger] = row.Event.Text
		if c.work[trigger] == nil {
			c.work[trigger] = &stageWork{}
		}
	}
	if row.Phase == nil || len(c.events) == 0 {
		return
	}
	total := stageWork{millis: float64(c.run.Now())}
	for _, agent := range c.run.Agents() {
		total.cpuMillis += float64(agent.Status().CPUMillis)
	}
	if c.current != nil {
		c.current.millis += total.millis - c.atStart.millis
		c.current.cpuMillis += total.cpuMillis - c.atStart.cpuMillis
	}
	c.atStart = total
	c.current = nil
	if !row.Phase.Warmup && (row.Phase.Action != "" || row.Phase.Stage == record.Rest) {
		c.current = c.work[row.Phase.Action]
	}
}

// shortfall needs rests to compare with.
func (c *answeredElsewhere) shortfall(trigger catalog.TriggerName) reason {
	text := c.events[trigger]
	atRest := c.work[""]
	if text == "" || atRest.millis == 0 {
		return reason{}
	}
	under := c.work[trigger]
	if under.cpuMillis >= busierFactor*atRest.cpuMillis/atRest.millis*under.millis+leastWork {
		return reason{}
	}
	return reason{
		fmt.Sprintf("the action %q may not have reached an agent: %s, and none worked harder for it", trigger, text),
		"Check the port, and that no earlier server still has it. If a proxy has it, raise the action's rate.",
	}
}
