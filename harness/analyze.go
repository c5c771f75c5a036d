package harness

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/result"
)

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

		judge := logJudge{
			source:        name,
			budget:        budget,
			limit:         judging.Limit,
			triggersGiven: len(reading.Triggers) > 0,
		}
		if !judging.AllSamples {
			judge.chartPoints = leak.ChartPoints(len(files) * len(log.Series))
		}
		findings, charts := judge.all(log.Series)
		out.Findings = append(out.Findings, findings...)
		out.Series = append(out.Series, charts...)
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
