package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// wholeEvery is how many ticks pass between those that repeat unchanged
	// readings, which bounds the harm of a damaged row.
	wholeEvery = 300
	// cgroupEvery is how many ticks pass between readings of a cgroup, which
	// cost several times what a process's do.
	cgroupEvery = 10
)

// member is a process of an agent's tree. It stays one when its parent dies.
type member struct {
	id     int
	agent  *agent
	stat   proc.Stat
	handle *proc.Handle
	last   record.Reading
}

func (w *Watcher) keepSampling(ctx context.Context) {
	ticker := time.NewTicker(w.sample)
	defer ticker.Stop()
	for {
		w.tick()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	var tick record.Tick
	// The dead go first, as a new process may have one of their PIDs.
	for _, m := range w.members {
		w.read(m, &tick)
	}
	for _, m := range w.discover() {
		w.read(m, &tick)
	}
	slices.SortFunc(tick.Changed, func(a, b record.Reading) int { return int(a[record.ProcessID] - b[record.ProcessID]) })
	w.record.Append(record.Row{Tick: &tick})
	if w.ticks%cgroupEvery == 0 {
		w.sampleCgroups()
	}
	w.ticks++
}

// discover adds the new processes that belong to an agent.
func (w *Watcher) discover() (joined []*member) {
	strangers, err := w.table.New()
	if err != nil {
		w.readFailed(w.agents[0], "the list of processes", err)
	}
	proc.Adopt(strangers, func(stat proc.Stat) bool {
		if w.members[stat.PID] != nil {
			return true
		}
		a := w.agentOf(stat)
		if a != nil && w.join(a, stat) {
			joined = append(joined, w.members[stat.PID])
		}
		return a != nil
	})
	return joined
}

func (w *Watcher) agentOf(stat proc.Stat) *agent {
	if parent := w.members[stat.Parent]; parent != nil {
		return parent.agent
	}
	container, asked := "", false
	for _, a := range w.agents {
		if a.running != nil && a.running.Keeper == stat.Parent && stat.Parent != 0 && !a.dead {
			return a
		}
		// A container that restarts keeps its ID, and its new processes wait
		// until the restart is on record.
		if a.container == "" || a.spec.Match != "" || w.members[a.root.PID] == nil {
			continue
		}
		if !asked {
			container, asked = proc.System.Container(stat.PID), true
		}
		if container == a.container {
			return a
		}
	}
	return nil
}

func (w *Watcher) join(a *agent, stat proc.Stat) bool {
	handle, err := proc.System.Open(stat)
	if err != nil {
		if !errors.Is(err, proc.ErrGone) {
			w.readFailed(a, "a process of its tree", err)
		}
		return false
	}
	if old := w.members[stat.PID]; old != nil {
		w.record.Append(record.Row{Tick: &record.Tick{Gone: []int{old.id}}})
		old.handle.Close()
	}
	w.nextID++
	w.members[stat.PID] = &member{id: w.nextID, agent: a, stat: stat, handle: handle}
	w.introduce(w.members[stat.PID])
	return true
}

func (w *Watcher) introduce(m *member) {
	command := w.recorded(proc.System.Command(m.stat.PID))
	w.record.Append(record.Row{Process: &record.Process{ID: m.id, Agent: m.agent.index, PID: m.stat.PID, Start: m.stat.Start, Command: command}})
}

func (w *Watcher) read(m *member, tick *record.Tick) {
	usage, err := m.handle.Read(w.buffer)
	isRoot := m.stat.PID == m.agent.root.PID && m.stat.Start == m.agent.root.Start
	// A zombie is the agent's to reap, and so counts, unless it is the agent.
	if errors.Is(err, proc.ErrGone) || err == nil && usage.Dead() && isRoot {
		m.handle.Close()
		delete(w.members, m.stat.PID)
		tick.Gone = append(tick.Gone, m.id)
		if isRoot {
			m.agent.signalLost()
		}
		return
	}
	reading := record.Reading{int64(m.id), record.Unknown, record.Unknown, record.Unknown, record.Unknown, record.Unknown, record.Unknown, record.Unknown, record.Unknown, record.Alive}
	if err != nil {
		w.readFailed(m.agent, "a process of its tree", fmt.Errorf("PID %d: %w", m.stat.PID, err))
	} else {
		reading = readingOf(m.id, usage)
		if usage.Name != m.stat.Name {
			m.stat.Name = usage.Name
			w.introduce(m)
		}
	}
	if reading != m.last || w.ticks%wholeEvery == 0 {
		m.last = reading
		tick.Changed = append(tick.Changed, reading)
	}
}

func readingOf(id int, u proc.Usage) record.Reading {
	if u.Dead() {
		return record.Reading{record.ProcessID: int64(id), record.CPUMillis: u.CPUMillis, record.State: record.Zombie}
	}
	reading := record.Reading{int64(id), u.RSS, u.Anonymous, u.File, u.Shared, u.Swap, u.Descriptors, u.Threads, u.CPUMillis, record.Alive}
	if u.State == 'T' {
		reading[record.State] = record.Stopped
	}
	return reading
}

func (w *Watcher) sampleCgroups() {
	read := map[proc.Cgroup]proc.CgroupMemory{} // many agents may share one
	for _, a := range w.agents {
		// Once the agent is gone, the count of kills is left for oomKillsRose to compare with.
		if a.cgroup == nil || w.members[a.root.PID] == nil {
			continue
		}
		memory, known := read[*a.cgroup]
		if !known {
			var err error
			if memory, err = a.cgroup.Memory(); err != nil {
				w.readFailed(a, "its cgroup", err)
				continue
			}
			read[*a.cgroup] = memory
		}
		if memory != a.memory {
			a.memory = memory
			w.record.Append(record.Row{Cgroup: &record.Cgroup{Agent: a.index, Bytes: memory.Bytes, Limit: memory.Limit}})
		}
	}
}
