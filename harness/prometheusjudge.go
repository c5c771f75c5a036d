package harness

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/prometheus"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// judgedOwner is the outcome for one pod or target.
type judgedOwner struct {
	name     string
	source   result.Source
	findings []result.Finding
	charts   []result.Series
	// err says why its series could not be read.
	err error
}

// judgeHistory reads and judges the owners side by side.
func judgeHistory(history *prometheus.History, judge logJudge, allSamples bool) (*result.Result, error) {
	if !allSamples {
		judge.chartPoints = leak.ChartPoints(history.Subjects)
	}
	judged := make([]judgedOwner, len(history.Owners))
	var totals sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, owner := range history.Owners {
		group.Go(func() error {
			judged[i] = judgeOwner(owner, judge, history.Hours, &totals)
			return nil
		})
	}
	_ = group.Wait() // none fails

	if !slices.ContainsFunc(judged, func(o judgedOwner) bool { return o.err == nil }) {
		return nil, fmt.Errorf("%s: %w", judge.source, judged[0].err)
	}
	out := &result.Result{
		Version:  result.Version,
		Complete: !history.Partial,
		Sources:  []result.Source{joinSources(judge.source, history.Notes, judged)},
	}
	for _, o := range judged {
		out.Findings = append(out.Findings, o.findings...)
		out.Series = append(out.Series, o.charts...)
	}
	if err := judge.budget.check(out.Sources); err != nil {
		return nil, err
	}
	excuseSpareGPUs(out.Findings)
	leak.SortWorstFirst(out.Findings, out.Series)
	out.Verdict = checks.Overall(out.Findings)
	if out.Verdict == result.Pass && !out.Complete {
		out.Verdict = result.Inconclusive
	}
	return out, nil
}

// judgeOwner holds the mutex while it tells the budget of the owner's running totals.
func judgeOwner(owner *prometheus.Owner, judge logJudge, historyHours float64, totals *sync.Mutex) judgedOwner {
	o := judgedOwner{name: owner.Name()}
	log, deaths, err := owner.Read()
	if err != nil {
		o.err = err
		if !errors.Is(err, formats.ErrNothingToJudge) {
			o.findings = []result.Finding{unreadFinding(judge.source, o.name, err)}
		}
		return o
	}
	totals.Lock()
	judge.budget.addTotals(log.Series)
	totals.Unlock()

	o.source = sourceOfLog(judge.source, log)
	o.findings, o.charts = judge.all(log.Series)
	for subject, died := range deaths {
		o.findings = leak.WithKills(o.findings, judge.source, subject, died.Kills)
		if died.LoopRestarts > 0 {
			o.findings = append(o.findings, crashLoopFinding(judge.source, subject, died.LoopRestarts))
		}
	}
	for _, s := range log.Series {
		excuseWarmUp(o.findings, s, historyHours)
	}
	return o
}

// joinSources says what all owners together were taken for.
func joinSources(name string, notes []string, judged []judgedOwner) result.Source {
	const mostNotes = 10
	all := result.Source{Name: name}
	var units, ownNotes, leftOut []string
	for _, o := range judged {
		if errors.Is(o.err, formats.ErrNothingToJudge) {
			leftOut = append(leftOut, o.name)
		}
		if o.err != nil {
			continue
		}
		all.Format = o.source.Format
		all.Samples += o.source.Samples
		all.Columns = append(all.Columns, o.source.Columns...)
		units = append(units, strings.Split(o.source.Unit, ", ")...)
		ownNotes = append(ownNotes, o.source.Notes...)
	}
	all.Columns = text.Distinct(all.Columns)
	all.Unit = strings.Join(text.Distinct(units), ", ")
	ownNotes = text.Distinct(ownNotes)
	all.Notes = slices.Concat(notes, ownNotes[:min(len(ownNotes), mostNotes)])
	if len(ownNotes) > mostNotes {
		all.Notes = append(all.Notes, words.Count(len(ownNotes)-mostNotes, "more note")+"; a narrower query shows them")
	}
	if len(leftOut) > 0 {
		all.Notes = append(all.Notes, "left out, with nothing that is judged: "+text.QuoteList(leftOut))
	}
	return all
}
