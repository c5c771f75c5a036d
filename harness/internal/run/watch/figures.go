package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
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

// figure is one kind of per-process value that an agent publishes.
type figure struct {
	spec        scenarios.Figure
	utilization bool
	scale       float64        // turns its unit into bytes or percent
	pattern     *regexp.Regexp // nil for a metric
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

func (w *Watcher) recordFigures(a *agent, f *figure, whole bool, values map[uint32]float64) {
	row := record.Figures{Agent: a.index, Utilization: f.utilization, Whole: whole}
	for _, pid := range slices.Sorted(maps.Keys(values)) {
		row.Values = append(row.Values, record.Figure{PID: pid, Value: values[pid] * f.scale})
	}
	if whole || len(values) > 0 {
		w.record.Append(record.Row{Figures: &row})
	}
}

// find keeps the last value of each PID.
func (f *figure) find(text []byte) map[uint32]float64 {
	values := map[uint32]float64{}
	for _, match := range f.pattern.FindAllSubmatch(text, -1) {
		pid, pidErr := strconv.ParseUint(string(match[f.pattern.SubexpIndex("pid")]), 10, 32)
		value, valueErr := strconv.ParseFloat(string(match[f.pattern.SubexpIndex("value")]), 64)
		if pidErr == nil && valueErr == nil && math.Abs(value) <= math.MaxUint64 {
			values[uint32(pid)] = value
		}
	}
	return values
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
		if err == nil {
			w.recordFigures(a, f, whole, f.find(text))
		} else if ctx.Err() == nil {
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
