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
	// closePoll is the driver's own sampling period. At this rate each
	// utilization reply is one sample, and replies can be added up.
	closePoll = 200 * time.Millisecond
	// slowestPoll keeps NVML's buffer of samples from running over.
	slowestPoll = 2 * time.Second
	// baselineTime is how long the node is observed before any load.
	baselineTime = time.Second
	// firstPollWait is how long the phases wait for an observer that is slow to start.
	firstPollWait = 15 * time.Second
	// neighbourBox is the neighbouring container's name. No scenario can spell it.
	neighbourBox = "\x00neighbour"
)

func (r *run) startObservers(ctx context.Context, tasks *sync.WaitGroup) {
	if len(r.gpus) == 0 {
		return
	}
	r.tenants = newTenants(r)
	places := map[string]workloads.Process{record.Host: {OnHost: true}}
	if r.header.Runtime != "" && r.header.Runtime != "process" {
		places[record.Inside] = workloads.Process{Env: r.injected}
		places[record.Neighbour] = workloads.Process{Container: neighbourBox}
	}
	for vantage, place := range places {
		if !slices.Contains(r.header.Vantages, vantage) {
			continue
		}
		supervisor := &observer.Supervisor{Pool: r.pool, Place: place, Vantage: vantage, GPUs: r.gpus, Record: r.record}
		if vantage == record.Host {
			supervisor.OnPoll = r.tenants.see
		}
		r.observers = append(r.observers, supervisor)
	}
	r.paceObservers(true)
	for _, supervisor := range r.observers {
		tasks.Go(func() { supervisor.Run(ctx) })
	}
}

// paceObservers polls closely only where a check needs that, since polls are
// most of a long run's record.
func (r *run) paceObservers(closely bool) {
	interval := min(max(r.Scenario.Sample, closePoll), slowestPoll)
	if closely && catalog.NeedsNVML(r.header.Checks) {
		interval = closePoll
	}
	for _, supervisor := range r.observers {
		supervisor.Interval.Store(int64(interval))
	}
}

// awaitBaseline lets the host's observer see the node before the load does.
func (r *run) awaitBaseline(ctx context.Context) {
	if r.tenants == nil {
		return
	}
	select {
	case <-r.tenants.polled:
	case <-time.After(firstPollWait):
	case <-ctx.Done():
	}
	if catalog.NeedsNVML(r.header.Checks) {
		sleep(ctx, baselineTime)
	}
}
