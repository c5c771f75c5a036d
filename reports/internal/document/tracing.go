package document

import (
	"cmp"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// mostCalls is how many of an agent's NVML functions are listed.
const mostCalls = 10

// tracingFacts says how each agent was traced, and how fast it ran.
func tracingFacts(r *result.Result) Facts {
	var facts Facts
	for _, a := range r.Agents {
		if ways := tracedWays(r, a); ways != "" {
			polls := textIf(a.Trace.Polls > 0, count(int(a.Trace.Polls), "poll"))
			facts.add("Traced", a.Name+": "+join("; ", ways, polls))
		}
		if a.Speed != nil {
			facts.add("Speed", textIf(!strings.HasPrefix(a.Speed.Summary, a.Name+" "), a.Name+": ")+a.Speed.Summary)
		}
	}
	return facts
}

// tracedWays is as in "native and python". It is empty for an agent that was not to be traced.
func tracedWays(r *result.Result, a result.Agent) string {
	if a.Trace == nil {
		return ""
	}
	// One that was only sped up has a Trace too, and no heap finding.
	for _, f := range r.Findings {
		if f.Subject == a.Name && f.Metric == result.Heap {
			return cmp.Or(list(a.Trace.Ways), "could not be traced")
		}
	}
	return list(a.Trace.Ways)
}

// nvmlCalls lists the functions that each agent called most.
func (r run) nvmlCalls() Block {
	t := newTable("NVML calls of the agents", textColumn("Agent"), textColumn("Function"), numberColumn("Calls"))
	for _, a := range r.Agents {
		if a.Trace == nil {
			continue
		}
		calls := a.Trace.Calls[:min(len(a.Trace.Calls), mostCalls)]
		t.Omitted += len(a.Trace.Calls) - len(calls)
		for _, call := range calls {
			t.add(a.Name, call.Name, Whole(int(call.Count)))
		}
	}
	return t
}
