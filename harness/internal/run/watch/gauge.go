package watch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// shortestGaugePeriod puts two samples in the shortest rest that a scenario is fitted to.
	shortestGaugePeriod = 250 * time.Millisecond
	// timePerGaugeRow stretches the period of a run with many agents. A gauge row
	// takes more disk than a process's part of a tick does.
	timePerGaugeRow = 100 * time.Millisecond
	// gaugeCostFactor keeps the reading of gauges to one part in this many of a core.
	gaugeCostFactor = 500
	// longestGaugePause bounds the pause that costly readings cause, so that a trend
	// can still be seen. Cheap readings save up as much, so that one costly reading
	// among them causes no pause.
	longestGaugePause = time.Minute
	// leastGaugeSamples also bounds that pause, to one part in this many of the run so
	// far. Otherwise the rests of a short run would get no samples of a costly gauge.
	leastGaugeSamples = 200
	// mostReuses is how many rounds may pass without reading a process whose address space has kept
	// its size. Its mappings can then have changed only by being split or replaced, which is rare.
	mostReuses = 4
)

// gauge samples one metric. Only the goroutine of keepGauging uses it.
type gauge struct {
	metric catalog.MetricName
	read   GaugeReader
	last   map[int]gaugeReading // by the process's ID in the record
}

// gaugeReading is a process's value, which holds while its CPU clock stands still.
type gaugeReading struct {
	value    int64
	cpuNanos int64
	// size is the process's address space then, and reuses how often the value has been used again for that.
	size   int64
	reuses int
}

// liveProcess is a member as the last tick saw it, copied for use without the lock.
type liveProcess struct {
	id       int
	stat     proc.Stat
	cpuNanos int64
	size     int64
	isRoot   bool
}

// wakeGauges starts a round of gauges if one is due. It runs at the end of a tick,
// with the lock held, and never waits.
func (w *Watcher) wakeGauges() {
	if len(w.gauges) == 0 || w.ticks < w.nextGaugeTick {
		return
	}
	w.nextGaugeTick = math.MaxInt // until the round is over
	w.gaugesDue <- w.ticks
}

// keepGauging reads gauges beside the ticks, as a reading can take a long time.
func (w *Watcher) keepGauging(ctx context.Context) {
	rows := len(w.agents) * len(w.gauges)
	shortest := max(shortestGaugePeriod, time.Duration(rows)*timePerGaugeRow)
	// paidUntil is when the readings so far will have been within their share of a core.
	var paidUntil time.Time
	started := time.Now()
	for {
		var tick int
		select {
		case <-ctx.Done():
			return
		case tick = <-w.gaugesDue:
		}
		began := time.Now()
		cost := w.sampleGauges(ctx)
		owed := max(paidUntil.Sub(began), -longestGaugePause) + cost*gaugeCostFactor
		owed = min(owed, longestGaugePause)
		paidUntil = began.Add(owed)

		period := max(shortest, min(owed, began.Sub(started)/leastGaugeSamples))
		w.mu.Lock()
		w.nextGaugeTick = tick + int(math.Ceil(float64(period)/float64(w.config.Sample)))
		w.mu.Unlock()
	}
}

// sampleGauges does one round, and gives the CPU time that it took. On a busy
// node the time by the clock is mostly a wait for a core, which costs nothing.
func (w *Watcher) sampleGauges(ctx context.Context) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := w.edges.ThreadCPU()
	trees := w.liveTrees()
	for _, g := range w.gauges {
		w.sampleGauge(ctx, g, trees)
	}
	return w.edges.ThreadCPU() - before
}

// liveTrees lists each agent's processes, by the agent's index. It leaves out
// zombies, which hold nothing.
func (w *Watcher) liveTrees() [][]liveProcess {
	w.mu.Lock()
	defer w.mu.Unlock()
	trees := make([][]liveProcess, len(w.agents))
	for _, m := range w.members {
		if m.last[record.State] == record.Zombie {
			continue
		}
		process := liveProcess{id: m.id, stat: m.stat, cpuNanos: m.cpuNanos, size: m.usage.Size, isRoot: m.isRoot()}
		trees[m.agent.index] = append(trees[m.agent.index], process)
	}
	return trees
}

// sampleGauge records each agent's sum. A sum that lacks a process would look like
// a fall, so it is left out.
func (w *Watcher) sampleGauge(ctx context.Context, g *gauge, trees [][]liveProcess) {
	readings := make(map[int]gaugeReading, len(g.last))
	for _, a := range w.agents {
		var sum int64
		counted := 0
		complete := true
		for _, process := range trees[a.index] {
			reading, err := w.readGauge(g, process)
			if ctx.Err() != nil {
				return
			}
			switch {
			case err == nil:
				readings[process.id] = reading
				sum += reading.value
				counted++
			case !errors.Is(err, proc.ErrGone):
				what := "its " + g.metric.Describe().Noun
				w.metricFailed(a, g.metric, what, fmt.Errorf("PID %d: %w", process.stat.PID, err))
				complete = false
			case process.isRoot:
				complete = false // the agent is ending, which the next tick records
			}
		}
		if complete && counted > 0 {
			w.record.Append(record.Row{Gauge: &record.Gauge{Agent: a.index, Metric: g.metric, Value: float64(sum)}})
		}
	}
	g.last = readings
}

func (w *Watcher) readGauge(g *gauge, process liveProcess) (gaugeReading, error) {
	last, known := g.last[process.id]
	if known && process.cpuNanos != proc.Unknown && process.cpuNanos == last.cpuNanos {
		return last, nil
	}
	if known && process.size > 0 && process.size == last.size && last.reuses < mostReuses {
		last.reuses++
		return last, nil
	}
	value, err := g.read(w.edges.Proc, process.stat.PID)
	// The reader goes by PID. If the process ended meanwhile, it read a part of a
	// file, or a file of another process.
	after, statErr := w.edges.Proc.Stat(process.stat.PID)
	switch {
	case statErr != nil:
		return gaugeReading{}, statErr
	case after.Dead() || after.Start != process.stat.Start:
		return gaugeReading{}, proc.ErrGone
	}
	return gaugeReading{value: value, cpuNanos: process.cpuNanos, size: process.size}, err
}
