package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
)

const (
	// mostProbes is where trying each new PID costs as much as listing /proc.
	mostProbes = 64
	// listEvery bounds the looks for which a process is missed if the kernel's
	// PID counter went all the way round between two of them.
	listEvery = 30
)

// Table finds the processes that appeared since it last looked. Not every
// kernel lists a process's children, and reading all of /proc at each sample
// would cost more than the samples do, so it reads only PIDs that are new.
type Table struct {
	fs    FS
	known map[int]uint64 // start time by PID
	looks int
	// The newest PID at the last look and at the one before. It looks back that
	// far, as a process has its PID a moment before it shows.
	last, before int
}

// NewTable makes a table to which every process is new.
func (f FS) NewTable() *Table { return &Table{fs: f} }

// New lists the processes that the table has not seen, the oldest first.
func (t *Table) New() ([]Stat, error) {
	newest := t.fs.newestPID()
	pids, probing := []int(nil), t.looks%listEvery != 0 && t.before > 0 && t.before <= newest && newest <= t.before+mostProbes
	if probing {
		for pid := t.before + 1; pid <= newest; pid++ {
			pids = append(pids, pid)
		}
	} else {
		var err error
		if pids, err = t.fs.PIDs(); err != nil {
			return nil, err
		}
		t.forgetAllBut(pids)
	}
	var found []Stat
	for _, pid := range pids {
		start, seen := t.known[pid]
		if seen && !handedOut(pid, t.before, newest) {
			continue
		}
		// A thread is not listed, but answers to its ID.
		if stat, err := t.fs.Stat(pid); err == nil && (!seen || start != stat.Start) && (!probing || t.fs.leads(pid)) {
			t.known[pid] = stat.Start
			found = append(found, stat)
		}
	}
	t.looks, t.last, t.before = t.looks+1, newest, t.last
	slices.SortStableFunc(found, func(a, b Stat) int { return int(a.Start - b.Start) })
	return found, nil
}

// leads differs from Leader in that a thread which has just ended is no leader.
func (f FS) leads(pid int) bool {
	status, _ := f.read(pid, "status")
	return field(status, "Tgid:") == int64(pid)
}

func (t *Table) forgetAllBut(pids []int) {
	known := make(map[int]uint64, len(pids))
	for _, pid := range pids {
		if start, seen := t.known[pid]; seen {
			known[pid] = start
		}
	}
	t.known = known
}

// Adopt offers processes to take until it takes no more, since a child can be
// listed before its parent when both began in one clock tick.
func Adopt(found []Stat, take func(Stat) bool) {
	for count := -1; count != len(found); {
		count = len(found)
		found = slices.DeleteFunc(found, take)
	}
}

// handedOut reports whether the kernel's PID counter passed pid on its way from
// before to now, so that the PID may have been reused.
func handedOut(pid, before, now int) bool {
	if before <= now {
		return before < pid && pid <= now
	}
	return pid > before || pid <= now
}

func (f FS) newestPID() int {
	data, _ := os.ReadFile(filepath.Join(string(f), "proc/loadavg"))
	return int(number(data[bytes.LastIndexByte(data, ' ')+1:]))
}

// All lists every process, the oldest first.
func (f FS) All() []Stat {
	all, _ := f.NewTable().New()
	return all
}

// Descendants lists the processes below root.
func (f FS) Descendants(root int) []Stat {
	children := map[int][]Stat{}
	for _, stat := range f.All() {
		children[stat.Parent] = append(children[stat.Parent], stat)
	}
	below := children[root]
	for i := 0; i < len(below); i++ {
		below = append(below, children[below[i].PID]...)
		delete(children, below[i].PID)
	}
	return below
}
