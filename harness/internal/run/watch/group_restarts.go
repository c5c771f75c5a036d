package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
)

const (
	// longestStarter is how long a group's first process may run, and still be only what starts a daemon.
	longestStarter = 10 * time.Second
	// shortestSuccessor passes over the brief commands that a supervisor runs between two lives.
	shortestSuccessor = 250 * time.Millisecond
)

// endedMain is a process that may have been its group's main one.
type endedMain struct {
	pid     int
	command string
	exit    *record.Exit // nil if it is not known
}

// replacement is a process that was started from outside a group, in the place of one that ended.
type replacement struct {
	old  endedMain
	root proc.Stat
}

// followGroup records each end and each restart of an agent that is a group.
func (w *Watcher) followGroup(ctx context.Context, a *agent) {
	g := a.group
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-g.replaced:
			w.recordGroupEnd(a, r.old)
			w.beginLife(a, lifeStart{kind: record.AgentRestarted, root: r.root})
			continue
		case <-a.rootGone:
		}
		w.mu.Lock()
		old := g.lastRoot
		if old.pid != a.root.PID {
			old = endedMain{pid: a.root.PID} // it was gone before it could be opened
		}
		stale := w.members[a.root.PID] != nil // a replacement has taken its place already
		w.mu.Unlock()
		if stale || w.handOver(ctx, a, old) {
			continue
		}
		if g.unit != "" && w.edges.Systemd.ShuttingDown(ctx) {
			w.event(record.AgentLost, a, "was stopped as the machine went down")
		} else {
			w.recordGroupEnd(a, old)
		}
		if !w.awaitRestart(ctx, a) {
			return
		}
	}
}

func (w *Watcher) recordGroupEnd(a *agent, old endedMain) {
	w.mu.Lock()
	end := record.AgentEnd{Exit: old.exit, ByEngine: a.ownsCgroup}
	w.mu.Unlock()
	w.recordEnd(a, fmt.Sprintf("ended (PID %d)", old.pid), end)
}

// handOver makes another process the first of the same life, and reports whether there was one.
// That is so when a daemon has gone into the background, or has told systemd of a new main process.
func (w *Watcher) handOver(ctx context.Context, a *agent, old endedMain) bool {
	g := a.group
	processes := w.processesOf(g)
	var heir proc.Stat
	if g.unit != "" && len(processes) > 0 {
		unit, err := w.edges.Systemd.Unit(ctx, g.unit)
		if err == nil && unit.Up() && unit.Invocation != "" && unit.Invocation == g.invocation {
			heir, _ = mainOf(unit, processes)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	guessed := g.mains[old.pid]
	delete(g.mains, old.pid)
	if guessed && old.exit != nil && old.exit.Succeeded() && time.Since(a.lifeBegan) < longestStarter {
		for _, stat := range topmost(processes) {
			if heir.PID == 0 && stat.Start > max(w.epoch, a.root.Start-1) && w.isDescendant(a, stat) {
				heir = stat
			}
		}
	}
	if heir.PID == 0 || w.members[heir.PID] == nil && !w.addMember(a, heir) {
		return false
	}
	a.root = heir
	a.rootExit = nil
	w.members[heir.PID].isHeir = true
	w.recordProcess(w.members[heir.PID], false)
	if guessed {
		g.ended[old.command] = old
		g.mains[heir.PID] = true
	}
	return true
}

// isDescendant reports whether the agent is known to have started a process. It runs with the lock held.
func (w *Watcher) isDescendant(a *agent, stat proc.Stat) bool {
	w.followLineage()
	if known := w.lineage[stat.PID]; known != nil && known.agent == a && known.forked {
		return true
	}
	if m := w.members[stat.PID]; m != nil {
		return m.descends
	}
	if parent := w.members[stat.Parent]; parent != nil {
		return parent.agent == a
	}
	parent, _ := w.edges.Proc.Stat(stat.Parent)
	return w.hasRelative(a, stat, parent)
}

// noteEnd takes a member that is gone. What the end of the first process means is left to followGroup.
func (g *group) noteEnd(m *member) {
	ended := endedMain{pid: m.stat.PID, command: m.command, exit: m.exit}
	switch {
	case m.isRoot():
		g.lastRoot = ended
	case g.mains[m.stat.PID]:
		delete(g.mains, m.stat.PID)
		g.ended[m.command] = ended
	}
}

// noticeReplacement finds the restart of a main process that could not be told from the orphans beside
// it, or of one of a slice's services. The new one may run other programs first. It runs with the lock held.
func (w *Watcher) noticeReplacement(a *agent) {
	g := a.group
	if len(g.ended) == 0 || g.replacing || w.members[a.root.PID] == nil {
		return
	}
	for pid, m := range w.members {
		old, found := g.ended[m.command]
		cameFromOutside := m.agent == a && !m.descends && m.stat.Start > w.epoch
		if found && cameFromOutside && !g.mains[pid] && !m.usage.Dead() {
			delete(g.ended, m.command)
			g.mains[pid] = true
			g.replacing = true
			g.replaced <- replacement{old: old, root: m.stat}
			return
		}
	}
}

// groupSuccessor looks for the first process of a group's next life. What is left of the last one is not that.
func (w *Watcher) groupSuccessor(ctx context.Context, a *agent) (root proc.Stat, ok bool) {
	g := a.group
	processes := w.processesOf(g)
	isNew := func(stat proc.Stat) bool { return !w.Owns(stat.PID) }
	if g.unit != "" {
		if !slices.ContainsFunc(processes, isNew) {
			return proc.Stat{}, false
		}
		unit, err := w.edges.Systemd.Unit(ctx, g.unit)
		g.invocation = unit.Invocation
		if main, found := mainOf(unit, processes); found {
			return main, true
		}
		// Its main process may have started since the listing.
		if err == nil && (!unit.Up() || unit.MainPID != 0) {
			return proc.Stat{}, false
		}
	}
	w.mu.Lock()
	command := g.lastRoot.command
	candidates := slices.DeleteFunc(topmost(processes), func(stat proc.Stat) bool {
		// A new life may begin before the old one ends, or be started by it.
		runsAgain := !stat.Forked && w.recordedCommand(w.edges.Proc.Command(stat.PID)) == command
		isOutsider := w.members[stat.PID] == nil && !w.isDescendant(a, stat)
		return !isOutsider && (!runsAgain || stat.Start <= max(w.epoch, a.root.Start))
	})
	w.mu.Unlock()
	if len(candidates) == 0 || !sleep.For(ctx, shortestSuccessor) {
		return proc.Stat{}, false
	}
	chosen := w.likeliestMains(candidates, command)[0]
	root, err := w.edges.Proc.Stat(chosen.PID)
	if err != nil || root.Start != chosen.Start || root.Dead() {
		return proc.Stat{}, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	g.mains[root.PID] = true
	// Whatever else comes back now belongs to this restart.
	clear(g.ended)
	return root, true
}
