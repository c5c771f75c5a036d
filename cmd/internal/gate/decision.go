package gate

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Decision is the verdict that the exit code follows.
type Decision struct {
	Verdict result.Verdict
	// Reason says what decided it, as a clause. It may quote the user's text.
	Reason string
	// Unsupported is set when nothing supports a pass, so that --inconclusive cannot make it one.
	Unsupported bool
	// Excused is set when no finding counts, as the agent did not start.
	Excused bool
}

var passed = Decision{Verdict: result.Pass, Reason: "every finding that counts passes"}

func unsupported(reason string) Decision {
	return Decision{Verdict: result.Inconclusive, Reason: reason, Unsupported: true}
}

// decidedBy is the decision of a finding that did not pass.
func decidedBy(f result.Finding) Decision {
	name := selector{f.Check, f.Metric}.String()
	if f.Verdict == result.Fail {
		return Decision{Verdict: result.Fail, Reason: name + " fails for " + f.Subject}
	}
	reason := name + " is inconclusive for " + f.Subject + ": " + clause(f.Summary)
	return Decision{Verdict: result.Inconclusive, Reason: reason}
}

func clause(sentence string) string { return strings.TrimSuffix(sentence, ".") }

// on says which of several runs the decision is of.
func (d Decision) on(name string) Decision {
	if d.Verdict != result.Pass {
		d.Reason = "on " + name + ", " + d.Reason
	}
	return d
}

func (d Decision) severity() int {
	switch {
	case d.Verdict == result.Fail:
		return 3
	case d.Unsupported:
		return 2
	case d.Verdict != result.Pass:
		return 1
	}
	return 0
}

// worst gives the first of the most severe decisions.
func worst(decisions ...Decision) Decision {
	if len(decisions) == 0 {
		return unsupported("there is nothing to judge")
	}
	return slices.MaxFunc(decisions, func(a, b Decision) int { return a.severity() - b.severity() })
}
