package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// longestHelperFailure is the life beyond which an agent's largest process is no helper that merely failed.
	longestHelperFailure = record.Millis(10_000)
	// A wrapper has outlived its program once that has been gone for absentShare of
	// the run, and for absentFactor times as long as it ever was before.
	absentShare  = 0.1
	absentFactor = 2
	// loopEnds is how many bad ends make a loop.
	loopEnds = 5
	// wrapperStart is how long a wrapper may spend on steps of its own.
	wrapperStart = record.Millis(2000)
)

// judgeInnerProcesses looks at the processes that ended while the agent's first one ran
// on, which hides their end from whatever started it. A pass has only notes.
func judgeInnerProcesses(run *state.Run, agent *state.Agent) result.Finding {
	f := result.Finding{Verdict: result.Pass}
	for _, program := range agent.Programs() {
		exit := program.First.Exit
		if exit == nil || program.Fate != state.CutShort || agent.IsMeantEnd(*exit) {
			continue
		}
		text := describeEnds(agent, program)
		switch {
		case isFatal(run, agent, program):
			return result.Finding{Verdict: result.Fail, Summary: text, Next: seeAgentLog}
		case mayHaveBeenTheProgram(run, agent, program):
			f.Verdict = result.Inconclusive
			f.Summary = text
			f.Next = "If the first process only launches that one, the agent has died. " + seeAgentLog
		default:
			f.Notes = append(f.Notes, text)
		}
	}
	if onlyWrappersLeft(run, agent) {
		if abandoned := judgeWrappers(agent); abandoned.Verdict != result.Pass {
			return abandoned
		}
	}
	reviewBriefEnds(run, agent, &f)
	return f
}

// reviewBriefEnds looks for a program that its supervisor restarts too fast to be sampled.
func reviewBriefEnds(run *state.Run, agent *state.Agent, f *result.Finding) {
	status := agent.Status()
	wrapped := status.Wrapped
	if wrapped.BriefFailure == nil {
		return
	}
	times := words.Count(wrapped.BriefCrashes+wrapped.BriefErrors, "time")
	const format = "Child processes of %s ended badly within a second of their start, at least %s; one %s."
	text := fmt.Sprintf(format, agent.Name(), times, describeExit(wrapped.BriefFailure))
	goesOn := 2*wrapped.LastBriefFailure > run.Now()
	noneWorks := wrapped.LastBriefSuccess <= status.FirstTick+wrapperStart
	switch {
	case wrapped.BriefCrashes >= loopEnds:
		*f = result.Finding{Verdict: result.Fail, Summary: text, Next: seeAgentLog}
	case wrapped.BriefErrors >= loopEnds && goesOn && noneWorks:
		next := "If that is the program itself, or each of its collections, it does not work. " + seeAgentLog
		*f = result.Finding{Verdict: result.Inconclusive, Summary: text, Next: next}
	case wrapped.BriefCrashes > 0:
		f.Notes = append(f.Notes, text)
	}
}

// judgeWrappers takes an agent of which only wrappers are left. That is a dead
// program, or a script whose own steps are too brief to be sampled.
func judgeWrappers(agent *state.Agent) result.Finding {
	status := agent.Status()
	wrapped := status.Wrapped
	f := result.Finding{Verdict: result.Inconclusive, Next: seeAgentLog}
	switch last := wrapped.LastEnding; {
	case last.PID != 0:
		const format = "After %s, %s %s. Since then only its wrapper has run."
		f.Summary = fmt.Sprintf(format, duration(last.At), nameProcess(last.PID, last.Command), describeExit(last.Exit))
		lastStep := wrapped.LastBriefSuccess
		if last.Exit == nil {
			lastStep = max(lastStep, wrapped.LastStart)
		}
		switch {
		case last.Exit != nil && last.Exit.Succeeded():
			f.Next = "If the wrapper starts it again after a pause, watch for several of those pauses."
		case lastStep <= last.At+wrapperStart:
			f.Verdict = result.Fail
		}
	case wrapped.BriefFailure == nil:
		f.Verdict = result.Pass
	default:
		const format = "Of %s only a wrapper went on running: a program that it started %s at once."
		f.Summary = fmt.Sprintf(format, agent.Name(), describeExit(wrapped.BriefFailure))
		if wrapped.BriefFailure.Crashed() {
			f.Verdict = result.Fail
		} else if wrapped.LastBriefSuccess > status.FirstTick+wrapperStart {
			f.Verdict = result.Pass
		}
	}
	return f
}

// mayHaveBeenTheProgram reports a child that was there from the start, and that nothing
// has replaced. Its parent may be a launcher that is not known for one.
func mayHaveBeenTheProgram(run *state.Run, agent *state.Agent, program *state.Program) bool {
	first := program.First
	began := first.At - first.Lived - agent.Status().FirstTick
	wasThereFromStart := began <= max(wrapperStart, run.Now()/startParts)
	return wasThereFromStart && !first.Wrapped && program.Count == 1 && !agent.HasChildProgram()
}

// onlyWrappersLeft reports whether the agent has had nothing but wrappers for long, up to its last sample.
func onlyWrappersLeft(run *state.Run, agent *state.Agent) bool {
	status := agent.Status()
	absence := status.LastTick - status.Wrapped.LastProgram
	usual := max(absentFactor*status.Wrapped.LongestAbsence, state.ShortestGap)
	return absence > usual && float64(absence) > absentShare*float64(run.Now())
}

// isFatal tells the failure of the agent itself from that of a helper, or of a step of its start-up.
// A crash is fatal after a second's life, or in the process that held most of the memory. An error or
// a kill is fatal if wrappers start the main program again, if the program was restarted through half
// of the run, or if it was the main one for long.
func isFatal(run *state.Run, agent *state.Agent, program *state.Program) bool {
	first := program.First
	switch {
	case first.Exit.Crashed():
		return first.Main || first.Lived >= state.SettledLife
	case first.Wrapped && 2*program.LastAt < run.Now() && agent.GaveWay(program) && !agent.RunsAgain(program):
		return false
	case first.Wrapped && first.Main && (program.Count > 1 || agent.RunsAgain(program)):
		return true
	case program.Count > 1 && 2*program.Lived >= run.Now():
		return true
	}
	return first.Main && first.Lived >= longestHelperFailure
}

func describeEnds(agent *state.Agent, program *state.Program) string {
	first := program.First
	text := fmt.Sprintf("After %s, %s %s, while the rest of %s ran on",
		duration(first.At), nameProcess(first.PID, first.Command), describeExit(first.Exit), agent.Name())
	if program.Count > 1 {
		text += "; that program ended badly " + words.Count(program.Count, "time")
	}
	return text + "."
}

// describeExit completes "the process ...". It takes nil for an end of unknown kind.
func describeExit(exit *record.Exit) string {
	switch {
	case exit == nil:
		return "ended"
	case exit.Signal != "":
		return "was ended by " + exit.Signal
	}
	return fmt.Sprintf("exited with code %d", exit.Code)
}
