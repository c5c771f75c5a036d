// Package checks judges a record. It is pure: rows go in and a result comes out,
// with no clock and no I/O, in bounded memory, and a crash anywhere in it gives
// an inconclusive finding.
//
// Each check has a file of its name, in which it registers itself. It reads the
// rows and the shared state of package state, and returns a report. See check.go.
//
// The checks share three terms. A gap is a long pause in sampling, and gaps are
// serious when they cover over a tenth of the run. A run is nested when gpusoak was
// itself in a container's PID namespace, which hides the GPU's other tenants. A
// worker is steady, and so is held against NVML, from 0.3 s after it has its memory.
package checks

import (
	"iter"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Input is a stored run.
type Input struct {
	Header record.Header
	// End is nil for a run that was killed or is still going.
	End *record.End
	// Live is set while the run is still going.
	Live bool
	Rows iter.Seq[record.Row]
	// AllSamples leaves the result's charts unthinned, at a cost in memory. It changes no finding.
	AllSamples bool
}

// Judge makes the checks that the header lists.
func Judge(in Input) *result.Result { return standardPipeline().judge(in) }

// pipeline has the parts of judging, so that a spec can make any of them crash.
type pipeline struct {
	newState func(state.Options) stateBuilder
	checks   map[string]constructor
	// settle gives the findings of the result, and describe adds the tables and charts.
	settle   func(*state.Run, []report) []result.Finding
	describe func(*result.Result, *state.Run, []report)
}

// stateBuilder is the writing side of the shared state, which no check is given.
type stateBuilder interface {
	Run() *state.Run
	Add(*record.Row) *state.Poll
	Close(whole bool)
}

func standardPipeline() pipeline {
	return pipeline{
		newState: func(options state.Options) stateBuilder { return state.NewBuilder(options) },
		checks:   registered,
		settle:   settleFindings,
		describe: describeRun,
	}
}

func (p pipeline) judge(in Input) *result.Result {
	out := &result.Result{Version: result.Version, Run: &result.Run{}, Node: &result.Node{}}
	var whole guard
	whole.do(func() { p.fill(out, in) })
	if whole.crashed() {
		// The findings so far may lack the step that withholds a pass that was not earned.
		withholdPasses(out.Findings, whole.reason("judging"))
		out.Findings = append(out.Findings, whole.finding(catalog.RunValidCheck, "judging"))
		out.Verdict = Overall(out.Findings)
	}
	return out
}

func (p pipeline) fill(out *result.Result, in Input) {
	describeHeader(out, in)
	builder := p.newState(state.Options{Header: in.Header, End: in.End, Live: in.Live, AllSamples: in.AllSamples})
	run := builder.Run()
	checks, unknown := p.start(run)

	var reading, following guard
	reading.do(func() { feed(in.Rows, builder, &following, checks) })
	whole := !reading.crashed() && !following.crashed()
	following.do(func() { builder.Close(whole) })

	var reports []report
	for _, check := range checks {
		reports = append(reports, check.report())
	}
	reports = append(reports, unknown)
	switch {
	case following.crashed():
		// The state may be half changed, so not even a failure that rests on it can be trusted.
		const part = "following the record"
		for _, r := range reports {
			withholdAll(r.findings, following.reason(part))
		}
		reports = append(reports, following.report(catalog.RunValidCheck, part))
	case reading.crashed():
		// The state is sound, as that of a run that was cut off at this row, so its failures stand.
		const part = "reading the record"
		for _, r := range reports {
			withholdPasses(r.findings, reading.reason(part))
		}
		reports = append(reports, reading.report(catalog.RunValidCheck, part))
	}

	out.Findings = p.settle(run, reports)
	out.Complete = whole && run.Complete()
	out.Verdict = runVerdict(run, out.Findings)
	p.describe(out, run, reports)
}

// start makes the checks that the header lists and those that they bring, in the catalog's order.
// The report has a finding for each listed check that this gpusoak does not have.
func (p pipeline) start(run *state.Run) (checks []*guardedCheck, unknown report) {
	listed := run.Header().Checks
	for _, entry := range catalog.Checks {
		newCheck := p.checks[entry.Name]
		asked := slices.Contains(listed, entry.Name)
		brought := entry.With != "" && slices.Contains(listed, entry.With)
		if newCheck != nil && (asked || brought) {
			started := startGuarded(entry.Name, newCheck, run)
			started.mayBeSilent = !asked
			checks = append(checks, started)
		}
	}
	for _, name := range listed {
		if !slices.ContainsFunc(checks, func(c *guardedCheck) bool { return c.name == name }) {
			why := reason{"this gpusoak does not know that check", tryNewerVersion}
			unknown.findings = append(unknown.findings, nothingJudged(name, why))
		}
	}
	return checks, unknown
}

// feed gives each row to the state and then to the checks. It stops if the state crashes.
func feed(rows iter.Seq[record.Row], builder stateBuilder, following *guard, checks []*guardedCheck) {
	// One variable serves all rows, because a pointer to each would cost an allocation.
	var row record.Row
	for row = range rows {
		var poll *state.Poll
		following.do(func() { poll = builder.Add(&row) })
		if following.crashed() {
			return
		}
		for _, check := range checks {
			check.observe(&row, poll)
		}
	}
}
