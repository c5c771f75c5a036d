package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// commandEvery spaces the runs of a figure's command, each of which is a process.
	commandEvery = time.Second
	// commandTimeout is how long one may take.
	commandTimeout = 10 * time.Second
)

// figure is one kind of value that an agent or a library publishes.
type figure struct {
	spec        scenarios.Figure
	utilization bool
	scale       float64        // turns its unit into bytes or percent
	pattern     *regexp.Regexp // nil for a metric
	// lastFound has the values, by GPU, of the last text that the pattern matched.
	lastFound map[processLine]map[string]float64
}

func scaleOf(unit string) (float64, error) {
	switch unit {
	case "percent":
		return 1, nil
	case "ratio":
		return 100, nil
	}
	bytes, known := catalog.SizeOf(unit)
	if !known {
		return 0, fmt.Errorf("unknown unit %q", unit)
	}
	return float64(bytes), nil
}

func newFigures(accuracy scenarios.Accuracy) (figures []*figure, err error) {
	for _, f := range []*figure{{spec: accuracy.Memory}, {spec: accuracy.Utilization, utilization: true}} {
		if f.spec.Metric == "" && f.spec.Pattern == "" {
			continue
		}
		f.scale, err = scaleOf(f.spec.Unit)
		if err != nil {
			return nil, err
		}
		if f.spec.Pattern != "" {
			// A pattern describes a line, so ^ and $ match at each.
			f.pattern, err = regexp.Compile("(?m)" + f.spec.Pattern)
			if err != nil {
				return nil, err
			}
		}
		figures = append(figures, f)
	}
	return figures, nil
}

// ofGPUs is false for a figure of processes.
func (f *figure) ofGPUs() bool {
	return f.spec.GPULabel != "" || f.pattern != nil && f.pattern.SubexpIndex("pid") < 0
}

func (f *figure) processRow(agent int, whole bool, values map[uint32]float64) record.Row {
	row := record.Figures{Agent: agent, Utilization: f.utilization, Whole: whole}
	for _, pid := range slices.Sorted(maps.Keys(values)) {
		row.Values = append(row.Values, record.Figure{PID: pid, Value: values[pid] * f.scale})
	}
	return record.Row{Figures: &row}
}

// OnlyOfGPUs reports whether an agent gives figures of GPUs and none of processes, and so needs no sight of PIDs.
func OnlyOfGPUs(accuracy scenarios.Accuracy) bool {
	figures, _ := newFigures(accuracy) // an agent whose figures are wrong is refused
	return len(figures) > 0 && !slices.ContainsFunc(figures, func(f *figure) bool { return !f.ofGPUs() })
}

// keepReadingFigures takes figures from a log or from a command's output.
func (w *Watcher) keepReadingFigures(ctx context.Context, a *agent, f *figure) {
	log := agentlog.Follower{Path: f.spec.File}
	if f.spec.File != "" {
		_, _ = log.Next() // lines from before the run name other processes; the file may not be there yet
	} else if running := w.latestLaunch(a); running != nil {
		log.Path = running.Log
	}
	next := log.Next
	gap := min(w.config.Sample, commandEvery)
	// A command lists every process, where a log gives only its new lines.
	whole := len(f.spec.Command) > 0
	if whole {
		next = func() ([]byte, error) { return w.commandOutput(ctx, a, f) }
		gap = commandEvery
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gap):
		}
		text, err := next()
		switch {
		case err == nil && f.ofGPUs():
			w.recordGPUFigures(a, f, whole, f.findGPUs(text))
		case err == nil:
			w.recordMatches(a.index, f, whole, text)
		case ctx.Err() != nil:
		case f.ofGPUs():
			w.readFailed(a, "its figures of GPUs", err)
		default:
			w.readFailed(a, "its per-process figures", err)
		}
	}
}

// commandOutput runs a figure's command under a keeper, like any program of the user's.
func (w *Watcher) commandOutput(ctx context.Context, a *agent, f *figure) ([]byte, error) {
	name := a.name + ".memory"
	if f.utilization {
		name = a.name + ".utilization"
	}
	running, err := w.edges.Launcher.Launch(ctx, name, scenarios.Program{Command: f.spec.Command}, 0)
	if err != nil {
		return nil, err
	}
	defer os.Remove(running.Log)
	end := program.End{Text: fmt.Sprintf("took over %s", commandTimeout)}
	select {
	case end = <-running.Ended:
	case <-time.After(commandTimeout):
	case <-ctx.Done():
	}
	if err := running.Stop(); err != nil {
		return nil, err
	}
	if !end.OK {
		return nil, errors.New("the command " + running.Describe(end))
	}
	return os.ReadFile(running.Log)
}
