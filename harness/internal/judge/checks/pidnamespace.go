package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.PIDNamespaceCheck, newPIDNamespace) }

// What the behaviour table can say of a call, besides the two namespaces.
const (
	mixedNamespaces  state.Namespace = "mixed"
	noNamespace      state.Namespace = "none" // it names no worker
	unknownNamespace state.Namespace = "unknown"
)

// strayShare of a call's answers may seem to be in the other namespace, because
// a tenant can have the same number as a worker's other PID.
const strayShare = 0.05

// pidNamespace checks that the process list and the utilization samples give PIDs of the same namespace.
// Only a worker with a duty is sure to be sampled, so a run without one may leave the samples' namespace unknown.
type pidNamespace struct {
	run       *state.Run
	vantages  lazyMap[namespaceEvidence]
	behaviour []result.Behaviour
}

type namespaceEvidence struct {
	evidence
	list, samples namespaceCount
	// samplesFailure is why the call for samples last failed.
	samplesFailure reason
	// example is a worker that the samples named.
	example *state.Worker
}

// namespaceCount counts one call's replies, and the live workers that they named in each namespace.
type namespaceCount struct{ replies, host, container int }

func (n *namespaceCount) add(who state.Identity) {
	if who.Worker == nil || who.Dead {
		return
	}
	switch who.Namespace {
	case state.HostNamespace:
		n.host++
	case state.ContainerNamespace:
		n.container++
	}
}

func (n *namespaceCount) namespace() state.Namespace {
	minority := min(n.host, n.container)
	named := n.host + n.container
	switch {
	case minority >= confirmingPolls && float64(minority) > strayShare*float64(named):
		return mixedNamespaces
	case n.host >= max(confirmingPolls, n.container):
		return state.HostNamespace
	case n.container >= confirmingPolls:
		return state.ContainerNamespace
	case n.replies >= confirmingPolls && named == 0:
		return noNamespace
	}
	return unknownNamespace
}

func newPIDNamespace(run *state.Run) check {
	return &pidNamespace{run: run, vantages: lazyMap[namespaceEvidence]{}}
}

func (c *pidNamespace) observe(_ *record.Row, poll *state.Poll) {
	if poll == nil || len(poll.Steady()) == 0 {
		return
	}
	e := c.vantages.at(poll.Vantage)
	if e.hasProcessList(poll) {
		e.judged++
		e.list.replies++
		for _, entry := range poll.Entries() {
			e.list.add(entry.Identity)
		}
	}
	if !e.answered(record.UtilizationCall, poll.Utilization) {
		e.samplesFailure = e.lastSkip
		return
	}
	e.samples.replies++
	for _, who := range poll.Sampled() {
		e.samples.add(who)
		if e.example == nil && who.Worker != nil && poll.MustShow(who.Worker) {
			e.example = who.Worker
		}
	}
}

func (c *pidNamespace) report() report {
	out := report{findings: judgeVantages(c.run, catalog.PIDNamespaceCheck, c.conclude)}
	if !slices.Contains(c.run.Header().Vantages, record.Inside) {
		out.findings = append(out.findings, notJudged(catalog.PIDNamespaceCheck, record.Inside, reason{
			"NVML was not observed from inside a container, and only there can the two calls differ",
			"Add vantages: [inside] to the scenario.",
		}))
	}
	if len(c.behaviour) > 0 {
		out.driver = &result.Driver{Behaviour: c.behaviour}
	}
	return out
}

func (c *pidNamespace) conclude(vantage string) result.Finding {
	e := c.vantages.at(vantage)
	list := e.list.namespace()
	samples := e.samples.namespace()
	c.behaviour = append(c.behaviour,
		result.Behaviour{Call: record.ListCall, Vantage: vantage, Namespace: string(list)},
		result.Behaviour{Call: record.UtilizationCall, Vantage: vantage, Namespace: string(samples)})

	passed := fmt.Sprintf("the process list and the utilization samples both give %s PIDs.", list)
	var caveats []string
	switch {
	case contradict(list, samples):
		e.fail("split", describeSplit(vantage, list, samples, e.example), splitNamespaces.advice(c.run))
	case e.blocker.given():
		// The finding is already inconclusive, for a more exact reason than those below.
	case samples == unknownNamespace && e.samplesFailure.given():
		e.blocker = e.samplesFailure
	case list == unknownNamespace || samples == unknownNamespace:
		e.judged = 0
	case vantage == record.Neighbour && list != samples:
		passed = "only one of the two calls names the workers, by their host PIDs, " +
			"so the calls cannot contradict each other."
	case vantage == record.Neighbour && list == noNamespace:
		passed = "neither call names the workers."
	case list == noNamespace || samples == noNamespace:
		e.blocker = reason{
			"one of the two calls never named a worker",
			"Give a worker in the main container a duty, and see the pid-listed and utilization findings.",
		}
	case vantage != record.Host && list == state.HostNamespace:
		passed = "both calls give host PIDs, so they agree."
		caveats = []string{"A tool in a container is given host PIDs, which it cannot resolve."}
	}
	f := e.finding(catalog.PIDNamespaceCheck, vantage, atVantage(vantage)+", "+passed, tooFewPolls)
	if f.Verdict == result.Pass {
		f.Details = caveats
	}
	return f
}

func contradict(list, samples state.Namespace) bool {
	if list == mixedNamespaces || samples == mixedNamespaces {
		return true
	}
	known := func(n state.Namespace) bool { return n == state.HostNamespace || n == state.ContainerNamespace }
	return known(list) && known(samples) && list != samples
}

func describeSplit(vantage string, list, samples state.Namespace, example *state.Worker) string {
	text := fmt.Sprintf("%s, NVML's process list gives %s PIDs but its utilization samples give %s PIDs",
		atVantage(vantage), list, samples)
	if example != nil {
		row := example.Row()
		text += fmt.Sprintf(": one worker is %d in its container and %d on the host", row.ContainerPID, row.PID)
	}
	return text + ", so a tool that joins the two finds no utilization."
}
