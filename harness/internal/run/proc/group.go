package proc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// usualMount is where the hierarchies are, or the one hierarchy of version 2.
const usualMount = "/sys/fs/cgroup"

// Group is a control group of any hierarchy, with those below it. It is known by
// its path, so it stays the same when its directory is removed and made again.
type Group struct {
	path, dir string
	// memory is the group of that path in the hierarchy that has the memory controller. It may not exist.
	memory Cgroup
}

// hierarchy is a mount of control groups. Inside a container only a subtree is mounted.
type hierarchy struct {
	subtree, mountPoint string
	// memoryVersion is zero if it cannot have the memory controller.
	memoryVersion int
	isSystemds    bool
}

// hierarchies gives first those in which systemd keeps track of processes, and then that of memory.
func (f FS) hierarchies() (all []hierarchy) {
	for line := range strings.Lines(string(f.ownMounts())) {
		head, tail, _ := strings.Cut(line, " - ")
		mount := strings.Fields(head)
		kind := strings.Fields(tail)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != "cgroup" && kind[0] != "cgroup2" {
			continue
		}
		all = append(all, hierarchy{
			subtree:       mount[3],
			mountPoint:    mount[4],
			memoryVersion: memoryVersion(kind),
			isSystemds:    kind[0] == "cgroup2" || strings.Contains(kind[2], "name=systemd"),
		})
	}
	rank := func(h hierarchy) int {
		switch {
		case h.isSystemds:
			return 0
		case h.memoryVersion != 0:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(all, func(a, b hierarchy) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}

// below gives what is left of a path under top, with a leading slash.
func below(top, whole string) (rest string, isBelow bool) {
	rest, isBelow = strings.CutPrefix(whole+"/", strings.TrimSuffix(top, "/")+"/")
	return path.Join("/", rest), isBelow
}

// groupAt takes a path under the hierarchy's mount point.
func (f FS) groupAt(h hierarchy, rest string, all []hierarchy) Group {
	g := Group{path: path.Join(h.subtree, rest), dir: filepath.Join(string(f), h.mountPoint, rest)}
	g.memory.fs = f
	for _, other := range all {
		rest, isBelow := below(other.subtree, g.path)
		// Where version 1 has the controller, version 2 has not.
		if isBelow && (other.memoryVersion == 1 || other.memoryVersion == 2 && g.memory.Version == 0) {
			top := filepath.Join(string(f), other.mountPoint)
			g.memory = Cgroup{Version: other.memoryVersion, top: top, dir: filepath.Join(top, rest), fs: f}
		}
	}
	return g
}

// Group finds a group that has processes, by its directory or by its path in a hierarchy.
func (f FS) Group(name string) (Group, error) {
	all := f.hierarchies()
	given := path.Join("/", name)
	candidates := all
	// The mount point of version 2 may be above those of version 1.
	longest := 0
	rest, _ := below(usualMount, given)
	for _, h := range all {
		if inside, isBelow := below(h.mountPoint, given); isBelow && len(h.mountPoint) > longest {
			longest = len(h.mountPoint)
			candidates = []hierarchy{h}
			rest = inside
		}
	}
	err := fmt.Errorf("there is no cgroup %s: /proc/PID/cgroup has that of a process", name)
	for _, h := range candidates {
		inside, _ := below(h.subtree, rest)
		if inside == "/" {
			return Group{}, fmt.Errorf("%s is the root cgroup, which has every process: name one below it", name)
		}
		g := f.groupAt(h, inside, all)
		if _, missing := os.Stat(filepath.Join(g.dir, "cgroup.procs")); errors.Is(missing, fs.ErrNotExist) ||
			errors.Is(missing, unix.ENOTDIR) {
			continue
		}
		pids, readErr := g.PIDs()
		if len(pids) > 0 || readErr != nil {
			return g, readErr
		}
		err = fmt.Errorf("cgroup %s has no process that can be seen from here", name)
	}
	return Group{}, err
}

// GroupsNamed gives the paths of the groups that have processes, and whose last part is name.
func (f FS) GroupsNamed(name string) (paths []string) {
	all := f.hierarchies()
	for _, h := range all {
		top := filepath.Join(string(f), h.mountPoint)
		// A group that cannot be read cannot be followed either.
		_ = walkGroups(top, func(dir string) error {
			// Systemd puts an underscore before a name that could be a controller's file.
			if base := filepath.Base(dir); base != name && base != "_"+name {
				return nil
			}
			rest, _ := below(top, dir)
			g := f.groupAt(h, rest, all)
			if pids, _ := g.PIDs(); len(pids) > 0 && !slices.Contains(paths, g.path) {
				paths = append(paths, g.path)
			}
			return nil
		})
	}
	return paths
}

// walkGroups visits a group's directory and all below it. Any of them may be removed meanwhile.
func walkGroups(dir string, visit func(dir string) error) error {
	var info unix.Stat_t
	err := unix.Stat(dir, &info)
	if err == nil {
		err = visit(dir)
	}
	// A directory has a link for each one below it, beside its own two. Most have none, and need no listing.
	const ownLinks = 2
	if err == nil && info.Nlink != ownLinks {
		var entries []fs.DirEntry
		entries, err = os.ReadDir(dir)
		for _, entry := range entries {
			if entry.IsDir() {
				err = errors.Join(err, ignoreRemoved(walkGroups(filepath.Join(dir, entry.Name()), visit)))
			}
		}
	}
	return ignoreRemoved(err)
}

func ignoreRemoved(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV) {
		return nil
	}
	return err
}

// Path is the group's path as /proc/PID/cgroup gives it.
func (g Group) Path() string { return g.path }

// PIDs lists its processes in order, without zombies. A group that is gone has none.
func (g Group) PIDs() (pids []int, err error) {
	err = walkGroups(g.dir, func(dir string) error {
		data, err := readFile(filepath.Join(dir, "cgroup.procs"))
		// A group of threads has its processes listed by the one above it.
		if errors.Is(err, unix.EOPNOTSUPP) {
			return nil
		}
		for line := range bytes.FieldsSeq(data) {
			// Version 2 gives zero for a process of another PID namespace.
			if pid := number(line); pid > 0 {
				pids = append(pids, int(pid))
			}
		}
		return err
	})
	slices.Sort(pids)
	return slices.Compact(pids), err
}

// MemoryOf gives the group's own account of memory, if it has one and the process is charged to it.
func (g Group) MemoryOf(pid int) (Cgroup, bool) {
	charged, _ := g.memory.fs.CgroupPath(pid)
	if _, isBelow := below(g.path, charged); !isBelow || g.memory.Version == 0 {
		return Cgroup{}, false
	}
	_, err := g.memory.Memory()
	return g.memory, err == nil
}

// Kills counts the processes that were killed for lack of memory.
type Kills struct {
	// Own are the group's. They are Unknown if it is gone, or has no memory controller.
	Own int64
	// Inode changes when the group is made again, and Own then starts from zero.
	Inode uint64
	// Around are those of the group above it or else of the whole node, which outlast the group. They may be Unknown.
	Around int64
}

// Kills reads the counts.
func (g Group) Kills() Kills {
	kills := Kills{Own: Unknown, Around: Unknown}
	var info unix.Stat_t
	if g.memory.Version != 0 && unix.Stat(g.memory.dir, &info) == nil {
		kills.Inode = info.Ino
		kills.Own = g.memory.OOMKills()
	}
	other := g.memory
	switch {
	case g.memory.Version == 2:
		other.dir = filepath.Dir(other.dir)
		kills.Around = other.OOMKills()
	case kills.Own != Unknown:
		// Version 1 counts a kill only in the group that the process was in.
		kills.Own = 0
		_ = walkGroups(g.memory.dir, func(dir string) error {
			other.dir = dir
			kills.Own += max(0, other.OOMKills())
			return nil
		})
	}
	if kills.Around == Unknown {
		kills.Around = field(readOrNil(string(g.memory.fs), "proc/vmstat"), "oom_kill ")
	}
	return kills
}
