package checks

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// An agent that reaches under one part in slowParts of its speed gets advice.
const slowParts = 4

const pacesByWallClock = "pace itself by the time of day (try --fast-wall-clock)."

// pacerNouns name the events by which a speed was measured.
var pacerNouns = map[state.Pacer]string{
	state.ByPolls:       "polls",
	state.ByWaits:       "timers",
	state.ByAllocations: "allocations",
	state.ByTransfers:   "reads and writes",
}

// describeTrace is nil for an agent that was neither traced nor sped up.
func describeTrace(agent *state.Agent) *result.Trace {
	if !agent.Described().Trace && agent.Described().Speed <= 1 {
		return nil
	}
	trace := &result.Trace{Polls: int64(agent.Polls())}
	for _, way := range agent.Ways() {
		trace.Ways = append(trace.Ways, string(way))
	}
	calls, _ := agent.Calls()
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		trace.Calls = append(trace.Calls, result.CallCount{Name: name, Count: int64(calls[name])})
	}
	slices.SortStableFunc(trace.Calls, func(a, b result.CallCount) int { return cmp.Compare(b.Count, a.Count) })
	return trace
}

// describeSpeed is nil for an agent that was not to be sped up.
func describeSpeed(run *state.Run, agent *state.Agent) *result.Speed {
	described := agent.Described()
	if described.Speed <= 1 {
		return nil
	}
	speed := run.Speed(agent)
	evidence := "nothing showed its pace"
	switch speed.By {
	case state.Unmeasured:
	case state.ByTimeWaited:
		evidence = "that is by the time that it waited, as its own pace was too slow to be seen"
	default:
		const format = "it had %s %s a second, and %s at its own speed"
		evidence = fmt.Sprintf(format,
			catalog.Count.Format(speed.Fast), pacerNouns[speed.By], catalog.Count.Format(speed.Usual))
	}
	summary := fmt.Sprintf("%s ran %.3g times fast, of the %d asked for, so the run stands for %s of its own time: %s.",
		agent.Name(), speed.Reached, described.Speed, words.Hours(speed.Hours), evidence)
	switch {
	case speed.Reached == 1 && speed.ReadsWallClock:
		const format = "%s did not speed up, for all that shows: it woke more often, but may " + pacesByWallClock
		summary = fmt.Sprintf(format, agent.Name())
	case speed.ReadsWallClock:
		summary += " Those hours are wrong if its work did not keep up: it may " + pacesByWallClock
	case speed.Reached == 1 && described.FastWallClock:
		const format = "%s did not speed up: %s. It may be static, or wait for another program."
		summary = fmt.Sprintf(format, agent.Name(), evidence)
	case speed.Reached == 1:
		const format = "%s did not speed up: %s. It may be static, or " + pacesByWallClock
		summary = fmt.Sprintf(format, agent.Name(), evidence)
	case described.FastWallClock:
		summary += " Its time of day ran fast too, so what it asked NVML by time may have been answered wrongly."
	case slowParts*speed.Reached < float64(described.Speed):
		summary += " It may be short of CPU, or " + pacesByWallClock
	}
	reached := math.Round(100*speed.Reached) / 100
	return &result.Speed{Asked: described.Speed, Reached: reached, Hours: speed.Hours, Summary: summary}
}

// allowForTracer withholds a failure that the memory or the time that tracing takes may have caused.
func allowForTracer(agent *state.Agent, f result.Finding) result.Finding {
	if agent.Described().Trace {
		withhold(&f, reason{"tracing makes it larger and slower", "Run it without --trace."})
	}
	return f
}

// isTraceable reports a leak of something that takes memory, by an agent that was not traced.
func isTraceable(run *state.Run, f result.Finding) bool {
	holdsMemory := []result.Metric{result.Memory, result.SeriesCount, result.Mappings}
	agent := run.AgentNamed(f.Subject)
	leaks := f.Verdict == result.Fail && f.Accepted == "" && f.Check == catalog.LeakCheck
	return leaks && slices.Contains(holdsMemory, f.Metric) && agent != nil && !agent.Described().Trace
}

// adviseTracing gives a result the command that traces the first such agent.
func adviseTracing(out *result.Result, run *state.Run) {
	for i := range out.Findings {
		f := &out.Findings[i]
		if !isTraceable(run, *f) {
			continue
		}
		f.Next = strings.TrimSpace("To name the line that leaks, launch it with --trace. " + f.Next)
		out.Run.Trace = cmp.Or(out.Run.Trace, words.Shell(traceArguments(run, run.AgentNamed(f.Subject))))
	}
}

func traceArguments(run *state.Run, agent *state.Agent) []string {
	described := agent.Described()
	rerun := run.Header().Rerun
	if described.Launched && len(rerun) > 1 && (rerun[1] == "run" || rerun[1] == "watch") {
		end := slices.Index(rerun, "--")
		if end < 0 {
			end = len(rerun)
		}
		flags := slices.DeleteFunc(slices.Clone(rerun[:end]), func(word string) bool {
			return strings.HasPrefix(word, "--enforce-limit")
		})
		return slices.Concat(flags, []string{"--trace"}, rerun[end:])
	}
	// Only an agent that gpusoak launches can be traced.
	command := []string{"gpusoak", "watch", "--trace"}
	if run.ReadyWorkers() > 0 {
		command = []string{"gpusoak", "run", "agent-leak", "--trace"}
	}
	if run.Header().Simulated {
		command = append(command, "--driver", "sim")
	}
	if described.Scrape != "" {
		command = append(command, "--scrape", described.Scrape)
	}
	return slices.Concat(command, []string{"--"}, strings.Fields(cmp.Or(described.Command, "COMMAND")))
}
