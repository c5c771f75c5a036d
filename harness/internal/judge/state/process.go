package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// settledTicks is how long a process must have lived for its end to be a
	// restart of the agent, and not the end of a short-lived helper.
	settledTicks = 6
	// mostReclaimedKiB covers an interpreter and its libraries. A larger fall in
	// file pages is taken for a mapping that the agent closed.
	mostReclaimedKiB = 32 << 10
)

// Process is one process of an agent's tree.
type Process struct {
	record.Process
	// Reading is the latest. It is zero until the process has been read.
	Reading record.Reading

	agent     *Agent
	ticks     int
	peakBytes int64
	// peakFileKiB is the most file pages that its current program has had resident.
	peakFileKiB int64
}

// Bytes is its resident and swapped memory.
func (p *Process) Bytes() int64 {
	return (max(0, p.Reading[record.RSS]) + max(0, p.Reading[record.Swap])) * catalog.KiB
}

// reclaimedKiB is the file pages that it once had and has lost. The kernel drops
// those of an idle program when it likes, which would hide a leak's growth, and
// their return would look like a leak. So they count as still there.
func (p *Process) reclaimedKiB() int64 {
	resident := p.Reading[record.File]
	if resident <= 0 {
		return 0
	}
	p.peakFileKiB = max(p.peakFileKiB, resident)
	return min(p.peakFileKiB-resident, mostReclaimedKiB)
}

// addProcess takes a new process, or a known one that runs a new program.
func (all *agents) addProcess(row *record.Process) {
	agent := all.at(row.Agent)
	if agent == nil {
		return
	}
	process := all.processes[row.ID]
	if process == nil {
		process = &Process{agent: agent}
		all.processes[row.ID] = process
		agent.processes = append(agent.processes, process)
	}
	process.Process = *row
	process.peakFileKiB = 0
}

func (all *agents) addTick(now record.Millis, tick *record.Tick) {
	for _, id := range tick.Gone {
		if process := all.processes[id]; process != nil {
			process.agent.removeProcess(now, process)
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

func (p *Process) update(reading *record.Reading) {
	before := p.Reading[record.CPUMillis]
	after := reading[record.CPUMillis]
	// What the agent had used by its first tick was used before the run.
	if p.agent.sampled && before >= 0 && after >= 0 {
		p.agent.status.CPUMillis += max(0, after-before)
	}
	p.Reading = *reading
}

// removeProcess counts the end of the process that held most of the memory as a restart.
// Otherwise a leak that a supervisor kills again and again would look level.
func (a *Agent) removeProcess(now record.Millis, ended *Process) {
	a.processes = slices.DeleteFunc(a.processes, func(p *Process) bool { return p == ended })
	var otherBytes int64
	for _, other := range a.processes {
		otherBytes += other.Bytes()
	}
	wasMain := ended.ticks >= settledTicks && ended.peakBytes > otherBytes
	if wasMain && len(a.processes) > 0 {
		a.restart(now)
	}
}

// treeSum is the sum of an agent's processes at one tick.
type treeSum struct {
	total record.Reading
	// unknown marks the places of the Reading that some process lacked.
	unknown                     [len(record.Reading{})]bool
	processes, zombies, stopped int
	reclaimedKiB                int64
}

func (sum *treeSum) add(p *Process) {
	sum.processes++
	sum.reclaimedKiB += p.reclaimedKiB()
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
		process.ticks++
		process.peakBytes = max(process.peakBytes, process.Bytes())
		sum.add(process)
	}
	if sum.processes == 0 {
		return
	}
	a.countTick(now, &sum)

	hour := now.Hours()
	// A sum that lacks a process would read as memory that was freed, so it is left out.
	add := func(samples *Samples, place int, value int64) {
		if !sum.unknown[place] {
			samples.add(hour, float64(value))
		}
	}
	total := &sum.total
	add(a.memory, record.RSS, (total[record.RSS]+total[record.Swap]+sum.reclaimedKiB)*catalog.KiB)
	add(a.descriptors, record.Descriptors, total[record.Descriptors])
	add(a.threads, record.Threads, total[record.Threads])
	add(a.children, record.ProcessID, int64(sum.processes-1))
	add(a.parts[AnonymousMemory], record.Anonymous, total[record.Anonymous]*catalog.KiB)
	add(a.parts[FileMemory], record.File, (total[record.File]+sum.reclaimedKiB)*catalog.KiB)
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
