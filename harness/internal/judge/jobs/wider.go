package jobs

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// judgeWider looks for the growth that no one job shows.
func (l *gpuLog) judgeWider(sessions [][]stretch) {
	tries := 0
	for _, session := range sessions {
		if !session[0].idle {
			tries++
		}
	}
	for _, session := range sessions {
		var j *Job
		switch {
		case session[0].idle:
			j = l.judgeIdle(session[0])
		case len(session) > 1:
			j = l.judgeSession(session, tries)
		}
		if j != nil && j.standing >= suspect {
			l.wider = append(l.wider, j)
		}
	}
}

// judgeSession looks for growth that goes on through the stretches of a session, as that of one job
// with phases does, or of one that keeps a copy of its model at each reload. It is nil for none.
func (l *gpuLog) judgeSession(session []stretch, tries int) *Job {
	whole := spanning(session, l.samples)
	if whole.count() < 2*trend.FewestSamples {
		return nil
	}
	j := l.newJob(whole)
	steps := fit.FindStairs(j.steady, leastJob).Steps
	gradual := isGradual(j.steady, leastLeak(l.series, j.Peak))
	if !gradual && steps.Len() < fewestSteps || l.isLoading(j, whole.ending) || j.endedAsItLoaded(whole.ending) {
		return nil
	}
	j.Outcome = l.fit(j.steady, whole.ending)
	switch {
	case j.Verdict != trend.Leak:
		return nil
	case gradual || areAlike(steps.Y[steps.Len()-fewestSteps:]):
		j.standing = l.standingOf(j, tries)
	case 2*j.samples.Len() >= l.workSamples:
		j.standing = suspect
	}
	return j
}

// judgeIdle looks for growth within idle time. It is nil for none, and for what a desktop may do.
func (l *gpuLog) judgeIdle(s stretch) *Job {
	if s.high-s.low <= idleDrift || s.isShort() || !isGradual(s.steady, idleDrift) {
		return nil
	}
	return l.judgeJob(s, true)
}
