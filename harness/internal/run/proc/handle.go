package proc

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Unknown stands for a value that the kernel did not give.
const Unknown = -1

// wholeEvery is how many readings may pass without a whole one. It bounds how
// late a change shows that a process took no part in: being swapped out or stopped.
const wholeEvery = 10

// Usage is what a process holds at one moment. Memory is in KiB.
type Usage struct {
	Stat
	RSS, Anonymous, File, Shared, Swap int64
	Descriptors                        int64
}

// Handle samples one process through descriptors that stay open. That is
// cheaper than opening them each time, and they never follow a reused PID.
type Handle struct {
	pid                 int
	fds, tasks          int // directories
	stat, status, statm int
	clocked             bool // it is a process of this machine, and so has a CPU clock
	fdPath              string

	last  Usage
	ran   int64 // nanoseconds of CPU before the last reading
	spare int   // readings left before a whole one
}

// Open takes hold of the process that stat describes.
func (f FS) Open(stat Stat) (h *Handle, err error) {
	h = &Handle{pid: stat.PID, fds: -1, tasks: -1, stat: -1, status: -1, statm: -1, clocked: f == System, fdPath: f.path(stat.PID, "fd")}
	open := func(fd *int, name string, mode int) {
		if err != nil {
			return
		}
		path := f.path(stat.PID, name)
		if *fd, err = unix.Open(path, mode|unix.O_CLOEXEC, 0); err != nil {
			err = fmt.Errorf("open %s: %w", path, gone(err))
		}
	}
	open(&h.status, "status", unix.O_RDONLY)
	open(&h.stat, "stat", unix.O_RDONLY)
	if h.clocked {
		open(&h.statm, "statm", unix.O_RDONLY)
		open(&h.fds, "fd", unix.O_PATH)
		open(&h.tasks, "task", unix.O_PATH)
	}
	if err == nil {
		if now, failed := f.Stat(stat.PID); failed != nil || now.Start != stat.Start {
			err = ErrGone
		}
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close lets the process go.
func (h *Handle) Close() {
	for _, fd := range []int{h.fds, h.tasks, h.stat, h.status, h.statm} {
		unix.Close(fd)
	}
}

// Read samples the process, with buffer as scratch space. The status of a user
// in many groups is long, so it should hold some tens of KiB.
//
// A process can take memory, descriptors or threads, or end, only by running.
// So one whose CPU clock stood still is not read, and one that ran is read from
// the cheapest files that can account for what changed.
func (h *Handle) Read(buffer []byte) (usage Usage, err error) {
	ran, before := h.cpuClock(), h.ran
	h.ran = ran
	h.spare--
	if ran == Unknown || h.spare < 0 || ran != before && !h.readBriefly(buffer) {
		if h.last, err = h.readWhole(buffer); err != nil {
			h.spare = 0
			return Usage{}, err
		}
		h.spare = wholeEvery - 1
	}
	if ran != Unknown {
		const nanosPerTick = millisPerTick * 1e6
		h.last.CPUMillis = ran / nanosPerTick * millisPerTick
	}
	return h.last, nil
}

// cpuClock is Unknown where the kernel has none, or the PID is gone.
func (h *Handle) cpuClock() int64 {
	const scheduler = 2 // CPUCLOCK_SCHED; the rest is how clock_getcpuclockid(3) makes an ID
	var now unix.Timespec
	if !h.clocked || unix.ClockGettime(^int32(h.pid)<<3|scheduler, &now) != nil || now.Nano() == 0 {
		return Unknown
	}
	return now.Nano()
}

// readBriefly reports false when statm does not tell the whole story: it has no
// swap, no state and no name, and it counts files and shared memory as one.
func (h *Handle) readBriefly(buffer []byte) bool {
	n, err := unix.Pread(h.statm, buffer, 0)
	if err != nil {
		return false
	}
	_, rest, _ := bytes.Cut(buffer[:n], []byte(" "))
	resident := number(rest) * int64(os.Getpagesize()>>10)
	_, rest, _ = bytes.Cut(rest, []byte(" "))
	mapped := number(rest) * int64(os.Getpagesize()>>10)
	// The task directory has a link for each thread, beside its own two.
	const ownLinks = 2
	var tasks unix.Stat_t
	last := &h.last
	if resident <= 0 || resident < last.RSS && swapInUse() || mapped != last.File+last.Shared || last.Swap != 0 || last.State == 'T' ||
		unix.Fstat(h.tasks, &tasks) != nil || tasks.Nlink <= ownLinks {
		return false
	}
	last.RSS, last.Anonymous, last.Threads, last.Descriptors = resident, resident-mapped, int64(tasks.Nlink)-ownLinks, h.descriptors()
	return last.Descriptors != Unknown
}

func swapInUse() bool {
	var machine unix.Sysinfo_t
	return unix.Sysinfo(&machine) != nil || machine.Freeswap != machine.Totalswap
}

func (h *Handle) readWhole(buffer []byte) (Usage, error) {
	n, err := unix.Pread(h.status, buffer, 0)
	if err != nil {
		return Usage{}, gone(err)
	}
	status := buffer[:n]
	usage := Usage{
		RSS: field(status, "VmRSS:"), Anonymous: field(status, "RssAnon:"), File: field(status, "RssFile:"),
		Shared: field(status, "RssShmem:"), Swap: field(status, "VmSwap:"), Descriptors: h.descriptors(),
	}
	// The state is read last, so that a process that dies meanwhile shows as dead.
	if n, err = unix.Pread(h.stat, buffer, 0); err != nil {
		return Usage{}, gone(err)
	}
	usage.Stat, err = parseStat(h.pid, buffer[:n])
	return usage, err
}

// descriptors takes the directory's size, which is the count from Linux 6.2 on
// and needs no permission, and lists the directory on older kernels.
func (h *Handle) descriptors() int64 {
	var info unix.Stat_t
	if unix.Fstat(h.fds, &info) == nil && info.Size > 0 {
		return info.Size
	}
	names, err := readNames(h.fdPath)
	if err != nil {
		return Unknown
	}
	return int64(len(names))
}
