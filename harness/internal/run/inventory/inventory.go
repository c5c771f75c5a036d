// Package inventory reads what an agent holds that a sample of its processes misses
// or counts twice: shared pages, files, a container's kernel memory, and limits.
// Such readings cost far more than a sample, so each is made only when it can have
// changed, and less often the more there is to read.
package inventory

import (
	"errors"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// timePerProcess spaces the readings of each process, so that the cost stays the same however many there are.
const timePerProcess = 100 * time.Millisecond

// fewProcesses is how many a run may have for all to get the readings that seldom find anything.
const fewProcesses = 16

// Proc is /proc. Its methods are described at [proc.FS].
type Proc interface {
	Rollup(pid int) (proc.Rollup, error)
	Mappings(pid int, deadline time.Time, visit func(proc.Mapping)) error
	Limits(pid int) (proc.Limits, error)
	SharedMemoryUse(pid int) (used, size int64)
	TaskLimit(pid int) int64
	MappedMemoryFiles(pid int, visit func(proc.File))
	WrittenFiles(pid int, visit func(proc.File)) error
	FileSize(file proc.File, pid int) (bytes int64, open, exists bool)
	FindMoved(dir string, pid int, known map[string]bool, visit func(proc.File))
	Segments(visit func(segment proc.File, creator int))
	Runtime(pid int) string
	ScratchBytes(pid int, except string) int64
}

// Closes is described at [proc.Closes].
type Closes interface {
	Follow(pid int) bool
	Drain() (closed map[proc.FileID]proc.ClosedFile, lost bool)
	Close()
}

// Cgroup is a container's memory control group.
type Cgroup interface {
	Parts() (proc.CgroupParts, error)
}

// Config is what an inventory reads, and where its findings go.
type Config struct {
	Proc Proc
	// Closes is nil where gpusoak may not hear of them.
	Closes Closes
	// KnowsBriefChildren is set if Owner knows processes that no sample saw.
	KnowsBriefChildren bool
	// Coarse is set when the kernel's count of resident memory lags, so that all of it must be measured.
	Coarse bool
	// Dir is the run directory, whose own growth is no agent's.
	Dir string
	// TracerDir has files that are a tracer's, though an agent writes them. It may be empty.
	TracerDir string
	// Owner gives the index of the agent that a PID belongs to, or did a moment ago.
	Owner func(pid int) (agent int, found bool)
	// Mask takes secrets out of a file's name.
	Mask   func(string) string
	Append func(record.Row)
	// Failed takes a reading that failed, as a noun phrase about the agent.
	Failed func(agent int, what string, err error)
}

// Tree is an agent as the last sample saw it.
type Tree struct {
	// Processes are the live ones, the oldest first.
	Processes []Process
	// Cgroup is nil unless the agent has a container to itself.
	Cgroup Cgroup
}

// Process is one of a tree.
type Process struct {
	ID int // in the record
	proc.Usage
}

// Inventory keeps what it has read of each agent. One goroutine uses it.
type Inventory struct {
	Config
	started time.Time
	agents  []*agent
	// These count what there is to read in the whole run.
	processes, files int
	// segments has the owner of each System V segment that an agent made.
	segments       map[proc.FileID]int
	segmentsListed time.Time
}

// agent is what has been read of one agent.
type agent struct {
	Tree
	index int
	known map[int]*knownProcess // by ID
	files fileSet
	pages pageCount
	// These are the most that it has used of the limits of its whole tree.
	mostTasks, mostTmpfs int64
	// missesCloses is set once it may have closed a file unheard.
	missesCloses bool
	// largest identifies the program whose runtime was last looked up.
	largest struct {
		id    int
		stack uint64
	}

	next    record.Holding
	written *record.Holding // nil before the first row
}

// knownProcess is what has been read of one process.
type knownProcess struct {
	// scanned is when its descriptors were last listed, and atScan its reading then.
	scanned time.Time
	atScan  proc.Usage
	// These are the most that it has used when its limits were looked at.
	mostDescriptors, mostSize, mostData int64
}

// New makes an inventory of so many agents.
func New(config Config, agents int) *Inventory {
	inventory := &Inventory{Config: config, started: time.Now(), segments: map[proc.FileID]int{}}
	for index := range agents {
		inventory.agents = append(inventory.agents, &agent{
			index: index,
			known: map[int]*knownProcess{},
			files: fileSet{byID: map[proc.FileID]*trackedFile{}},
		})
	}
	return inventory
}

// Take makes the readings that are due, and records what changed. It takes each agent's tree, by index.
func (v *Inventory) Take(trees []Tree) {
	now := time.Now()
	v.processes = 0
	v.files = 0
	for index, a := range v.agents {
		a.follow(trees[index])
		v.processes += len(a.Processes)
		v.files += len(a.files.byID)
	}
	v.addClosedFiles()
	v.addSegments(now)
	for _, a := range v.agents {
		if len(a.Processes) == 0 {
			continue
		}
		a.next.Agent = a.index
		a.next.Measured = nil
		v.takeLimits(a)
		v.takeFiles(a, now)
		v.takePages(a, now)
		v.takeContainer(a)
		v.takeRuntime(a)
		v.write(a)
	}
}

// Close stops listening.
func (v *Inventory) Close() {
	if v.Closes != nil {
		v.Closes.Close()
	}
}

// follow takes the latest tree, and forgets the processes that have left it.
func (a *agent) follow(tree Tree) {
	a.Tree = tree
	for _, process := range tree.Processes {
		if a.known[process.ID] == nil {
			a.known[process.ID] = &knownProcess{}
		}
	}
	if len(a.known) == len(tree.Processes) {
		return
	}
	live := make(map[int]*knownProcess, len(tree.Processes))
	for _, process := range tree.Processes {
		live[process.ID] = a.known[process.ID]
	}
	a.known = live
}

func (v *Inventory) takeContainer(a *agent) {
	if a.Cgroup == nil {
		return
	}
	parts, err := a.Cgroup.Parts()
	if err != nil {
		return
	}
	a.next.Container = new(record.Container(parts))
	// Its /dev/shm may have filled before the run, or may be shared with others.
	if first := &a.Processes[0]; parts.Shared > a.mostTmpfs {
		used, size := v.Proc.SharedMemoryUse(first.PID)
		v.noteHigh(first.ID, record.Tmpfs, min(used, parts.Shared), size, &a.mostTmpfs)
	}
}

// takeRuntime waits until a process is large enough to have a garbage collector.
func (v *Inventory) takeRuntime(a *agent) {
	const smallestRuntimeKiB = 1024
	largest := &a.Processes[0]
	for i := range a.Processes {
		if a.Processes[i].Anonymous > largest.Anonymous {
			largest = &a.Processes[i]
		}
	}
	if largest.Anonymous < smallestRuntimeKiB || a.largest.id == largest.ID && a.largest.stack == largest.Stack {
		return
	}
	a.largest.id = largest.ID
	a.largest.stack = largest.Stack
	a.next.Runtime = v.Proc.Runtime(largest.PID)
}

func (v *Inventory) write(a *agent) {
	if a.written != nil && a.next.Measured == nil && sameHolding(a.written, &a.next) {
		return
	}
	row := a.next
	a.written = &row
	v.Append(record.Row{Holding: &row})
}

func sameHolding(a, b *record.Holding) bool {
	return a.Scratch == b.Scratch && a.Runtime == b.Runtime &&
		samePointee(a.Shared, b.Shared) && samePointee(a.Container, b.Container) &&
		slices.Equal(a.MemoryFiles, b.MemoryFiles) && slices.Equal(a.DiskFiles, b.DiskFiles)
}

func samePointee[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// failed passes over a process that has ended.
func (v *Inventory) failed(a *agent, what string, err error) {
	if err != nil && !errors.Is(err, proc.ErrGone) {
		v.Failed(a.index, what, err)
	}
}

// ranSince reports whether a process can have changed since an earlier reading.
func (p *Process) ranSince(cpuNanos int64) bool {
	return p.CPUNanos == proc.Unknown || p.CPUNanos != cpuNanos
}
