package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/scenarios"
)

// FindAgain is Find for a resumed run, whose agents keep their names and places.
// A pattern's match that has no process now stays without samples, and so cannot pass.
func (w *Watcher) FindAgain(ctx context.Context, specs []scenarios.Agent, before []record.Agent) error {
	all := w.census()
	free := map[int][]*agent{} // by entry, what is there now and has no place yet
	for index, was := range before {
		if was.Entry < 0 || was.Entry >= len(specs) {
			return fmt.Errorf("the record's agent %q is not in its scenario", was.Name)
		}
		spec := specs[was.Entry]
		if _, sought := free[was.Entry]; !sought {
			var err error
			if free[was.Entry], err = w.resolveAgain(ctx, spec, was, all); err != nil {
				return fmt.Errorf("agent %q: %w; start it, and resume again", was.Name, err)
			}
		}
		// A process that outlived the gap keeps its place; others take what is left.
		found := free[was.Entry]
		at := slices.IndexFunc(found, func(a *agent) bool { return matchName(spec, a.root) == was.Name })
		if at < 0 {
			at = slices.IndexFunc(found, func(a *agent) bool {
				return w.recorded(a.command) == was.Command && !slices.ContainsFunc(before, func(other record.Agent) bool { return other.Name == matchName(spec, a.root) })
			})
		}
		if at < 0 && len(found) == 1 && was.Name == spec.Name {
			at = 0
		}
		a := &agent{spec: spec, dead: true, rates: make(chan scenarios.Rate, 1)}
		if at >= 0 {
			a = found[at]
			free[was.Entry] = slices.Delete(found, at, at+1)
		}
		a.index, a.entry, a.name = index, was.Entry, was.Name
		w.agents = append(w.agents, a)
	}
	return nil
}

// resolveAgain goes by the command line where the scenario has a PID, which
// means nothing after a reboot.
func (w *Watcher) resolveAgain(ctx context.Context, spec scenarios.Agent, was record.Agent, all []proc.Stat) ([]*agent, error) {
	if spec.PID == 0 {
		return w.resolve(ctx, spec, all)
	}
	pid := proc.System.Leader(spec.PID)
	same := slices.DeleteFunc(slices.Clone(all), func(stat proc.Stat) bool {
		return stat.Dead() || w.recorded(proc.System.Command(stat.PID)) != was.Command
	})
	if !slices.ContainsFunc(same, func(stat proc.Stat) bool { return stat.PID == pid }) {
		// A forked child has its parent's command line, and is part of its tree.
		tops := slices.DeleteFunc(slices.Clone(same), func(stat proc.Stat) bool {
			return slices.ContainsFunc(same, func(parent proc.Stat) bool { return parent.PID == stat.Parent })
		})
		if len(tops) != 1 {
			return nil, fmt.Errorf("PID %d is gone, and %d processes have its command line (%s) where one must", spec.PID, len(tops), was.Command)
		}
		spec.PID = tops[0].PID
	}
	return w.resolve(ctx, spec, all)
}
