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

// When standard error is not a terminal, a run prints about linesPerRun lines of
// progress, no closer together than shortestGap and no further apart than longestGap.
const (
	linesPerRun = 60
	shortestGap = 5 * time.Second
	longestGap  = 5 * time.Minute
)

// agentsShown is the most agents that a line names.
const agentsShown = 4

// progressLine shows a run's state: as one line that is redrawn on a terminal, and
// as a plain line now and then elsewhere.
type progressLine struct {
	to        io.Writer
	simulated bool
	next      time.Duration // the time into the run at which the next plain line is due
	drawn     bool          // there is a line on the terminal to clear
}

func (p *progressLine) show(state harness.Progress) {
	line := reports.Plain(describeProgress(state))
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
		length := cmp.Or(state.Planned, state.Elapsed)
		gap := min(max(length/linesPerRun, shortestGap), longestGap)
		// Half a second of slack keeps an update that comes slightly early from being skipped.
		p.next = state.Elapsed + gap - time.Second/2
	}
}

func (p *progressLine) clear() {
	if p.drawn {
		fmt.Fprint(p.to, "\r\x1b[K")
	}
}

func describeProgress(state harness.Progress) string {
	phase := state.Phase
	if state.Repeat > 0 && state.Repeats > 1 {
		phase += fmt.Sprintf(" %d/%d", state.Repeat, state.Repeats)
	}
	clock := state.Elapsed.Round(time.Second).String() + " so far"
	if state.Planned > 0 {
		clock = max(0, state.Planned-state.Elapsed).Round(time.Second).String() + " left"
	}
	parts := []string{phase, clock}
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
