package watch

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/systemd"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Groups finds control groups. Its methods are described at [proc.FS].
type Groups interface {
	Group(name string) (Group, error)
	GroupsNamed(name string) []string
}

// Group is described at [proc.Group].
type Group interface {
	Path() string
	PIDs() ([]int, error)
	MemoryOf(pid int) (Cgroup, bool)
	Kills() proc.Kills
}

// Systemd is described at [systemd.Manager].
type Systemd interface {
	Unit(ctx context.Context, name string) (systemd.Unit, error)
	ShuttingDown(ctx context.Context) bool
}

// systemGroups and systemGroup adapt the methods of package proc that return its own types.
type (
	systemGroups struct{ proc.FS }
	systemGroup  struct{ proc.Group }
)

func (s systemGroups) Group(name string) (Group, error) {
	found, err := s.FS.Group(name)
	return systemGroup{found}, err
}

func (s systemGroup) MemoryOf(pid int) (Cgroup, bool) { return s.Group.MemoryOf(pid) }

func namesGroup(spec scenarios.Agent) bool { return spec.Service != "" || spec.Cgroup != "" }

func isWholeGroup(spec scenarios.Agent) bool { return namesGroup(spec) && spec.Match == "" }

// findGroup gives the control group that an agent names, and the state of its unit if it is one's.
func (w *Watcher) findGroup(ctx context.Context, spec scenarios.Agent) (*group, systemd.Unit, error) {
	if spec.Service != "" {
		return w.findUnit(ctx, systemd.FullName(spec.Service))
	}
	found, err := w.edges.Groups.Group(spec.Cgroup)
	if err != nil {
		return nil, systemd.Unit{}, err
	}
	// Systemd knows better than we do which process of a unit is the main one.
	if name := path.Base(found.Path()); systemd.HasProcesses(name) {
		unit, err := w.edges.Systemd.Unit(ctx, name)
		if err == nil && unit.Cgroup == found.Path() {
			return newGroup(found, name), unit, nil
		}
	}
	return newGroup(found, ""), systemd.Unit{}, nil
}

// findUnit asks the system's manager. A user's units, and all where systemd cannot be
// asked, as from a container, are found by the names of their groups.
func (w *Watcher) findUnit(ctx context.Context, name string) (*group, systemd.Unit, error) {
	unit, askErr := w.edges.Systemd.Unit(ctx, name)
	if unit.Known && unit.Cgroup == "" {
		return nil, unit, notUp(name, unit)
	}
	if unit.Known {
		found, err := w.edges.Groups.Group(unit.Cgroup)
		if err != nil {
			return nil, unit, fmt.Errorf("unit %s is %s, but %w", name, unit.State, err)
		}
		return newGroup(found, name), unit, nil
	}
	paths := w.edges.Groups.GroupsNamed(name)
	if askErr == nil {
		// Any other is a unit of some container's own systemd.
		paths = slices.DeleteFunc(paths, func(p string) bool { return !strings.Contains(p, "/user@") })
	}
	switch {
	case len(paths) > 1:
		return nil, unit, fmt.Errorf("%d units are named %s: give one to --cgroup, %s",
			len(paths), name, words.List(paths, "or"))
	case len(paths) == 1:
		found, err := w.edges.Groups.Group(paths[0])
		return newGroup(found, ""), systemd.Unit{}, err
	case askErr != nil:
		return nil, unit, fmt.Errorf("no cgroup with processes is named %s, and systemd cannot be asked (%w)",
			name, askErr)
	}
	return nil, unit, fmt.Errorf("systemd has no unit %s, and no user runs one: systemctl list-units names them", name)
}

func notUp(name string, unit systemd.Unit) error {
	if unit.Up() {
		return fmt.Errorf("unit %s is %s, but has no process", name, unit.State)
	}
	return fmt.Errorf("unit %s is not running (it is %s)", name, unit.State)
}

// resolveGroup makes one agent of a whole group. A resumed run gives the command of its first process.
func (w *Watcher) resolveGroup(ctx context.Context, spec scenarios.Agent, command string) ([]*agent, error) {
	g, unit, err := w.findGroup(ctx, spec)
	if err != nil {
		return nil, err
	}
	for _, other := range w.agents {
		if other.group != nil && (isWithin(g.Path(), other.group.Path()) || isWithin(other.group.Path(), g.Path())) {
			return nil, fmt.Errorf("cgroup %s has processes in common with agent %q", g.Path(), other.name)
		}
	}
	processes := w.processesOf(g)
	root, hasMain := mainOf(unit, processes)
	switch {
	case hasMain:
	case spec.Service != "" && !unit.Up():
		return nil, notUp(g.unit, unit)
	case len(processes) == 0:
		return nil, fmt.Errorf("cgroup %s has no process but gpusoak and what started it", g.Path())
	default:
		likeliest := w.likeliestMains(topmost(processes), command)
		root = likeliest[0]
		for _, peer := range likeliest {
			g.mains[peer.PID] = true
		}
	}
	a, err := w.newAttachedAgent(spec, root, "")
	if err != nil {
		return nil, err
	}
	g.invocation = unit.Invocation
	a.group = g
	return []*agent{a}, nil
}

func isWithin(inner, outer string) bool { return strings.HasPrefix(inner+"/", outer+"/") }

// inGroup leaves of all processes those in the group that an agent names, for its pattern to choose from.
func (w *Watcher) inGroup(ctx context.Context, spec scenarios.Agent, all []proc.Stat) ([]proc.Stat, error) {
	g, _, err := w.findGroup(ctx, spec)
	if err != nil {
		return nil, err
	}
	pids, err := g.PIDs()
	return slices.DeleteFunc(slices.Clone(all), func(stat proc.Stat) bool { return !isListed(pids, stat.PID) }), err
}

// processesOf gives a group's live processes that are not gpusoak's, the oldest first.
func (w *Watcher) processesOf(g *group) []proc.Stat {
	pids, _ := g.PIDs() // each tick lists them too, and records a failure
	return w.foreign(pids)
}

// foreign reads processes, apart from gpusoak, what it started and what started it. The oldest come first.
func (w *Watcher) foreign(pids []int) (processes []proc.Stat) {
	if len(pids) == 0 {
		return nil
	}
	self := w.edges.Proc.Self()
	callers := w.edges.Proc.Ancestors(self)
	for _, pid := range pids {
		if pid == self || slices.Contains(callers, pid) || slices.Contains(w.edges.Proc.Ancestors(pid), self) {
			continue
		}
		if stat, err := w.edges.Proc.Stat(pid); err == nil && !stat.Dead() {
			processes = append(processes, stat)
		}
	}
	slices.SortStableFunc(processes, func(a, b proc.Stat) int { return cmp.Compare(a.Start, b.Start) })
	return processes
}

func mainOf(unit systemd.Unit, processes []proc.Stat) (main proc.Stat, found bool) {
	at := slices.IndexFunc(processes, func(stat proc.Stat) bool { return stat.PID == unit.MainPID })
	if at < 0 {
		return proc.Stat{}, false
	}
	return processes[at], true
}

// topmost leaves the processes whose parents are not among them.
func topmost(processes []proc.Stat) []proc.Stat {
	has := map[int]bool{}
	for _, stat := range processes {
		has[stat.PID] = true
	}
	return slices.DeleteFunc(slices.Clone(processes), func(stat proc.Stat) bool { return has[stat.Parent] })
}

// likeliestMains leaves, of a group's topmost processes, those that look least like orphans. The oldest
// need not be among them, as an orphan may be left from before a restart. Command is the main process's, if known.
func (w *Watcher) likeliestMains(processes []proc.Stat, command string) []proc.Stat {
	const initPID = 1
	for _, isUnlikely := range []func(proc.Stat) bool{
		func(stat proc.Stat) bool { return w.recordedCommand(w.edges.Proc.Command(stat.PID)) != command },
		func(stat proc.Stat) bool { return stat.Parent == initPID },
		func(stat proc.Stat) bool { return stat.Forked },
	} {
		if left := slices.DeleteFunc(slices.Clone(processes), isUnlikely); len(left) > 0 {
			processes = left
		}
	}
	return processes
}
