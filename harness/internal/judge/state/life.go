package state

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

const (
	// SettledLife is how long a process must have run to be more than a step of a script.
	SettledLife = record.Millis(1000)
	// longestHelper is the life beyond which an end of unknown kind counts as a restart.
	longestHelper = record.Millis(60_000)
	// lifeSamples bounds the samples of one life, and mostLives the lives that are kept of one program.
	lifeSamples = 256
	mostLives   = 64
	// mostPrograms bounds the programs of one agent. Further ones are counted with another of the same fate.
	mostPrograms = 32
)

// life is a process from its start or its last exec.
type life struct {
	ticks       int
	first, last record.Millis
	peakBytes   int64
	mostFileKiB int64
	isWrapper   bool
	ended       bool
	// memory has the bytes that it holds. It is not kept while the process is the whole agent.
	memory series.Buffer
}

// Fate is what the end of a life says about the memory that it had gained.
type Fate int

const (
	// Finished is a helper that exited with 0 while the program that it served ran on.
	Finished Fate = iota
	// Doubtful is an end of unknown kind, or an exit with 0 of a program that only wrappers outlast.
	Doubtful
	// CutShort is an end by a signal, an error or an exec, or that of a worker that is recycled.
	CutShort
)

// Ending is how a life ended.
type Ending struct {
	PID     int
	Command string
	// At is when it was last seen.
	At, Lived record.Millis
	// Exit is nil if it is not known, or if Exec is set.
	Exit *record.Exit
	Exec bool
	// Main is set if it held more memory than the rest of the agent, wrappers apart.
	Main bool
	// Wrapped is set if every older process of the agent was a wrapper.
	Wrapped bool
}

// Program sums up the ended lives that had the same command and the same kind of end.
type Program struct {
	Fate  Fate
	First Ending
	Count int
	// Lived is the sum of those lives.
	Lived record.Millis
	// LastAt is when the latest was last seen.
	LastAt record.Millis

	key   string
	lives []series.Buffer // the latest
}

// WrappedStatus is what shows whether a wrapper has outlived its program.
type WrappedStatus struct {
	// LastProgram is the last tick that saw a process other than a wrapper, or zero.
	LastProgram record.Millis
	// LongestAbsence is the longest time between two such ticks.
	LongestAbsence record.Millis
	// LastEnding is that of the last program to end under wrappers alone. Its PID is zero if none did.
	LastEnding Ending
	// BriefFailure is the crash, or else the error, of a process that lived under a second. It may be nil.
	BriefFailure *record.Exit
	// BriefCrashes and BriefErrors count such ends, and LastBriefFailure is when the latest was.
	BriefCrashes, BriefErrors int
	LastBriefFailure          record.Millis
	// LastBriefSuccess is when such a process last exited with 0.
	LastBriefSuccess record.Millis
	// LastStart is when a process of any kind was last seen for the first time.
	LastStart record.Millis
}

// Programs gives the agent's lives that ended while the rest of it ran on.
func (a *Agent) Programs() []*Program { return slices.Clone(a.programs) }

// RunsAgain reports whether the agent has a live process with the program's command.
func (a *Agent) RunsAgain(program *Program) bool {
	return slices.ContainsFunc(a.processes, func(p *Process) bool {
		return p.IsLive() && commandKey(p.Command) == program.key
	})
}

// GaveWay reports whether another program has run since the last of these lives, as after a step of a start-up.
func (a *Agent) GaveWay(program *Program) bool {
	return slices.ContainsFunc(a.processes, func(p *Process) bool {
		return p.IsLive() && !p.life.isWrapper && p.life.first >= program.LastAt && commandKey(p.Command) != program.key
	})
}

// HasChildProgram reports whether a live process is neither the agent's first nor a wrapper.
func (a *Agent) HasChildProgram() bool {
	return slices.ContainsFunc(a.processes, func(p *Process) bool {
		return p.IsLive() && !p.isRoot && !p.life.isWrapper
	})
}

// Memory puts the program's latest lives end to end, with a restart at each joint.
func (p *Program) Memory() series.Series {
	s := series.Series{Metric: catalog.Memory}
	var end float64
	for _, life := range p.lives {
		hours, values := since(life, 0)
		if len(hours) < 2 {
			continue
		}
		start := end + hours[1] - hours[0]
		if len(s.Hours) > 0 {
			s.Restarts = append(s.Restarts, start)
		}
		for _, hour := range hours {
			end = start + hour - hours[0]
			s.Hours = append(s.Hours, end)
		}
		s.Values = append(s.Values, values...)
	}
	return s
}

// followLives adds a tick to the lives of the agent's processes.
func (a *Agent) followLives(now record.Millis) {
	if a.described.AllowRestarts {
		a.status.Recycling.aliveAt(now)
	}
	hasProgram := false
	for _, p := range a.processes {
		if !p.IsLive() {
			continue
		}
		if p.life.ticks == 0 {
			p.life.first = now
			a.status.Wrapped.LastStart = now
			p.life.memory.Most = lifeSamples
		}
		p.life.ticks++
		p.life.last = now
		p.life.peakBytes = max(p.life.peakBytes, p.Bytes())
		p.life.mostFileKiB = max(p.life.mostFileKiB, p.Reading[record.File])
		hasProgram = hasProgram || !p.life.isWrapper
	}
	if wrapped := &a.status.Wrapped; hasProgram {
		if wrapped.LastProgram > 0 {
			wrapped.LongestAbsence = max(wrapped.LongestAbsence, now-wrapped.LastProgram)
		}
		wrapped.LastProgram = max(now, 1)
	}
}

func (a *Agent) addBriefExit(now record.Millis, exit record.Exit) {
	wrapped := &a.status.Wrapped
	if exit.Succeeded() {
		wrapped.LastBriefSuccess = now
		return
	}
	// SIGPIPE is how the first commands of a pipeline end.
	if a.IsMeantEnd(exit) || exit.Signal == "SIGPIPE" {
		return
	}
	if exit.Crashed() {
		wrapped.BriefCrashes++
	} else {
		wrapped.BriefErrors++
	}
	wrapped.LastBriefFailure = now
	if wrapped.BriefFailure == nil || exit.Crashed() {
		wrapped.BriefFailure = &exit
	}
}

// endLife takes an ending with only its Exit or Exec set. A life ends once, however many rows tell of it.
func (a *Agent) endLife(p *Process, ending Ending) {
	if p.life.ended {
		return
	}
	p.life.ended = true
	a.passPagesOn(p)
	if p.life.ticks == 0 {
		return
	}
	ending = a.describeEnding(p, ending)
	if p.life.isWrapper {
		// A shell script may be the program itself.
		failed := ending.Exit != nil && !ending.Exit.Succeeded() && !ending.Exit.WasAskedToEnd()
		if failed && !p.isRoot && ending.Wrapped && ending.Lived >= SettledLife && runsScript(p.Command) {
			a.status.Wrapped.LastEnding = ending
		}
		return
	}
	// The record's events tell of a root's end.
	if p.isRoot && !ending.Exec {
		return
	}
	if ending.Lived < SettledLife && ending.Exit != nil {
		a.addBriefExit(ending.At, *ending.Exit)
	}
	fate := ending.fate()
	if p.pages.inherited && fate != CutShort {
		// A program that forks and lets the parent exit keeps its memory, so this is no new life.
		return
	}
	recycled := a.isRecycledWorker(ending)
	if recycled {
		fate = CutShort
		a.status.Recycling.Workers++
		a.status.Recycling.LastEnd = a.status.LastTick
	}
	if fate != CutShort {
		a.forgetGrowth(p)
	}
	if ending.Lived < SettledLife && (ending.Exit == nil || !ending.Exit.Crashed()) {
		return
	}
	if ending.Wrapped && !ending.Exec {
		a.status.Wrapped.LastEnding = ending
	}
	// Otherwise a leak that is killed again and again would look level.
	if fate == CutShort && ending.Main || recycled {
		a.restart(p.life.last + 1)
	}
	a.programOf(ending, fate).add(ending, p.life.memory)
}

func (a *Agent) describeEnding(p *Process, ending Ending) Ending {
	ending.PID = p.PID
	ending.Command = p.Command
	ending.At = p.life.last
	ending.Lived = p.life.last - p.life.first
	ending.Wrapped = true
	var otherBytes int64
	for _, other := range a.processes {
		if other.IsLive() && !other.life.isWrapper {
			otherBytes += other.Bytes()
			ending.Wrapped = ending.Wrapped && other.ID > p.ID
		}
	}
	ending.Main = p.life.peakBytes > otherBytes
	return ending
}

func (e Ending) fate() Fate {
	switch {
	case e.Exec:
		return CutShort
	case e.Exit == nil && e.Main && e.Lived >= longestHelper:
		return CutShort
	case e.Exit == nil:
		return Doubtful
	case !e.Exit.Succeeded():
		return CutShort
	case e.Wrapped:
		return Doubtful
	}
	return Finished
}

func (a *Agent) programOf(ending Ending, fate Fate) *Program {
	key := commandKey(ending.Command)
	isFull := len(a.programs) >= mostPrograms
	at := slices.IndexFunc(a.programs, func(p *Program) bool {
		return p.Fate == fate && p.First.kind() == ending.kind() && (p.key == key || isFull)
	})
	if at < 0 {
		at = len(a.programs)
		a.programs = append(a.programs, &Program{Fate: fate, First: ending, key: key})
	}
	return a.programs[at]
}

// endingKind is what the checks tell apart in an ending, beside its fate.
type endingKind struct{ exec, known, crashed, asked, succeeded bool }

func (e Ending) kind() endingKind {
	if e.Exit == nil {
		return endingKind{exec: e.Exec}
	}
	succeeded := e.Exit.Succeeded()
	asked := e.Exit.InOrder() && !succeeded
	return endingKind{known: true, crashed: e.Exit.Crashed(), asked: asked, succeeded: succeeded}
}

func (p *Program) add(ending Ending, memory series.Buffer) {
	p.Count++
	p.LastAt = ending.At
	p.Lived += ending.Lived
	if len(p.lives) == mostLives {
		p.lives = slices.Delete(p.lives, 0, 1)
	}
	p.lives = append(p.lives, memory)
}

// commandKey is the same for the lives of one program, whose later arguments and IDs may differ.
func commandKey(command string) string {
	const argumentsKept = 2
	name, rest, _ := strings.Cut(command, " ")
	arguments := strings.Fields(rest)
	arguments = slices.DeleteFunc(arguments[:min(len(arguments), argumentsKept)], func(word string) bool {
		// Only the last part of a path can be an ID.
		return strings.ContainsFunc(path.Base(word), unicode.IsDigit)
	})
	return name + " " + strings.Join(arguments, " ")
}
