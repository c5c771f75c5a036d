package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// wholeRun is the subject of a finding that is about no agent or vantage.
const wholeRun = "run"

// reason is why something cannot be judged. The zero value is no reason.
type reason struct {
	// why is a clause, with no capital and no full stop.
	why string
	// next is a sentence on what would settle it.
	next string
}

func (r reason) given() bool { return r.why != "" }

// Overall is the verdict of a list of findings. An empty list is inconclusive.
func Overall(findings []result.Finding) result.Verdict {
	if len(findings) == 0 {
		return result.Inconclusive
	}
	verdict := result.Pass
	for _, f := range findings {
		if f.Accepted != "" {
			continue
		}
		if f.Verdict == result.Fail {
			return result.Fail
		}
		if f.Verdict == result.Inconclusive && !f.Advisory {
			verdict = result.Inconclusive
		}
	}
	return verdict
}

// runVerdict passes no run of which a part was not seen, even if every finding is accepted.
func runVerdict(run *state.Run, findings []result.Finding) result.Verdict {
	verdict := Overall(findings)
	if verdict == result.Pass && partUnseen(run).given() {
		return result.Inconclusive
	}
	return verdict
}

func partUnseen(run *state.Run) reason {
	switch {
	case !run.Complete():
		return reason{"the run did not reach its end", "Let the run finish."}
	case run.Damaged() || run.Truncated():
		return reason{"part of the record is lost", "Run it again."}
	}
	return reason{}
}

// settleFindings joins the checks' findings, withholds the passes of a run that
// was not seen whole, and marks the findings that the scenario accepts.
func settleFindings(run *state.Run, reports []report) []result.Finding {
	var settled []result.Finding
	for _, r := range reports {
		findings := slices.Clone(r.findings)
		// What a cut-off run proves still fails, but its end might have shown more.
		withholdPasses(findings, partUnseen(run))
		findings = settleAfterLoss(findings, run)
		for i := range findings {
			accept(&findings[i], run.Header().Accept)
		}
		settled = append(settled, findings...)
		settled = append(settled, r.crashes...)
	}
	return settled
}

func accept(f *result.Finding, acceptances []record.Acceptance) {
	if f.Verdict == result.Pass {
		return
	}
	for _, a := range acceptances {
		subjectMatches := a.Subject == "" || a.Subject == f.Subject
		metricMatches := a.Metric == "" || a.Metric == string(f.Metric)
		if a.Check == f.Check && subjectMatches && metricMatches {
			f.Accepted = a.Reason
		}
	}
}

// withhold makes a finding inconclusive, and keeps what it said. Its Rule stays,
// since that is still the rule by which the detector decided.
func withhold(f *result.Finding, r reason) {
	f.Verdict = result.Inconclusive
	f.Summary = fmt.Sprintf("Not settled, as %s. So far: %s", r.why, f.Summary)
	f.Next = r.next
	f.RulesOut = 0
}

// withholdPass does nothing unless the finding is a pass and there is a reason.
func withholdPass(f *result.Finding, r reason) {
	if f.Verdict == result.Pass && r.given() {
		withhold(f, r)
	}
}

func withholdPasses(findings []result.Finding, r reason) {
	for i := range findings {
		withholdPass(&findings[i], r)
	}
}

// withholdAll withholds failures too.
func withholdAll(findings []result.Finding, r reason) {
	for i := range findings {
		if findings[i].Verdict != result.Inconclusive {
			withhold(&findings[i], r)
		}
	}
}

func inconclusive(check, subject, summary, next string) result.Finding {
	return result.Finding{Check: check, Subject: subject, Verdict: result.Inconclusive, Summary: summary, Next: next}
}

// notJudged is the finding on a subject that could not be judged.
func notJudged(check, subject string, r reason) result.Finding {
	return inconclusive(check, subject, "Not judged: "+r.why+".", r.next)
}

// nothingJudged is the only finding of a check that could not be made at all.
func nothingJudged(check string, r reason) result.Finding {
	return inconclusive(check, wholeRun, "Nothing was judged: "+r.why+".", r.next)
}
