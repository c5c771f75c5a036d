package jobs

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// The names of the rules, which results carry.
const (
	JobFillsGPU      trend.Rule = "job-fills-gpu"
	LeakingJob       trend.Rule = "leaking-job"
	RisingIdleFloor  trend.Rule = "rising-idle-floor"
	LeakingSession   trend.Rule = "leak-across-jobs"
	LeakingShortJobs trend.Rule = "leaking-short-jobs"
	GrowingJob       trend.Rule = "growing-job"
	IdleFloorRose    trend.Rule = "idle-floor-rose"
	NoJobs           trend.Rule = "no-jobs"
	LevelJobs        trend.Rule = "level-jobs"
	UnclearJobs      trend.Rule = "unclear-jobs"
	ShortJobs        trend.Rule = "short-jobs"
)

// rules are tried in order. Each gives its figures and whether it holds, and the last always does.
var rules = []struct {
	name    trend.Rule
	verdict trend.Verdict
	try     func(*gpuLog) (Outcome, bool)
}{
	{JobFillsGPU, trend.Leak, (*gpuLog).fullJobs},
	{LeakingJob, trend.Leak, (*gpuLog).leakingJobs},
	{RisingIdleFloor, trend.Leak, (*gpuLog).leakingFloor},
	{LeakingSession, trend.Leak, (*gpuLog).leakingSessions},
	{LeakingShortJobs, trend.Leak, (*gpuLog).leakingShortJobs},
	{GrowingJob, trend.Inconclusive, (*gpuLog).suspectJobs},
	{IdleFloorRose, trend.Inconclusive, (*gpuLog).suspectFloor},
	{NoJobs, trend.Inconclusive, (*gpuLog).noJobs},
	{LevelJobs, trend.Stable, (*gpuLog).levelJobs},
	{UnclearJobs, trend.Inconclusive, (*gpuLog).unclearJobs},
	{ShortJobs, trend.Inconclusive, (*gpuLog).shortJobs},
}

func (l *gpuLog) decide() (o Outcome) {
	for _, rule := range rules {
		var holds bool
		if o, holds = rule.try(l); holds {
			o.Rule = rule.name
			o.Verdict = rule.verdict
			break
		}
	}
	if o.Verdict == trend.Inconclusive {
		o.Named = nil
		o.Candidates = nil
		o.ToLimit = nil
	}
	o.Jobs = len(l.jobs)
	o.Passed = len(l.having(level))
	o.Short = l.having(short)
	o.Unclear = l.having(unclear)
	o.Floor = l.floor
	return o
}

// about has the figures of the first of some jobs.
func about(jobs []*Job) (Outcome, bool) {
	if len(jobs) == 0 {
		return Outcome{}, false
	}
	return Outcome{Outcome: jobs[0].Outcome, Main: jobs[0], Others: jobs[1:]}, true
}

// worstFirst orders jobs by what they gained.
func worstFirst(jobs []*Job) []*Job {
	gain := func(j *Job) float64 {
		if j.PerHour == nil {
			return 0
		}
		return j.PerHour.Value * j.Hours()
	}
	slices.SortStableFunc(jobs, func(a, b *Job) int { return cmp.Compare(gain(b), gain(a)) })
	return jobs
}

func (l *gpuLog) fullJobs() (Outcome, bool) {
	o, holds := about(worstFirst(l.having(full)))
	o.Others = append(o.Others, worstFirst(l.having(leaking))...)
	return o, holds
}

// leakingJobs also takes jobs that chance could explain one by one, if they are most of the work.
func (l *gpuLog) leakingJobs() (Outcome, bool) {
	fitted := slices.DeleteFunc(slices.Clone(l.jobs), func(j *Job) bool {
		return j.Verdict != trend.Leak || j.standing != leaking && j.Hours() <= briefHours
	})
	if len(fitted) > 1 && l.holdHalf(fitted) {
		return about(worstFirst(fitted))
	}
	return about(worstFirst(l.having(leaking)))
}

func (l *gpuLog) leakingFloor() (Outcome, bool) {
	return Outcome{Outcome: l.floor.outcome}, l.floor.standing == leaking
}

func (l *gpuLog) leakingSessions() (Outcome, bool) {
	return about(worstFirst(withStanding(l.wider, leaking)))
}

// leakingShortJobs lays the jobs that are not settled apart over one another, as those of a crash loop.
func (l *gpuLog) leakingShortJobs() (Outcome, bool) {
	unsettled := slices.DeleteFunc(slices.Clone(l.jobs), func(j *Job) bool {
		return j.standing == level || j.Hours() <= briefHours
	})
	if !l.holdHalf(unsettled) {
		return Outcome{}, false
	}
	// The mean of jobs that each take a step or two may be a slope, so most must rise at every sample.
	var parts []fit.Points
	for _, j := range unsettled {
		if n := j.samples.Len(); n >= fewestRises && len(lastingRises(j.samples.Y)) == n-1 {
			parts = append(parts, j.samples)
		}
	}
	if 2*len(parts) <= len(unsettled) {
		return Outcome{}, false
	}
	pooled := trend.JudgeTogether(parts, l.series, l.options)
	return Outcome{Outcome: pooled}, pooled.Verdict == trend.Leak
}

func (l *gpuLog) suspectJobs() (Outcome, bool) {
	return about(worstFirst(append(l.having(suspect), withStanding(l.wider, suspect)...)))
}

func (l *gpuLog) suspectFloor() (Outcome, bool) {
	return Outcome{Outcome: l.floor.outcome}, l.floor.standing == suspect
}

func (l *gpuLog) noJobs() (Outcome, bool) {
	return Outcome{Outcome: trend.Outcome{Level: l.samples.Level()}}, len(l.jobs) == 0
}

// largestOfLonger takes jobs with the longest first. Two logs of the same jobs get the same one, though
// their longest may differ by a sample, so that their levels can be compared.
func largestOfLonger(jobs []*Job) *Job {
	largest := jobs[0]
	for _, j := range jobs {
		if 2*j.samples.Len() >= jobs[0].samples.Len() && j.Level > largest.Level {
			largest = j
		}
	}
	return largest
}

// levelJobs gives the figures of one job, and the widest bound among those that are most of the passing work.
func (l *gpuLog) levelJobs() (Outcome, bool) {
	passed := l.having(level)
	if !l.holdHalf(passed) {
		return Outcome{}, false
	}
	main := *largestOfLonger(passed)
	if main.PerHour == nil {
		if fitted := l.fit(main.steady, endsInFall); fitted.Verdict == trend.Stable {
			main.Outcome = fitted
		}
	}
	o := Outcome{Outcome: main.Outcome, Main: &main}
	slices.SortStableFunc(passed, func(a, b *Job) int { return cmp.Compare(a.RulesOut, b.RulesOut) })
	left := boundShare * float64(samplesOf(passed))
	for _, j := range passed {
		if left <= 0 && j.RulesOut > o.RulesOut {
			break
		}
		o.RulesOut = max(o.RulesOut, j.RulesOut)
		o.Bounded++
		left -= float64(j.samples.Len())
	}
	// A longer log would only have more jobs.
	o.NeedHours = 0
	return o, true
}

func (l *gpuLog) unclearJobs() (Outcome, bool) {
	jobs := l.having(unclear)
	if samplesOf(jobs) < samplesOf(l.having(short)) {
		return Outcome{}, false
	}
	return about(jobs[:min(len(jobs), 1)])
}

func (l *gpuLog) shortJobs() (Outcome, bool) {
	return Outcome{Outcome: trend.Outcome{Level: l.having(short)[0].Peak}}, true
}
