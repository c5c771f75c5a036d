package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/scenarios"
)

// AbsentError says that an agent of a resumed run was not found again.
type AbsentError struct {
	Agent string
	Cause error
}

func (e *AbsentError) Error() string {
	return fmt.Sprintf("agent %q: %v; start it, and resume again", e.Agent, e.Cause)
}

// FindAgain is Find for a resumed run, whose agents keep their names and indexes.
// A pattern's match that is not found again gets no more samples, and so cannot pass.
func (w *Watcher) FindAgain(ctx context.Context, specs []scenarios.Agent, stored []record.Agent) error {
	all := w.listExisting()
	unassigned := map[int][]*agent{} // by entry of the scenario
	for index, was := range stored {
		if was.Entry < 0 || was.Entry >= len(specs) {
			return fmt.Errorf("the record's agent %q is not in its scenario", was.Name)
		}
		spec := specs[was.Entry]
		found, resolved := unassigned[was.Entry]
		if !resolved {
			var err error
			found, err = w.resolveAgain(ctx, spec, was, all)
			if err != nil {
				return &AbsentError{Agent: was.Name, Cause: err}
			}
		}
		a := &agent{spec: spec, dead: true, rates: make(chan scenarios.Rate, 1)}
		if at := w.indexOfStored(found, spec, was, stored); at >= 0 {
			a = found[at]
			found = slices.Delete(found, at, at+1)
		}
		unassigned[was.Entry] = found
		a.index = index
		a.entry = was.Entry
		a.name = was.Name
		w.agents = append(w.agents, a)
	}
	return nil
}

// indexOfStored says which of the agents found is the stored agent was, or gives -1.
func (w *Watcher) indexOfStored(found []*agent, spec scenarios.Agent, was record.Agent, stored []record.Agent) int {
	// A match's name has its PID, so a process that outlived the gap is known by it.
	if at := slices.IndexFunc(found, func(a *agent) bool { return matchName(spec, a.root) == was.Name }); at >= 0 {
		return at
	}
	replacement := slices.IndexFunc(found, func(a *agent) bool {
		name := matchName(spec, a.root)
		isAnotherAgent := slices.ContainsFunc(stored, func(other record.Agent) bool { return other.Name == name })
		return w.recordedCommand(a.command) == was.Command && !isAnotherAgent
	})
	if replacement < 0 && len(found) == 1 && was.Name == spec.Name {
		return 0
	}
	return replacement
}

// resolveAgain goes by the command line where the scenario has a PID, which
// means nothing after a reboot.
func (w *Watcher) resolveAgain(
	ctx context.Context, spec scenarios.Agent, was record.Agent, all []proc.Stat,
) ([]*agent, error) {
	if isWholeGroup(spec) {
		return w.resolveGroup(ctx, spec, was.Command)
	}
	if spec.PID == 0 {
		return w.resolve(ctx, spec, all)
	}
	sameCommand := slices.DeleteFunc(slices.Clone(all), func(stat proc.Stat) bool {
		return stat.Dead() || w.recordedCommand(w.edges.Proc.Command(stat.PID)) != was.Command
	})
	hasSameCommand := func(pid int) bool {
		return slices.ContainsFunc(sameCommand, func(stat proc.Stat) bool { return stat.PID == pid })
	}
	if hasSameCommand(w.edges.Proc.Leader(spec.PID)) {
		return w.resolve(ctx, spec, all)
	}
	// A forked child has its parent's command line, and is part of its tree.
	roots := slices.DeleteFunc(slices.Clone(sameCommand), func(stat proc.Stat) bool {
		return hasSameCommand(stat.Parent)
	})
	if len(roots) != 1 {
		return nil, fmt.Errorf("PID %d is gone, and %d processes have its command line (%s) where one must",
			spec.PID, len(roots), was.Command)
	}
	spec.PID = roots[0].PID
	return w.resolve(ctx, spec, all)
}
