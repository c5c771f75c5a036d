package run

import (
	"context"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
)

// Progress is the state of a run, once a second. Its fields are described at harness.Progress.
type Progress struct {
	Phase            string
	Repeat, Repeats  int
	Elapsed, Planned time.Duration
	Processes        int
	Agents           []watch.Level
	Readings         func(agent string) []Reading
}

func (r *runner) keepReportingProgress(ctx context.Context) {
	// A ticker keeps step with the watcher's, and waking once for both is cheaper.
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			r.Progress(r.currentProgress())
		}
	}
}

func (r *runner) currentProgress() Progress {
	progress := Progress{
		Phase:     "starting",
		Repeats:   r.Scenario.Repeat,
		Processes: int(r.readyWorkers.Load()),
		Agents:    r.watcher.Levels(),
		Readings:  r.readings.current,
		Elapsed:   r.record.Now().Duration(),
	}
	if r.planned > 0 {
		progress.Planned = (r.stored.lastTime + r.planned).Duration()
	}
	stage := r.stage.Load()
	if stage == nil {
		return progress
	}
	progress.Repeat = stage.Repeat
	switch stage.Stage {
	case record.Active:
		progress.Phase = stage.Name
	case record.Settle:
		progress.Phase = "settling"
		if slices.Contains(r.header.Checks, catalog.NVMLCallsCheck) {
			progress.Phase = "settling, and calling all of NVML"
		}
	default:
		progress.Phase = stage.Name + " (" + string(stage.Stage) + ")"
	}
	return progress
}
