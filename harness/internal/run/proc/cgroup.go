package proc

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// noLimit is below the huge number with which version 1 says that there is none.
const noLimit = 1 << 60

// Cgroup is the memory control group of a process.
type Cgroup struct {
	Version  int
	top, dir string
	fs       FS
}

// CgroupMemory is a control group's use and limit.
type CgroupMemory struct {
	Bytes    int64 // without inactive page cache, as container tools count it
	Limit    int64 // the tightest on the way up; zero is none
	OOMKills int64
}

type cgroupFiles struct{ usage, limit, inactive, events string }

var cgroupNames = map[int]cgroupFiles{
	1: {"memory.usage_in_bytes", "memory.limit_in_bytes", "total_inactive_file ", "memory.oom_control"},
	2: {"memory.current", "memory.max", "inactive_file ", "memory.events"},
}

// CgroupPath gives a process's place in the hierarchy that has the memory
// controller, and that hierarchy's version.
func (f FS) CgroupPath(pid int) (path string, version int) {
	data, _ := f.read(pid, "cgroup")
	for line := range strings.Lines(string(data)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) < 3:
		case namesMemory(parts[1]):
			return parts[2], 1
		case parts[1] == "":
			path = parts[2]
			version = 2
		}
	}
	return path, version
}

// Cgroup finds the memory control group of a process.
func (f FS) Cgroup(pid int) (Cgroup, error) {
	path, version := f.CgroupPath(pid)
	if version == 0 {
		return Cgroup{}, errors.New("it is in no memory cgroup")
	}
	mounts := f.ownMounts()
	for line := range strings.Lines(string(mounts)) {
		head, tail, _ := strings.Cut(line, " - ")
		mount := strings.Fields(head)
		if len(mount) < 5 || memoryVersion(strings.Fields(tail)) != version {
			continue
		}
		subtree, mountPoint := mount[3], mount[4]
		// Inside a container only a subtree is mounted, and a group outside it
		// cannot be read.
		below, err := filepath.Rel(subtree, path)
		if err == nil && filepath.IsLocal(below) && !strings.Contains(path, "/..") {
			top := filepath.Join(string(f), mountPoint)
			return Cgroup{Version: version, top: top, dir: filepath.Join(top, below), fs: f}.charged(), nil
		}
	}
	if own, found := f.cgroupInContainer(pid, version); found {
		return own, nil
	}
	return Cgroup{}, fmt.Errorf("its cgroup %s is not mounted here", path)
}

// charged gives the nearest group on the way up that keeps an account of memory, if any does.
// Under version 2 a group has none unless its parent hands the controller down.
func (c Cgroup) charged() Cgroup {
	for above := c; ; above.dir = filepath.Dir(above.dir) {
		if readOrNil(above.dir, cgroupNames[c.Version].usage) != nil {
			return above
		}
		if above.dir == c.top {
			return c
		}
	}
}

// systemMounts is read once, as the cgroup hierarchies do not move, and a run may look for a thousand agents' groups.
var systemMounts = sync.OnceValue(func() []byte { return readOrNil(string(System), "proc/self/mountinfo") })

func (f FS) ownMounts() []byte {
	if f == System {
		return systemMounts()
	}
	return readOrNil(string(f), "proc/self/mountinfo")
}

// cgroupInContainer reaches a group through the mount that its container has of it.
// That is how one pod can read the group of another.
func (f FS) cgroupInContainer(pid, version int) (Cgroup, bool) {
	dir := f.path(pid, "root/sys/fs/cgroup")
	if version == 1 {
		dir += "/memory"
	}
	members := readOrNil(dir, "cgroup.procs")
	found := slices.Contains(strings.Fields(string(members)), strconv.Itoa(pid))
	return Cgroup{Version: version, top: dir, dir: dir, fs: f}, found
}

// memoryVersion takes a mount's file system type, source and options. It gives the
// version of the hierarchy, or zero for a mount that cannot have the memory controller.
func memoryVersion(mount []string) int {
	switch {
	case len(mount) < 3:
		return 0
	case mount[0] == "cgroup2":
		return 2
	case mount[0] == "cgroup" && namesMemory(mount[2]):
		return 1
	}
	return 0
}

func namesMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }

// Memory reads the group.
func (c Cgroup) Memory() (CgroupMemory, error) {
	names := cgroupNames[c.Version]
	used := number(readOrNil(c.dir, names.usage))
	if used == Unknown {
		return CgroupMemory{}, fmt.Errorf("%s cannot be read", filepath.Join(c.dir, names.usage))
	}
	memory := CgroupMemory{
		Bytes:    max(0, used-max(0, field(readOrNil(c.dir, "memory.stat"), names.inactive))),
		OOMKills: c.OOMKills(),
	}
	for dir := c.dir; len(dir) >= len(c.top); dir = filepath.Dir(dir) {
		limit := number(readOrNil(dir, names.limit))
		isSet := limit > 0 && limit < noLimit
		if isSet && (memory.Limit == 0 || limit < memory.Limit) {
			memory.Limit = limit
		}
		if dir == c.top {
			break
		}
	}
	return memory, nil
}

// OOMKills counts the processes of the group that were killed for lack of memory, or is Unknown.
func (c Cgroup) OOMKills() int64 {
	return field(readOrNil(c.dir, cgroupNames[c.Version].events), "oom_kill ")
}

var containerID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f]{64}`) })

// Container gives the ID of the container that a process is in, or is empty.
// Docker, containerd, CRI-O and Podman all put it in the control group's path.
func (f FS) Container(pid int) string {
	path, _ := f.CgroupPath(pid)
	ids := containerID().FindAllString(path, -1)
	if len(ids) == 0 {
		return ""
	}
	return ids[len(ids)-1]
}

// readOrNil suits the files whose numbers are Unknown when they are missing.
func readOrNil(dir, name string) []byte {
	data, _ := readFile(filepath.Join(dir, name))
	return data
}
