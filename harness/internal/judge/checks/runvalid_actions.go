package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// endingParts makes the last fifth of an action's time its ending. A server that has
	// run out of memory fails from then on, and stops growing, though most of its answers were good.
	endingParts = 5
	// mostActionTallies bounds an action's history.
	mostActionTallies = 512
)

const fixTheAction = "Try the action by hand while the agent runs, and look at the agent's log."

// actionLoads is the part of run-valid that checks that the actions were done.
type actionLoads struct {
	run *state.Run
	all []*actionLoad // in the order that they first ran
}

// actionLoad is one action after the warm-up or, if it has no other phase, in that.
type actionLoad struct {
	trigger catalog.TriggerName
	warmUp  bool
	// history has running totals, one for each row until it is full. The last is the latest.
	history   []actionTally
	lastError string
}

type actionTally struct {
	at           record.Millis
	done, failed int
}

func (t actionTally) since(earlier actionTally) actionTally {
	return actionTally{at: t.at, done: t.done - earlier.done, failed: t.failed - earlier.failed}
}

func (c *actionLoads) observe(row *record.Row) {
	stage := c.run.Stage()
	if stage.Action == "" || row.Phase == nil && row.Action == nil {
		return
	}
	at := slices.IndexFunc(c.all, func(l *actionLoad) bool { return l.trigger == stage.Action })
	if at < 0 && len(c.all) == state.MostActions {
		return
	}
	if at < 0 {
		at = len(c.all)
		c.all = append(c.all, &actionLoad{trigger: stage.Action, warmUp: true})
	}
	load := c.all[at]
	if len(load.history) == 0 || load.warmUp && !stage.Warmup {
		load.warmUp = stage.Warmup
		load.history = []actionTally{{at: c.run.Now()}}
	}
	if stage.Warmup == load.warmUp {
		// The start of a phase is kept too, so that one in which nothing was done shows.
		load.add(c.run.Now(), cmp.Or(row.Action, &record.Action{}))
	}
}

func (l *actionLoad) total() actionTally { return l.history[len(l.history)-1] }

func (l *actionLoad) add(now record.Millis, row *record.Action) {
	total := l.total()
	total.at = now
	total.done += row.Done
	total.failed += row.Failed
	if len(l.history) == mostActionTallies {
		l.history = everyOther(l.history)
	}
	l.history = append(l.history, total)
	l.lastError = cmp.Or(row.Error, l.lastError)
}

// ending is the attempts in the last part of the action's time.
func (l *actionLoad) ending() actionTally {
	first := l.history[0]
	last := l.total()
	from := last.at - (last.at-first.at)/endingParts
	before := first
	for _, tally := range l.history {
		if tally.at < from {
			before = tally
		}
	}
	return last.since(before)
}

func (l *actionLoad) name() string { return fmt.Sprintf("the action %q", l.trigger) }

func (l *actionLoad) describeFailures() string {
	total := l.total()
	return fmt.Sprintf("%d of %d attempts at %s failed", total.failed, total.done+total.failed, l.name())
}

func (l *actionLoad) shortfall() reason {
	total := l.total()
	var why string
	switch ending := l.ending(); {
	case total.failed > total.done:
		why = l.describeFailures()
	case total.done == 0:
		why = l.name() + " was never done"
	case ending.failed > ending.done || ending.done == 0 && l.lastError != "":
		why = l.name() + " stopped working before the end"
	default:
		return reason{}
	}
	if l.lastError != "" {
		why += " (" + l.lastError + ")"
	}
	return reason{why, fixTheAction}
}

// describe gives a clause for each action, and a note for each that failed now and then.
func (c *actionLoads) describe() (clauses, notes []string) {
	for _, load := range c.all {
		total := load.total()
		clauses = append(clauses, load.name()+" was done "+words.Count(total.done, "time"))
		if total.failed > 0 {
			notes = append(notes, load.describeFailures()+" ("+load.lastError+"), and were not counted.")
		}
	}
	return clauses, notes
}
