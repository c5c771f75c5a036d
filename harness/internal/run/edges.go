package run

import (
	"context"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// edges is everything outside this process that a run reads or starts, apart from
// its record. openSystem gives the real ones, and specs give fakes. There is no
// clock among them, as testing/synctest makes the time package virtual.
type edges struct {
	proc          processTable
	pool          workerPool // nil when the run needs neither a driver nor Docker
	tracePool     trace.Pool // the same
	launcher      launcher
	startObserver observer.Starter
	watch         watch.Edges
	// openListing is for a run that needs no driver, and is nil if there is no sign of one.
	// It gives a way to start observers, and a function to call once they have ended.
	openListing func() (observer.Starter, func(), error)
}

// opener opens the edges of a run. The pool's config is nil when the run needs no pool.
type opener func(program.Launcher, *workloads.Config) (edges, error)

func openSystem(launcher program.Launcher, config *workloads.Config) (edges, error) {
	system := edges{proc: proc.System}
	if config != nil {
		pool, err := workloads.Open(*config)
		if err != nil {
			return edges{}, err
		}
		launcher.Pool = pool
		system.pool = pool
		system.tracePool = pool
		system.startObserver = observer.InPool(pool)
	}
	driverGiven := config != nil && (config.Sim != nil || config.DriverRoot != "")
	if driverGiven || driverInstalled() {
		system.openListing = listingOpener(system.startObserver, launcher)
	}
	system.launcher = launcher
	system.watch = watch.SystemEdges(launcher)
	return system, nil
}

// listingOpener uses the run's own starter if it has one, and else opens a pool for the purpose.
func listingOpener(own observer.Starter, launcher program.Launcher) func() (observer.Starter, func(), error) {
	return func() (observer.Starter, func(), error) {
		if own != nil {
			return own, func() {}, nil
		}
		pool, err := workloads.Open(workloads.Config{Executable: launcher.Executable, Hold: launcher.Trace})
		if err != nil {
			return nil, nil, err
		}
		return observer.InPool(pool), pool.Close, nil
	}
}

// recorder is the record and its clock. Its methods are described at [record.Writer].
type recorder interface {
	observer.Recorder
	Begin(header record.Header, scenario []byte) error
	Resume(last record.Millis, gap record.Event) error
	Now() record.Millis
	Failed() <-chan struct{}
	Finish(cut string) error
}

// processTable is /proc. Its methods are described at [proc.FS].
type processTable interface {
	Self() int
	All() []proc.Stat
	Stat(pid int) (proc.Stat, error)
	Command(pid int) string
	Container(pid int) string
	Depth(pid int) int
	Ancestors(pid int) []int
	Descendants(root int) []proc.Stat
	Descriptors(pid int, deadline time.Time, visit func(target string)) error
}

// workerPool runs workers. Its methods are described at [workloads.Pool].
type workerPool interface {
	gpuProber
	GPUs(ctx context.Context) ([]string, error)
	Choose(ctx context.Context, runtime string, containers ...string) (workloads.Choice, error)
	Work(ctx context.Context, w workloads.Worker, report func(workloads.Truth))
	Churn(ctx context.Context, c workloads.Churn, born func(workloads.Worker) func(workloads.Truth))
	Close()
}

// launcher starts the user's programs. Its methods are described at [program.Launcher].
type launcher interface {
	watch.Launcher
	Require(ctx context.Context, p scenarios.Program, gpu bool) error
}
