package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// What the behaviour table says of a call, besides the two namespaces.
const (
	mixedSpace   = "mixed"
	noSpace      = "none"
	unknownSpace = "unknown"
)

// strayShare of a call's answers may seem to be in the other namespace: a
// process that is not ours can have the number of a worker's other PID.
const strayShare = 0.05

type pidNamespace struct {
	*knowledge
	vantages byVantage[namespaces]
}

type namespaces struct {
	evidence
	list, samples answers

	example *worker // one that the samples named
}

// answers counts in which namespace one call named workers.
type answers struct {
	asked, host, container int
	failure                problem
}

func (a *answers) take(who identity) {
	switch {
	case who.worker == nil || who.dead:
	case who.space == hostSpace:
		a.host++
	case who.space == containerSpace:
		a.container++
	}
}

func (a *answers) space() string {
	minority := min(a.host, a.container)
	switch {
	case minority >= persistent && float64(minority) > strayShare*float64(a.host+a.container):
		return mixedSpace
	case a.host >= max(persistent, a.container):
		return hostSpace
	case a.container >= persistent:
		return containerSpace
	case a.asked >= persistent && a.host+a.container == 0:
		return noSpace
	}
	return unknownSpace
}

func newPIDNamespace(k *knowledge) check { return &pidNamespace{k, byVantage[namespaces]{}} }

func (c *pidNamespace) observe(_ *record.Row, v *view) {
	if v == nil || len(v.steady) == 0 {
		return
	}
	n := c.vantages.at(v.Vantage)
	if n.usable(v) {
		n.judged++
		n.list.asked++
		for _, e := range v.entries {
			n.list.take(e.identity)
		}
	}
	if !n.answered(record.UtilizationCall, v.Utilization) {
		n.samples.failure = n.hurdle
		return
	}
	n.samples.asked++
	for _, s := range v.Samples {
		who := c.identify(s.PID, c.sampleHabit(v.Vantage), v.From)
		if n.samples.take(who); n.example == nil && who.worker != nil && v.shows(who.worker) {
			n.example = who.worker
		}
	}
}

func (c *pidNamespace) findings() []result.Finding {
	findings := c.eachVantage(catalog.PIDNamespaceCheck, c.judge)
	if !slices.Contains(c.Header.Vantages, record.Inside) {
		findings = append(findings, result.Finding{
			Check: catalog.PIDNamespaceCheck, Subject: record.Inside, Verdict: result.Inconclusive,
			Summary: "Not judged: NVML was not observed from inside a container, and only there can the two calls differ.",
			Next:    "Add vantages: [inside] to the scenario.",
		})
	}
	return findings
}

func (c *pidNamespace) judge(vantage string) result.Finding {
	n := c.vantages.at(vantage)
	list, samples := n.list.space(), n.samples.space()
	c.driver().Behaviour = append(c.driver().Behaviour,
		result.Behaviour{Call: record.ListCall, Vantage: vantage, Namespace: list},
		result.Behaviour{Call: record.UtilizationCall, Vantage: vantage, Namespace: samples})
	named := func(space string) bool { return space != noSpace && space != unknownSpace }
	passed := fmt.Sprintf("%s, the process list and the utilization samples both give %s PIDs.", from(vantage), list)
	switch {
	case list == mixedSpace || samples == mixedSpace || named(list) && named(samples) && list != samples:
		example := ""
		if w := n.example; w != nil {
			example = fmt.Sprintf(": one worker is %d in its container and %d on the host", w.ContainerPID, w.PID)
		}
		n.fail("split", fmt.Sprintf("%s, NVML's process list gives %s PIDs but its utilization samples give %s PIDs%s, so a tool that joins the two finds no utilization.",
			from(vantage), list, samples, example), c.advise(splitNamespaces))
	case n.obstacle.what != "":
	case samples == unknownSpace && n.samples.failure.what != "":
		n.obstacle = n.samples.failure
	case list == unknownSpace || samples == unknownSpace:
		n.judged = 0
	case vantage == record.Neighbour && list != samples:
		passed = fmt.Sprintf("%s, only one of the two calls names the workers, by their host PIDs, so the calls cannot contradict each other.", from(vantage))
	case vantage == record.Neighbour && list == noSpace:
		passed = from(vantage) + ", neither call names the workers."
	case list == noSpace || samples == noSpace:
		n.obstacle = problem{"one of the two calls never named a worker", "Give a worker in the main container a duty, and see the pid-listed and utilization findings."}
	case vantage != record.Host && list == hostSpace:
		passed = from(vantage) + ", both calls give host PIDs, so they agree."
		f := n.finding(catalog.PIDNamespaceCheck, vantage, passed, tooFewPolls)
		if f.Verdict == result.Pass {
			f.Details = append(f.Details, "A tool in a container is given host PIDs, which it cannot resolve.")
		}
		return f
	}
	return n.finding(catalog.PIDNamespaceCheck, vantage, passed, tooFewPolls)
}
