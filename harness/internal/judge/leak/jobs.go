package leak

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/judge/jobs"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// mostNamed is how many jobs a sentence names. It counts the rest.
const mostNamed = 3

// jobSummary writes the sentences of a finding on a GPU's log in which jobs start and end.
type jobSummary struct {
	summary
	log jobs.Outcome
}

// findingOnJobs gives one finding for all of a log's jobs, so that hundreds of them make no longer a report.
func findingOnJobs(c Case, o jobs.Outcome) result.Finding {
	o.Outcome = withFiniteFigures(o.Outcome)
	f := figures(c, o.Outcome)
	if o.Main != nil {
		f.Job = &result.LoggedJob{From: seconds(o.Main.From), To: seconds(o.Main.To)}
	}
	s := jobSummary{summary: newSummary(c, o.Outcome, f.Limit), log: o}
	switch o.Verdict {
	case trend.Leak:
		s.describeLeak(&f)
	case trend.Stable:
		s.describePass(&f)
	case trend.Inconclusive:
		s.describeDoubt(&f)
	}
	f.Details = append(f.Details, s.tally()...)
	return f
}

func (s jobSummary) describeLeak(f *result.Finding) {
	const findJob = "Find which program ran then: nvidia-smi --query-compute-apps logs each process. " +
		"To learn what drives the leak, run it under gpusoak watch."
	leaks := s.Subject + " " + s.phrases.grows
	main := s.log.Main
	f.Next = findJob
	switch s.Rule {
	case jobs.RisingIdleFloor:
		f.Summary = fmt.Sprintf("%s between jobs: %s, or %s%s.", leaks, s.floorRise(), s.hourly(), s.forecast())
		f.Next = "While no job runs, see with nvidia-smi which processes still hold memory. " +
			"If it lists none, look for them with fuser -v /dev/nvidia*."
	case jobs.LeakingShortJobs:
		f.Summary = fmt.Sprintf("%s in one short job after another: %s.", leaks, s.hourly())
		f.Details = []string{"Most of them grow from their start to their end."}
	case jobs.JobFillsGPU:
		f.Summary = fmt.Sprintf("%s in %s: %s, until it ended at %s, with a %s.", leaks, s.name(main),
			s.leakRate(), s.amount(main.Peak), limitName(s.metric.Unit, s.Limit, s.LimitFrom))
	default:
		f.Summary = fmt.Sprintf("%s in %s: %s%s.", leaks, s.name(main), s.leakRate(), s.forecast())
		f.Details = append([]string{words.Sentence(reason(s.Case, main.Outcome))}, s.doubts()...)
	}
	f.Details = append(f.Details, s.others("It also leaks")...)
}

func (s jobSummary) describePass(f *result.Finding) {
	where := "in " + s.name(s.log.Main)
	if s.log.Jobs > 1 {
		where = "in the largest of its longer jobs"
	}
	f.Summary = fmt.Sprintf("%s keeps its %s at about %s %s%s.",
		s.Subject, s.metric.Noun, s.amount(s.Level), where, s.bounds())
	if s.Creeping {
		f.Notes = append(f.Notes, s.creep()+", in "+s.name(s.log.Main)+".")
	}
	if s.log.Floor.Rises > 0 {
		f.Notes = append(f.Notes, words.Sentence(s.floorRise()))
	}
}

func (s jobSummary) describeDoubt(f *result.Finding) {
	var why string
	switch s.Rule {
	case jobs.NoJobs:
		why = "no job ran on it"
		f.Next = "Take a log while a job runs."
	case jobs.ShortJobs:
		why = "most of its work is in jobs that are too short to judge"
		f.Next = fmt.Sprintf("Take samples more often, or run longer jobs: each needs at least %d samples "+
			"after it has loaded, and a few dozen to be judged well.", trend.FewestSamples)
	case jobs.IdleFloorRose:
		why = s.floorRise() + ", which is too seldom or too slow to call a leak"
		f.Next = "Log a few more jobs, with idle time between them."
	case jobs.GrowingJob, jobs.UnclearJobs:
		why, f.Next = s.doubtOfJob(s.log.Main)
		f.Details = s.others("It also grows")
	default:
		summarize(f, s.Case, s.Outcome)
		return
	}
	f.Summary = fmt.Sprintf("Whether %s %s is not settled: %s.", s.Subject, s.phrases.grows, why)
}

func (s jobSummary) doubtOfJob(j *jobs.Job) (why, next string) {
	why = "it grows, but as loading, a caching allocator or a row of ever larger jobs may"
	next = "Run that job again for longer, and log it by its PID with nvidia-smi --query-compute-apps."
	if j.Verdict == trend.Inconclusive {
		why = reason(s.Case, j.Outcome)
		if s.NeedHours > 0 {
			next = fmt.Sprintf("It would take a job of about %s to settle it.", words.Hours(s.NeedHours))
		} else {
			alone := s.summary
			alone.Outcome = j.Outcome
			next = alone.afterInconclusive()
		}
	}
	why = "in " + s.name(j) + ", " + why
	if s.PerHour != nil {
		why += "; the trend is " + s.hourly()
	}
	return why, next
}

// floorRise is a clause.
func (s jobSummary) floorRise() string {
	floor := s.log.Floor
	text := fmt.Sprintf("what is left when a job ends rose from %s to %s", s.amount(floor.First), s.amount(floor.Last))
	if floor.Rises > 0 {
		text += " in " + words.Count(floor.Rises, "step")
	}
	return text
}

// others is a sentence on the jobs that are like the main one, or none.
func (s jobSummary) others(opening string) []string {
	if len(s.log.Others) == 0 {
		return nil
	}
	return []string{opening + " in " + s.list(s.log.Others, func(j *jobs.Job) string {
		if j.PerHour == nil {
			return s.name(j)
		}
		return fmt.Sprintf("%s (%s/h)", s.name(j), s.amount(j.PerHour.Value))
	}) + "."}
}

func (s jobSummary) list(all []*jobs.Job, describe func(*jobs.Job) string) string {
	items := make([]string, len(all))
	for i, j := range all[:min(len(all), mostNamed)] {
		items[i] = describe(j)
	}
	return words.Some(items, mostNamed)
}

// tally says what became of the jobs and of the idle floor, where the summary has not.
func (s jobSummary) tally() (sentences []string) {
	o := s.log
	if o.Jobs > 1 {
		text := fmt.Sprintf("Of its %d jobs, %d held level", o.Jobs, o.Passed)
		if o.Verdict == trend.Stable && o.Bounded < o.Passed {
			text += fmt.Sprintf(", and the bound is for %d of those", o.Bounded)
		}
		sentences = append(sentences, text+".")
	}
	if len(o.Short) > 0 {
		sentences = append(sentences, "Too short to judge: "+s.list(o.Short, s.name)+".")
	}
	unclear := slices.DeleteFunc(slices.Clone(o.Unclear), func(j *jobs.Job) bool {
		return j == o.Main || slices.Contains(o.Others, j)
	})
	if len(unclear) > 0 {
		sentences = append(sentences, "Not settled: "+s.list(unclear, s.name)+".")
	}
	floorIsSaid := o.Rule == jobs.RisingIdleFloor || o.Rule == jobs.IdleFloorRose ||
		o.Verdict == trend.Stable && o.Floor.Rises > 0
	if o.Floor.Known && !floorIsSaid {
		sentences = append(sentences, fmt.Sprintf("When idle it held %s at first and %s at last.",
			s.amount(o.Floor.First), s.amount(o.Floor.Last)))
	}
	return sentences
}

// name gives a job by its times: those of the log if it has dates, and otherwise the time since it began.
func (s jobSummary) name(j *jobs.Job) string {
	noun := "the job"
	if j.Idle {
		noun = "the idle time"
	}
	since := func(hours float64) time.Duration { return time.Duration(hours * float64(time.Hour)) }
	if s.Start.IsZero() {
		return fmt.Sprintf("%s from %s to %s", noun, since(j.From).Round(time.Second), since(j.To).Round(time.Second))
	}
	from := s.Start.Add(since(j.From).Round(time.Millisecond))
	to := s.Start.Add(since(j.To).Round(time.Millisecond))
	layout := time.DateTime
	if from.Format(time.DateOnly) == to.Format(time.DateOnly) {
		layout = time.TimeOnly
	}
	return fmt.Sprintf("%s from %s to %s", noun, from.Format(time.DateTime), to.Format(layout))
}
