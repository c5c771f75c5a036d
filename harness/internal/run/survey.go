package run

import (
	"context"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/survey"
)

const (
	// Each function is repeated for this part of the run's length, within these bounds,
	// so that a run of a few seconds is not mostly its survey.
	repeatParts    = 10_000
	shortestRepeat = 200 * time.Microsecond
	longestRepeat  = 10 * time.Millisecond
)

// surveyCalls makes the calls of the nvml-calls check, from the observers' vantages that it judges. It
// comes after the last phase: no load disturbs the calls' latency, and they disturb no other check.
func (r *runner) surveyCalls(ctx context.Context) {
	if !slices.Contains(r.header.Checks, catalog.NVMLCallsCheck) {
		return
	}
	config := survey.Config{
		Start:  r.startObserver,
		GPUs:   r.gpus,
		Repeat: min(max(r.Scenario.Length()/repeatParts, shortestRepeat), longestRepeat),
		Append: r.appendSurvey,
	}
	for _, name := range record.SurveyedVantages(r.header.Vantages) {
		for _, supervisor := range r.observers {
			if supervisor.Vantage == name {
				config.Vantages = append(config.Vantages, survey.Vantage{Name: name, Process: supervisor.Process})
			}
		}
	}
	survey.Run(ctx, config)
}

// appendSurvey masks what quotes the child's output, which an injected library may write to.
func (r *runner) appendSurvey(row record.Row) {
	if fault := row.Survey.Fault; fault != nil {
		fault.Text = r.secrets.Mask(fault.Text)
	}
	if end := row.Survey.End; end != nil {
		end.Cut = r.secrets.Mask(end.Cut)
	}
	r.record.Append(row)
}
