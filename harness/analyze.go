package harness

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/convert"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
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
}

// Analyze judges memory logs; the file "-" is stdin. A file that cannot be read
// is a source with an error, and makes the result incomplete.
func Analyze(files []string, stdin io.Reader, reading LogOptions, judging JudgeOptions) (*result.Result, error) {
	options := logs.Options(reading)
	if err := options.Validate(); err != nil {
		return nil, err
	}
	out := &result.Result{Version: result.Version, Complete: true, Findings: []result.Finding{}}
	for _, name := range files {
		log, err := readLog(name, stdin, options)
		if err != nil {
			out.Sources, out.Complete = append(out.Sources, result.Source{Name: name, Error: err.Error()}), false
			continue
		}
		out.Sources = append(out.Sources, result.Source{
			Name: name, Format: log.Format, Columns: log.Columns, Unit: log.Unit, Samples: log.Samples, Skipped: log.Skipped, Notes: log.Notes,
		})
		points := leak.ChartPoints(len(files) * len(log.Series))
		if judging.AllSamples {
			points = 0
		}
		for _, s := range log.Series {
			finding, chart := judgeLogged(name, s, judging, points)
			// A count beside memory is advisory, as in a run. On its own it is all
			// there is, and a pass that rests on nothing would be a false one.
			finding.Advisory = finding.Metric != result.Memory && slices.ContainsFunc(log.Series, func(other logs.Series) bool {
				return other.Name == s.Name && result.Metric(other.Metric) == result.Memory
			})
			out.Findings, out.Series = append(out.Findings, finding), append(out.Series, chart)
		}
	}
	if out.Verdict = checks.Overall(out.Findings); out.Verdict == result.Pass && !out.Complete {
		out.Verdict = result.Inconclusive
	}
	return out, nil
}

func readLog(name string, stdin io.Reader, options logs.Options) (*logs.Log, error) {
	if name == "-" {
		return logs.Read(stdin, options)
	}
	file, err := os.Open(name)
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return nil, pathErr.Err // the source has the name
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("it is a directory; to judge a run's, use gpusoak report")
	}
	return logs.Read(file, options)
}

func judgeLogged(source string, s logs.Series, options JudgeOptions, points int) (result.Finding, result.Series) {
	// In place: a log can have millions of rows.
	for _, times := range [][]float64{s.Seconds, s.Restarts} {
		for i := range times {
			times[i] /= 3600
		}
	}
	c := leak.Case{Source: source, Log: true, LimitFrom: leak.Log, Series: series.Series{
		Subject: s.Name, Metric: catalog.MetricName(s.Metric), Start: s.Start,
		Hours: s.Seconds, Values: s.Values, Quantum: s.Quantum, Limit: s.Limit,
		Restarts: s.Restarts, Anonymous: !s.Identified,
		Totals: map[catalog.TriggerName][]float64{catalog.Process: s.Processes, catalog.Scrape: s.Scrapes},
	}}
	if c.Metric.Describe().Unit == catalog.Bytes {
		if c.Budget = convert.Budget(options.Budget); options.Limit > 0 {
			c.Series.Limit, c.LimitFrom = float64(options.Limit), leak.Given
		}
	}
	finding, fit := leak.Judge(c)
	chart, kept := leak.Chart(c, s.Seconds, s.Values, fit, points)
	if finding.Trigger != nil {
		totals := c.Totals[catalog.TriggerName(finding.Trigger.Name)]
		if totals != nil && !slices.ContainsFunc(totals, math.IsNaN) {
			chart.Events = series.Pick(totals, kept)
		}
	}
	return finding, chart
}
