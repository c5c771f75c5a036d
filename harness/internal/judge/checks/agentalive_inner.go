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
	// wrapperStart is how long a wrapper may spend on steps of its own.
	wrapperStart = record.Millis(2000)
)

// judgeInnerProcesses looks at the processes that ended while the agent's first one ran
// on, which hides their end from whatever started it. A pass has only notes.
func judgeInnerProcesses(run *state.Run, agent *state.Agent) result.Finding {
	f := result.Finding{Verdict: result.Pass}
	abandoned := onlyWrappersLeft(run, agent)
	for _, program := range agent.Programs() {
		exit := program.First.Exit
		if exit == nil || program.Fate != state.CutShort || exit.WasAskedToEnd() {
			continue
		}
		text := describeEnds(agent, program)
		if isFatal(run, agent, program) || abandoned && program.First.Wrapped {
			return result.Finding{Verdict: result.Fail, Summary: text, Next: seeAgentLog}
		}
		f.Notes = append(f.Notes, text)
	}
	wrapped := agent.Status().Wrapped
	switch last := wrapped.LastEnding; {
	case abandoned && last.PID != 0:
		const format = "After %s, %s %s. Since then only its wrapper has run."
		f.Summary = fmt.Sprintf(format, duration(last.At), nameProcess(last.PID, last.Command), describeExit(last.Exit))
		f.Verdict = result.Fail
		f.Next = seeAgentLog
		if last.Exit != nil && last.Exit.Succeeded() {
			f.Verdict = result.Inconclusive
			f.Next = "If the wrapper starts it again after a pause, watch for several of those pauses."
		}
	case abandoned && wrapped.BriefFailure != nil:
		const format = "Only the wrapper %s went on running: a program that it started %s at once."
		f.Summary = fmt.Sprintf(format, agent.Name(), describeExit(wrapped.BriefFailure))
		f.Next = seeAgentLog
		if wrapped.BriefFailure.Crashed() {
			f.Verdict = result.Fail
		} else if wrapped.LastBriefSuccess <= agent.Status().FirstTick+wrapperStart {
			f.Verdict = result.Inconclusive
		}
	}
	if f.Verdict == result.Pass && wrapped.BriefFailure != nil && wrapped.BriefFailure.Crashed() {
		f.Notes = append(f.Notes, "A brief child process of "+agent.Name()+" "+describeExit(wrapped.BriefFailure)+".")
	}
	return f
}

// onlyWrappersLeft reports whether the agent has had nothing but wrappers for long, up to its last sample.
func onlyWrappersLeft(run *state.Run, agent *state.Agent) bool {
	status := agent.Status()
	absence := status.LastTick - status.Wrapped.LastProgram
	usual := max(absentFactor*status.Wrapped.LongestAbsence, state.ShortestGap)
	return absence > usual && float64(absence) > absentShare*float64(run.Now())
}

// isFatal tells the failure of the agent itself from that of a helper, or of a step of its start-up.
func isFatal(run *state.Run, agent *state.Agent, program *state.Program) bool {
	first := program.First
	switch {
	case first.Exit.Crashed():
		return first.Main || first.Lived >= state.SettledLife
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
