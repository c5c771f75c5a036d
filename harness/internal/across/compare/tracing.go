package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

const traceBoth = "Trace the agent in both runs, or in neither."

// isTraced reports whether an agent was to be traced, which gives it a heap finding.
func isTraced(r *result.Result, agent string) bool {
	return slices.ContainsFunc(r.Findings, func(f result.Finding) bool {
		return f.Subject == agent && f.Metric == result.Heap
	})
}

func traceOf(a result.Agent) *result.Trace { return cmp.Or(a.Trace, &result.Trace{}) }

// describeTracing is as in "native, python".
func describeTracing(r *result.Result, a result.Agent) string {
	if !isTraced(r, a.Name) {
		return "off"
	}
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(traceOf(a).Ways)), ", "), "failed")
}

// Modes says which agents were to be traced or sped up, as in "exporter traced at 60×". It is empty if none was.
func Modes(r *result.Result) string {
	var modes []string
	for _, a := range r.Agents {
		var mode string
		if isTraced(r, a.Name) {
			mode = " traced"
		}
		if a.Speed != nil {
			mode += fmt.Sprintf(" at %d×", a.Speed.Asked)
		}
		if mode != "" {
			modes = append(modes, WithoutPID(a.Name)+mode)
		}
	}
	slices.Sort(modes)
	return strings.Join(modes, " + ")
}

// modeDifferences lists the tracing and the speed of an agent, where two runs differ in them.
func modeDifferences(p subjectPair, before, after *result.Result) []result.Difference {
	was := p.before.Agent
	is := p.after.Agent
	all := appendIfDifferent(nil, is.Name+" tracing", describeTracing(before, was), describeTracing(after, is))
	if askedSpeed(was) != askedSpeed(is) || speedsDiffer(speedOf(was), speedOf(is)) {
		all = appendIfDifferent(all, is.Name+" speed", describeSpeed(was), describeSpeed(is))
	}
	return all
}

// lostToTracing reports whether the new run lacks an old finding because only one of the two traced its agent.
func lostToTracing(old RunFinding, after *result.Result) bool {
	replaced := []result.Metric{result.Heap, result.Memory, result.CPU, result.ScrapeLatency}
	if old.Check != catalog.LeakCheck || !slices.Contains(replaced, old.Metric) {
		return false
	}
	return slices.ContainsFunc(matchSubjects(old.In, after), func(p subjectPair) bool {
		return p.before != nil && p.before.Name == old.Subject &&
			isTraced(old.In, old.Subject) != isTraced(after, p.after.Name)
	})
}

// explainTracing says why a change's finding is absent from the new run.
func explainTracing(c *result.Change) {
	c.Summary += " Only one of the runs traced the agent, and a traced agent is judged by its heap in place of " +
		"its memory, CPU time and scrape latency."
	if c.Verdict != result.Pass {
		c.Next = traceBoth
	}
}
