package inventory

import (
	"errors"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// timePerGiB spaces the readings of page tables, so that a process is stalled for about 1% of its time.
	timePerGiB = 2 * time.Second
	// settledKiB is a change too small to be worth a reading. While there is no more, each pause is twice the last.
	settledKiB = 128
	// grownKiB is under the least leak.
	grownKiB = 256
	// longestPagePause bounds the pauses while nothing changes.
	longestPagePause = 30 * time.Second
	// mappingsTimeout is for the mappings of one process.
	mappingsTimeout = 500 * time.Millisecond
)

// pageCount is the last count of an agent's pages.
type pageCount struct {
	at    time.Time
	shape treeShape
	// cpuNanos is the sum of the processes' clocks.
	cpuNanos int64
	// sharedKiB is all that was found to be shared, and backoff the pause that it has earned by staying the same.
	sharedKiB int64
	backoff   time.Duration
	// mostKiB is its resident memory when that had last grown by grownKiB.
	mostKiB int64
}

// treeShape is what the ticks show of the things that change how pages are shared.
type treeShape struct {
	processes, newestID int
	stacks              uint64
	sharedKiB           int64
	hasMemoryFiles      bool
}

// takePages counts each page once. It reads page tables only where the ticks can be
// wrong: in forks of one program, in shared or growing memory, and where the kernel's count lags.
func (v *Inventory) takePages(a *agent, now time.Time) {
	shape := treeShape{processes: len(a.Processes), hasMemoryFiles: a.next.MemoryFiles != nil}
	var cpuNanos, residentKiB int64
	ran := false
	for i := range a.Processes {
		process := &a.Processes[i]
		shape.newestID = max(shape.newestID, process.ID)
		shape.stacks += process.Stack
		shape.sharedKiB += max(0, process.Shared)
		residentKiB += max(0, process.RSS)
		cpuNanos += process.CPUNanos
		ran = ran || process.CPUNanos == proc.Unknown
	}
	countsShared := shape.sharedKiB > 0 && (shape.processes > 1 || shape.hasMemoryFiles)
	if !countsShared {
		a.next.Shared = nil
	}
	last := &a.pages
	if shape != last.shape {
		last.backoff = 0
	}
	pause := time.Duration(v.processes)*timePerProcess + time.Duration(residentKiB)*timePerGiB>>20
	mayDiffer := ran || cpuNanos != last.cpuNanos || shape != last.shape
	if !mayDiffer || now.Sub(last.at) < max(pause, last.backoff) {
		return
	}

	// Pages that were freed lazily stay in the ticks' figure, and so look like growth.
	grew := v.processes <= fewProcesses && residentKiB > last.mostKiB+grownKiB
	mostKiB := last.mostKiB
	if grew {
		mostKiB = residentKiB
	}
	rollups := v.readRollups(a, countsShared, v.Coarse || grew)
	a.next.Measured = measure(a.Processes, rollups)
	var sharedKiB int64
	for _, measured := range a.next.Measured {
		sharedKiB += measured.Copies
	}
	if countsShared {
		a.next.Shared = v.countShared(a, rollups)
	}
	backoff := min(2*max(pause, last.backoff), longestPagePause)
	if v.Coarse || grew || max(sharedKiB-last.sharedKiB, last.sharedKiB-sharedKiB) > settledKiB {
		backoff = 0
	}
	*last = pageCount{
		at: now, shape: shape, cpuNanos: cpuNanos,
		sharedKiB: sharedKiB, backoff: backoff, mostKiB: mostKiB,
	}
}

// readRollups gives those of the processes that need one and could be read, by ID.
func (v *Inventory) readRollups(a *agent, countsShared, all bool) map[int]proc.Rollup {
	if len(a.Processes) == 1 && !all && !countsShared && a.pages.sharedKiB == 0 {
		return nil
	}
	relatives := map[uint64]int{}
	for i := range a.Processes {
		relatives[a.Processes[i].Stack]++
	}
	rollups := map[int]proc.Rollup{}
	for i := range a.Processes {
		process := &a.Processes[i]
		// A fork whose relatives have gone is read once more, to learn that its pages are its own.
		mayShare := relatives[process.Stack] > 1 || a.pages.sharedKiB > 0
		isNeeded := all || mayShare || countsShared && process.Shared > 0
		if !isNeeded || process.RSS > proc.LargestWalkedKiB {
			continue
		}
		rollup, err := v.Proc.Rollup(process.PID)
		v.failed(a, "its page tables", err)
		if err == nil {
			rollups[process.ID] = rollup
		}
	}
	return rollups
}

// measure splits anonymous memory among the forks of each program. The oldest is charged with all of
// its own, so that the sum does not dip when a fork ends, or when one is too brief to be seen.
func measure(processes []Process, rollups map[int]proc.Rollup) []record.Measured {
	if len(rollups) == 0 {
		return nil
	}
	families := map[uint64][]*Process{}
	for i := range processes {
		families[processes[i].Stack] = append(families[processes[i].Stack], &processes[i])
	}
	var all []record.Measured
	for _, family := range families {
		all = append(all, measureFamily(family, rollups)...)
	}
	slices.SortFunc(all, func(a, b record.Measured) int { return a.ID - b.ID })
	return all
}

// measureFamily gives nothing unless every member was read, as a part would mislead.
func measureFamily(family []*Process, rollups map[int]proc.Rollup) []record.Measured {
	// amongForks becomes the pages that forks share with each other and not with the oldest.
	var amongForks int64
	for i, process := range family {
		rollup, read := rollups[process.ID]
		if !read || len(family) > 1 && rollup.AnonymousShare == proc.Unknown {
			return nil
		}
		if i == 0 {
			amongForks += rollup.AnonymousShare - rollup.Anonymous
		} else {
			amongForks += rollup.AnonymousShare - rollup.Private
		}
	}
	measured := make([]record.Measured, len(family))
	for i, process := range family {
		rollup := rollups[process.ID]
		measured[i] = record.Measured{ID: process.ID, Anonymous: rollup.Anonymous, Copies: rollup.Freed}
		if i > 0 {
			own := rollup.Private + max(0, amongForks)/int64(len(family)-1)
			measured[i].Copies = max(rollup.Freed, rollup.Anonymous-own)
		}
	}
	return measured
}

// countShared gives the bytes of shared memory outside the agent's files. It keeps
// the last count if a process has just ended, and is nil if one cannot be read.
func (v *Inventory) countShared(a *agent, rollups map[int]proc.Rollup) *int64 {
	var total int64
	for i := range a.Processes {
		process := &a.Processes[i]
		if process.Shared <= 0 {
			continue
		}
		rollup, read := rollups[process.ID]
		if !read || rollup.SharedShare == proc.Unknown {
			return nil
		}
		total += rollup.SharedShare << 10
		if a.next.MemoryFiles == nil {
			continue
		}
		err := v.Proc.Mappings(process.PID, time.Now().Add(mappingsTimeout), func(mapping proc.Mapping) {
			if file := a.files.byID[mapping.File]; file != nil && file.InMemory {
				total -= mapping.Share
			}
		})
		if errors.Is(err, proc.ErrGone) {
			return a.next.Shared
		}
		if err != nil {
			return nil
		}
	}
	return new(max(0, total))
}
