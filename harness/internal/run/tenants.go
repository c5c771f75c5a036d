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

// openersTimeout bounds the search of every process's descriptors.
const openersTimeout = 3 * time.Second

// tenants follows the GPU processes that are not workers. It records who they are
// while /proc still has them, and tells a job's phase when the GPU has gone quiet.
type tenants struct {
	run       *runner
	workers   sync.Map // the host PIDs of live workers
	job       atomic.Pointer[program.Running]
	firstPoll chan struct{} // closed by the first poll

	mu         sync.Mutex
	listed     map[string]map[uint32]*tenant // by GPU and PID
	used       bool                          // a tenant appeared or grew since the job began
	lastActive time.Time                     // when such a tenant last did anything
}

type tenant struct {
	stat  proc.Stat
	bytes uint64
	grew  bool // it appeared or took more memory since the job began
}

// gpuUse is what tenants have done since a job began. It counts only those that appeared or grew.
type gpuUse struct {
	used    bool          // there was one
	holding bool          // one is still listed
	idle    time.Duration // since any of them did anything
}

func newTenants(r *runner) *tenants {
	return &tenants{run: r, firstPoll: make(chan struct{}), listed: map[string]map[uint32]*tenant{}}
}

// update takes each poll of the host's observer.
func (t *tenants) update(poll *record.Poll) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.listed) == 0 {
		close(t.firstPoll)
	}
	before := t.listed[poll.GPU]
	if poll.List.Error != "" {
		t.listed[poll.GPU] = before // makes the entry, so that the next poll is not the first
		return
	}
	current := map[uint32]*tenant{}
	for _, entry := range slices.Concat(poll.Processes, poll.Graphics, poll.MPS) {
		_, isWorker := t.workers.Load(int(entry.PID))
		if isWorker || current[entry.PID] != nil {
			continue
		}
		isNew := before[entry.PID] == nil
		known := t.identify(entry.PID, before[entry.PID])
		current[entry.PID] = known
		if isNew || entry.Bytes > known.bytes {
			known.grew = true
		}
		isActive := isNew || entry.Bytes != known.bytes || isBusy(poll, entry.PID)
		if known.grew && isActive {
			t.used = true
			t.lastActive = time.Now()
		}
		known.bytes = entry.Bytes
	}
	t.listed[poll.GPU] = current
}

// isBusy goes by the whole GPU's utilization when the driver gives none for each process.
func isBusy(poll *record.Poll, pid uint32) bool {
	if poll.Utilization.Error != "" && poll.Busy > 0 {
		return true
	}
	return slices.ContainsFunc(poll.Samples, func(s record.Sample) bool { return s.PID == pid && s.SM > 0 })
}

// identify records a process at first sight, and when it dies or changes parent or name.
func (t *tenants) identify(pid uint32, known *tenant) *tenant {
	stat, _ := t.run.proc.Stat(int(pid)) // the zero value stands for an absent one
	if known == nil {
		known = &tenant{}
	} else if known.stat.Start == stat.Start && known.stat.Parent == stat.Parent && known.stat.Name == stat.Name {
		return known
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
	r := t.run
	described := record.Tenant{
		PID:       uint32(stat.PID),
		Start:     stat.Start,
		Command:   r.secrets.Mask(r.proc.Command(stat.PID)),
		Container: r.proc.Container(stat.PID),
		Agent:     r.watcher.Owns(stat.PID),
	}
	if parent, err := r.proc.Stat(stat.Parent); err == nil {
		described.Parent = fmt.Sprintf("%s (PID %d)", parent.Name, parent.PID)
	}
	job := t.job.Load()
	if job == nil {
		return described
	}
	inJobsContainer := job.Container != "" && job.Container == described.Container
	underJobsKeeper := job.Keeper != 0 && slices.Contains(r.proc.Ancestors(stat.PID), job.Keeper)
	described.FromJob = inJobsContainer || underJobsKeeper
	if job.Keeper == stat.Parent && stat.PID != job.PID {
		described.Parent = "none: it is an orphan"
	}
	return described
}

// pids lists those that are on a GPU now.
func (t *tenants) pids() (pids []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, listed := range t.listed {
		for pid := range listed {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

func (t *tenants) beginJob() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used = false
	for _, listed := range t.listed {
		for _, known := range listed {
			known.grew = false
		}
	}
}

func (t *tenants) sinceJob() gpuUse {
	t.mu.Lock()
	defer t.mu.Unlock()
	use := gpuUse{used: t.used, idle: time.Since(t.lastActive)}
	for _, listed := range t.listed {
		for _, known := range listed {
			use.holding = use.holding || known.grew
		}
	}
	return use
}

// recordOpeners records who has a GPU's device file open. That is the only clue
// to the owner of memory that no listed process accounts for.
func (t *tenants) recordOpeners() {
	var openers record.Openers
	deadline := time.Now().Add(openersTimeout)
	for _, stat := range t.run.proc.All() {
		hasGPUOpen := false
		err := t.run.proc.Descriptors(stat.PID, deadline, func(target string) {
			hasGPUOpen = hasGPUOpen || strings.HasPrefix(target, "/dev/nvidia")
		})
		if err != nil && !errors.Is(err, proc.ErrGone) {
			openers.Hidden++
		}
		if hasGPUOpen && !t.isObserver(stat.PID) {
			openers.Processes = append(openers.Processes, t.describe(stat))
		}
	}
	t.run.record.Append(record.Row{Openers: &openers})
}

func (t *tenants) isObserver(pid int) bool {
	return strings.Contains(t.run.proc.Command(pid), " "+observer.Role+" ")
}
