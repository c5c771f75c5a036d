package checks

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Registered names the checks that have registered themselves.
func Registered() []string { return slices.Collect(maps.Keys(registered)) }

// JudgeWithState also gives the shared state, as the checks left it.
func JudgeWithState(in Input) (*result.Result, *state.Run) {
	var builder *state.Builder
	p := standardPipeline()
	p.newState = func(options state.Options) stateBuilder {
		builder = state.NewBuilder(options)
		return builder
	}
	out := p.judge(in)
	return out, builder.Run()
}

// Bug makes one part of judging panic with BugMessage.
type Bug func(*pipeline)

// BugMessage is what a Bug panics with.
const BugMessage = "planted bug"

// JudgeWithBug is Judge with a bug planted in it.
func JudgeWithBug(in Input, bug Bug) *result.Result {
	p := standardPipeline()
	p.checks = maps.Clone(p.checks)
	bug(&p)
	return p.judge(in)
}

func BugInNewState(p *pipeline) {
	p.newState = func(state.Options) stateBuilder { panic(BugMessage) }
}

// BugInState panics on the first row after a time, or else as the state is closed.
func BugInState(after record.Millis) Bug {
	return func(p *pipeline) {
		p.newState = func(options state.Options) stateBuilder {
			return buggyState{Builder: state.NewBuilder(options), after: after}
		}
	}
}

type buggyState struct {
	*state.Builder
	after record.Millis
}

func (s buggyState) Add(row *record.Row) *state.Poll {
	if row.T > s.after {
		panic(BugMessage)
	}
	return s.Builder.Add(row)
}

func (buggyState) Close(bool) { panic(BugMessage) }

func BugInConstructor(name string) Bug {
	return func(p *pipeline) {
		p.checks[name] = func(*state.Run) check { panic(BugMessage) }
	}
}

func BugInObserve(name string) Bug {
	return func(p *pipeline) {
		p.checks[name] = func(run *state.Run) check { return buggyObserve{registered[name](run)} }
	}
}

type buggyObserve struct{ check }

func (buggyObserve) observe(*record.Row, *state.Poll) { panic(BugMessage) }

func BugInReport(name string) Bug {
	return func(p *pipeline) {
		p.checks[name] = func(run *state.Run) check { return buggyReport{registered[name](run)} }
	}
}

type buggyReport struct{ check }

func (buggyReport) report() report { panic(BugMessage) }

// BugInDetector panics on the series of one metric.
func BugInDetector(metric catalog.MetricName) Bug {
	detect := func(judged leak.Case) (result.Finding, *result.Fit) {
		if judged.Metric == metric {
			panic(BugMessage)
		}
		return leak.Judge(judged)
	}
	return func(p *pipeline) {
		p.checks[catalog.LeakCheck] = func(run *state.Run) check {
			c := newLeakCheck(run)
			c.(*leakCheck).detect = detect
			return c
		}
	}
}

func BugInSettling(p *pipeline) {
	p.settle = func(*state.Run, []report) []result.Finding { panic(BugMessage) }
}

func BugInDescribing(p *pipeline) {
	p.describe = func(*result.Result, *state.Run, []report) { panic(BugMessage) }
}
