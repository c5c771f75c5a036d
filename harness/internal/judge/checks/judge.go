// Package checks judges a record. It is pure: rows in, findings out, with no
// clock and no I/O, and in memory that does not grow with the run's length.
// Each check has a file; the others hold what several checks need to know.
package checks

import (
	"fmt"
	"iter"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Input is a stored run.
type Input struct {
	Header record.Header
	End    *record.End // nil if it has none
	Live   bool
	Rows   iter.Seq[record.Row]
	// AllSamples leaves the result's series unthinned, at a cost in memory.
	AllSamples bool
}

// check sees each row after the shared knowledge has taken it in. For a poll,
// it also gets the poll set against the truth.
type check interface {
	observe(row *record.Row, poll *view)
	findings() []result.Finding
}

// knowledge is what the checks share.
type knowledge struct {
	Input
	timeline
	truth
	agents
	coverage
	out *result.Result
	// compared has what was reported of each worker, for the result's table.
	compared map[comparison]*result.Worker
}

// builders are in the order of a report.
var builders = []struct {
	name  string
	build func(*knowledge) check
}{
	{catalog.LeakCheck, newLeak},
	{catalog.AgentAliveCheck, newAgentAlive},
	{catalog.AgentAccuracyCheck, newAgentAccuracy},
	{catalog.PIDListedCheck, newPIDListed},
	{catalog.PIDNamespaceCheck, newPIDNamespace},
	{catalog.ProcessMemoryCheck, newProcessMemory},
	{catalog.DeviceMemoryCheck, newDeviceMemory},
	{catalog.UtilizationCheck, newUtilization},
	{catalog.MemoryReleaseCheck, newMemoryRelease},
	{catalog.IdleHolderCheck, newIdleHolder},
	{catalog.DriverHealthCheck, newDriverHealth},
	{catalog.RunValidCheck, newRunValid},
}

// guarded keeps one check's crash from taking the others' findings with it.
type guarded struct {
	name  string
	check check
	crash string
}

func (g *guarded) do(step func()) {
	defer func() {
		if fault := recover(); fault != nil {
			g.crash = fmt.Sprint(fault)
		}
	}()
	if g.crash == "" {
		step()
	}
}

// findings is never empty: a check that said nothing would count as one that passed.
func (g *guarded) findings() (findings []result.Finding) {
	g.do(func() { findings = g.check.findings() })
	switch {
	case g.crash != "":
		return []result.Finding{unjudged(g.name, "the check itself crashed: "+g.crash)}
	case len(findings) == 0:
		f := unjudged(g.name, "the run had no subject for this check")
		f.Next = "Name an agent or give a phase workers, or leave the check out of the scenario's checks."
		return []result.Finding{f}
	}
	return findings
}

// Judge makes the checks that the header lists.
func Judge(in Input) *result.Result {
	k := newKnowledge(in)
	var checks []*guarded
	for _, b := range builders {
		if slices.Contains(in.Header.Checks, b.name) {
			g := &guarded{name: b.name}
			g.do(func() { g.check = b.build(k) })
			checks = append(checks, g)
		}
	}
	var row record.Row // one for all, as the checks' pointer to it would cost an allocation a row
	for row = range in.Rows {
		poll := k.take(&row)
		for _, g := range checks {
			g.do(func() { g.check.observe(&row, poll) })
		}
	}
	k.close()
	for _, g := range checks {
		k.out.Findings = append(k.out.Findings, g.findings()...)
	}
	for _, name := range in.Header.Checks {
		if !slices.ContainsFunc(checks, func(g *guarded) bool { return g.name == name }) {
			k.out.Findings = append(k.out.Findings, unjudged(name, "this gpusoak does not know that check"))
		}
	}
	return k.conclude()
}

func unjudged(name, why string) result.Finding {
	return result.Finding{
		Check: name, Subject: "run", Verdict: result.Inconclusive, Summary: "Nothing was judged: " + why + ".",
		Next: "The record is whole: judge it with gpusoak report from a newer gpusoak.",
	}
}

func newKnowledge(in Input) *knowledge {
	h := in.Header
	k := &knowledge{Input: in, truth: newTruth(h), agents: newAgents(h, in.AllSamples), compared: map[comparison]*result.Worker{}}
	k.polls = map[string]gaps{}
	k.out = &result.Result{
		Version: result.Version, Simulated: h.Simulated, Provisional: in.Live, Node: &h.Node,
		Run: &result.Run{Scenario: h.Scenario, Started: h.Started, Seed: h.Seed, Runtime: h.Runtime, Gpusoak: h.Gpusoak, Rerun: words.Shell(h.Rerun)},
	}
	if len(h.Node.GPUs) > 0 {
		k.out.Driver = &result.Driver{}
	}
	return k
}

func (k *knowledge) take(row *record.Row) *view {
	k.timeline.take(row)
	k.agents.take(row)
	k.coverage.take(row, k.Header.Sample)
	poll := k.truth.take(row, &k.timeline)
	if poll != nil {
		k.takeJobLoad(poll)
	}
	return poll
}

func (k *knowledge) complete() bool { return k.End != nil && k.End.Cut == "" }

// driver is the result's part on NVML, which a check may add to.
func (k *knowledge) driver() *result.Driver {
	if k.out.Driver == nil {
		k.out.Driver = &result.Driver{}
	}
	return k.out.Driver
}

func (k *knowledge) conclude() *result.Result {
	out := k.out
	out.Complete, out.Run.Seconds = k.complete(), k.now.Seconds()
	out.Counts = result.Counts{Processes: k.readied, Scrapes: k.allScrapes}
	out.Phases, out.Events, out.Agents = k.phases, k.events, k.describeAgents()
	k.tabulateWorkers()
	whole := !k.damaged && !k.truncated()
	for i := range out.Findings {
		f := &out.Findings[i]
		// What a cut-off run proves still fails, but its end might have shown more.
		switch {
		case f.Verdict != result.Pass:
		case !out.Complete:
			withhold(f, "the run did not reach its end", "Let the run finish.")
		case !whole:
			withhold(f, "part of the record is lost", "Run it again.")
		}
		for _, a := range k.Header.Accept {
			if f.Verdict != result.Pass && a.Check == f.Check && (a.Subject == "" || a.Subject == f.Subject) && (a.Metric == "" || a.Metric == string(f.Metric)) {
				f.Accepted = a.Reason
			}
		}
	}
	// Accepting every finding does not make up for the part that was not seen.
	if out.Verdict = Overall(out.Findings); out.Verdict == result.Pass && (!out.Complete || !whole) {
		out.Verdict = result.Inconclusive
	}
	return out
}

// withhold turns a pass that was not earned into an inconclusive.
func withhold(f *result.Finding, why, next string) {
	f.Verdict, f.Next, f.RulesOut = result.Inconclusive, next, 0
	f.Summary = fmt.Sprintf("Not settled, as %s. So far: %s", why, f.Summary)
}

// Overall is the verdict of a list of findings. With none, nothing was shown.
func Overall(findings []result.Finding) result.Verdict {
	verdict := result.Pass
	if len(findings) == 0 {
		verdict = result.Inconclusive
	}
	for _, f := range findings {
		switch {
		case f.Accepted != "":
		case f.Verdict == result.Fail:
			return result.Fail
		case f.Verdict == result.Inconclusive && !f.Advisory:
			verdict = result.Inconclusive
		}
	}
	return verdict
}
