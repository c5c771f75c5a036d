package proc

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// fullReadEvery is how many readings may pass without a full one. It bounds how late
// a change shows that happens without the process running: being swapped out or stopped.
const fullReadEvery = 10

// notOpen stands for a descriptor that a Handle does not hold.
const notOpen = -1

// Usage is what a process holds at one moment. Memory is in KiB.
type Usage struct {
	Stat
	RSS, Anonymous, File, Shared, Swap int64
	Descriptors                        int64
	// CPUNanos is the process's CPU clock, or Unknown. It is fine enough to show
	// whether the process has run at all since an earlier reading.
	CPUNanos int64
}

// Handle samples one process through descriptors that stay open. That is
// cheaper than opening them each time, and they never follow a reused PID.
type Handle struct {
	pid                 int
	fds, tasks          int // directories
	stat, status, statm int
	pidfd               int  // not open where the kernel has none
	hasClock            bool // it is a process of this machine, and so has a CPU clock
	fdPath              string

	last      Usage
	cpuNanos  int64 // the CPU clock just before the last reading
	untilFull int   // readings left before a full one
}

// Open opens the process that stat describes. The error is ErrGone if that has
// ended, even when another process has its PID.
func (f FS) Open(stat Stat) (*Handle, error) {
	h := &Handle{
		pid: stat.PID, hasClock: f == System, fdPath: f.path(stat.PID, "fd"),
		fds: notOpen, tasks: notOpen, stat: notOpen, status: notOpen, statm: notOpen, pidfd: notOpen,
	}
	if err := h.openFiles(f); err != nil {
		h.Close()
		return nil, err
	}
	current, err := f.Stat(stat.PID)
	if err != nil || current.Start != stat.Start {
		h.Close()
		return nil, ErrGone
	}
	return h, nil
}

func (h *Handle) openFiles(f FS) error {
	type file struct {
		fd   *int
		name string
		mode int
	}
	files := []file{{&h.status, "status", unix.O_RDONLY}, {&h.stat, "stat", unix.O_RDONLY}}
	if h.hasClock {
		files = append(files,
			file{&h.statm, "statm", unix.O_RDONLY},
			file{&h.fds, "fd", unix.O_PATH},
			file{&h.tasks, "task", unix.O_PATH},
		)
	}
	for _, file := range files {
		path := f.path(h.pid, file.name)
		fd, err := unix.Open(path, file.mode|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("open %s: %w", path, asGone(err))
		}
		*file.fd = fd
		if err := checkSpareDescriptors(fd); err != nil {
			return err
		}
	}
	if h.hasClock {
		h.pidfd, _ = unix.PidfdOpen(h.pid, 0) // on failure it is notOpen
	}
	return nil
}

// checkSpareDescriptors fails when a new descriptor is one of the last that gpusoak
// may have. Those are kept for the record, the scrapes and the reports.
func checkSpareDescriptors(fd int) error {
	const (
		mostSpare  = 256
		spareParts = 4
	)
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	if uint64(fd) < limit.Cur-min(mostSpare, limit.Cur/spareParts) {
		return nil
	}
	return fmt.Errorf("gpusoak's limit of %d open files is too low for so many processes (see ulimit -n)", limit.Cur)
}

// Exit gives the wait status of a process that has been reaped. Linux keeps it from 6.15 on.
func (h *Handle) Exit() (status int, known bool) {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(h.pidfd, &info) != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return 0, false
	}
	return int(info.Exit_code), true
}

// Peak gives the most KiB that the process's program has had resident, or Unknown.
func (h *Handle) Peak(buffer []byte) int64 {
	n, err := unix.Pread(h.status, buffer, 0)
	if err != nil {
		return Unknown
	}
	return field(buffer[:n], "VmHWM:")
}

// Close closes the handle's descriptors.
func (h *Handle) Close() {
	for _, fd := range []int{h.fds, h.tasks, h.stat, h.status, h.statm, h.pidfd} {
		unix.Close(fd)
	}
}

// Read samples the process, with buffer as scratch space. The status of a user
// in many groups is long, so it should hold some tens of KiB.
//
// A process can take memory, descriptors or threads, or end, only by running.
// So one whose CPU clock stood still is not read, and one that ran is read from
// the cheapest files that can account for what changed.
func (h *Handle) Read(buffer []byte) (Usage, error) {
	cpuNanos := h.cpuClock()
	hasRun := cpuNanos != h.cpuNanos
	h.cpuNanos = cpuNanos
	h.untilFull--
	needsFull := cpuNanos == Unknown || h.untilFull < 0
	if hasRun && !needsFull {
		needsFull = !h.readStatm(buffer)
	}
	if needsFull {
		var err error
		h.last, err = h.readFull(buffer)
		if err != nil {
			h.untilFull = 0
			return Usage{}, err
		}
		h.untilFull = fullReadEvery - 1
	}
	h.last.CPUNanos = cpuNanos
	if cpuNanos != Unknown {
		const nanosPerTick = millisPerTick * 1e6
		h.last.CPUMillis = cpuNanos / nanosPerTick * millisPerTick
	}
	return h.last, nil
}

// cpuClock is Unknown where the kernel has none, or the PID is gone.
func (h *Handle) cpuClock() int64 {
	if !h.hasClock {
		return Unknown
	}
	const scheduler = 2                   // CPUCLOCK_SCHED
	clock := ^int32(h.pid)<<3 | scheduler // as clock_getcpuclockid(3) makes an ID
	var now unix.Timespec
	if unix.ClockGettime(clock, &now) != nil || now.Nano() == 0 {
		return Unknown
	}
	return now.Nano()
}

// readStatm updates the last reading from statm. It reports false when that is not
// enough: statm has no swap, state or name, and counts files and shared memory as one.
func (h *Handle) readStatm(buffer []byte) bool {
	n, err := unix.Pread(h.statm, buffer, 0)
	if err != nil {
		return false
	}
	pageKiB := int64(os.Getpagesize() >> 10)
	size := number(buffer[:n]) * pageKiB << 10
	_, rest, _ := bytes.Cut(buffer[:n], []byte(" "))
	resident := number(rest) * pageKiB
	_, rest, _ = bytes.Cut(rest, []byte(" "))
	mapped := number(rest) * pageKiB

	last := &h.last
	if resident <= 0 || mapped != last.File+last.Shared || last.Swap != 0 || last.Stopped() {
		return false
	}
	if size < last.Size && resident < last.RSS {
		return false // it may have begun a new program
	}
	if resident < last.RSS && swapInUse() {
		return false // what it lost may have gone to swap
	}
	// The task directory has a link for each thread, beside its own two.
	const ownLinks = 2
	var tasks unix.Stat_t
	if unix.Fstat(h.tasks, &tasks) != nil || tasks.Nlink <= ownLinks {
		return false
	}
	last.Size = size
	last.RSS = resident
	last.Anonymous = resident - mapped
	last.Threads = int64(tasks.Nlink) - ownLinks
	last.Descriptors = h.descriptors()
	return last.Descriptors != Unknown
}

func swapInUse() bool {
	var machine unix.Sysinfo_t
	return unix.Sysinfo(&machine) != nil || machine.Freeswap != machine.Totalswap
}

func (h *Handle) readFull(buffer []byte) (Usage, error) {
	n, err := unix.Pread(h.status, buffer, 0)
	if err != nil {
		return Usage{}, asGone(err)
	}
	status := buffer[:n]
	usage := Usage{
		RSS:         field(status, "VmRSS:"),
		Anonymous:   field(status, "RssAnon:"),
		File:        field(status, "RssFile:"),
		Shared:      field(status, "RssShmem:"),
		Swap:        field(status, "VmSwap:"),
		Descriptors: h.descriptors(),
	}
	// The state is read last, so that a process that dies meanwhile shows as dead.
	n, err = unix.Pread(h.stat, buffer, 0)
	if err != nil {
		return Usage{}, asGone(err)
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
