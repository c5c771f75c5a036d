package proc

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Unknown stands for a value that the kernel did not give.
const Unknown = -1

// Usage is what a process holds at one moment. Memory is in KiB.
type Usage struct {
	Stat
	RSS, Anonymous, File, Shared, Swap int64
	Descriptors                        int64
}

// Handle samples one process through descriptors that stay open. That is
// cheaper than opening them each time, and they never follow a reused PID.
type Handle struct {
	pid          int
	stat, status int
	fdPath       string
}

// Open takes hold of the process that stat describes.
func (f FS) Open(stat Stat) (*Handle, error) {
	h := &Handle{pid: stat.PID, fdPath: f.path(stat.PID, "fd")}
	var err error
	if h.status, err = openRaw(f.path(stat.PID, "status")); err != nil {
		return nil, err
	}
	if h.stat, err = openRaw(f.path(stat.PID, "stat")); err != nil {
		unix.Close(h.status)
		return nil, err
	}
	if now, err := f.Stat(stat.PID); err != nil || now.Start != stat.Start {
		h.Close()
		return nil, ErrGone
	}
	return h, nil
}

func openRaw(path string) (int, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("open %s: %w", path, gone(err))
	}
	return fd, nil
}

// Close lets the process go.
func (h *Handle) Close() {
	unix.Close(h.stat)
	unix.Close(h.status)
}

// Read samples the process, with buffer as scratch space. The status of a user
// in many groups is long, so it should hold some tens of KiB.
func (h *Handle) Read(buffer []byte) (Usage, error) {
	n, err := unix.Pread(h.status, buffer, 0)
	if err != nil {
		return Usage{}, gone(err)
	}
	status := buffer[:n]
	usage := Usage{
		RSS: field(status, "VmRSS:"), Anonymous: field(status, "RssAnon:"), File: field(status, "RssFile:"),
		Shared: field(status, "RssShmem:"), Swap: field(status, "VmSwap:"), Descriptors: countDescriptors(h.fdPath),
	}
	// The state is read last, so that a process that dies meanwhile shows as dead.
	if n, err = unix.Pread(h.stat, buffer, 0); err != nil {
		return Usage{}, gone(err)
	}
	usage.Stat, err = parseStat(h.pid, buffer[:n])
	return usage, err
}

// countDescriptors takes the directory's size, which is the count from Linux
// 6.2 on and needs no permission, and lists the directory on older kernels.
func countDescriptors(path string) int64 {
	var info unix.Stat_t
	if unix.Stat(path, &info) == nil && info.Size > 0 {
		return info.Size
	}
	names, err := readNames(path)
	if err != nil {
		return Unknown
	}
	return int64(len(names))
}
