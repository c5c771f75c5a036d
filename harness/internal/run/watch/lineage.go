package watch

import (
	"maps"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// lineageMemory is how long an ended descendant is remembered beyond the next sample, for the files that it closed.
const lineageMemory = 5 * time.Second

// descendant is a process that the kernel's events showed an agent to have started, at any remove.
type descendant struct {
	agent *agent
	// forked is set if its start was heard, and not only its end.
	forked bool
	// ended is when it ended, and status is how. Ended is zero until then.
	ended  time.Time
	status int
	// recorded is set once its end needs no row, or has one.
	recorded bool
}

// followLineage takes in the kernel's process events, where they can be heard.
func (w *Watcher) followLineage() {
	if w.events == nil {
		return
	}
	now := time.Now()
	err := w.events.Drain(func(event proc.Event) {
		if event.Parent != 0 {
			w.addDescendant(event)
			return
		}
		if m := w.members[event.PID]; m != nil && w.lineage[event.PID] == nil {
			w.lineage[event.PID] = &descendant{agent: m.agent, recorded: true}
		}
		if known := w.lineage[event.PID]; known != nil && (!event.OtherThread || !known.ended.IsZero()) {
			known.ended = now
			known.status = event.Status
		}
	})
	if err != nil {
		w.heardAll = false
		// The lost events may have told of these PIDs' reuse.
		clear(w.lineage)
	}
}

func (w *Watcher) addDescendant(fork proc.Event) {
	delete(w.lineage, fork.PID)
	if parent := w.lineage[fork.Parent]; parent != nil {
		w.lineage[fork.PID] = &descendant{agent: parent.agent, forked: true}
	} else if parent := w.members[fork.Parent]; parent != nil {
		w.lineage[fork.PID] = &descendant{agent: parent.agent, forked: true}
	}
}

// recordBriefExits adds the ends of the descendants that no sample saw: of each
// agent, one for each way to end. It forgets those that ended long ago.
func (w *Watcher) recordBriefExits(tick *record.Tick) {
	added := map[record.Exit]bool{}
	maps.DeleteFunc(w.lineage, func(pid int, known *descendant) bool {
		if w.members[pid] != nil {
			known.recorded = true
			return false
		}
		if known.ended.IsZero() {
			return false
		}
		exit := exitOf(0, known.status)
		exit.Agent = known.agent.index
		if !known.recorded && !added[exit] {
			added[exit] = true
			tick.Exits = append(tick.Exits, exit)
		}
		known.recorded = true
		return time.Since(known.ended) > w.config.Sample+lineageMemory
	})
}

// recordExit adds how a member ended, if any source can tell.
func (w *Watcher) recordExit(m *member, last proc.Usage, tick *record.Tick) {
	if m.exit != nil {
		return
	}
	status, known := m.handle.Exit()
	// A zombie shows its status only to a user who was shown its stack.
	if !known && last.Dead() && (m.stat.Stack != 0 || last.Status != 0) {
		status = last.Status
		known = true
	}
	if !known {
		w.followLineage()
		if heard := w.lineage[m.stat.PID]; heard != nil && !heard.ended.IsZero() {
			status = heard.status
			known = true
		}
	}
	if known {
		exit := exitOf(m.id, status)
		exit.Agent = m.agent.index
		tick.Exits = append(tick.Exits, exit)
		m.exit = &exit
		if m.isRoot() {
			m.agent.rootExit = &exit
		}
	}
}

func exitOf(id, waitStatus int) record.Exit {
	status := unix.WaitStatus(waitStatus)
	if status.Signaled() {
		return record.Exit{ID: id, Signal: unix.SignalName(status.Signal())}
	}
	return record.Exit{ID: id, Code: status.ExitStatus()}
}

// ownerOf gives the index of the agent that a PID belongs to, or did a moment ago.
func (w *Watcher) ownerOf(pid int) (agent int, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.members[pid]; m != nil {
		return m.agent.index, true
	}
	if w.lineage[pid] == nil {
		w.followLineage() // it may have started since the last tick
	}
	if known := w.lineage[pid]; known != nil {
		return known.agent.index, true
	}
	return 0, false
}
