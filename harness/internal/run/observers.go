package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/workloads"
)

const (
	// fastestPoll is the driver's own sampling period. At this rate each
	// utilization reply is one sample, and replies can be added up.
	fastestPoll = 200 * time.Millisecond
	// slowestPoll keeps NVML's buffer of samples from running over.
	slowestPoll = 2 * time.Second
	// baselineTime is how long the node is observed before any load.
	baselineTime = time.Second
	// firstPollWait is how long the phases wait for an observer that is slow to start.
	firstPollWait = 15 * time.Second
	// neighbourContainer names the neighbour vantage's container. No scenario can spell it.
	neighbourContainer = "\x00neighbour"
)

func (r *runner) startObservers(ctx context.Context, tasks *sync.WaitGroup) {
	if len(r.gpus) == 0 {
		return
	}
	r.tenants = newTenants(r)
	processes := map[string]workloads.Process{record.Host: {OnHost: true}}
	hasContainers := r.header.Runtime != "" && r.header.Runtime != "process"
	if hasContainers {
		processes[record.Inside] = workloads.Process{Env: r.injected}
		processes[record.Neighbour] = workloads.Process{Container: neighbourContainer}
	}
	for vantage, process := range processes {
		if !slices.Contains(r.header.Vantages, vantage) {
			continue
		}
		supervisor := &observer.Supervisor{
			Start:   r.startObserver,
			Process: process,
			Vantage: vantage,
			GPUs:    r.gpus,
			Record:  r.record,
		}
		if vantage == record.Host {
			supervisor.OnPoll = r.tenants.update
		}
		r.observers = append(r.observers, supervisor)
	}
	r.paceObservers(true)
	for _, supervisor := range r.observers {
		tasks.Go(func() { supervisor.Run(ctx) })
	}
}

// paceObservers polls fast only when asked to and when a check needs NVML, since
// polls are most of a long run's record.
func (r *runner) paceObservers(fast bool) {
	interval := min(max(r.Scenario.Sample, fastestPoll), slowestPoll)
	if fast && catalog.NeedsNVML(r.header.Checks) {
		interval = fastestPoll
	}
	for _, supervisor := range r.observers {
		supervisor.SetInterval(interval)
	}
}

// awaitBaseline lets the host's observer see the node before any load is put on it.
func (r *runner) awaitBaseline(ctx context.Context) {
	if r.tenants == nil {
		return
	}
	select {
	case <-r.tenants.firstPoll:
	case <-time.After(firstPollWait):
	case <-ctx.Done():
	}
	if catalog.NeedsNVML(r.header.Checks) {
		sleep(ctx, baselineTime)
	}
}
