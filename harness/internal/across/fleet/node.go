package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Member is what is known of a node.
type Member struct {
	Name         string
	Reason       string // what went wrong around its run
	GPUs         int
	Path, Report string
	Result       *result.Result // of a run, from Brief; nil if it has none
	Unread       error          // why the run that it has gave no result
}

// Brief copies what a fleet needs of a result, which is a few KiB however long the run was.
func Brief(r *result.Result) *result.Result {
	brief := *r
	brief.Series, brief.Phases, brief.Events, brief.Findings = nil, nil, nil, slices.Clone(r.Findings)
	if r.Driver != nil {
		brief.Driver = &result.Driver{Latency: r.Driver.Latency, ContextBytes: r.Driver.ContextBytes}
	}
	for i := range brief.Findings {
		if f := &brief.Findings[i]; f.Verdict == result.Pass {
			f.Summary, f.Details, f.Next, f.Costs, f.Candidates = "", nil, "", nil, nil
		}
	}
	return &brief
}

// Lack says why a member has no result.
func (m Member) Lack() string {
	if m.Unread != nil {
		return sentences([]string{m.Reason, "its run could not be read: " + m.Unread.Error()})
	}
	return cmp.Or(m.Reason, "it has no run")
}

// node gives a member its verdict. onHardware is whether any run of the fleet was real.
func (m Member) node(onHardware bool) result.FleetNode {
	n := result.FleetNode{Name: m.Name, Verdict: result.Inconclusive, GPUs: m.GPUs, Untested: m.GPUs, Path: m.Path, Report: m.Report, Result: m.Result}
	reasons := []string{m.Reason}
	r := m.Result
	switch {
	case r == nil:
		reasons = []string{m.Lack()}
	case r.Simulated && onHardware:
		reasons = append(reasons, "its run was simulated, unlike others of the fleet")
	case r.Provisional:
		reasons = append(reasons, "its run is still going")
	case !r.Complete:
		reasons = append(reasons, "its run did not reach its end")
	}
	n.Reason = sentences(reasons)
	if r == nil {
		return n
	}
	facts := factsOf(&n)
	n.Driver, n.Model, n.GPUs = facts.Driver, model(facts.GPUs), max(m.GPUs, len(facts.GPUs))
	for _, gpu := range facts.GPUs {
		n.GPUs = max(n.GPUs, gpu.Index+1)
	}
	if n.Untested = n.GPUs; finished(&n) && r.Simulated != onHardware && !slices.ContainsFunc(r.Findings, invalid) {
		n.Untested -= len(facts.GPUs)
	}
	// A stored result is taken at its worst, should its verdict and its findings disagree.
	n.Verdict = checks.Overall([]result.Finding{{Verdict: r.Verdict}, {Verdict: checks.Overall(r.Findings)}})
	switch {
	case n.Verdict == result.Fail:
	case n.Reason != "":
		n.Verdict = result.Inconclusive
	case n.Verdict == result.Inconclusive:
		n.Reason = unsettled(r.Findings)
	}
	return n
}

func hasResult(n *result.FleetNode) bool { return n.Result != nil }

func finished(n *result.FleetNode) bool {
	return n.Result != nil && n.Result.Complete && !n.Result.Provisional
}

// invalid is the finding of a run whose load may never have reached its GPUs.
func invalid(f result.Finding) bool {
	return f.Check == catalog.RunValidCheck && f.Verdict != result.Pass && f.Accepted == ""
}

func sentences(clauses []string) string {
	for i, clause := range clauses {
		clauses[i] = words.Sentence(clause)
	}
	return strings.TrimSpace(strings.Join(clauses, " "))
}

// unsettled says why a whole run is inconclusive. An invalid run explains all else.
func unsettled(findings []result.Finding) string {
	var names []string
	for _, f := range findings {
		switch {
		case f.Verdict != result.Inconclusive || f.Advisory || f.Accepted != "":
		case invalid(f):
			return f.Summary
		case !slices.Contains(names, f.Check):
			names = append(names, f.Check)
		}
	}
	if len(names) == 0 {
		return "Its run settled nothing."
	}
	return "Its run could not settle " + words.List(names, "and") + "."
}

func model(gpus []result.GPU) string {
	var names []string
	for _, gpu := range gpus {
		if gpu.MIG {
			gpu.Name += " (MIG)"
		}
		names = append(names, gpu.Name)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " + ")
}
