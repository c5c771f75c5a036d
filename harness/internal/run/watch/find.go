package watch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Find resolves the agents of a scenario, without starting any. A pattern
// becomes an agent for each match.
func (w *Watcher) Find(ctx context.Context, specs []scenarios.Agent) error {
	all := w.listExisting()
	claimed := map[int]bool{}
	for entry, spec := range specs {
		found, err := w.resolve(ctx, spec, all)
		if err != nil {
			return fmt.Errorf("agent %q: %w", spec.Name, err)
		}
		for _, a := range found {
			if claimed[a.root.PID] && !isLaunched(spec) {
				return fmt.Errorf("agent %q: PID %d is already watched as another agent", spec.Name, a.root.PID)
			}
			claimed[a.root.PID] = true
			a.index = len(w.agents)
			a.entry = entry
			w.agents = append(w.agents, a)
		}
	}
	return nil
}

// listExisting lists the processes that are older than the run, and sets the epoch.
func (w *Watcher) listExisting() []proc.Stat {
	all := w.edges.Proc.All()
	for _, stat := range all {
		w.epoch = max(w.epoch, stat.Start)
	}
	return all
}

// resolve turns one agent of the scenario into those that it stands for.
func (w *Watcher) resolve(ctx context.Context, spec scenarios.Agent, all []proc.Stat) ([]*agent, error) {
	if isLaunched(spec) {
		a, err := newAgent(spec)
		if err != nil {
			return nil, err
		}
		a.command = strings.TrimSpace(spec.Image + " " + strings.Join(spec.Command, " "))
		return []*agent{a}, nil
	}
	if spec.Pod != "" {
		return w.resolvePod(ctx, spec)
	}
	if isWholeGroup(spec) {
		return w.resolveGroup(ctx, spec, "")
	}
	roots, container, err := w.roots(ctx, spec, all)
	if err != nil {
		return nil, err
	}
	if len(roots) > 1 && spec.Scrape != "" {
		return nil, fmt.Errorf("%d processes match, and one metrics page cannot be all of theirs: narrow the pattern",
			len(roots))
	}
	var agents []*agent
	for _, root := range roots {
		a, err := w.newAttachedAgent(spec, root, container)
		if err != nil {
			return nil, err
		}
		if len(roots) > 1 {
			a.name = matchName(spec, root)
		}
		agents = append(agents, a)
	}
	return agents, nil
}

func (w *Watcher) newAttachedAgent(spec scenarios.Agent, root proc.Stat, container string) (*agent, error) {
	a, err := newAgent(spec)
	if err != nil {
		return nil, err
	}
	a.root = root
	a.container = container
	a.command = w.edges.Proc.Command(root.PID)
	return a, nil
}

// matchName tells one of a pattern's several matches from the others.
func matchName(spec scenarios.Agent, root proc.Stat) string {
	return fmt.Sprintf("%s (PID %d)", spec.Name, root.PID)
}

// roots finds the first processes of an attached agent, and its container's ID.
func (w *Watcher) roots(ctx context.Context, spec scenarios.Agent, all []proc.Stat) ([]proc.Stat, string, error) {
	pid := spec.PID
	container := ""
	if spec.Container != "" {
		state, err := w.edges.Engine.Inspect(ctx, spec.Container)
		if err != nil {
			return nil, "", err
		}
		if state.PID == 0 {
			return nil, "", fmt.Errorf("container %s is not running", spec.Container)
		}
		if w.edges.Proc.Container(state.PID) != state.ID {
			return nil, "", fmt.Errorf("the processes of container %s cannot be seen from here: "+
				"run gpusoak in the Docker engine's PID namespace", spec.Container)
		}
		pid = state.PID
		container = state.ID
	}
	if spec.Match == "" {
		root, err := w.edges.Proc.Stat(w.edges.Proc.Leader(pid))
		if errors.Is(err, proc.ErrGone) || err == nil && root.Dead() {
			err = fmt.Errorf("no running process has PID %d", pid)
		}
		return []proc.Stat{root}, container, err
	}
	pattern, err := regexp.Compile(spec.Match)
	if err != nil {
		return nil, "", err
	}
	where := ""
	if namesGroup(spec) {
		where = " of " + spec.Service + spec.Cgroup
		all, err = w.inGroup(ctx, spec, all)
		if err != nil {
			return nil, "", err
		}
	}
	roots := w.matches(pattern, container, all)
	if len(roots) == 0 {
		return nil, "", fmt.Errorf("no running process%s has a command line that matches %q", where, spec.Match)
	}
	return roots, container, nil
}

// matches lists the processes that match, except those below another match,
// which are part of its tree. It leaves out gpusoak, its children and whatever
// started it, as their command lines hold the pattern too.
func (w *Watcher) matches(pattern *regexp.Regexp, container string, all []proc.Stat) []proc.Stat {
	self := w.edges.Proc.Self()
	callers := w.edges.Proc.Ancestors(self)
	parents := map[int]int{}
	matched := map[int]bool{self: true}
	var found []proc.Stat
	for _, stat := range all {
		parents[stat.PID] = stat.Parent
		if stat.Dead() || stat.PID == self || slices.Contains(callers, stat.PID) {
			continue
		}
		command := w.edges.Proc.Command(stat.PID)
		isAnotherWatch := strings.Contains(command, "--match") && strings.Contains(command, pattern.String())
		if !pattern.MatchString(command) || isAnotherWatch {
			continue
		}
		if container == "" || w.edges.Proc.Container(stat.PID) == container {
			matched[stat.PID] = true
			found = append(found, stat)
		}
	}
	return slices.DeleteFunc(found, func(stat proc.Stat) bool {
		ancestor := stat.Parent
		// The steps are bounded, as PIDs reused during the listing can form a loop.
		for steps := 0; ancestor > 0 && steps < len(all); steps++ {
			if matched[ancestor] {
				return true
			}
			ancestor = parents[ancestor]
		}
		return false
	})
}

// successor looks for the process that took a dead agent's place. It must fit the
// agent's spec, or have the agent's command line if the spec gives only a PID.
func (w *Watcher) successor(ctx context.Context, a *agent) (root proc.Stat, container string, ok bool) {
	if a.spec.Pod != "" {
		return w.podSuccessor(ctx, a)
	}
	if a.group != nil {
		root, ok = w.groupSuccessor(ctx, a)
		return root, "", ok
	}
	all := w.edges.Proc.All()
	var candidates []proc.Stat
	if a.spec.PID != 0 {
		candidates = w.matches(regexp.MustCompile("^"+regexp.QuoteMeta(a.command)+"$"), "", all)
	} else {
		candidates, container, _ = w.roots(ctx, a.spec, all) // an agent that is not back yet is no error
	}
	if at := slices.IndexFunc(candidates, w.canSucceed); at >= 0 {
		return candidates[at], container, true
	}
	return proc.Stat{}, "", false
}

// canSucceed reports whether a process began during the run and belongs to no agent.
func (w *Watcher) canSucceed(stat proc.Stat) bool {
	return stat.Start > w.epoch && !w.Owns(stat.PID)
}
