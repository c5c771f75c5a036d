package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// Off a terminal a run prints about linesPerRun lines, within these gaps.
const (
	linesPerRun             = 60
	shortestGap, longestGap = 5 * time.Second, 5 * time.Minute
	// agentsShown keeps a line short when there are many.
	agentsShown = 4
)

// progress shows a run's state: as one line that is redrawn on a terminal, and
// as a plain line now and then elsewhere.
type progress struct {
	to        io.Writer
	simulated bool
	next      time.Duration
	drawn     bool
}

func (p *progress) show(state harness.Progress) {
	line := reports.Plain(describe(state))
	if p.simulated {
		line = "[simulated] " + line
	}
	if width, ok := cli.TerminalWidth(p.to); ok {
		runes := []rune(line)
		fmt.Fprintf(p.to, "\r\x1b[K%s\r", string(runes[:min(len(runes), width-1)]))
		p.drawn = true
		return
	}
	if state.Elapsed >= p.next {
		fmt.Fprintln(p.to, line)
		p.next = state.Elapsed + min(max(cmp.Or(state.Planned, state.Elapsed)/linesPerRun, shortestGap), longestGap) - time.Second/2
	}
}

func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(p.to, "\r\x1b[K")
	}
}

func describe(state harness.Progress) string {
	phase := state.Phase
	if state.Repeat > 0 && state.Repeats > 1 {
		phase += fmt.Sprintf(" %d/%d", state.Repeat, state.Repeats)
	}
	parts := []string{phase, state.Elapsed.Round(time.Second).String() + " so far"}
	if state.Planned > 0 {
		parts[1] = max(0, state.Planned-state.Elapsed).Round(time.Second).String() + " left"
	}
	if state.Processes > 0 {
		parts = append(parts, fmt.Sprintf("%d processes", state.Processes))
	}
	for i, agent := range state.Agents {
		if i == agentsShown {
			parts = append(parts, fmt.Sprintf("%d more agents", len(state.Agents)-i))
			break
		}
		level := result.Memory.Format(float64(agent.Bytes))
		if agent.Processes == 0 {
			level = "not running"
		}
		parts = append(parts, agent.Name+" "+level)
	}
	return strings.Join(parts, " | ")
}
