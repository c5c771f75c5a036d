package harness

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/judge/jobs"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// logJudge judges the series of one log.
type logJudge struct {
	source string
	budget *logBudget
	limit  scenarios.Size
	// triggersGiven says that the user named the running totals.
	triggersGiven bool
	// chartPoints is about how many samples a chart keeps; zero keeps all.
	chartPoints int
}

// all gives the findings and the charts of some series. It changes nothing, so calls may run side by side.
func (j logJudge) all(all []series.Series) (findings []result.Finding, charts []result.Series) {
	hasMainMetric := subjectsWithMainMetric(all)
	hasMemory := slices.ContainsFunc(all, func(s series.Series) bool { return s.Metric == catalog.Memory })
	for _, s := range all {
		var finding result.Finding
		var chart result.Series
		c := caseOfLog(j.source, s, j.budget.forSeries(s), j.limit, hasMemory)
		crash, crashed := checks.GuardSeries(s.Subject, s.Metric, func() {
			if !j.triggersGiven {
				c = j.budget.coverTotals(c)
			}
			finding, chart = judgeLogSeries(c, j.chartPoints)
		})
		if crashed {
			crash.Source = j.source
			findings = append(findings, crash)
			continue
		}
		// A count beside memory is advisory, as in a run. On its own it is all
		// there is, and a pass that rests on nothing would be a false one.
		finding.Advisory = s.Metric.Describe().Advisory && hasMainMetric[s.Subject]
		// Nor does a spare GPU hold back a pass that the others have earned.
		if finding.Rule == string(jobs.NoJobs) && slices.ContainsFunc(all, isBusyGPU) {
			finding.Advisory = true
		}
		findings = append(findings, finding)
		charts = append(charts, chart)
		if atLimit, reached := leak.JudgeLimit(c); reached {
			findings = append(findings, atLimit)
		}
	}
	return findings, charts
}

func isBusyGPU(s series.Series) bool { return s.Metric == catalog.GPUMemory && !jobs.IsUnused(s) }

// subjectsWithMainMetric returns the set of subjects that have a metric which is not advisory.
func subjectsWithMainMetric(all []series.Series) map[string]bool {
	subjects := map[string]bool{}
	for _, s := range all {
		if !s.Metric.Describe().Advisory {
			subjects[s.Subject] = true
		}
	}
	return subjects
}

// caseOfLog gives a series of a log its budget and limit. A limit that
// the user gives is for GPU memory only if the log has no other memory.
func caseOfLog(source string, s series.Series, budget catalog.Budget, limit scenarios.Size, hasMemory bool) leak.Case {
	c := leak.Case{Series: s, Source: source, Log: true, LimitFrom: leak.Log}
	// The budget and the limit that a user gives are in bytes.
	if s.Metric.Describe().Unit == catalog.Bytes {
		c.Budget = budget
		if limit > 0 && (s.Metric == catalog.Memory || !hasMemory) {
			c.Limit = float64(limit)
			c.LimitFrom = leak.Given
		}
	}
	return c
}

// judgeLogSeries judges one series of a log, and thins it to about chartPoints; zero keeps all.
func judgeLogSeries(c leak.Case, chartPoints int) (result.Finding, result.Series) {
	finding, fit := leak.Judge(c)
	chart, kept := leak.Chart(c, c.Hours, c.Values, fit, chartPoints)
	if finding.Trigger != nil {
		if totals := c.Totals[catalog.TriggerName(finding.Trigger.Name)]; totals != nil {
			chart.Events = series.Pick(totals, kept)
		}
	}
	return finding, chart
}
