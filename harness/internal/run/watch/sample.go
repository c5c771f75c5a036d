package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// fullTickEvery is how many ticks pass between those that repeat unchanged
	// readings, which bounds the harm of a damaged row.
	fullTickEvery = 300
	// cgroupEvery is how many ticks pass between readings of a cgroup, which
	// cost several times what a process's do.
	cgroupEvery = 10
)

// member is a process of an agent's tree. It stays one when its parent dies.
type member struct {
	id       int // in the record
	agent    *agent
	stat     proc.Stat
	handle   Handle
	last     record.Reading
	cpuNanos int64        // its CPU clock at the last tick, or proc.Unknown
	usage    proc.Usage   // the last that could be read
	peak     int64        // its high-water mark in bytes, as last read
	exit     *record.Exit // nil until its end is known and on record
	command  string       // as last recorded
	isHeir   bool         // it became the first process with no restart
	descends bool         // the agent is known to have started it; set only in a group
}

func (m *member) isRoot() bool {
	return m.stat.PID == m.agent.root.PID && m.stat.Start == m.agent.root.Start
}

func (w *Watcher) keepSampling(ctx context.Context) {
	ticker := time.NewTicker(w.config.Sample)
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
	w.followLineage()
	// Known processes are read first, as a new one may have the PID of one that ended.
	for _, m := range w.members {
		w.read(m, &tick)
	}
	for _, m := range w.discover() {
		w.read(m, &tick)
	}
	w.sampleGroups(&tick)
	w.recordBriefExits(&tick)
	w.countAllKills(&tick)
	w.heardAll = w.events != nil
	slices.SortFunc(tick.Changed, func(a, b record.Reading) int {
		return int(a[record.ProcessID] - b[record.ProcessID])
	})
	w.record.Append(record.Row{Tick: &tick})
	if w.ticks%cgroupEvery == 0 {
		w.sampleCgroups()
		w.recordPeaks()
	}
	w.wakeInventory()
	w.wakeGauges()
	w.ticks++
}

// discover adds the new processes that belong to an agent.
func (w *Watcher) discover() (added []*member) {
	found, err := w.table.New()
	if err != nil {
		for _, a := range w.agents {
			w.treeUnseen(a, fmt.Errorf("the list of processes could not be read: %w", err))
		}
	}
	if len(found) == 0 {
		return nil
	}
	w.followLineage() // the list may be newer than the events
	takeBy := func(agentOf func(proc.Stat) *agent) func(proc.Stat) bool {
		return func(stat proc.Stat) bool {
			if w.members[stat.PID] != nil {
				return true
			}
			a := agentOf(stat)
			if a != nil && w.addMember(a, stat) {
				added = append(added, w.members[stat.PID])
			}
			return a != nil
		}
	}
	found = proc.Adopt(found, takeBy(w.agentOf))
	found = slices.DeleteFunc(found, takeBy(w.agentOfOrphan))
	proc.Adopt(found, takeBy(w.agentOf))
	return added
}

// agentOf gives the agent that a new process belongs to, or nil.
func (w *Watcher) agentOf(stat proc.Stat) *agent {
	// A group lists its own processes, apart from zombies.
	if parent := w.members[stat.Parent]; parent != nil && (parent.agent.group == nil || stat.Dead()) {
		return parent.agent
	}
	// What a dead agent started may be its successor, which must begin a new life.
	known := w.lineage[stat.PID]
	if known != nil && known.agent.group == nil && w.members[known.agent.root.PID] != nil {
		return known.agent
	}
	container := ""
	containerRead := false
	for _, a := range w.agents {
		// The orphans of a launched agent become children of its keeper.
		if a.running != nil && a.running.Keeper == stat.Parent && stat.Parent != 0 && !a.dead {
			return a
		}
		isWholeContainer := a.container != "" && a.spec.Match == ""
		// A container that restarts keeps its ID. While its root is gone, its new
		// processes are left until the restart is on record.
		if !isWholeContainer || w.members[a.root.PID] == nil {
			continue
		}
		if !containerRead {
			container = w.edges.Proc.Container(stat.PID)
			containerRead = true
		}
		if container == a.container {
			return a
		}
	}
	return nil
}

// addMember reports false if the process could not be opened.
func (w *Watcher) addMember(a *agent, stat proc.Stat) bool {
	handle, err := w.edges.Proc.Open(stat)
	if err != nil {
		if !errors.Is(err, proc.ErrGone) {
			w.treeUnseen(a, err)
		}
		return false
	}
	if old := w.members[stat.PID]; old != nil {
		w.record.Append(record.Row{Tick: &record.Tick{Gone: []int{old.id}}})
		old.handle.Close()
	}
	w.lastID++
	m := &member{id: w.lastID, agent: a, stat: stat, handle: handle, cpuNanos: proc.Unknown}
	w.members[stat.PID] = m
	w.recordProcess(m, false)
	return true
}

func (w *Watcher) recordProcess(m *member, exec bool) {
	m.command = w.recordedCommand(w.edges.Proc.Command(m.stat.PID))
	row := record.Process{
		ID:      m.id,
		Agent:   m.agent.index,
		PID:     m.stat.PID,
		Start:   m.stat.Start,
		Command: m.command,
		Exec:    exec,
		Heir:    m.isHeir,
	}
	if parent := w.members[m.stat.Parent]; parent != nil {
		row.Parent = parent.id
		// Where the stack is hidden, a child of the same name is most likely a fork.
		row.Forked = m.stat.Stack == parent.stat.Stack && (m.stat.Stack != 0 || m.stat.Name == parent.stat.Name)
	}
	w.record.Append(record.Row{Process: &row})
}

// read adds a process's reading to the tick if it changed, or else its end.
func (w *Watcher) read(m *member, tick *record.Tick) {
	usage, err := m.handle.Read(w.buffer)
	if errors.Is(err, proc.ErrGone) || err == nil && usage.Dead() {
		w.recordExit(m, usage, tick)
	}
	// A zombie child still counts, as the agent ought to reap it. A zombie root has ended.
	if errors.Is(err, proc.ErrGone) || err == nil && usage.Dead() && m.isRoot() {
		w.removeMember(m, tick)
		return
	}
	var reading record.Reading
	if err != nil {
		w.readFailed(m.agent, "a process of its tree", fmt.Errorf("PID %d: %w", m.stat.PID, err))
		reading = unknownReading(m.id)
		m.cpuNanos = proc.Unknown
	} else {
		reading = readingOf(m.id, usage)
		m.cpuNanos = usage.CPUNanos
		m.usage = usage
		w.followProgram(m)
	}
	if reading != m.last || w.ticks%fullTickEvery == 0 {
		m.last = reading
		tick.Changed = append(tick.Changed, reading)
	}
}

func (w *Watcher) removeMember(m *member, tick *record.Tick) {
	m.handle.Close()
	delete(w.members, m.stat.PID)
	tick.Gone = append(tick.Gone, m.id)
	m.agent.followEnd(m)
	if m.agent.group != nil {
		m.agent.group.noteEnd(m)
	}
	if m.isRoot() {
		m.agent.signalRootGone()
	}
}

// followProgram records a process again when it has a new name, or runs a new program under the same one.
func (w *Watcher) followProgram(m *member) {
	stack := m.usage.Stack
	exec := stack != 0 && m.stat.Stack != 0 && stack != m.stat.Stack
	renamed := m.usage.Name != m.stat.Name
	m.stat.Name = m.usage.Name
	m.stat.Stack = cmp.Or(stack, m.stat.Stack)
	if exec || renamed {
		w.recordProcess(m, exec)
	}
}

func unknownReading(id int) record.Reading {
	var reading record.Reading
	for i := range reading {
		reading[i] = record.Unknown
	}
	reading[record.ProcessID] = int64(id)
	reading[record.State] = record.Alive
	return reading
}

func readingOf(id int, usage proc.Usage) record.Reading {
	if usage.Dead() {
		return record.Reading{
			record.ProcessID: int64(id),
			record.CPUMillis: usage.CPUMillis,
			record.State:     record.Zombie,
		}
	}
	reading := record.Reading{
		record.ProcessID:   int64(id),
		record.RSS:         usage.RSS,
		record.Anonymous:   usage.Anonymous,
		record.File:        usage.File,
		record.Shared:      usage.Shared,
		record.Swap:        usage.Swap,
		record.Descriptors: usage.Descriptors,
		record.Threads:     usage.Threads,
		record.CPUMillis:   usage.CPUMillis,
		record.State:       record.Alive,
	}
	if usage.Stopped() {
		reading[record.State] = record.Stopped
	}
	return reading
}

func (w *Watcher) sampleCgroups() {
	read := map[Cgroup]proc.CgroupMemory{} // many agents may share one
	for _, a := range w.agents {
		// Once the agent is gone, the count of kills is left for oomKillsRose to compare with.
		if a.cgroup == nil || w.members[a.root.PID] == nil {
			continue
		}
		memory, known := read[a.cgroup]
		if !known {
			var err error
			memory, err = a.cgroup.Memory()
			if err != nil {
				w.readFailed(a, "its cgroup", err)
				continue
			}
			read[a.cgroup] = memory
		}
		if memory != a.memory {
			a.memory = memory
			row := record.Cgroup{Agent: a.index, Bytes: memory.Bytes, Limit: memory.Limit}
			w.record.Append(record.Row{Cgroup: &row})
		}
	}
}
