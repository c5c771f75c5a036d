package inventory

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// timePerDescriptor spaces the listings of a process that has many.
	timePerDescriptor = time.Millisecond
	// unchangedFactor is how much longer the wait is while a process's count of descriptors,
	// or the size of an agent's files, stays the same.
	unchangedFactor = 6
	// timePerFile spaces the measuring of files.
	timePerFile = 20 * time.Millisecond
	// longestFilePause and fewestMeasurings bound that pause, the latter to one part in
	// so many of the run so far. That is as many points as a trend is fitted to.
	longestFilePause = time.Minute
	fewestMeasurings = 24
	// mostFiles bounds the memory that one agent's files take here. Further ones count as they were when closed.
	mostFiles = 10_000
)

// fileSet has the files that an agent has written, for as long as they exist.
type fileSet struct {
	byID map[proc.FileID]*trackedFile
	// untracked has the bytes of the files beyond mostFiles, on disk and in memory.
	untracked struct{ disk, memory int64 }
	measured  time.Time
	// unchanged is set if that found them as they were, and none has been written since.
	unchanged bool
	// lostLink is set when a file is no longer at its descriptor, which may lead to a new one.
	lostLink    bool
	maskedNames map[string]string
}

type trackedFile struct {
	proc.File
	// before is what an older file held when the agent opened it during the run. That is not the agent's growth.
	before int64
	// isSegment is set for System V shared memory, which has no path.
	isSegment bool
}

func (f *trackedFile) bytes() int64 { return max(0, f.Bytes-f.before) }

// add takes a file that was seen open or being closed. AtStart is set in the first reading of an agent.
func (v *Inventory) add(a *agent, file proc.File, atStart bool) {
	set := &a.files
	known := set.byID[file.ID]
	set.unchanged = set.unchanged && known != nil && known.Bytes == file.Bytes
	if known != nil {
		if file.Link == "" {
			file.Link = known.Link
		}
		known.File = file
		return
	}
	tracked := &trackedFile{File: file}
	// File systems stamp files by a clock that is some milliseconds behind.
	isOlder := !file.Born.IsZero() && file.Born.Before(v.started.Add(-time.Second))
	if isOlder && !atStart {
		tracked.before = file.Bytes
	}
	switch {
	case len(set.byID) < mostFiles:
		set.byID[file.ID] = tracked
	case file.Link != "":
		// It is open, and would be added again at each listing.
	case file.InMemory:
		set.untracked.memory += tracked.bytes()
	default:
		set.untracked.disk += tracked.bytes()
	}
}

func (v *Inventory) followCloses(a *agent) {
	if v.Closes == nil || len(a.Processes) == 0 || a.followed == a.Processes[0].ID {
		return
	}
	a.followed = a.Processes[0].ID
	a.hearsCloses = v.Closes.Follow(a.Processes[0].PID)
}

func (v *Inventory) addClosedFiles() {
	if v.Closes == nil {
		return
	}
	var owner int
	wanted := func(pid int) (found bool) {
		owner, found = v.Owner(pid)
		return found
	}
	v.Closes.Drain(wanted, func(_ int, file proc.File) { v.add(v.agents[owner], file, false) })
}

// addSegments also drops those that are gone. A segment outlives the process that made it.
func (v *Inventory) addSegments(now time.Time) {
	if now.Sub(v.segmentsListed) < time.Duration(len(v.agents))*timePerProcess {
		return
	}
	v.segmentsListed = now
	for id, owner := range v.segments {
		delete(v.agents[owner].files.byID, id)
	}
	before := v.segments
	v.segments = nil
	v.Proc.Segments(func(segment proc.File, creator int) {
		owner, found := before[segment.ID]
		if !found {
			owner, found = v.Owner(creator)
		}
		if !found {
			return
		}
		if v.segments == nil {
			v.segments = map[proc.FileID]int{}
		}
		v.segments[segment.ID] = owner
		v.agents[owner].files.unchanged = false
		v.agents[owner].files.byID[segment.ID] = &trackedFile{File: segment, isSegment: true}
	})
}

func (v *Inventory) takeFiles(a *agent, now time.Time) {
	v.listOpenFiles(a, now)
	set := &a.files
	pause := time.Duration(v.files) * timePerFile
	looksAtScratch := !a.hearsCloses && a.Cgroup == nil
	if looksAtScratch {
		pause = max(pause, time.Duration(len(v.agents))*timePerProcess)
	} else {
		pause = min(pause, longestFilePause, now.Sub(v.started)/fewestMeasurings)
	}
	if set.unchanged {
		pause = max(pause, min(time.Duration(v.files)*timePerFile*unchangedFactor, longestFilePause))
	}
	if now.Sub(set.measured) < pause {
		return
	}
	set.measured = now
	set.unchanged = true
	pid := a.Processes[0].PID
	for id, file := range set.byID {
		if file.isSegment {
			continue
		}
		bytes, open, exists := v.Proc.FileSize(file.File, pid)
		set.unchanged = set.unchanged && bytes == file.Bytes && exists
		file.Bytes = bytes
		if !open && file.Link != "" {
			file.Link = ""
			set.lostLink = true
		}
		if !exists {
			delete(set.byID, id)
		}
	}
	if set.lostLink {
		// Another process of the tree may have the file open still.
		v.listOpenFiles(a, now)
	}
	a.next.MemoryFiles, a.next.DiskFiles = set.shares(v.Mask)
	if looksAtScratch {
		a.next.Scratch = max(0, v.Proc.ScratchBytes(pid, v.Dir)-set.tmpfsBytes())
	}
}

func (v *Inventory) listOpenFiles(a *agent, now time.Time) {
	all := a.files.lostLink
	a.files.lostLink = false
	for i := range a.Processes {
		process := &a.Processes[i]
		known := a.known[process.ID]
		pause := time.Duration(v.processes)*timePerProcess + time.Duration(process.Descriptors)*timePerDescriptor
		if process.Descriptors == known.atScan.Descriptors {
			pause *= unchangedFactor
		}
		isDue := process.ranSince(known.atScan.CPUNanos) && now.Sub(known.scanned) >= pause
		if !isDue && !all && !known.scanned.IsZero() {
			continue
		}
		known.scanned = now
		known.atScan = process.Usage
		err := v.Proc.WrittenFiles(process.PID, func(file proc.File) { v.add(a, file, a.written == nil) })
		v.failed(a, "its open files", err)
	}
}
