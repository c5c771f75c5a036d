package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
)

// Table finds the processes that appeared since it last looked. Not every
// kernel lists a process's children, and reading all of /proc at each sample
// would cost more than the samples do, so it reads only PIDs that are new.
type Table struct {
	fs      FS
	known   map[int]uint64 // start time by PID
	lastPID int
	quiet   int // looks since lastPID changed
}

// NewTable makes a table to which every process is new.
func (f FS) NewTable() *Table { return &Table{fs: f} }

// New lists the processes that the table has not seen, the oldest first.
func (t *Table) New() ([]Stat, error) {
	newest := t.fs.newestPID()
	if t.quiet++; newest != t.lastPID || newest <= 0 {
		t.quiet = 0
	}
	// With no PID handed out there is no new process. It still looks once more, for
	// one that had its PID and did not show yet, and now and then, in case the
	// counter went all the way round.
	if t.quiet > 1 && t.quiet%wholeEvery != 0 {
		return nil, nil
	}
	pids, err := t.fs.PIDs()
	if err != nil {
		return nil, err
	}
	var found []Stat
	known := make(map[int]uint64, len(pids))
	for _, pid := range pids {
		start, seen := t.known[pid]
		if seen && !handedOut(pid, t.lastPID, newest) {
			known[pid] = start
			continue
		}
		stat, err := t.fs.Stat(pid)
		if err != nil {
			continue
		}
		known[pid] = stat.Start
		if !seen || start != stat.Start {
			found = append(found, stat)
		}
	}
	t.known, t.lastPID = known, newest
	slices.SortStableFunc(found, func(a, b Stat) int { return int(a.Start - b.Start) })
	return found, nil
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
