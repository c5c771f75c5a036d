package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

const (
	// fastestPoll is the driver's own sampling period. At this rate each
	// utilization reply is one sample, and replies can be added up.
	fastestPoll = 200 * time.Millisecond
	// slowestPoll keeps NVML's buffer of samples from running over.
	slowestPoll = 2 * time.Second
	// listingsPerRun is how many polls a run with no load aims at. More would hardly sharpen a trend.
	listingsPerRun = 200
	// slowestListing is half of the pause between polls that counts as a gap.
	slowestListing = 5 * time.Second
	// baselineTime is how long the node is observed before any load.
	baselineTime = time.Second
	// firstPollWait is how long the phases wait for an observer that is slow to start.
	firstPollWait = 15 * time.Second
	// neighbourContainer names the neighbour vantage's container. No scenario can spell it.
	neighbourContainer = "\x00neighbour"
)

func (r *runner) startObservers(ctx context.Context, tasks *sync.WaitGroup) {
	if len(r.gpus) == 0 {
		tasks.Go(func() { r.listGPUProcesses(ctx) })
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

// listGPUProcesses records the host's process lists in a run that has no load, so that
// its agents' GPU memory can be judged. The run needs no driver, so no failure here is
// an error. The header does not name the GPUs, and so does not bind a resumed run to them.
func (r *runner) listGPUProcesses(ctx context.Context) {
	if r.openListing == nil || !slices.Contains(r.header.Checks, catalog.LeakCheck) {
		return
	}
	start, release, err := r.openListing()
	if err != nil {
		return
	}
	defer release()
	supervisor := &observer.Supervisor{
		Start:     start,
		Process:   workloads.Process{OnHost: true},
		Vantage:   record.Host,
		Record:    r.record,
		ListsOnly: true,
	}
	supervisor.SetInterval(listingInterval(r.Scenario))
	supervisor.Run(ctx)
}

// listingInterval is as long as leaves enough polls to judge, and two in each rest.
func listingInterval(s *scenarios.Scenario) time.Duration {
	interval := min(s.Length()/listingsPerRun, slowestListing)
	if s.Rest > 0 {
		interval = min(interval, s.Rest/2)
	}
	return max(interval, fastestPoll)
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
		sleep.For(ctx, baselineTime)
	}
}
