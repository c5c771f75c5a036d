package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// lineDelay is how long a line may take from a worker's output to the record, or a library to look again.
	lineDelay = record.Millis(1000)
	// mostLines bounds the kinds of line that are judged, for a pattern whose group matches any text.
	mostLines = 8
)

const blameLibrary = "If process-memory passes on the host, the fault is the library's: " +
	"send this report to its maintainers."

// libraryReporter is an injected library that writes figures of processes to the workers' output.
// Each kind of line is judged by itself, or a right one could hide a wrong one that it alternates with.
type libraryReporter struct {
	run   *state.Run
	name  string
	lines []*libraryLine
}

type libraryLine struct {
	*reporter
	line string
	// late has the workers whose latest memory figure is surely from after their allocation.
	late map[*state.Worker]bool
	// tooEarly is set once a phase was not judged for want of such figures.
	tooEarly bool
}

// lineNamed is nil once there are too many.
func (l *libraryReporter) lineNamed(name string) *libraryLine {
	if at := slices.IndexFunc(l.lines, func(known *libraryLine) bool { return known.line == name }); at >= 0 {
		return l.lines[at]
	}
	if len(l.lines) == mostLines {
		return nil
	}
	line := &libraryLine{reporter: newReporter(l.name), line: name, late: map[*state.Worker]bool{}}
	if name != "" {
		line.name = fmt.Sprintf("%s (its %q lines)", l.name, name)
	}
	line.pids = &state.PIDSource{}
	l.lines = append(l.lines, line)
	return line
}

func (c *agentAccuracy) addLibraryFigures(row *record.Figures) {
	line := c.library.lineNamed(row.Line)
	if line == nil {
		return
	}
	// All containers write to one log, so a PID that another container has too could be either's.
	figures := *row
	figures.Values = slices.DeleteFunc(slices.Clone(row.Values), func(f record.Figure) bool {
		return slices.ContainsFunc(c.run.Workers(), func(w *state.Worker) bool {
			started := w.Row()
			isolated := started.Container != "" && started.ContainerPID != started.PID
			return isolated && uint32(started.ContainerPID) == f.PID
		})
	})
	c.addFigures(line.reporter, &figures)
	if figures.Utilization {
		return
	}
	maps.DeleteFunc(line.late, func(w *state.Worker, _ bool) bool { return w.Ended() })
	now := c.run.Now()
	for _, figure := range figures.Values {
		if w := c.run.Identify(figure.PID, line.pids, now).Worker; w != nil && w.Steady(now, now, lineDelay) {
			line.late[w] = true
		}
	}
}

func (c *agentAccuracy) judgeLibrary(peers []*state.Worker) {
	for _, line := range c.library.lines {
		// A library may print a figure as it checks an allocation, and so before it counts it.
		// Such an early figure can be right, and cannot be held against it.
		var all memoryFigures
		for _, w := range peers {
			if bytes, reported := line.memory[w]; reported {
				all = append(all, memoryFigure{worker: w, reported: bytes})
			}
		}
		for _, f := range all {
			if all.fault() != noMemoryFault && !line.late[f.worker] {
				delete(line.memory, f.worker)
				line.tooEarly = true
			}
		}
		c.judgeMemory(line.reporter, peers)
		c.judgeUtilization(line.reporter, peers)
	}
}

func (l *libraryReporter) conclude() result.Finding {
	const next = "See that logs/workers.log has lines that the pattern matches " +
		"(HAMi-core needs LIBCUDA_LOG_LEVEL=3), and give a phase of 5 seconds or more " +
		"with workers of different sizes in the main container."
	var all evidence
	var names []string
	// least has the phases in which every kind of line was judged.
	var least reporter
	for _, line := range l.lines {
		for _, found := range line.faults {
			all.fail(line.line+found.kind, found.sentence, blameLibrary)
		}
		why := line.whyUnsettled()
		why.next = next
		if why.given() && line.tooEarly {
			why = reason{
				line.name + " gave figures only while the workers were still taking their memory",
				"Give the phase 10 seconds or more, and use lines that the library goes on printing.",
			}
		}
		if why.given() {
			all.blocker = cmp.Or(all.blocker, why)
		}
		if line.givesMemory {
			phases := line.memoryPhases
			least.memoryPhases = min(cmp.Or(least.memoryPhases, phases), phases)
		}
		if line.givesUtilization {
			phases := line.utilizationPhases
			least.utilizationPhases = min(cmp.Or(least.utilizationPhases, phases), phases)
		}
		if line.line != "" {
			names = append(names, strconv.Quote(line.line))
		}
	}
	all.judged = confirmingPolls * (least.memoryPhases + least.utilizationPhases)
	summary := fmt.Sprintf("%s's %s", l.name, words.List(least.matched(), "and its"))
	if len(names) > 0 {
		summary += ", in its " + words.List(names, "and") + " lines"
	}
	noneFound := reason{"no figure of " + l.name + " was found in the workers' output", next}
	f := all.finding(catalog.AgentAccuracyCheck, l.name, summary+".", noneFound)
	f.Samples = least.memoryPhases + least.utilizationPhases
	return f
}
