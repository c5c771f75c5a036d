package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/scenarios"
)

// resolve turns one agent of the scenario into those that it stands for.
func (w *Watcher) resolve(ctx context.Context, spec scenarios.Agent, all []proc.Stat) ([]*agent, error) {
	if len(spec.Command) > 0 || spec.Image != "" {
		a, err := newAgent(spec)
		if err == nil {
			a.command = strings.TrimSpace(spec.Image + " " + strings.Join(spec.Command, " "))
		}
		return []*agent{a}, err
	}
	if spec.Pod != "" {
		return resolvePod(ctx, spec)
	}
	roots, container, err := w.roots(ctx, spec, all)
	if err != nil {
		return nil, err
	}
	if len(roots) > 1 && spec.Scrape != "" {
		return nil, fmt.Errorf("%d processes match, and one metrics page cannot be all of theirs: narrow the pattern", len(roots))
	}
	agents := make([]*agent, len(roots))
	for i, root := range roots {
		if agents[i], err = newAgent(spec); err != nil {
			return nil, err
		}
		agents[i].root, agents[i].container, agents[i].command = root, container, proc.System.Command(root.PID)
		if len(roots) > 1 {
			agents[i].name = matchName(spec, root)
		}
	}
	return agents, nil
}

// matchName tells one of a pattern's several matches from the others.
func matchName(spec scenarios.Agent, root proc.Stat) string {
	return fmt.Sprintf("%s (PID %d)", spec.Name, root.PID)
}

// roots finds the first processes of an attached agent, and its container's ID.
func (w *Watcher) roots(ctx context.Context, spec scenarios.Agent, all []proc.Stat) (roots []proc.Stat, container string, err error) {
	pid := spec.PID
	if spec.Container != "" {
		state, err := w.launcher.Pool.Inspect(ctx, spec.Container)
		if err != nil {
			return nil, "", err
		}
		if state.PID == 0 {
			return nil, "", fmt.Errorf("container %s is not running", spec.Container)
		}
		if pid, container = state.PID, state.ID; proc.System.Container(pid) != container {
			return nil, "", fmt.Errorf("the processes of container %s cannot be seen from here: run gpusoak in the Docker engine's PID namespace", spec.Container)
		}
	}
	if spec.Match == "" {
		root, err := proc.System.Stat(proc.System.Leader(pid))
		if errors.Is(err, proc.ErrGone) || err == nil && root.Dead() {
			err = fmt.Errorf("no running process has PID %d", pid)
		}
		return []proc.Stat{root}, container, err
	}
	pattern, err := regexp.Compile(spec.Match)
	if err != nil {
		return nil, "", err
	}
	if roots = matches(pattern, container, all); len(roots) == 0 {
		return nil, "", fmt.Errorf("no running process has a command line that matches %q", spec.Match)
	}
	return roots, container, nil
}

// matches lists the processes that match, but for those below another match,
// which are part of its tree. It leaves out gpusoak, its children and whatever
// started it, as their command lines hold the pattern too.
func matches(pattern *regexp.Regexp, container string, all []proc.Stat) []proc.Stat {
	self := os.Getpid()
	callers := proc.System.Ancestors(self)
	parents, matched := map[int]int{}, map[int]bool{self: true}
	var found []proc.Stat
	for _, stat := range all {
		parents[stat.PID] = stat.Parent
		if stat.Dead() || stat.PID == self || slices.Contains(callers, stat.PID) {
			continue
		}
		command := proc.System.Command(stat.PID)
		asksForIt := strings.Contains(command, "--match") && strings.Contains(command, pattern.String())
		if pattern.MatchString(command) && !asksForIt && (container == "" || proc.System.Container(stat.PID) == container) {
			matched[stat.PID] = true
			found = append(found, stat)
		}
	}
	return slices.DeleteFunc(found, func(stat proc.Stat) bool {
		// The steps are bounded, as PIDs reused during the listing can form a loop.
		for pid, steps := stat.Parent, 0; pid > 0 && steps < len(all); pid, steps = parents[pid], steps+1 {
			if matched[pid] {
				return true
			}
		}
		return false
	})
}

// successor looks for the process that took a dead agent's place: one that
// began during the run, belongs to no agent, and is what the agent was.
func (w *Watcher) successor(ctx context.Context, a *agent) (root proc.Stat, container string, ok bool) {
	if a.spec.Pod != "" {
		return w.podSuccessor(ctx, a)
	}
	all := proc.System.All()
	var candidates []proc.Stat
	if a.spec.PID != 0 {
		candidates = matches(regexp.MustCompile("^"+regexp.QuoteMeta(a.command)+"$"), "", all)
	} else {
		candidates, container, _ = w.roots(ctx, a.spec, all) // not being back yet is no error
	}
	for _, stat := range candidates {
		if stat.Start > w.epoch && !w.Owns(stat.PID) {
			return stat, container, true
		}
	}
	return proc.Stat{}, "", false
}
