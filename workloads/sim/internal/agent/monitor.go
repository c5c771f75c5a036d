// Package agent is a small GPU monitor whose leaks are planted, so that a leak
// detector can be held to a known answer.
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

	mu         sync.Mutex
	so         activity
	latest     reading
	appetite   *appetite
	leaker     leaker
	complained bool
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
		options: o, stdout: stdout, started: time.Now(),
		so: activity{}, appetite: newAppetite(o), leaker: leaker{leaks: o.leaks},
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

	ticks, seconds := time.Tick(tick), time.Tick(time.Second)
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
			// Garbage that is never left to pile up cannot look like growth.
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
	for last := time.Now(); ; {
		r, now := library.read(), time.Now()
		m.update(func() { m.absorb(r, now.Sub(last)) })
		last = now
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// update makes a change alone, and then brings the agent's memory in line with it.
func (m *monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.so[perSecond] = time.Since(m.started).Seconds()
	err := cmp.Or(m.appetite.catchUp(m.so, m.latest.load > 0), m.leaker.catchUp(m.so))
	// Like a real program at a limit, it limps on.
	if err != nil && !m.complained {
		m.complained = true
		fmt.Fprintln(m.stdout, err)
	}
}

func (m *monitor) absorb(r reading, elapsed time.Duration) {
	m.so[perBusySecond] += r.load * elapsed.Seconds()
	for i, p := range r.processes {
		same := func(q gpuProcess) bool { return q.pid == p.pid }
		if !slices.ContainsFunc(m.latest.processes, same) && !slices.ContainsFunc(r.processes[:i], same) {
			m.so[perProcess]++
		}
	}
	m.latest = r
}

// scraped counts a scrape and returns what its page shows.
func (m *monitor) scraped() (processes []gpuProcess, leakedSeries int) {
	m.update(func() {
		m.so[perScrape]++
		processes, leakedSeries = m.latest.processes, int(m.leaker.owed(series, m.so))
	})
	return processes, leakedSeries
}

func (m *monitor) everySecond() {
	m.appetite.drawNoise()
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
