package watch

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/inventory"
	"github.com/gpusoak/gpusoak/harness/internal/run/pods"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/harness/internal/run/systemd"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// Edges is everything outside this process that a watcher reads or starts.
// SystemEdges gives the real ones, and specs give fakes.
type Edges struct {
	Proc      Proc
	Launcher  Launcher
	Engine    Engine
	Groups    Groups
	Systemd   Systemd
	NewClient func(scrape.Target) (Client, error)
	ListPods  func(ctx context.Context, namespace, selector string) ([]pods.Container, error)
	Gauges    map[catalog.MetricName]GaugeReader
	// ThreadCPU reads the CPU clock of the calling thread.
	ThreadCPU func() time.Duration
	// NewInventory and ListenForEvents may be nil.
	NewInventory    func(config inventory.Config, agents int) Inventory
	ListenForEvents func() (Events, error)
	// RSSStep is described at [proc.MeasureRSSStep].
	RSSStep int64
}

// SystemEdges gives the edges of this machine.
func SystemEdges(launcher program.Launcher) Edges {
	return Edges{
		Proc:      systemProc{proc.System},
		Launcher:  launcher,
		Engine:    launcher.Pool,
		Groups:    systemGroups{proc.System},
		Systemd:   systemd.Manager{},
		NewClient: func(target scrape.Target) (Client, error) { return scrape.NewClient(target) },
		ListPods:  pods.List,
		Gauges:    gaugeReaders,
		ThreadCPU: threadCPU,

		NewInventory:    systemInventory,
		ListenForEvents: func() (Events, error) { return proc.ListenForEvents() },
		RSSStep:         proc.MeasureRSSStep(),
	}
}

func threadCPU() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // cannot fail for this clock
	return time.Duration(used.Nano())
}

// Recorder takes the rows of the record.
type Recorder interface {
	Append(record.Row)
}

// Proc is /proc. Its methods are described at [proc.FS].
type Proc interface {
	proc.Files
	Self() int
	All() []proc.Stat
	Stat(pid int) (proc.Stat, error)
	Command(pid int) string
	Container(pid int) string
	Leader(pid int) int
	Ancestors(pid int) []int
	Descriptors(pid int, deadline time.Time, visit func(target string)) error
	Mappings(pid int, deadline time.Time, visit func(proc.Mapping)) error
	NewTable() Table
	Open(proc.Stat) (Handle, error)
	Cgroup(pid int) (Cgroup, error)
}

// Table lists the processes that have appeared since it was last asked.
type Table interface {
	New() ([]proc.Stat, error)
}

// Handle samples one process.
type Handle interface {
	Read(buffer []byte) (proc.Usage, error)
	Exit() (status int, known bool)
	Peak(buffer []byte) int64
	Close()
}

// Events is described at [proc.Events].
type Events interface {
	Drain(visit func(proc.Event)) error
	Close()
}

// Inventory is described at [inventory.Inventory].
type Inventory interface {
	Take(trees []inventory.Tree)
	Close()
}

// Cgroup is a memory control group. Two values for one group must be equal.
type Cgroup interface {
	Memory() (proc.CgroupMemory, error)
	OOMKills() int64
	inventory.Cgroup
}

// Launcher starts the user's programs.
type Launcher interface {
	Launch(ctx context.Context, name string, p scenarios.Program, limit int64) (*program.Running, error)
}

// Engine is the Docker engine. It is used only for an agent that names a container.
type Engine interface {
	Inspect(ctx context.Context, name string) (workloads.Container, error)
	WatchOOM(ctx context.Context, name string, killed func())
	EngineStopping(ctx context.Context) bool
}

// Client fetches an agent's metrics page and heap profile.
type Client interface {
	Get(ctx context.Context, address string) (scrape.Answer, error)
	Heap(ctx context.Context, address string) (scrape.Heap, error)
	Close()
}

// systemProc adapts the methods of proc.FS that return its own types.
type systemProc struct{ proc.FS }

func (s systemProc) NewTable() Table { return s.FS.NewTable() }

func (s systemProc) Open(stat proc.Stat) (Handle, error) { return s.FS.Open(stat) }

func (s systemProc) Cgroup(pid int) (Cgroup, error) { return s.FS.Cgroup(pid) }
