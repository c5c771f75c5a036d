// Package agent is a small GPU monitor with planted leaks, so that a leak
// detector can be checked against a known answer.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"
)

// tick is how often leaks catch up with the clock, whatever NVML is doing.
const tick = 100 * time.Millisecond

type monitor struct {
	options
	stdout  io.Writer
	started time.Time

	mu            sync.Mutex
	counts        triggerCounts
	latest        reading
	baseline      *baseline
	leaker        leaker
	reportedError bool
}

// Run parses args and monitors until ctx ends.
func Run(ctx context.Context, args []string, stdout io.Writer) error {
	o, err := parseOptions(args, stdout)
	if errors.Is(err, pflag.ErrHelp) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("sim-agent: %w; see --help", err)
	}
	settleRuntime()
	m := &monitor{
		options:  o,
		stdout:   stdout,
		started:  time.Now(),
		counts:   triggerCounts{},
		baseline: newBaseline(o),
		leaker:   leaker{leaks: o.leaks},
	}
	failed := make(chan error, 1)
	if o.listen != "" {
		listener, err := net.Listen("tcp", o.listen)
		if err != nil {
			return fmt.Errorf("sim-agent: serve metrics: %w", err)
		}
		fmt.Fprintf(stdout, "serving http://%s/metrics\n", listener.Addr())
		server := &http.Server{Handler: m.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
		defer server.Close()
		go func() { failed <- server.Serve(listener) }()
	}
	// NVML can block for ever, so nothing waits for this goroutine.
	go m.poll(ctx)

	ticks := time.Tick(tick)
	seconds := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return fmt.Errorf("sim-agent: serve metrics: %w", err)
		case <-ticks:
			m.update(func() {})
		case <-seconds:
			m.update(m.everySecond)
			// Garbage that piled up would look like growth.
			debug.FreeOSMemory()
		}
	}
}

func (m *monitor) poll(ctx context.Context) {
	library, err := openNVML()
	if err != nil {
		m.update(func() { fmt.Fprintf(m.stdout, "no NVML, so no GPU is watched: %v\n", err) })
		return
	}
	m.update(func() { fmt.Fprintf(m.stdout, "watching %d GPU(s)\n", len(library.gpus)) })
	ticks := time.Tick(m.interval)
	last := time.Now()
	for {
		r := library.read()
		now := time.Now()
		m.update(func() { m.countReading(r, now.Sub(last)) })
		last = now
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// update makes a change under the lock, and then brings the baseline and the leaks up to date.
func (m *monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.counts[perSecond] = time.Since(m.started).Seconds()
	busy := m.latest.load > 0
	err := cmp.Or(m.baseline.update(m.counts, busy), m.leaker.update(m.counts))
	// Like a real program that has hit a limit, it says so once and keeps running.
	if err != nil && !m.reportedError {
		m.reportedError = true
		fmt.Fprintln(m.stdout, err)
	}
}

// countReading counts the busy time and the new processes in a poll that came elapsed after the last.
func (m *monitor) countReading(r reading, elapsed time.Duration) {
	m.counts[perBusySecond] += r.load * elapsed.Seconds()
	for i, p := range r.processes {
		same := func(q gpuProcess) bool { return q.pid == p.pid }
		inLastPoll := slices.ContainsFunc(m.latest.processes, same)
		onEarlierGPU := slices.ContainsFunc(r.processes[:i], same)
		if !inLastPoll && !onEarlierGPU {
			m.counts[perProcess]++
		}
	}
	m.latest = r
}

// countScrape counts a scrape and returns what its page shows.
func (m *monitor) countScrape() (processes []gpuProcess, leakedSeries int) {
	m.update(func() {
		m.counts[perScrape]++
		processes = m.latest.processes
		leakedSeries = int(m.leaker.target(series, m.counts))
	})
	return processes, leakedSeries
}

// everySecond draws new noise, and prints the lines that --log-memory asks for.
func (m *monitor) everySecond() {
	m.baseline.drawNoise()
	if m.logMemory == "" {
		return
	}
	var shown uint64
	for _, p := range m.latest.processes {
		if p.bytes == notAvailable {
			continue
		}
		if m.logMemory != "summed" {
			shown = 0
		}
		shown += p.bytes
		fmt.Fprintf(m.stdout, "pid=%d used_mib=%d\n", p.pid, shown>>20)
	}
}
