package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const tryNewerVersion = "The record is whole: judge it with gpusoak report from a newer gpusoak."

// guard keeps a panic in one part of judging from ending the process, or from
// taking the other parts' findings with it.
type guard struct {
	panicked bool
	message  string
}

// do runs a step, unless an earlier one has crashed.
func (g *guard) do(step func()) {
	if g.panicked {
		return
	}
	defer func() {
		if value := recover(); value != nil {
			g.panicked = true
			g.message = fmt.Sprint(value)
		}
	}()
	step()
}

func (g *guard) crashed() bool { return g.panicked }

// reason says that a part of judging crashed. The part is the subject of the clause.
func (g *guard) reason(part string) reason {
	return reason{part + " crashed: " + g.message, tryNewerVersion}
}

// finding is for a crash outside any check, after which some findings may be left.
func (g *guard) finding(check, part string) result.Finding {
	return notJudged(check, wholeRun, g.reason(part))
}

func (g *guard) report(check, part string) report {
	return report{crashes: []result.Finding{g.finding(check, part)}}
}

// GuardSeries calls judge, which judges one series for a leak. If that crashes,
// it gives the inconclusive finding to use in its place, which must not be made advisory.
func GuardSeries(subject string, metric catalog.MetricName, judge func()) (crash result.Finding, crashed bool) {
	var g guard
	g.do(judge)
	if !g.crashed() {
		return result.Finding{}, false
	}
	why := reason{"the leak detector crashed: " + g.message, "Judge it again with a newer gpusoak."}
	crash = notJudged(catalog.LeakCheck, subject, why)
	crash.Metric = result.Metric(metric)
	crash.Unit = result.Unit(metric.Describe().Unit)
	return crash, true
}

// guardedCheck is a check whose crash costs only its own findings.
type guardedCheck struct {
	name  string
	check check
	guard guard
	// mayBeSilent is set for a check that was not asked for by name.
	mayBeSilent bool
}

func startGuarded(name string, newCheck constructor, run *state.Run) *guardedCheck {
	c := &guardedCheck{name: name}
	c.guard.do(func() { c.check = newCheck(run) })
	return c
}

func (c *guardedCheck) observe(row *record.Row, poll *state.Poll) {
	c.guard.do(func() { c.check.observe(row, poll) })
}

// report has a finding for a check that was asked for, because one that said nothing would count as one that passed.
func (c *guardedCheck) report() report {
	var made report
	c.guard.do(func() { made = c.check.report() })
	if c.guard.crashed() {
		return report{crashes: []result.Finding{nothingJudged(c.name, c.guard.reason("the check itself"))}}
	}
	if len(made.findings) == 0 && len(made.crashes) == 0 && !c.mayBeSilent {
		made.findings = []result.Finding{nothingJudged(c.name, reason{
			"the run had no subject for this check",
			"Name an agent or give a phase workers, or leave the check out of the scenario's checks.",
		})}
	}
	return made
}
