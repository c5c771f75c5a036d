package proc

import (
	"bytes"
	"slices"
)

const (
	// mostProbes is the number of new PIDs at which trying each costs as much as listing /proc.
	mostProbes = 64
	// listEvery is how many scans pass between full listings. It bounds how long a
	// process is missed if the kernel's PID counter went all the way round between two scans.
	listEvery = 30
)

// Table finds the processes that appeared since its last scan. Not every
// kernel lists a process's children, and reading all of /proc at each sample
// would cost more than the samples do, so it reads only PIDs that are new.
type Table struct {
	fs    FS
	known map[int]uint64 // start time by PID
	scans int
	// The newest PID at the last scan and at the one before. A scan goes back that
	// far, as a process has its PID a moment before it shows in /proc.
	last, beforeLast int
}

// NewTable makes a table to which every process is new.
func (f FS) NewTable() *Table { return &Table{fs: f} }

// New lists the processes that the table has not seen, the oldest first.
func (t *Table) New() ([]Stat, error) {
	newest := t.fs.newestPID()
	fewAreNew := t.beforeLast > 0 && t.beforeLast <= newest && newest <= t.beforeLast+mostProbes
	probing := fewAreNew && t.scans%listEvery != 0
	var pids []int
	if probing {
		for pid := t.beforeLast + 1; pid <= newest; pid++ {
			pids = append(pids, pid)
		}
	} else {
		var err error
		pids, err = t.fs.PIDs()
		if err != nil {
			return nil, err
		}
		t.forgetAllBut(pids)
	}
	var found []Stat
	for _, pid := range pids {
		start, seen := t.known[pid]
		if seen && !handedOut(pid, t.beforeLast, newest) {
			continue
		}
		stat, err := t.fs.Stat(pid)
		if err != nil || seen && start == stat.Start {
			continue
		}
		// A listing leaves threads out, but a probe of a thread's ID succeeds.
		if probing && !t.fs.isProcess(pid) {
			continue
		}
		t.known[pid] = stat.Start
		found = append(found, stat)
	}
	t.scans++
	t.beforeLast = t.last
	t.last = newest
	slices.SortStableFunc(found, func(a, b Stat) int { return int(a.Start - b.Start) })
	return found, nil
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
// listed before its parent when both began in one clock tick. It gives those that are left.
func Adopt(found []Stat, take func(Stat) bool) []Stat {
	for {
		offered := len(found)
		found = slices.DeleteFunc(found, take)
		if len(found) == offered {
			return found
		}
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
	data := readOrNil(string(f), "proc/loadavg")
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
