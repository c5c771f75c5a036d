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

var unitScale = map[string]float64{
	"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "kB": 1e3, "MB": 1e6, "GB": 1e9, "percent": 1, "ratio": 100,
}

// figure is one kind of per-process value that an agent publishes.
type figure struct {
	spec        scenarios.Figure
	utilization bool
	pattern     *regexp.Regexp // nil for a metric
}

func newFigures(accuracy scenarios.Accuracy) (figures []*figure, err error) {
	for _, f := range []*figure{{spec: accuracy.Memory}, {spec: accuracy.Utilization, utilization: true}} {
		if f.spec.Metric == "" && f.spec.Pattern == "" {
			continue
		}
		if unitScale[f.spec.Unit] == 0 {
			return nil, fmt.Errorf("unknown unit %q", f.spec.Unit)
		}
		if f.spec.Pattern != "" {
			// A pattern describes a line, so ^ and $ match at each.
			if f.pattern, err = regexp.Compile("(?m)" + f.spec.Pattern); err != nil {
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
		row.Values = append(row.Values, record.Figure{PID: pid, Value: values[pid] * unitScale[f.spec.Unit]})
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

// keepReading takes figures from a log or from a command's output.
func (w *Watcher) keepReading(ctx context.Context, a *agent, f *figure) {
	log := agentlog.Follower{Path: f.spec.File}
	if f.spec.File != "" {
		_, _ = log.Next() // lines from before the run name other processes; the file may not be there yet
	} else if a.running != nil {
		log.Path = a.running.Log
	}
	next, whole, gap := log.Next, false, min(w.sample, commandEvery)
	if len(f.spec.Command) > 0 {
		next, whole, gap = func() ([]byte, error) { return w.output(ctx, a, f) }, true, commandEvery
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

// output runs a figure's command under a keeper, like any program of the user's.
func (w *Watcher) output(ctx context.Context, a *agent, f *figure) ([]byte, error) {
	name := a.name + ".memory"
	if f.utilization {
		name = a.name + ".utilization"
	}
	running, err := w.launcher.Launch(ctx, name, scenarios.Program{Command: f.spec.Command}, 0)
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
