package run

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// settlingTime is how long after it has loaded the driver an agent may still be starting.
	// A short run allows one in settlingParts of its length.
	settlingTime  = 4 * time.Second
	settlingParts = 4
	// searchWait is how long the end of a run waits for a search of an agent's processes.
	// Reading one that is stuck in the driver can block for ever.
	searchWait = 5 * time.Second
)

// findAgents makes the watcher and puts its agents in the header. ctx is the whole run's.
func (r *runner) findAgents(ctx context.Context) error {
	specs := slices.Clone(r.Scenario.Agents)
	for i := range specs {
		if specs[i].Budget == (scenarios.Budget{}) {
			specs[i].Budget = r.Scenario.Budget
		}
	}
	if err := r.prepareTracer(ctx, specs); err != nil {
		return err
	}
	config := watch.Config{
		TracerDir:    r.tracer.Dir(),
		Sample:       r.Scenario.Sample,
		Dir:          r.Dir,
		Secrets:      r.secrets,
		EnforceLimit: r.EnforceLimit,
		Notice:       r.Notice,
		Interrupted:  ctx.Done(),
		WarmingUp:    r.isWarmingUp,
		GPUs:         r.header.Node.GPUs,
		Library:      r.Scenario.Inject.Accuracy,
		WorkersLog:   r.workersLog(),
	}
	if anyPhase(r.Scenario, hasLoad) {
		config.Blind = r.whyBlind
	}
	var err error
	if r.Resume {
		err = r.findAgentsAgain(ctx, config, specs)
	} else {
		r.watcher = watch.New(config, r.watch)
		err = r.watcher.Find(ctx, specs)
	}
	if err != nil {
		return err
	}
	if err := r.watcher.PrepareScrapes(); err != nil {
		return err
	}
	r.header.Agents = r.watcher.Agents()
	r.header.Library = libraryName(r.Scenario.Inject)
	r.header.Gauges = r.watcher.Gauges()
	r.header.RSSStep = r.watcher.RSSStep()
	return nil
}

// libraryName is the subject of the finding on an injected library's figures. It is empty if it has none.
func libraryName(inject scenarios.Inject) string {
	switch {
	case !hasFigures(inject.Accuracy):
		return ""
	case inject.Accuracy.Preset != "":
		return inject.Accuracy.Preset
	case inject.Preload != "":
		return filepath.Base(inject.Preload)
	}
	return "the injected library"
}

// watchDriverUse gives a function that ends the watching, and records which agents never used the driver.
func (s *schedule) watchDriverUse(ctx context.Context) (stop func()) {
	settling := settlingTime
	if s.planned > 0 {
		settling = min(settling, s.planned.Duration()/settlingParts)
	}
	watching, cancel := context.WithCancel(ctx)
	unused := make(chan []record.Event, 1)
	go func() { unused <- s.watcher.WatchDriverUse(watching, settling) }()
	return func() {
		cancel()
		var events []record.Event
		select {
		case events = <-unused:
		case <-time.After(searchWait):
			events = s.follower.unproven()
		}
		for _, event := range events {
			if ctx.Err() == nil && !s.follower.isBlind(event.Subject) {
				s.record.Append(record.Row{Event: &event})
			}
		}
	}
}

// whyBlind says why an agent cannot see the run's GPU processes, or is empty when it can.
func (r *runner) whyBlind(spec scenarios.Agent, pid int) string {
	attached := !launches(spec.Program)
	switch {
	case attached && r.Sim != nil:
		return "was started without the simulated driver, so it sees none of the load; let gpusoak launch it"
	case watch.OnlyOfGPUs(spec.Accuracy):
		return "" // a GPU's figures are the same in every PID namespace
	case spec.PIDNamespace == "workers" && anyPhase(r.Scenario, runsOutsideMainContainer):
		return "shares the PID namespace of the workers' main container, and some of the load runs outside it"
	case spec.PIDNamespace == "own", attached && r.proc.Depth(pid) > r.proc.Depth(r.proc.Self()):
		return "has a PID namespace of its own, from which current drivers list no other process; give it the host's"
	}
	return ""
}

func runsOutsideMainContainer(p scenarios.Phase) bool {
	churnIsIsolated := p.Churn != nil && p.Churn.Containers == "each"
	anyWorkerInside := slices.ContainsFunc(p.Workers, func(w scenarios.Worker) bool { return w.Container == "" })
	allWorkersOutside := len(p.Workers) > 0 && !anyWorkerInside
	return p.Job != nil || churnIsIsolated || allWorkersOutside
}
