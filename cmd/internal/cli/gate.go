package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// The exit codes of --bisect beside 0 and 1, as git bisect run reads them.
const (
	ExitSkip = 125
	// ExitAbort stops the bisection with nothing marked.
	ExitAbort = 128
	// ExitInterrupted does too, and is what a shell gives for Ctrl-C.
	ExitInterrupted = 130
)

// BindOnly adds --only.
func (o *Output) BindOnly(cmd *cobra.Command) {
	cmd.Flags().Var(&o.Only, "only",
		"let only these findings, and run-valid, decide the exit code, as leak or leak:memory; may be repeated")
	Complete(cmd, "only", gate.Choices())
}

// BindBisect adds --bisect.
func (o *Output) BindBisect(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.Bisect, "bisect", false,
		"exit for git bisect run: 0 good, 1 bad, 125 if it does not start or cannot be judged, 128 to stop")
}

// RefuseInconclusive gives an error if --inconclusive is one of the values that another flag cannot go with.
func (o *Output) RefuseInconclusive(flag, why string, values ...string) error {
	if slices.Contains(values, o.inconclusive) {
		return fmt.Errorf("%s cannot go with --inconclusive %s: %s", flag, o.inconclusive, why)
	}
	return nil
}

// gated reports whether something other than the verdict decides the exit code.
func (o *Output) gated() bool { return o.Bisect || o.Only.Given() }

// DecideRun is for a run or an analysis.
func (o *Output) DecideRun(r *result.Result) gate.Decision {
	if o.Bisect {
		return o.Only.OfCommit(r)
	}
	return o.Only.OfRun(r)
}

// Outcome is how a command ends.
type Outcome struct {
	// Verdict is the one that Code follows.
	Verdict result.Verdict
	Code    int
	// Notice says what decided the code. It is empty when the report's verdict says it all.
	Notice string
	gate   *reports.Gate
}

// Outcome takes a report's verdict, and the decision that replaces it if the output is gated.
func (o *Output) Outcome(verdict result.Verdict, d gate.Decision) Outcome {
	if !o.gated() {
		return Outcome{Verdict: verdict, Code: o.code(verdict)}
	}
	out := Outcome{Verdict: d.Verdict, Code: o.code(d.Verdict)}
	if d.Unsupported && out.Code == ExitPass {
		out.Code = ExitInconclusive
	}
	name := "--only " + o.Only.String()
	switch {
	case o.Bisect:
		name = "--bisect"
		step := bisectSteps[d.Verdict]
		out.Code = step.code
		out.Notice = fmt.Sprintf("%s (exit code %d): %s", step.words, step.code, d.Reason)
	case d.Verdict != verdict || out.Code != o.code(verdict):
		const format = "the verdict is %s, but %s decides the exit code, which is %d: %s"
		out.Notice = fmt.Sprintf(format, verdict, name, out.Code, d.Reason)
	}
	out.gate = &reports.Gate{
		Name:    name,
		Verdict: d.Verdict,
		Summary: d.Reason,
		Counts:  func(f result.Finding) bool { return !d.Excused && o.Only.Takes(f) },
	}
	return out
}

// RunOutcome is Outcome for a run or an analysis.
func (o *Output) RunOutcome(r *result.Result) Outcome { return o.Outcome(r.Verdict, o.DecideRun(r)) }

// FleetOutcome is Outcome for a fleet.
func (o *Output) FleetOutcome(f *result.Fleet) Outcome {
	return o.Outcome(f.Verdict, o.Only.OfFleet(f))
}

var bisectSteps = map[result.Verdict]struct {
	code  int
	words string
}{
	result.Pass:         {ExitPass, "this commit is good"},
	result.Fail:         {ExitFail, "this commit is bad"},
	result.Inconclusive: {ExitSkip, "this commit is skipped"},
}
