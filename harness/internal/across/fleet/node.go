package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Member is what is known of a node before it is judged.
type Member struct {
	Name string
	// Reason says what went wrong around its run.
	Reason string
	// GPUs is how many it has. Zero is unknown.
	GPUs int
	// Path is its run, and Report that run's HTML report.
	Path, Report string
	// Result is that of its run, from Brief. It is nil if there is none.
	Result *result.Result
	// Unread is why the run that it has gave no result.
	Unread error
}

// Brief copies what a fleet needs of a result, which is a few KiB however long the run was.
func Brief(r *result.Result) *result.Result {
	brief := *r
	brief.Series = nil
	brief.Phases = nil
	brief.Events = nil
	if r.Driver != nil {
		brief.Driver = &result.Driver{
			Latency:      r.Driver.Latency,
			ContextBytes: r.Driver.ContextBytes,
			Survey:       briefSurvey(r.Driver.Survey),
		}
	}
	brief.Findings = slices.Clone(r.Findings)
	for i := range brief.Findings {
		f := &brief.Findings[i]
		f.Sites = briefSites(f.Sites)
		f.Caches = nil
		if f.Verdict == result.Pass {
			f.Summary = ""
			f.Details = nil
			f.Next = ""
			f.Candidates = nil
		}
		// The costs of an agent's memory say whether its pass rules out an old leak.
		if f.Verdict == result.Pass && f.Advisory {
			f.Costs = nil
		}
	}
	return &brief
}

// briefSites keeps what sites are matched and compared by.
func briefSites(sites []result.Site) []result.Site {
	brief := slices.Clone(sites)
	for i := range brief {
		brief[i].Summary = ""
		brief[i].Stack = []result.Frame{}
		brief[i].Seconds = []float64{}
		brief[i].Values = []float64{}
	}
	return brief
}

// WhyNoResult is for a member that has no result.
func (m Member) WhyNoResult() string {
	if m.Unread != nil {
		return sentences(m.Reason, "its run could not be read: "+m.Unread.Error())
	}
	return cmp.Or(m.Reason, "it has no run")
}

// node gives a member its verdict. onHardware is whether any run of the fleet was real.
func (m Member) node(onHardware bool) result.FleetNode {
	n := result.FleetNode{
		Name:     m.Name,
		Verdict:  result.Inconclusive,
		GPUs:     m.GPUs,
		Untested: m.GPUs,
		Path:     m.Path,
		Report:   m.Report,
		Result:   m.Result,
	}
	r := m.Result
	if r == nil {
		n.Reason = sentences(m.WhyNoResult())
		return n
	}
	n.Reason = sentences(m.Reason, whyRunCannotPass(r, onHardware))
	n.Disturbed = n.Reason != ""

	machine := machineOf(&n)
	n.Driver = machine.Driver
	n.Model = modelName(machine.GPUs)
	n.GPUs = max(m.GPUs, len(machine.GPUs))
	for _, gpu := range machine.GPUs {
		n.GPUs = max(n.GPUs, gpu.Index+1)
	}
	n.Untested = n.GPUs
	if whyRunCannotPass(r, onHardware) == "" && !slices.ContainsFunc(r.Findings, invalidatesRun) {
		n.Untested -= len(machine.GPUs)
	}

	// If a stored result's verdict and its findings disagree, the worse is taken.
	n.Verdict = compare.Worst(r.Verdict, checks.Overall(r.Findings))
	switch {
	case n.Verdict == result.Fail:
	case n.Reason != "":
		n.Verdict = result.Inconclusive
	case n.Verdict == result.Inconclusive:
		n.Reason = whyInconclusive(r.Findings)
	}
	return n
}

// whyRunCannotPass is empty for a run that reached its end, on real GPUs if any node's did.
func whyRunCannotPass(r *result.Result, onHardware bool) string {
	switch {
	case r.Simulated && onHardware:
		return "its run was simulated, unlike others of the fleet"
	case r.Provisional:
		return "its run is still going"
	case !r.Complete:
		return "its run did not reach its end"
	}
	return ""
}

func hasResult(n *result.FleetNode) bool { return n.Result != nil }

func finished(n *result.FleetNode) bool {
	return n.Result != nil && n.Result.Complete && !n.Result.Provisional
}

// invalidatesRun reports whether f says that the run's load may never have reached its GPUs.
func invalidatesRun(f result.Finding) bool {
	return f.Check == catalog.RunValidCheck && f.Verdict != result.Pass && f.Accepted == ""
}

// withholdsPass reports whether f makes its run inconclusive.
func withholdsPass(f result.Finding) bool {
	return f.Verdict == result.Inconclusive && !f.Advisory && f.Accepted == ""
}

func sentences(clauses ...string) string {
	var all []string
	for _, clause := range clauses {
		all = append(all, words.Sentence(clause))
	}
	return strings.TrimSpace(strings.Join(all, " "))
}

// whyInconclusive is for a run that reached its end. If the run is not valid,
// that is the only reason given, since it explains the rest.
func whyInconclusive(findings []result.Finding) string {
	var names []string
	for _, f := range filter(findings, withholdsPass) {
		if invalidatesRun(f) {
			return f.Summary
		}
		if !slices.Contains(names, f.Check) {
			names = append(names, f.Check)
		}
	}
	if len(names) == 0 {
		return "Its run settled nothing."
	}
	return "Its run could not settle " + words.List(names, "and") + "."
}

// modelName names the models of a node's GPUs, each once.
func modelName(gpus []result.GPU) string {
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
