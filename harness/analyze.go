package harness

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// LogOptions override what would be recognised in a log. The zero value overrides nothing.
type LogOptions struct {
	Format       string
	TimeColumn   string // a header name, or a number from 1
	NameColumn   string
	ValueColumns []string
	Unit         string        // of values
	TimeUnit     string        // of elapsed times that carry none
	DateOrder    string        // dmy or mdy
	Decimal      string        // point or comma
	Interval     time.Duration // between the rows of a log with no times
	Triggers     []string      // the columns of running totals, in place of those that would be recognised
}

// Analyze judges memory logs; the file "-" is stdin. A file that cannot be read
// is a source with an error, and makes the result incomplete. A budget for
// events that none of the logs counts is an error.
func Analyze(files []string, stdin io.Reader, reading LogOptions, judging JudgeOptions) (*result.Result, error) {
	options := logs.Options(reading)
	if err := options.Validate(); err != nil {
		return nil, err
	}
	budget, err := newLogBudget(judging.Budget)
	if err != nil {
		return nil, err
	}
	out := &result.Result{Version: result.Version, Complete: true, Findings: []result.Finding{}}
	for _, name := range files {
		log, err := readLog(name, stdin, options)
		if err != nil {
			out.Sources = append(out.Sources, result.Source{Name: name, Error: err.Error()})
			out.Complete = false
			continue
		}
		out.Sources = append(out.Sources, sourceOfLog(name, log))
		budget.addTotals(log.Series)

		chartPoints := leak.ChartPoints(len(files) * len(log.Series))
		if judging.AllSamples {
			chartPoints = 0
		}
		hasMainMetric := subjectsWithMainMetric(log.Series)
		hasMemory := slices.ContainsFunc(log.Series, func(s series.Series) bool { return s.Metric == catalog.Memory })
		for _, s := range log.Series {
			var finding result.Finding
			var chart result.Series
			c := caseOfLog(name, s, budget.forSeries(s), judging.Limit, hasMemory)
			crash, crashed := checks.GuardSeries(s.Subject, s.Metric, func() {
				if len(reading.Triggers) == 0 {
					c = budget.coverTotals(c)
				}
				finding, chart = judgeLogSeries(c, chartPoints)
			})
			if crashed {
				crash.Source = name
				out.Findings = append(out.Findings, crash)
				continue
			}
			// A count beside memory is advisory, as in a run. On its own it is all
			// there is, and a pass that rests on nothing would be a false one.
			finding.Advisory = s.Metric.Describe().Advisory && hasMainMetric[s.Subject]
			out.Findings = append(out.Findings, finding)
			out.Series = append(out.Series, chart)
			if atLimit, reached := leak.JudgeLimit(c); reached {
				out.Findings = append(out.Findings, atLimit)
			}
		}
	}
	if err := budget.check(out.Sources); err != nil {
		return nil, err
	}
	out.Verdict = checks.Overall(out.Findings)
	if out.Verdict == result.Pass && !out.Complete {
		out.Verdict = result.Inconclusive
	}
	return out, nil
}

func readLog(name string, stdin io.Reader, options logs.Options) (*logs.Log, error) {
	if name == "-" {
		return logs.Read(stdin, options)
	}
	file, err := os.Open(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err // the source already has the name
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("it is a directory; to judge a run's, use gpusoak report")
	}
	return logs.Read(file, options)
}

func sourceOfLog(name string, log *logs.Log) result.Source {
	return result.Source{
		Name:    name,
		Format:  log.Format,
		Columns: log.Columns,
		Unit:    log.Unit,
		Samples: log.Samples,
		Skipped: log.Skipped,
		Notes:   log.Notes,
	}
}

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
