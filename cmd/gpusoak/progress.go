package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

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

// turnLength is how long each part of a line is shown, on a terminal that is too narrow for all of it.
const turnLength = 3 * time.Second

// progressLine shows a run's state: as one line that is redrawn on a terminal, and
// as a plain line now and then elsewhere.
type progressLine struct {
	to        io.Writer
	simulated bool
	next      time.Duration // the time into the run at which the next plain line is due
	drawn     bool          // there is a line on the terminal to clear
}

func (p *progressLine) show(state harness.Progress) {
	if width, ok := cli.TerminalWidth(p.to); ok {
		lines := p.describe(state, width-1)
		p.draw(lines[int(state.Elapsed/turnLength)%len(lines)], width)
		return
	}
	if state.Elapsed >= p.next {
		fmt.Fprintln(p.to, p.describe(state, math.MaxInt)[0])
		length := cmp.Or(state.Planned, state.Elapsed)
		gap := min(max(length/linesPerRun, shortestGap), longestGap)
		// Half a second of slack keeps an update that comes slightly early from being skipped.
		p.next = state.Elapsed + gap - time.Second/2
	}
}

// draw replaces the line on a terminal of some width.
func (p *progressLine) draw(line string, width int) {
	runes := []rune(line)
	fmt.Fprintf(p.to, "\r\x1b[K%s\r", string(runes[:min(len(runes), width-1)]))
	p.drawn = true
}

func (p *progressLine) clear() {
	if p.drawn {
		fmt.Fprint(p.to, "\r\x1b[K")
	}
}

// describe gives one line with all that is known, or as many as are needed to keep each within width.
// Each begins with the phase and the time, and names the agent of its first reading.
func (p *progressLine) describe(state harness.Progress, width int) (lines []string) {
	head := describeStage(state)
	if p.simulated {
		head = "[simulated] " + head
	}
	line := head
	add := func(separator, item, again string) {
		if line != head && utf8.RuneCountInString(line+separator+item) > width {
			lines = append(lines, line)
			line = head + " | " + again + item
			return
		}
		line += separator + item
	}
	for i, agent := range state.Agents {
		if i == agentsShown {
			add(" | ", fmt.Sprintf("%d more agents", len(state.Agents)-i), "")
			break
		}
		name := reports.Plain(agent.Name) + " "
		if agent.Processes == 0 {
			add(" | ", name+"not running", "")
			continue
		}
		add(" | ", name+result.Memory.Format(float64(agent.Bytes)), "")
		for _, reading := range state.Readings(agent.Name) {
			if reading.Metric != result.Memory {
				add(", ", string(reading.Metric)+" "+reading.Metric.Format(reading.Value), name)
			}
		}
	}
	return append(lines, line)
}

func describeStage(state harness.Progress) string {
	phase := reports.Plain(state.Phase)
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
	return strings.Join(parts, " | ")
}
