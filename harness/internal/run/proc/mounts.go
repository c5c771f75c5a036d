package proc

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// localFileSystems are the types whose files can be looked at without waiting for another machine.
var localFileSystems = []string{
	"tmpfs", "ramfs", "ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay",
}

// runtimeDirs hold the mounts of the node's containers, which come and go, and must never be kept busy.
var runtimeDirs = []string{
	"/var/lib/kubelet/", "/var/lib/docker/", "/var/lib/containerd/", "/var/lib/containers/",
	"/run/docker/", "/run/containerd/", "/run/containers/",
}

// mountNamespace names a process's mount namespace, or is empty when that is hidden.
func (f FS) mountNamespace(pid int) string {
	name, _ := os.Readlink(f.path(pid, "ns/mnt"))
	return name
}

// writableMounts gives paths to the local file systems that a process can write to.
func (f FS) writableMounts(pid int) (paths []string) {
	const pointField, optionsField = 4, 5
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	data, _ := f.read(pid, "mountinfo") // a process that is gone has none
	for line := range strings.Lines(string(data)) {
		head, tail, _ := strings.Cut(line, " - ")
		fields := strings.Fields(head)
		kind, _, _ := strings.Cut(tail, " ")
		isWritable := len(fields) > optionsField && strings.HasPrefix(fields[optionsField], "rw")
		if !isWritable || !slices.Contains(localFileSystems, kind) {
			continue
		}
		point := unescape.Replace(fields[pointField])
		isBelow := func(dir string) bool { return strings.HasPrefix(point, dir) }
		isAnotherContainers := kind == "overlay" && point != "/" || slices.ContainsFunc(runtimeDirs, isBelow)
		if !isAnotherContainers {
			paths = append(paths, f.path(pid, "root")+point)
		}
	}
	return paths
}

// SharedMemoryUse gives the bytes in use in a process's /dev/shm, and its size. Both are zero if it has none.
func (f FS) SharedMemoryUse(pid int) (used, size int64) {
	var system unix.Statfs_t
	if unix.Statfs(f.path(pid, "root/dev/shm"), &system) != nil || system.Type != unix.TMPFS_MAGIC {
		return 0, 0
	}
	return int64(system.Blocks-system.Bfree) * system.Bsize, int64(system.Blocks) * system.Bsize
}

// scratchDirs are where programs keep files in memory.
var scratchDirs = []string{"/dev/shm", "/tmp", "/run"}

// ScratchBytes sums the use of the usual tmpfs mounts, as a process sees them, by
// whomever. It leaves out the one that holds the directory except.
func (f FS) ScratchBytes(pid int, except string) (total int64) {
	var info unix.Stat_t
	var counted []uint64
	if unix.Stat(except, &info) == nil {
		counted = append(counted, info.Dev)
	}
	for _, dir := range scratchDirs {
		path := f.path(pid, "root") + dir
		var system unix.Statfs_t
		isTmpfs := unix.Statfs(path, &system) == nil && system.Type == unix.TMPFS_MAGIC
		if isTmpfs && unix.Stat(path, &info) == nil && !slices.Contains(counted, info.Dev) {
			counted = append(counted, info.Dev)
			total += int64(system.Blocks-system.Bfree) * system.Bsize
		}
	}
	return total
}
