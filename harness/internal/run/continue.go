package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
)

// planContinue looks at the directory of a run that is to continue, and sets Resume
// if there is one to resume. It reports whether that run has finished already.
func planContinue(config *Config) (finished bool, err error) {
	secrets := secretsOf(config.Scenario)
	config.Resume = record.Begun(config.Dir)
	if !config.Resume {
		return false, record.ClearUnbegun(config.Dir, redacted(config.Scenario, secrets).YAML())
	}
	stored, err := record.Open(config.Dir)
	if err != nil || stored.End == nil || stored.End.Cut != "" {
		return false, err
	}
	// Its verdict is no answer to another question.
	if err := requireSameScenario(*config, secrets); err != nil {
		return false, err
	}
	config.Notice("the run in " + config.Dir + " has finished already; move that directory away to begin another")
	return true, nil
}

// findAgentsAgain makes the watcher of a resumed run. One that continues by
// itself, as after a reboot, waits for the agents that are not up yet.
func (r *runner) findAgentsAgain(ctx context.Context, config watch.Config, specs []scenarios.Agent) error {
	deadline := time.Now().Add(watch.RestartWait)
	wait := words.Seconds(watch.RestartWait.Seconds())
	for first := true; ; first = false {
		r.watcher = watch.New(config, r.watch)
		err := r.watcher.FindAgain(ctx, specs, r.stored.header.Agents)
		absent, isAbsent := errors.AsType[*watch.AbsentError](err)
		if !isAbsent || !r.Continue {
			return err
		}
		if first {
			r.Notice(fmt.Sprintf("waiting up to %s for agent %q: %v", wait, absent.Agent, absent.Cause))
		}
		if time.Now().After(deadline) || !sleep.For(ctx, time.Second) {
			return err
		}
	}
}
