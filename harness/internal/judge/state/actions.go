package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// MostActions is twice what a scenario may have. Only a record that was made to fill memory has more.
const MostActions = 64

// Action is the attempts at one action, over the whole run.
type Action struct {
	Trigger      catalog.TriggerName
	Done, Failed int
	// counter is shared by all agents, since what is done to one may make another grow.
	counter *counter
}

// Actions gives those that have been tried, and the job if one has run.
func (r *Run) Actions() []Action { return slices.Clone(r.triggers.actions) }

func (r *Run) addAction(row *record.Action) {
	// The other triggers have rows of their own, and a running total never falls.
	if row.Trigger.IsBuiltIn() || row.Done < 0 || row.Failed < 0 {
		return
	}
	r.countAction(row.Trigger, row.Done, row.Failed)
	if r.UnderLoad() {
		r.timeline.latestPhase().Actions += row.Done
	}
}

func (r *Run) countAction(trigger catalog.TriggerName, done, failed int) {
	t := &r.triggers
	at := slices.IndexFunc(t.actions, func(a Action) bool { return a.Trigger == trigger })
	if at < 0 && len(t.actions) == MostActions {
		return
	}
	if at < 0 {
		at = len(t.actions)
		t.actions = append(t.actions, Action{Trigger: trigger, counter: t.newCounter(trigger)})
		for _, agent := range r.agents.all {
			agent.counters = append(agent.counters, t.actions[at].counter)
		}
	}
	action := &t.actions[at]
	action.Done += done
	action.Failed += failed
	action.counter.add(r.Now(), float64(done))
}
