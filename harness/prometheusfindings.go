package harness

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/jobs"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// crashLoopFinding is no failure, since the cause need not be memory.
func crashLoopFinding(source, subject string, restarts int) result.Finding {
	return result.Finding{
		Check:   catalog.AgentAliveCheck,
		Subject: subject,
		Source:  source,
		Verdict: result.Inconclusive,
		Summary: fmt.Sprintf("%s is in a crash loop: it restarted at least %d times in the last hour.",
			subject, restarts),
		Next: "kubectl describe pod and kubectl logs --previous say why.",
	}
}

// excuseWarmUp takes back the leak of a subject that was there for only a moment of the history. Every program
// grows as it starts, and a fleet always has some that just did, whose rates would head the list.
func excuseWarmUp(findings []result.Finding, s series.Series, historyHours float64) {
	const (
		warmUpHours = 1
		// A user who asks about a short time means it.
		momentShare = 0.1
	)
	if len(s.Hours) == 0 {
		return
	}
	hours := s.Hours[len(s.Hours)-1] - s.Hours[0]
	if hours >= min(warmUpHours, momentShare*historyHours) {
		return
	}
	for i, f := range findings {
		isItsLeak := f.Check == catalog.LeakCheck && f.Subject == s.Subject && f.Metric == result.Metric(s.Metric)
		if isItsLeak && f.Verdict == result.Fail {
			f.Verdict = result.Inconclusive
			f.Summary = fmt.Sprintf("Whether %s leaks %s is not settled: it grew, but was there for only %s, "+
				"which may all be warm-up.", s.Subject, s.Metric.Describe().Noun, words.Hours(hours))
			f.Next = "Ask again when it has run for longer, or for that time alone with --since and --until."
			f.Rule = ""
			f.Details = nil
			f.Limit = nil
			findings[i] = f
		}
	}
}

// unreadFinding keeps a subject that could not be read from passing unseen among a thousand others.
func unreadFinding(source, subject string, err error) result.Finding {
	return result.Finding{
		Check:   catalog.LeakCheck,
		Subject: subject,
		Source:  source,
		Verdict: result.Inconclusive,
		Summary: fmt.Sprintf("%s could not be judged: %v.", subject, err),
	}
}

// excuseSpareGPUs keeps the unused GPUs of a fleet from holding back a pass that busy ones elsewhere have earned.
func excuseSpareGPUs(findings []result.Finding) {
	isSpare := func(f result.Finding) bool { return f.Rule == string(jobs.NoJobs) }
	isBusy := func(f result.Finding) bool { return f.Metric == result.GPUMemory && !isSpare(f) }
	if !slices.ContainsFunc(findings, isBusy) {
		return
	}
	for i, f := range findings {
		findings[i].Advisory = f.Advisory || isSpare(f)
	}
}
