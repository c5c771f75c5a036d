// Package jobs judges a log of GPU memory in which jobs start and end. Taken as one series, such a log
// shows only their sizes. So it is cut into stretches of work, each of which the detector in package trend
// judges apart, and the idle floor between them. It knows no wording.
package jobs

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// Outcome is the judgement of a log. Its figures are those of Main, or else of the floor or the short jobs.
type Outcome struct {
	trend.Outcome
	// Main is the job that the verdict is about, or for a pass the largest of the longer ones. It may be nil.
	Main *Job
	// Others are the jobs besides Main that leak, or for an inconclusive log that may. The worst is first.
	Others []*Job
	// Short are the jobs that were too short to judge, and Unclear those that were judged and not settled.
	Short, Unclear []*Job
	// Jobs counts them all, Passed those that pass, and Bounded those of them for which RulesOut holds.
	Jobs, Passed, Bounded int
	Floor                 Floor
}

// gpuLog is a series that is being judged. It is the evidence for the rules.
type gpuLog struct {
	series  series.Series
	options trend.Options
	samples fit.Points
	// hasEventBudget is set when only a fit can show that a job is within the budget.
	hasEventBudget bool
	// tries counts the jobs that are long enough to judge, and workSamples the samples of all jobs.
	tries, workSamples int

	// jobs are in order of time. Wider has the sessions and the idle stretches that grew.
	jobs, wider []*Job
	floor       Floor
	// idleWanders is set when the idle level moves by itself, as it does under a desktop.
	idleWanders bool
}

// Judge gives false for a log of one stretch of work, which is for trend.Judge. It does not change its arguments.
func Judge(s series.Series, options trend.Options) (Outcome, bool) {
	samples := fit.Clean(s.Hours, s.Values)
	if samples.Len() < trend.FewestSamples {
		return Outcome{}, false
	}
	edges := findEdges(samples, s)
	if len(edges) == 0 && !IsUnused(s) {
		return Outcome{}, false
	}
	if s.Quantum <= 0 {
		s.Quantum = samples.Divisor(catalog.MiB)
	}
	l := &gpuLog{series: s, options: options, samples: samples}
	l.hasEventBudget = !catalog.Budget{PerEvent: options.Budget.PerEvent}.IsZero()
	stretches := cut(samples, edges, s.Restarts)
	if s.Anonymous {
		markIdle(stretches, samples)
	} else {
		for i := range stretches {
			stretches[i].idle = stretches[i].high <= mostUnused
		}
	}
	all := sessions(stretches)
	l.judgeJobs(all)
	l.judgeWider(all)

	o := l.decide()
	o.Samples = samples.Len()
	o.Outcome = trend.WithCaveats(o.Outcome, s, options)
	return o, true
}

// IsUnused reports a series of GPU memory that shows no job, and no growth either.
func IsUnused(s series.Series) bool {
	samples := fit.Clean(s.Hours, s.Values)
	if samples.Len() == 0 {
		return true
	}
	peak := slices.Max(samples.Y)
	return peak <= mostUnused && fit.Last(samples.Y)-samples.Y[0] <= leastLeak(s, peak)
}

// judgeJobs judges each job of the sessions, and the floor between them.
func (l *gpuLog) judgeJobs(sessions [][]stretch) {
	var all []stretch
	for _, session := range sessions {
		all = append(all, jobsOf(session, l.samples)...)
	}
	work := slices.DeleteFunc(slices.Clone(all), func(s stretch) bool { return s.idle })
	for _, s := range work {
		l.workSamples += s.count()
		if !s.isShort() {
			l.tries++
		}
	}
	l.tries = max(l.tries, 1)
	for _, s := range work {
		l.jobs = append(l.jobs, l.judgeJob(s, l.tries <= fittedJobs))
	}
	if l.series.Anonymous {
		l.floor = l.judgeFloor(troughsOf(all))
	}
}

// having gives the jobs with a standing, the longest first.
func (l *gpuLog) having(s standing) []*Job { return withStanding(l.jobs, s) }

func withStanding(jobs []*Job, s standing) (found []*Job) {
	for _, j := range jobs {
		if j.standing == s {
			found = append(found, j)
		}
	}
	slices.SortStableFunc(found, func(a, b *Job) int { return cmp.Compare(b.samples.Len(), a.samples.Len()) })
	return found
}

// leastLeak is the least growth that is a leak at some level.
func leastLeak(s series.Series, level float64) float64 {
	least, _ := trend.Margins(s, level)
	return least
}

// samplesOf counts the samples of some jobs.
func samplesOf(jobs []*Job) (count int) {
	for _, j := range jobs {
		count += j.samples.Len()
	}
	return count
}

// holdHalf reports whether some jobs hold half of the work.
func (l *gpuLog) holdHalf(jobs []*Job) bool {
	return len(jobs) > 0 && 2*samplesOf(jobs) >= l.workSamples
}
