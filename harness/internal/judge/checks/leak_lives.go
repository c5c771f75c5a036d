package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// livedShare of the run is what a program's lives must add up to. One that is
	// there for less is a helper, and what it gains is most likely its start-up.
	livedShare = 0.25
	// fewestCutLives tell a leak that is cut short from a process that was killed as it started.
	fewestCutLives = 3
)

// reviewEndedLives judges, one program at a time, the processes that ended while the rest of an
// agent ran on. Their sum can be level although each grows. It reports whether it replaced the finding.
func (c *leakCheck) reviewEndedLives(agent *state.Agent, whole leak.Case, f *result.Finding) (replaced bool) {
	for _, program := range agent.Programs() {
		if float64(program.Lived) < livedShare*float64(c.run.Now()) {
			continue
		}
		judged := leak.Case{Series: program.Memory(), Budget: catalog.Budget{PerHour: whole.Budget.PerHour}}
		judged.Subject = agent.Name()
		judged.Level = whole.Level
		pooled, _ := c.detect(judged)
		mayLeak := pooled.Verdict == result.Inconclusive && pooled.PerHour != nil && pooled.PerHour.Low > 0
		if pooled.Verdict != result.Fail && !mayLeak {
			continue
		}
		growth := describeLives(program, pooled)
		switch {
		case f.Verdict == result.Fail:
			f.Details = append(f.Details, words.Sentence(growth))
		case program.Fate == state.Finished:
			f.Notes = append(f.Notes, words.Sentence(growth+", so that is no leak"))
		case program.Fate == state.CutShort && pooled.Verdict == result.Fail && program.Count >= fewestCutLives:
			pooled.Samples = f.Samples
			pooled.Details = append(pooled.Details, words.Sentence(growth))
			*f = pooled
			replaced = true
		case program.Fate == state.Doubtful && program.First.Exit == nil:
			withholdPass(f, reason{growth + ", and the record does not say whether it was killed",
				"Run gpusoak as root in the node's own namespaces, or on Linux 6.15 or later."})
		default:
			withholdPass(f, reason{growth, "Watch that program by itself, for longer than it lived here."})
		}
	}
	return replaced
}

// describeLives gives a clause.
func describeLives(program *state.Program, pooled result.Finding) string {
	first := program.First
	how := describeExit(first.Exit)
	if first.Exec {
		how = "started anew by exec"
	}
	life := program.Lived / record.Millis(program.Count)
	rate := words.Bytes(pooled.PerHour.Value)
	times := words.Count(program.Count, "time")
	const format = "its process %q grew by %s/h for about %s and then %s, %s"
	return fmt.Sprintf(format, shorten(first.Command), rate, duration(life), how, times)
}
