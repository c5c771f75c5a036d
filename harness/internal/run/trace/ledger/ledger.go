package ledger

import (
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrNotReady is for a ledger that its process is still setting up, or never finished.
var ErrNotReady = errors.New("the ledger is not ready")

// Ledger is the file of one process, from its start or fork until it ends or runs another program.
type Ledger struct {
	file    *os.File
	header  header
	modules []string
	// pythonRead is how many bytes of snapshots have been read.
	pythonRead int64
}

// Open reads a ledger's header.
func Open(path string) (*Ledger, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	l := &Ledger{file: file}
	if l.Refresh() != nil || l.header.Ready == 0 {
		file.Close()
		return nil, ErrNotReady
	}
	return l, nil
}

// openRegular refuses links and pipes, as the directory is one that the agent can write to.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	// Reading ahead would fill the page cache with the holes of the file.
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM)
	return file, nil
}

// readArray reads values that hold only numbers, as they lie in the process's memory.
func readArray[T stored](l *Ledger, at int64, count uint64) ([]T, error) {
	values := make([]T, count)
	if count == 0 {
		return values, nil
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), uintptr(count)*unsafe.Sizeof(values[0]))
	_, err := l.file.ReadAt(bytes, at)
	return values, err
}

// Refresh reads the header again. The methods that return no error answer from it.
func (l *Ledger) Refresh() error {
	headers, err := readArray[header](l, 0, 1)
	if err == nil {
		l.header = headers[0]
	}
	return err
}

// InUse reports whether the process still has the ledger, which it keeps locked.
func (l *Ledger) InUse() bool {
	return unix.Flock(int(l.file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

// Remove closes the ledger and deletes its files.
func (l *Ledger) Remove() {
	l.file.Close()
	os.Remove(l.file.Name())
	os.Remove(l.file.Name() + PythonSuffix)
}

// PID is the process's, in its own namespace.
func (l *Ledger) PID() int { return int(l.header.PID) }

// IsGo reports whether the program is written in Go.
func (l *Ledger) IsGo() bool { return l.header.IsGo != 0 }

// MallocAhead names the file whose malloc the program calls in place of the ledger's. It is empty if there is none.
func (l *Ledger) MallocAhead() string { return unix.ByteSliceToString(l.header.MallocAhead[:]) }

// MallocBehind names the file whose malloc the ledger's passes the calls on to.
func (l *Ledger) MallocBehind() string { return unix.ByteSliceToString(l.header.MallocBehind[:]) }

// OutOfSites reports whether an allocation was lost as there was no room for its stack.
func (l *Ledger) OutOfSites() bool { return l.header.LostSites > 0 }

// OutOfBlocks reports whether one was lost as too many were live.
func (l *Ledger) OutOfBlocks() bool { return l.header.LostBlocks > 0 }

// Bytes is about what the ledger takes of the process's memory.
func (l *Ledger) Bytes() int64 {
	const perSite = unsafe.Sizeof(siteCounts{}) + unsafe.Sizeof(siteStack{})
	return int64(l.header.TableBytes + l.siteCount()*uint64(perSite))
}

// Waits counts the waits that ran to their time-out, and gives their sum by the agent's clock.
func (l *Ledger) Waits() (int64, time.Duration) {
	return int64(l.header.Waits), time.Duration(l.header.WaitedNanos)
}

// WallClockReads counts the times that a process which is to be sped up has asked libc for the time of day.
func (l *Ledger) WallClockReads() int64 { return int64(l.header.WallClockReads) }

func (l *Ledger) siteCount() uint64 { return min(l.header.Sites, mostSites-1) }

// Call is how often an NVML function was called, in all and with the first argument of its first call.
type Call struct {
	Name            string
	Count, FirstGPU int64
}

// Calls may have a name twice.
func (l *Ledger) Calls() ([]Call, error) {
	used, err := readArray[uint64](l, callsUsedAt, 1)
	if err != nil {
		return nil, err
	}
	stored, err := readArray[call](l, callsAt, min(used[0], mostCalls))
	var calls []Call
	for _, c := range stored {
		if c.Count > 0 {
			name := unix.ByteSliceToString(c.Name[:])
			calls = append(calls, Call{Name: name, Count: int64(c.Count), FirstGPU: int64(c.CountWithThatArgument)})
		}
	}
	return calls, err
}

// Held is what a site has allocated and not freed.
type Held struct{ Bytes, Blocks, EarlyBytes int64 }

// Sites gives what each site holds, by its number, and about how many allocations they have made in all.
func (l *Ledger) Sites() (held []Held, allocations int64, err error) {
	counts, err := readArray[siteCounts](l, countsAt, l.siteCount()+1)
	held = make([]Held, len(counts))
	for site, c := range counts {
		held[site] = Held{
			Bytes:      int64(c.Live >> blockBits),
			Blocks:     int64(c.Live % (1 << blockBits)),
			EarlyBytes: int64(c.EarlyBytes),
		}
		allocations += int64(c.Allocations)
	}
	return held, allocations, err
}

// Return is a return address, as a module's file has it. Module is empty for code that is in no file.
type Return struct {
	Module string
	Offset uint64
}

// Stack gives a site's stack, the innermost frame first, and whether it calls mmap.
func (l *Ledger) Stack(site int) (stack []Return, mapped bool, err error) {
	stored, err := readArray[siteStack](l, stacksAt+int64(site)*int64(unsafe.Sizeof(siteStack{})), 1)
	if err != nil {
		return nil, false, err
	}
	modules := l.Modules()
	for _, frame := range stored[0].Frames[:min(stored[0].Depth, mostFrames)] {
		place := Return{Offset: frame % (1 << offsetBits)}
		if module := frame >> offsetBits; module < uint64(len(modules)) {
			place.Module = modules[module]
		}
		stack = append(stack, place)
	}
	return stack, stored[0].Mapped != 0, nil
}

// Modules gives the paths of the files that are in any stack.
func (l *Ledger) Modules() []string {
	for uint64(len(l.modules)) < min(l.header.Modules, mostModules) {
		path, _ := readArray[byte](l, modulesAt+int64(len(l.modules))*pathSize, pathSize) // it is then empty
		l.modules = append(l.modules, unix.ByteSliceToString(path))
	}
	return l.modules
}
