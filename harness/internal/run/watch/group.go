package watch

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// group is the control group that an agent is the whole of. A process belongs to the agent
// while it is in the group, whoever started it.
type group struct {
	Group
	// unit is empty unless systemd can be asked about it.
	unit string
	// invocation is the unit's, in this life. Only the goroutine that follows the agent uses it.
	invocation string
	// replaced takes a restart that did not end the agent's first process.
	replaced chan replacement

	// Guarded by the watcher's lock.
	// mains has the PID of each process that may be the main one. It is empty if systemd says which is.
	mains map[int]bool
	// ended has those of them whose end was not taken for the agent's, by command.
	ended map[string]endedMain
	// lastRoot is the latest first process to have ended.
	lastRoot endedMain
	// replacing is set from a replacement until its life has begun.
	replacing bool
	// absent has the members that the last listing lacked.
	absent []int
	kills  proc.Kills
	// killsAroundAt is when a process was last killed for lack of memory, in the group or outside it.
	// LossAt is when the group last lost a process to SIGKILL, or may have as it was removed.
	killsAroundAt, lossAt time.Time
}

func newGroup(found Group, unit string) *group {
	return &group{
		Group:    found,
		unit:     unit,
		replaced: make(chan replacement, 1),
		mains:    map[int]bool{},
		ended:    map[string]endedMain{},
	}
}

// isListed takes PIDs in order.
func isListed(pids []int, pid int) bool {
	_, found := slices.BinarySearch(pids, pid)
	return found
}

// enterGroup is the part of beginLife for an agent that is a group. It runs with the lock held.
func (w *Watcher) enterGroup(a *agent) (memory Cgroup, isOwn bool) {
	g := a.group
	g.replacing = false
	if a.starts == 1 {
		g.kills = g.Kills()
	}
	memory, isOwn = g.MemoryOf(a.root.PID)
	// The kernel's account of a group cannot leave gpusoak out.
	_, hasGpusoak := g.MemoryOf(w.edges.Proc.Self())
	a.ownsCgroup = isOwn && !hasGpusoak
	return memory, isOwn
}

// sampleGroups makes the members of each group those that it lists now.
func (w *Watcher) sampleGroups(tick *record.Tick) {
	for _, a := range w.agents {
		if a.group == nil {
			continue
		}
		pids, err := a.group.PIDs()
		if err != nil {
			w.treeUnseen(a, fmt.Errorf("the processes of its cgroup could not be listed: %w", err))
			continue
		}
		w.dropLeavers(a, pids, tick)
		w.addNewcomers(a, slices.DeleteFunc(pids, func(pid int) bool { return w.members[pid] != nil }), tick)
		w.noticeReplacement(a)
	}
}

// addNewcomers leaves the processes that come between two lives until the restart is on record.
func (w *Watcher) addNewcomers(a *agent, pids []int, tick *record.Tick) {
	if len(pids) == 0 || w.members[a.root.PID] == nil || a.group.replacing {
		return
	}
	// A restart can take less time than a tick does.
	root, err := w.edges.Proc.Stat(a.root.PID)
	if err != nil || root.Dead() {
		return
	}
	for _, stat := range w.foreign(pids) {
		descends := w.isDescendant(a, stat)
		if w.addMember(a, stat) {
			m := w.members[stat.PID]
			m.descends = descends
			w.read(m, tick)
		}
	}
}

// dropLeavers lets go of the processes that were moved out of the group, as a login or a container's is.
func (w *Watcher) dropLeavers(a *agent, pids []int, tick *record.Tick) {
	isElsewhere := func(pid int) bool {
		if isListed(pids, pid) {
			return false
		}
		// One that is ending is not listed either.
		stat, err := w.edges.Proc.Stat(pid)
		return err == nil && !stat.Dead() && !stat.Exiting
	}
	var absent []int
	for pid, m := range w.members {
		switch {
		case m.agent != a || m.usage.Dead() || !isElsewhere(pid):
		case slices.Contains(a.group.absent, pid):
			w.removeMember(m, tick)
		default:
			// A listing can miss a process that moves from one part of the group to another.
			absent = append(absent, pid)
		}
	}
	a.group.absent = absent
	maps.DeleteFunc(w.lineage, func(pid int, known *descendant) bool {
		return known.agent == a && known.ended.IsZero() && w.members[pid] == nil && isElsewhere(pid)
	})
}

// countAllKills takes a tick that has all its exits.
func (w *Watcher) countAllKills(tick *record.Tick) {
	for _, a := range w.agents {
		if a.group != nil {
			w.countKills(a, tick)
		}
	}
}

// countKills records a group's kills for lack of memory. Systemd removes a group, and its count, as soon
// as the last process is gone. A kill around the group is then taken for its own if it comes with a loss.
func (w *Watcher) countKills(a *agent, tick *record.Tick) {
	g := a.group
	before := g.kills
	g.kills = g.Kills()
	now := time.Now()
	counted := g.kills.Own != proc.Unknown && before.Own != proc.Unknown && g.kills.Inode == before.Inode
	if !counted {
		wasKilled := func(exit record.Exit) bool { return exit.Agent == a.index && exit.WasKilled() }
		mayHaveMissedOne := before.Own != proc.Unknown && !w.heardAll
		if mayHaveMissedOne || slices.ContainsFunc(tick.Exits, wasKilled) {
			g.lossAt = now
		}
		if before.Around != proc.Unknown && g.kills.Around > before.Around {
			g.killsAroundAt = now
		}
		before.Own = 0
	}
	kills := g.kills.Own - before.Own
	// A process is counted when it is chosen, and may end a sample later.
	together := !g.lossAt.IsZero() && g.lossAt.Sub(g.killsAroundAt).Abs() < 2*w.config.Sample
	if together {
		kills = max(kills, 1)
	}
	for range kills {
		w.event(record.AgentOOM, a, oomText)
		g.killsAroundAt = time.Time{}
	}
}
