package inventory

import (
	"strings"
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
	// mostFiles bounds the memory that one agent's files take here. Further ones are not followed.
	mostFiles = 10_000
	// crowdedPause is the longest pause once half of those are taken.
	crowdedPause = 10 * time.Second
)

// fileSet has the files that an agent has written, for as long as they exist.
type fileSet struct {
	byID map[proc.FileID]*trackedFile
	// measured is when their sizes were last read. Unchanged is set if all were as before.
	measured  time.Time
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
	if v.TracerDir != "" && strings.HasPrefix(file.Name, v.TracerDir+"/") {
		return
	}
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
	if len(set.byID) < mostFiles {
		set.byID[file.ID] = tracked
	} else if file.InMemory {
		a.missesCloses = true
	}
}

func (v *Inventory) addClosedFiles() {
	if v.Closes == nil {
		return
	}
	closed, lost := v.Closes.Drain()
	for _, file := range closed {
		v.add(v.agents[file.Owner], file.File, false)
	}
	for _, a := range v.agents {
		a.missesCloses = a.missesCloses || lost
	}
}

// followCloses is called as a process's descriptors are listed, and before its last reading is replaced.
func (v *Inventory) followCloses(a *agent, process *Process, known *knownProcess) {
	hadBriefChild := !known.scanned.IsZero() && process.Reaped != known.atScan.Reaped
	if v.Closes == nil || hadBriefChild && !v.KnowsBriefChildren {
		a.missesCloses = true
	}
	// A child that cannot be followed has most likely just ended.
	if v.Closes != nil && !v.Closes.Follow(process.PID) && process.ID == a.Processes[0].ID {
		a.missesCloses = true
	}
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
	looksAtScratch := a.missesCloses && a.Cgroup == nil
	if looksAtScratch {
		pause = max(pause, time.Duration(len(v.agents))*timePerProcess)
	} else {
		pause = min(pause, longestFilePause, now.Sub(v.started)/fewestMeasurings)
	}
	if set.unchanged {
		pause = max(pause, min(time.Duration(v.files)*timePerFile*unchangedFactor, longestFilePause))
	}
	// Files that are gone must not keep the set full.
	if len(set.byID) >= mostFiles/2 {
		pause = min(pause, crowdedPause)
	}
	if now.Sub(set.measured) < pause {
		return
	}
	set.measured = now
	set.unchanged = true
	pid := a.Processes[0].PID
	v.measureFiles(set, pid)
	if set.lostLink {
		// Another process of the tree may have the file open still.
		v.listOpenFiles(a, now)
	}
	a.next.MemoryFiles, a.next.DiskFiles = set.shares(v.Mask)
	if a.next.MemoryFiles != nil {
		v.takeTmpfsLimit(a)
	}
	if looksAtScratch {
		a.next.Scratch = max(0, v.Proc.ScratchBytes(pid, v.Dir)-set.tmpfsBytes())
	}
}

// measureFiles drops the files that are gone.
func (v *Inventory) measureFiles(set *fileSet, pid int) {
	missing := map[proc.FileID]bool{}
	dirs := map[string]bool{}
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
			missing[id] = true
		}
		if !exists && file.hasPath() {
			dirs[file.directory()] = true
		}
	}
	if len(missing) == 0 {
		return
	}
	// Spools and rotated logs get new names in the same directory.
	names := map[string]bool{}
	for id, file := range set.byID {
		names[file.Name] = names[file.Name] || !missing[id]
	}
	for dir := range dirs {
		v.Proc.FindMoved(dir, pid, names, func(moved proc.File) {
			// A new file may have been given the number of one that was deleted.
			if file := set.byID[moved.ID]; missing[moved.ID] && moved.Born.Equal(file.Born) {
				file.Name = moved.Name
				file.Bytes = moved.Bytes
				delete(missing, moved.ID)
			}
		})
	}
	for id := range missing {
		delete(set.byID, id)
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
		v.followCloses(a, process, known)
		known.scanned = now
		known.atScan = process.Usage
		add := func(file proc.File) { v.add(a, file, a.written == nil) }
		if v.processes <= fewProcesses {
			v.Proc.MappedMemoryFiles(process.PID, add)
		}
		err := v.Proc.WrittenFiles(process.PID, add)
		v.failed(a, "its open files", err)
	}
}
