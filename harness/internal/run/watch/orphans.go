package watch

import (
	"errors"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// fewestEscapes is how many orphans must appear as an agent reaps a child, for that to be more than chance.
const fewestEscapes = 3

var errEscapes = errors.New("orphans appear as it reaps children, and may be its own; " +
	"run gpusoak as root in the node's own namespaces, or let it launch the agent")

// ancestorsOf spares the reading of /proc for each of many agents that one parent started.
func (w *Watcher) ancestorsOf(root proc.Stat) []int {
	for _, other := range w.agents {
		if other.ancestors != nil && other.ancestors[0] == root.Parent {
			return other.ancestors
		}
	}
	return w.edges.Proc.Ancestors(root.PID)
}

// agentOfOrphan gives the attached agent that a new process descends from although its parent
// has ended, as after a double fork, or nil. It is for when the kernel's events cannot be heard.
func (w *Watcher) agentOfOrphan(stat proc.Stat) *agent {
	if w.heardAll || stat.Start <= w.epoch {
		return nil
	}
	var parent proc.Stat
	for _, a := range w.agents {
		// Orphans go to init or to a subreaper, and either is above the agent.
		if !slices.Contains(a.ancestors, stat.Parent) {
			continue
		}
		if parent.PID == 0 {
			parent, _ = w.edges.Proc.Stat(stat.Parent)
		}
		if w.hasRelative(a, stat, parent) {
			return a
		}
	}
	if parent.PID != 0 && parent.Session != stat.Session {
		w.suspectOrphan(stat)
	}
	return nil
}

// hasRelative reports whether a process is in a session or a group that one of the agent's leads, or is a fork of one.
func (w *Watcher) hasRelative(a *agent, stat, parent proc.Stat) bool {
	for pid, m := range w.members {
		isFork := stat.Stack != 0 && stat.Stack == m.stat.Stack && stat.Stack != parent.Stack
		if m.agent == a && (isFork || stat.Session == pid || stat.Group == pid) {
			return true
		}
	}
	return false
}

// suspectOrphan counts an orphan of unknown origin against each agent that could have
// made it: one in the same cgroup that has reaped a child since the last such orphan.
func (w *Watcher) suspectOrphan(stat proc.Stat) {
	cgroup, _ := w.edges.Proc.Cgroup(stat.PID)
	for _, a := range w.agents {
		if a.cgroup != cgroup || !slices.Contains(a.ancestors, stat.Parent) {
			continue
		}
		var reaped int64
		for pid, m := range w.members {
			if m.agent == a {
				current, _ := w.edges.Proc.Stat(pid)
				reaped += current.Reaped
			}
		}
		if reaped != a.reaped {
			a.reaped = reaped
			a.suspects = append(a.suspects, stat)
		}
		a.suspects = slices.DeleteFunc(a.suspects, func(suspect proc.Stat) bool {
			current, err := w.edges.Proc.Stat(suspect.PID)
			return err != nil || current.Start != suspect.Start || current.Dead()
		})
		if len(a.suspects) >= fewestEscapes {
			a.suspects = nil
			w.treeUnseen(a, errEscapes)
		}
	}
}
