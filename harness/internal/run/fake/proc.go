package fake

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
)

// The processes that every Proc starts with.
const (
	InitPID = 1
	SelfPID = 2
)

// Process is all that /proc says of one process.
type Process struct {
	proc.Usage
	Command   string
	Container string
	Depth     int
	Files     map[string]string // by name under /proc/PID
	Targets   []string          // of its descriptors
	Mappings  []proc.Mapping

	Peak int64 // KiB

	OpenErr   error
	ReadErr   error // of sampling it
	DetailErr error // of its descriptors and mappings
}

// Proc is a /proc that a spec fills. All of its processes are in one cgroup.
type Proc struct {
	mu        sync.Mutex
	processes map[int]*Process
	exits     map[int]int // the wait status, by PID
	starts    uint64
	handles   int
	cgroup    proc.CgroupMemory
}

// NewProc has init and gpusoak itself.
func NewProc() *Proc {
	p := &Proc{processes: map[int]*Process{}, exits: map[int]int{}}
	p.Spawn(InitPID, 0, "init")
	p.Spawn(SelfPID, InitPID, "gpusoak")
	return p
}

// Spawn adds a sleeping process of 1000 KiB, in place of any other with that PID.
func (p *Proc) Spawn(pid, parent int, command string, changes ...func(*Process)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starts++
	name, _, _ := strings.Cut(command, " ")
	stat := proc.Stat{PID: pid, Parent: parent, Start: p.starts, Name: name, State: 'S', Threads: 1}
	process := &Process{
		Usage:   proc.Usage{Stat: stat, RSS: 1000, Anonymous: 1000, Descriptors: 3},
		Command: command,
		Depth:   1,
	}
	for _, change := range changes {
		change(process)
	}
	p.processes[pid] = process
}

// Run changes a process, and moves its CPU clock as running would.
func (p *Proc) Run(pid int, change func(*Process)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processes[pid].CPUNanos++
	change(p.processes[pid])
}

// Exit removes a process.
func (p *Proc) Exit(pid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.processes, pid)
}

// ExitWith removes a process, and leaves its wait status to its handle.
func (p *Proc) ExitWith(pid, status int) {
	p.Exit(pid)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exits[pid] = status
}

// SetCgroup sets what the cgroup reads as.
func (p *Proc) SetCgroup(memory proc.CgroupMemory) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cgroup = memory
}

// OpenHandles counts the handles that have not been closed.
func (p *Proc) OpenHandles() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.handles
}

func (p *Proc) get(pid int) (Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.processes[pid] == nil {
		return Process{}, proc.ErrGone
	}
	return *p.processes[pid], nil
}

// Self is SelfPID.
func (p *Proc) Self() int { return SelfPID }

// Leader knows of no threads.
func (p *Proc) Leader(pid int) int { return pid }

// All lists the processes, the oldest first.
func (p *Proc) All() (all []proc.Stat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, process := range p.processes {
		all = append(all, process.Stat)
	}
	slices.SortFunc(all, func(a, b proc.Stat) int { return cmp.Compare(a.Start, b.Start) })
	return all
}

// Stat gives a process's identity and state.
func (p *Proc) Stat(pid int) (proc.Stat, error) {
	process, err := p.get(pid)
	return process.Stat, err
}

// Command is empty for a process that is gone.
func (p *Proc) Command(pid int) string {
	process, _ := p.get(pid)
	return process.Command
}

// Container is empty for a process that is gone.
func (p *Proc) Container(pid int) string {
	process, _ := p.get(pid)
	return process.Container
}

// Depth is zero for a process that is gone.
func (p *Proc) Depth(pid int) int {
	process, _ := p.get(pid)
	return process.Depth
}

// Ancestors lists a process's parent, that one's parent and so on.
func (p *Proc) Ancestors(pid int) []int {
	stat, _ := p.Stat(pid)
	if stat.Parent == 0 {
		return nil
	}
	return append([]int{stat.Parent}, p.Ancestors(stat.Parent)...)
}

// Descendants lists the processes below root.
func (p *Proc) Descendants(root int) []proc.Stat {
	return slices.DeleteFunc(p.All(), func(stat proc.Stat) bool {
		return !slices.Contains(p.Ancestors(stat.PID), root)
	})
}

// File opens one of a process's Files.
func (p *Proc) File(pid int, name string) (io.ReadCloser, error) {
	process, err := p.get(pid)
	return io.NopCloser(strings.NewReader(process.Files[name])), err
}

// Descriptors visits a process's Targets.
func (p *Proc) Descriptors(pid int, _ time.Time, visit func(string)) error {
	process, err := p.get(pid)
	for _, target := range process.Targets {
		visit(target)
	}
	return cmp.Or(err, process.DetailErr)
}

// Mappings visits a process's Mappings.
func (p *Proc) Mappings(pid int, _ time.Time, visit func(proc.Mapping)) error {
	process, err := p.get(pid)
	for _, mapping := range process.Mappings {
		visit(mapping)
	}
	return cmp.Or(err, process.DetailErr)
}

// Cgroup gives the one cgroup.
func (p *Proc) Cgroup(int) (watch.Cgroup, error) { return cgroup{p}, nil }

type cgroup struct{ proc *Proc }

func (c cgroup) Memory() (proc.CgroupMemory, error) {
	c.proc.mu.Lock()
	defer c.proc.mu.Unlock()
	return c.proc.cgroup, nil
}

func (c cgroup) OOMKills() int64 {
	memory, _ := c.Memory()
	return memory.OOMKills
}

func (c cgroup) Parts() (proc.CgroupParts, error) { return proc.CgroupParts{}, nil }

// NewTable makes a table to which every process is new.
func (p *Proc) NewTable() watch.Table { return &table{proc: p} }

type table struct {
	proc   *Proc
	newest uint64
}

func (t *table) New() (found []proc.Stat, err error) {
	for _, stat := range t.proc.All() {
		if stat.Start > t.newest {
			t.newest = stat.Start
			found = append(found, stat)
		}
	}
	return found, nil
}

// Open gives a handle that, like a real one, does not follow a reused PID.
func (p *Proc) Open(stat proc.Stat) (watch.Handle, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if process := p.processes[stat.PID]; process == nil || process.Start != stat.Start {
		return nil, proc.ErrGone
	}
	if err := p.processes[stat.PID].OpenErr; err != nil {
		return nil, err
	}
	p.handles++
	return handle{proc: p, stat: stat}, nil
}

type handle struct {
	proc *Proc
	stat proc.Stat
}

func (h handle) Read([]byte) (proc.Usage, error) {
	process, _ := h.proc.get(h.stat.PID)
	switch {
	case process.Start != h.stat.Start:
		return proc.Usage{}, proc.ErrGone
	case process.ReadErr != nil:
		return proc.Usage{}, process.ReadErr
	}
	return process.Usage, nil
}

func (h handle) Exit() (status int, known bool) {
	h.proc.mu.Lock()
	defer h.proc.mu.Unlock()
	status, known = h.proc.exits[h.stat.PID]
	return status, known
}

func (h handle) Peak([]byte) int64 {
	process, _ := h.proc.get(h.stat.PID)
	return process.Peak
}

func (h handle) Close() {
	h.proc.mu.Lock()
	defer h.proc.mu.Unlock()
	h.proc.handles--
}
