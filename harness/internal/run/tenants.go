package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

// openersBudget bounds the search of every process's descriptors.
const openersBudget = 3 * time.Second

// tenants puts names to the GPU's other processes while they can still be
// asked, and tells a job's phase when the GPU has gone quiet.
type tenants struct {
	run     *run
	workers sync.Map // the host PIDs of live workers
	job     atomic.Pointer[program.Running]
	polled  chan struct{} // closed by the first poll

	mu     sync.Mutex
	listed map[string]map[uint32]*tenant // by GPU and PID
	used   bool                          // a process appeared or grew since the job began
	active time.Time                     // when such a process last did anything
}

type tenant struct {
	stat    proc.Stat
	bytes   uint64
	touched bool // it appeared or grew since the job began
}

func newTenants(r *run) *tenants {
	return &tenants{run: r, polled: make(chan struct{}), listed: map[string]map[uint32]*tenant{}}
}

func (t *tenants) see(poll *record.Poll) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.listed) == 0 {
		close(t.polled)
	}
	before := t.listed[poll.GPU]
	if poll.List.Error != "" {
		t.listed[poll.GPU] = before
		return
	}
	now := map[uint32]*tenant{}
	for _, entry := range slices.Concat(poll.Processes, poll.Graphics, poll.MPS) {
		if _, ours := t.workers.Load(int(entry.PID)); ours || now[entry.PID] != nil {
			continue
		}
		known := t.identify(entry.PID, before[entry.PID])
		now[entry.PID] = known
		known.touched = known.touched || entry.Bytes > known.bytes || before[entry.PID] == nil
		busy := slices.ContainsFunc(poll.Samples, func(s record.Sample) bool { return s.PID == entry.PID && s.SM > 0 }) ||
			poll.Utilization.Error != "" && poll.Busy > 0
		if known.touched && (busy || entry.Bytes != known.bytes || before[entry.PID] == nil) {
			t.used, t.active = true, time.Now()
		}
		known.bytes = entry.Bytes
	}
	t.listed[poll.GPU] = now
}

// identify records a process at first sight, and when it dies or changes parent or name.
func (t *tenants) identify(pid uint32, known *tenant) *tenant {
	stat, _ := proc.System.Stat(int(pid)) // the zero value stands for an absent one
	if known != nil && known.stat.Start == stat.Start && known.stat.Parent == stat.Parent && known.stat.Name == stat.Name {
		return known
	}
	if known == nil {
		known = &tenant{}
	}
	known.stat = stat
	described := record.Tenant{PID: pid, Absent: true}
	if stat.PID != 0 {
		described = t.describe(stat)
	}
	t.run.record.Append(record.Row{Tenant: &described})
	return known
}

func (t *tenants) describe(stat proc.Stat) record.Tenant {
	mask := t.run.launcher.Secrets.Mask
	described := record.Tenant{
		PID: uint32(stat.PID), Start: stat.Start, Command: mask(proc.System.Command(stat.PID)),
		Container: proc.System.Container(stat.PID), Agent: t.run.watcher.Owns(stat.PID),
	}
	if parent, err := proc.System.Stat(stat.Parent); err == nil {
		described.Parent = fmt.Sprintf("%s (PID %d)", parent.Name, parent.PID)
	}
	if job := t.job.Load(); job != nil {
		described.FromJob = job.Container != "" && job.Container == described.Container ||
			job.Keeper != 0 && slices.Contains(proc.System.Ancestors(stat.PID), job.Keeper)
		if job.Keeper == stat.Parent && stat.PID != job.PID {
			described.Parent = "none: it is an orphan"
		}
	}
	return described
}

func (t *tenants) beginJob() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used = false
	for _, listed := range t.listed {
		for _, known := range listed {
			known.touched = false
		}
	}
}

// sinceJob says whether any process took GPU memory since the job began,
// whether one still has it, and for how long all of them have been idle.
func (t *tenants) sinceJob() (used, holding bool, idle time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, listed := range t.listed {
		for _, known := range listed {
			holding = holding || known.touched
		}
	}
	return t.used, holding, time.Since(t.active)
}

// recordOpeners notes who has a GPU's device file open, which is the only trace
// of memory that no listed process owns.
func (t *tenants) recordOpeners() {
	var openers record.Openers
	deadline := time.Now().Add(openersBudget)
	for _, stat := range proc.System.All() {
		open := false
		err := proc.System.Descriptors(stat.PID, deadline, func(target string) { open = open || strings.HasPrefix(target, "/dev/nvidia") })
		if err != nil && !errors.Is(err, proc.ErrGone) {
			openers.Hidden++
		}
		if open && !t.ours(stat.PID) {
			openers.Processes = append(openers.Processes, t.describe(stat))
		}
	}
	t.run.record.Append(record.Row{Openers: &openers})
}

// ours reports whether a process is one of gpusoak's observers.
func (t *tenants) ours(pid int) bool {
	return strings.Contains(proc.System.Command(pid), " "+observer.Role+" ")
}
