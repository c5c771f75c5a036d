package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// mostFollowed bounds the live processes whose own memory is kept over time, at about 20 KiB each.
const mostFollowed = 2000

// briefRestart is how long what is left of a life goes unsampled. A shorter time is no life to judge.
const briefRestart = record.Millis(5000)

// Process is one process of an agent's tree.
type Process struct {
	record.Process
	// Reading is the latest. It is zero until the process has been read.
	Reading record.Reading

	agent *Agent
	// isRoot is set for the process that the agent's life began with.
	isRoot bool
	// isFollowed is set unless it came when mostFollowed others were alive.
	isFollowed bool
	life       life
	pages      pages
}

// Bytes is its resident and swapped memory.
func (p *Process) Bytes() int64 {
	return (max(0, p.Reading[record.RSS]) + max(0, p.Reading[record.Swap])) * catalog.KiB
}

// addProcess takes a new process, or a known one that runs a new program.
func (all *agents) addProcess(row *record.Process) {
	agent := all.at(row.Agent)
	if agent == nil {
		return
	}
	process := all.processes[row.ID]
	if process == nil {
		process = &Process{agent: agent, isRoot: !agent.hasRoot, isFollowed: len(all.processes) < mostFollowed}
		agent.hasRoot = true
		all.processes[row.ID] = process
		agent.processes = append(agent.processes, process)
	} else if row.Exec {
		agent.endLife(process, Ending{Exec: true})
		process.life = life{}
		process.pages = pages{}
	}
	if row.Heir {
		process.isRoot = true
		agent.betweenLivesUntil = 0
	}
	process.Process = *row
	process.life.isWrapper = isWrapper(row.Command)
	if row.Forked && process.life.ticks == 0 {
		process.pages.forkOf = all.processes[row.Parent]
	}
}

// Process gives a copy of the live process that a row names, and its agent. That is nil if there is none.
func (r *Run) Process(id int) (Process, *Agent) {
	if process := r.agents.processes[id]; process != nil {
		return *process, process.agent
	}
	return Process{}, nil
}

// MostFileBytes is the most pages of files that its program has had resident.
func (p *Process) MostFileBytes() int64 { return p.life.mostFileKiB * catalog.KiB }

// IsRoot reports whether it is the process that the agent's life began with.
func (p *Process) IsRoot() bool { return p.isRoot }

// IsLive reports whether it has been read, and has not ended.
func (p *Process) IsLive() bool { return p.Reading[record.ProcessID] != 0 && !p.life.ended }

func (all *agents) addTick(now record.Millis, tick *record.Tick) {
	for i := range tick.Exits {
		exit := &tick.Exits[i]
		if process := all.processes[exit.ID]; process != nil {
			process.agent.endLife(process, Ending{Exit: new(*exit)})
		} else if agent := all.at(exit.Agent); agent != nil && exit.ID == 0 {
			agent.addBriefExit(now, *exit)
		}
	}
	for _, id := range tick.Gone {
		if process := all.processes[id]; process != nil {
			agent := process.agent
			agent.endLife(process, Ending{})
			agent.processes = slices.DeleteFunc(agent.processes, func(p *Process) bool { return p == process })
			if process.isRoot {
				agent.loseRoot(now)
			}
			delete(all.processes, id)
		}
	}
	for i := range tick.Changed {
		reading := &tick.Changed[i]
		if process := all.processes[int(reading[record.ProcessID])]; process != nil {
			process.update(reading)
		}
	}
	for _, agent := range all.all {
		agent.sample(now)
	}
}

// loseRoot ends the life of an attached agent whose first process has left others running.
// Their sum alone would read as memory that the life gave back, and so hide its leak.
func (a *Agent) loseRoot(now record.Millis) {
	isFollowed := a.described.InCgroup || a.described.AllowRestarts && !a.described.Launched
	if isFollowed && len(a.processes) > 0 {
		a.restart(now)
		a.betweenLivesUntil = now + briefRestart
	}
}

func (p *Process) update(reading *record.Reading) {
	before := p.Reading[record.CPUMillis]
	after := reading[record.CPUMillis]
	// What the agent had used by its first tick was used before the run.
	if p.agent.sampled && before >= 0 && after >= 0 {
		p.agent.status.CPUMillis += max(0, after-before)
	}
	p.Reading = *reading
	if reading[record.State] == record.Zombie {
		p.agent.endLife(p, Ending{})
	}
}

// treeSum is the sum of an agent's processes at one tick.
type treeSum struct {
	total record.Reading
	// unknown marks the places of the Reading that some process lacked.
	unknown                     [len(record.Reading{})]bool
	processes, zombies, stopped int
}

func (sum *treeSum) add(p *Process) {
	sum.processes++
	for place, value := range &p.Reading {
		sum.total[place] += max(0, value)
		if value == record.Unknown {
			sum.unknown[place] = true
		}
	}
	switch p.Reading[record.State] {
	case record.Zombie:
		sum.zombies++
	case record.Stopped:
		sum.stopped++
	}
}

// sample adds one tick to the agent's series.
func (a *Agent) sample(now record.Millis) {
	var sum treeSum
	for _, process := range a.processes {
		if process.Reading[record.ProcessID] == 0 {
			continue // introduced, and not yet read
		}
		sum.add(process)
	}
	if sum.processes == 0 || now < a.betweenLivesUntil {
		return
	}
	a.countTick(now, &sum)
	a.followLives(now)
	if !sum.unknown[record.RSS] {
		a.sampleHeld(now)
	}

	hour := now.Hours()
	// A sum that lacks a process would read as memory that was freed, so it is left out.
	add := func(samples *Samples, place int, value int64) {
		if !sum.unknown[place] {
			samples.add(hour, float64(value))
		}
	}
	total := &sum.total
	add(a.memory, record.RSS, (total[record.RSS]+total[record.Swap])*catalog.KiB)
	add(a.descriptors, record.Descriptors, total[record.Descriptors])
	add(a.threads, record.Threads, total[record.Threads])
	add(a.children, record.ProcessID, int64(sum.processes-1))
	add(a.parts[AnonymousMemory], record.Anonymous, total[record.Anonymous]*catalog.KiB)
	add(a.parts[FileMemory], record.File, total[record.File]*catalog.KiB)
	add(a.parts[SharedMemory], record.Shared, total[record.Shared]*catalog.KiB)
	add(a.parts[SwappedMemory], record.Swap, total[record.Swap]*catalog.KiB)
}

func (a *Agent) countTick(now record.Millis, sum *treeSum) {
	a.sampled = true
	status := &a.status
	if status.Ticks == 0 {
		status.FirstTick = now
	}
	status.Ticks++
	status.LastTick = now
	status.Zombies = sum.zombies
	if sum.stopped > 0 && sum.stopped+sum.zombies == sum.processes {
		status.StoppedTicks++
	}
}
