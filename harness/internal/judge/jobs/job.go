package jobs

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// standing is what one job shows.
type standing int

const (
	// short is too short to judge.
	short standing = iota
	level
	// unclear is neither shown level, nor grows more than one of this many jobs may by chance.
	unclear
	// suspect grows, but not surely enough for a leak.
	suspect
	leaking
	// full climbed to the limit and ended there.
	full
)

// Job is a stretch of a log, with the detector's outcome for it.
type Job struct {
	// From and To are the hours of its first and last samples.
	From, To float64
	// Idle is set for a stretch between jobs.
	Idle bool
	// Peak is its highest sample.
	Peak float64
	trend.Outcome

	standing standing
	// samples are all that it has, and steady those that were judged.
	samples, steady fit.Points
}

// Hours is how long it lasted.
func (j *Job) Hours() float64 { return j.To - j.From }

func (l *gpuLog) newJob(s stretch) *Job {
	samples := l.samples.Slice(s.from, s.to)
	return &Job{
		From:    samples.T[0],
		To:      samples.End(),
		Idle:    s.idle,
		Peak:    slices.Max(samples.Y),
		samples: samples,
		steady:  s.withoutExit(),
	}
}

// judgeJob spares a job that is plainly level the fit, unless fitted is set.
func (l *gpuLog) judgeJob(s stretch, fitted bool) *Job {
	j := l.newJob(s)
	switch {
	case s.teeth > 0:
		l.judgeTeeth(j, s)
	case s.ending == endsInFall && l.fillsGPU(j.samples):
		j.standing = full
		j.Outcome = l.climbOf(j)
	case s.isShort() || l.isLoading(j, s.ending):
	case !fitted && l.passesUnfitted(j):
		j.standing = level
	default:
		j.Outcome = l.fit(j.steady, s.ending)
		j.standing = l.standingOf(j, l.tries)
		if j.endedAsItLoaded(s.ending) {
			j.standing = min(j.standing, suspect)
		}
	}
	return j
}

// fit runs the detector on some of the log's samples, as those of one process.
func (l *gpuLog) fit(samples fit.Points, end ending) trend.Outcome {
	o := trend.Judge(l.part(samples), l.partOptions())
	if end == endsWithLog && (o.Verdict == trend.Leak || o.Creeping) {
		o.ToLimit = trend.Forecast(fit.Last(samples.Y), l.series.Limit, *o.PerHour)
	}
	return o
}

func (l *gpuLog) part(samples fit.Points) series.Series {
	return series.Series{
		Metric:      l.series.Metric,
		Hours:       samples.T,
		Values:      samples.Y,
		Quantum:     l.series.Quantum,
		Totals:      l.totalsAt(samples.T),
		WarmUpRises: loadingRises,
	}
}

func (l *gpuLog) partOptions() trend.Options {
	return trend.Options{Budget: l.options.Budget, Log: true, Tries: l.tries}
}

// totalsAt picks the log's running totals at some of its hours.
func (l *gpuLog) totalsAt(hours []float64) map[catalog.TriggerName][]float64 {
	if len(l.series.Totals) == 0 {
		return nil
	}
	indexes := make([]int, len(hours))
	for i, hour := range hours {
		indexes[i], _ = slices.BinarySearch(l.series.Hours, hour)
	}
	picked := map[catalog.TriggerName][]float64{}
	for trigger, totals := range l.series.Totals {
		if len(totals) == len(l.series.Hours) {
			picked[trigger] = series.Pick(totals, indexes)
		}
	}
	return picked
}

// standingOf weighs a fitted job's growth against the number of those that had the chance to grow.
func (l *gpuLog) standingOf(j *Job, tries int) standing {
	if j.Verdict == trend.Stable {
		return level
	}
	rises := lateRises(j.steady)
	byChance := float64(tries) * cacheChance(len(rises))
	if j.Verdict == trend.Leak && isRegular(j.steady) {
		byChance = float64(tries-1) * cacheChance(len(rises)) * regularChance
	}
	// Noise makes lasting rises too, so the detector must have seen them.
	seen := j.Rule == trend.FewSteps || j.PerHour != nil && j.PerHour.Low > 0
	grew := seen && floats.Sum(rises) > leastLeak(l.series, j.Level)
	switch {
	case j.Verdict == trend.Leak && byChance <= alarmChance:
		return leaking
	case j.Verdict == trend.Leak && byChance <= sureChance, grew && byChance <= suspectChance:
		return suspect
	}
	return unclear
}

// passesUnfitted gives its figures to a job whose last half is plainly level: apart from
// one step, it spans less than the least leak, or it jitters within the stable margin.
func (l *gpuLog) passesUnfitted(j *Job) bool {
	late := lastHalf(j.steady)
	low := late.Min()
	spread := slices.Max(late.Y) - low
	bound := (spread + l.series.Quantum) / late.Span()
	budget := l.options.Budget.PerHour
	overBudget := l.hasEventBudget || budget > 0 && bound > budget
	least, stableMargin := trend.Margins(l.series, low)
	if overBudget || spread > edgeShare*low+leastJob {
		return false
	}
	jitter := spread - largestMove(late.Y)
	if jitter > least && (jitter > stableMargin || l.mayGrow(j.steady, least)) {
		return false
	}
	j.Outcome = trend.Outcome{Verdict: trend.Stable, Level: low, RulesOut: bound}
	return true
}

// mayGrow reports late growth that a fit could make more of than chance.
func (l *gpuLog) mayGrow(samples fit.Points, least float64) bool {
	rises := lateRises(samples)
	return floats.Sum(rises) > least && (float64(l.tries)*cacheChance(len(rises)) <= sureChance || isRegular(samples))
}

// risesFromLittle reports a job that still rises at its end, and took most of its memory on the way, as in loading.
func (j *Job) risesFromLittle() bool {
	y := j.samples.Y
	return y[0] <= loadedShare*fit.Last(y) && fit.Last(y)-y[len(y)*3/4-1] > idleDrift
}

// isLoading reports such a rise that is cut off before it can level: by the job's
// next allocation, or by the end of a log that has other jobs to judge.
func (l *gpuLog) isLoading(j *Job, end ending) bool {
	return j.risesFromLittle() && j.Hours() <= loadingHours && (end == endsInRise || end == endsWithLog && l.tries > 1)
}

// endedAsItLoaded reports such a rise in a job that was soon over. It may have leaked fast, or had little to do.
func (j *Job) endedAsItLoaded(end ending) bool {
	return end == endsInFall && j.Hours() <= briefHours && j.risesFromLittle()
}
