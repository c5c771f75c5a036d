package proc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// blockSize is the unit of a file's count of blocks.
	blockSize = 512
	// deletedSuffix is what the kernel adds to the path of a file that has no name any more.
	deletedSuffix = " (deleted)"
	// segmentDevice stands for System V shared memory, whose segments are numbered apart from files.
	segmentDevice = ^uint64(0)
)

// FileID tells a file from every other, whatever its name.
type FileID struct{ Device, Inode uint64 }

// File is a regular file, a memfd or a segment of System V shared memory.
type File struct {
	ID FileID
	// Name is its path as the process sees it.
	Name string
	// Bytes leaves out its holes.
	Bytes int64
	// InMemory is set for a file that no disk backs, and that the kernel therefore cannot drop.
	InMemory bool
	// Room is the size of the file system of such a file. It is zero if that has no limit of its own.
	Room int64
	// Born is zero where the file system does not say.
	Born time.Time
	// Link reaches it through a process's descriptor. It is empty for a file that was not open.
	Link string
}

// WrittenFiles visits the files that a process has open for writing, and those in
// memory that it keeps alive after they were deleted.
func (f FS) WrittenFiles(pid int, visit func(File)) error {
	dir := f.path(pid, "fd")
	names, err := readNames(dir)
	if err != nil {
		return asGone(err)
	}
	for _, name := range names {
		link := dir + "/" + name
		target, err := os.Readlink(link)
		if errors.Is(err, fs.ErrPermission) {
			return err
		}
		if err != nil || !mayBeRegular(target) {
			continue
		}
		// The link's own mode is that in which the file was opened.
		info, err := os.Lstat(link)
		writable := err == nil && info.Mode()&0o200 != 0
		if !writable && !strings.HasSuffix(target, deletedSuffix) {
			continue
		}
		file, ok := describeFile(link, target)
		if ok && (writable || file.InMemory) {
			file.Link = link
			visit(file)
		}
	}
	return nil
}

// MappedMemoryFiles visits the files in memory that a process has mapped for writing, among
// them its shared anonymous memory. Their pages stay when they leave its resident set.
// It finds none without CAP_SYS_ADMIN.
func (f FS) MappedMemoryFiles(pid int, visit func(File)) {
	// mostMapped bounds the work on a process that leaks mappings.
	const mostMapped = 256
	maps, _ := f.read(pid, "maps")
	seen := map[FileID]bool{}
	for line := range strings.Lines(string(maps)) {
		addresses, rest, _ := strings.Cut(line, " ")
		if !strings.HasPrefix(rest, "rw-s") {
			continue
		}
		mapping := parseMappingHead(line)
		if seen[mapping.File] || len(seen) == mostMapped || mapping.File.Device == segmentDevice {
			continue
		}
		seen[mapping.File] = true
		// The link's name has no leading zeros.
		from, to, _ := strings.Cut(addresses, "-")
		link := f.path(pid, "map_files/"+strings.TrimLeft(from, "0")+"-"+strings.TrimLeft(to, "0"))
		if file, ok := describeFile(link, mapping.Name); ok && file.InMemory {
			file.Link = link
			visit(file)
		}
	}
}

func mayBeRegular(target string) bool {
	return strings.HasPrefix(target, "/") && target != os.DevNull &&
		!strings.HasPrefix(target, "/proc/") && !strings.HasPrefix(target, "/sys/")
}

func describeFile(path, name string) (File, bool) {
	file, ok := statFile(path)
	var system unix.Statfs_t
	if !ok || unix.Statfs(path, &system) != nil {
		return File{}, false
	}
	switch uint32(system.Type) {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.HUGETLBFS_MAGIC:
		file.InMemory = true
		file.Room = int64(system.Blocks) * system.Bsize
	}
	file.Name = name
	switch {
	case strings.HasPrefix(name, "/memfd:"):
		file.Name = strings.TrimSuffix(name[1:], deletedSuffix)
	case name == "/dev/zero"+deletedSuffix:
		file.Name = "shared anonymous memory"
	}
	return file, true
}

// statFile does not ask a network file system's server. It reports false unless the file is a regular one.
func statFile(path string) (File, bool) {
	var info unix.Statx_t
	const wanted = unix.STATX_TYPE | unix.STATX_INO | unix.STATX_SIZE | unix.STATX_BLOCKS | unix.STATX_BTIME
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, wanted, &info)
	if errors.Is(err, unix.ENOSYS) {
		return statFileOnOldKernel(path)
	}
	file := File{
		ID:    FileID{Device: unix.Mkdev(info.Dev_major, info.Dev_minor), Inode: info.Ino},
		Bytes: int64(min(info.Size, info.Blocks*blockSize)),
	}
	if info.Mask&unix.STATX_BTIME != 0 {
		file.Born = time.Unix(info.Btime.Sec, int64(info.Btime.Nsec))
	}
	return file, err == nil && info.Mode&unix.S_IFMT == unix.S_IFREG
}

// statFileOnOldKernel is for Linux before 4.11.
func statFileOnOldKernel(path string) (File, bool) {
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	file := File{ID: FileID{Device: info.Dev, Inode: info.Ino}, Bytes: min(info.Size, info.Blocks*blockSize)}
	return file, err == nil && info.Mode&unix.S_IFMT == unix.S_IFREG
}

// FileSize measures a file again: through its link or, if that leads elsewhere by now,
// by its name as the process pid sees it. Open says that the link still holds.
func (f FS) FileSize(file File, pid int) (bytes int64, open, exists bool) {
	if file.Link != "" {
		if now, ok := statFile(file.Link); ok && now.ID == file.ID {
			return now.Bytes, true, true
		}
	}
	now, ok := statFile(f.path(pid, "root") + file.Name)
	return now.Bytes, false, ok && now.ID == file.ID
}

// FindMoved visits the files of a directory, as the process pid sees it, whose paths are
// not known. It passes over a directory that has too many of those to look at.
func (f FS) FindMoved(dir string, pid int, known map[string]bool, visit func(File)) {
	const mostUnknown = 1000
	root := f.path(pid, "root")
	names, _ := readNames(root + dir) // a directory that is gone has none
	names = slices.DeleteFunc(names, func(name string) bool { return known[filepath.Join(dir, name)] })
	if len(names) > mostUnknown {
		return
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if file, ok := statFile(root + path); ok {
			file.Name = path
			visit(file)
		}
	}
}

// Segments visits the System V shared memory of gpusoak's IPC namespace, with the PID that made each segment.
func (f FS) Segments(visit func(segment File, creator int)) {
	// These are columns of /proc/sysvipc/shm.
	const (
		id       = 1
		creator  = 4
		resident = 14
		swapped  = 15
	)
	for line := range strings.Lines(string(readOrNil(string(f), "proc/sysvipc/shm"))) {
		columns := strings.Fields(line)
		if len(columns) <= swapped {
			continue
		}
		inode, err := strconv.ParseUint(columns[id], 10, 64)
		if err != nil {
			continue // the heading
		}
		visit(File{
			ID:       FileID{Device: segmentDevice, Inode: inode},
			Name:     "System V shared memory",
			Bytes:    number([]byte(columns[resident])) + number([]byte(columns[swapped])),
			InMemory: true,
		}, int(number([]byte(columns[creator]))))
	}
}
