// Package sample builds made-up results for the specs of comparisons, histories
// and fleets. The product never imports it.
package sample

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// MiB is the unit of the levels and rates that this package takes.
const MiB = catalog.MiB

// Run is a complete run of eight hours, with an agent for each leak finding's subject.
func Run(findings ...result.Finding) *result.Result {
	started := time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)
	r := &result.Result{
		Version:  result.Version,
		Verdict:  result.Pass,
		Complete: true,
		Counts:   result.Counts{Processes: 1000},
		Findings: append(findings, Check(catalog.RunValidCheck, "run", result.Pass)),
		Run:      &result.Run{Scenario: "nightly", Started: started, Seconds: 8 * 3600},
		Node:     &result.Node{Driver: "570.172.08"},
	}
	for _, f := range findings {
		agent := result.Agent{Name: f.Subject}
		if f.Check == catalog.LeakCheck && !f.Advisory && !slices.Contains(r.Agents, agent) {
			r.Agents = append(r.Agents, agent)
		}
	}
	return r
}

// Check is a finding with no figures.
func Check(check, subject string, verdict result.Verdict) result.Finding {
	return result.Finding{Check: check, Subject: subject, Verdict: verdict, Summary: "It is " + string(verdict) + "."}
}

// Listed is a finding of the pid-listed check, which stands for any check that has no figures.
func Listed(verdict result.Verdict) result.Finding {
	return Check(catalog.PIDListedCheck, "host", verdict)
}

// Memory is a leak finding whose rate is known to within a margin. Like those of
// the first release, it carries no unit.
func Memory(agent string, verdict result.Verdict, level, perHour, margin float64) result.Finding {
	f := Check(catalog.LeakCheck, agent, verdict)
	f.Metric = result.Memory
	f.Samples = 1000
	f.Level = level * MiB
	f.PerHour = &result.Interval{Value: perHour * MiB, Low: (perHour - margin) * MiB, High: (perHour + margin) * MiB}
	return f
}

// Steady is an agent that does not leak.
func Steady(agent string, level float64) result.Finding {
	return Memory(agent, result.Pass, level, 0, 0.05)
}

// Leaking is an agent that leaks.
func Leaking(agent string, perHour, margin float64) result.Finding {
	return Memory(agent, result.Fail, 200+6*perHour, perHour, margin)
}

// NewMetric is an advisory leak finding on a count that the catalog does not have.
func NewMetric(agent string, verdict result.Verdict) result.Finding {
	f := Check(catalog.LeakCheck, agent, verdict)
	f.Metric = "widgets"
	f.Unit = result.Unit(catalog.Count)
	f.Advisory = true
	f.Samples = 1000
	f.Level = 300
	f.PerHour = &result.Interval{Low: -1, High: 1}
	return f
}

// Measured is an advisory leak finding on one of the catalog's metrics, in that metric's unit.
func Measured(agent string, metric result.Metric, verdict result.Verdict, level, perHour float64) result.Finding {
	f := NewMetric(agent, verdict)
	f.Metric = metric
	f.Unit = metric.Unit()
	f.Level = level
	f.PerHour = &result.Interval{Value: perHour, Low: 0.95 * perHour, High: 1.05 * perHour}
	return f
}

// Released is a healthy agent's run as the first release judged it.
func Released(agent string) *result.Result {
	return Run(Steady(agent, 200), Check(catalog.AgentAliveCheck, agent, result.Pass))
}

// Current is Released with the later checks and metrics, whose levels are in proportion to scale.
func Current(agent string, scale float64) *result.Result {
	r := Released(agent)
	r.Findings = append(r.Findings,
		Check(catalog.AgentLimitCheck, agent, result.Pass),
		Check(catalog.AgentPageCheck, agent, result.Pass),
		Measured(agent, result.GPUMemory, result.Pass, scale*500*MiB, 0),
		Measured(agent, result.Files, result.Pass, scale*100*MiB, scale*20*MiB),
		Measured(agent, result.CPU, result.Pass, scale*2, 0),
		Measured(agent, result.ScrapeLatency, result.Inconclusive, scale*0.01, 0))
	r.Series = []result.Series{
		{Subject: agent, Metric: result.WorkingSet, Seconds: []float64{0}, Values: []float64{scale * 300 * MiB}},
	}
	return r
}

// PerProcess names processes as the trigger of a leak.
func PerProcess(f result.Finding, bytes float64) result.Finding {
	f.Trigger = &result.Trigger{
		Name:     string(catalog.Process),
		PerEvent: result.Interval{Value: bytes, Low: 0.95 * bytes, High: 1.05 * bytes},
	}
	return f
}

// Accepted has the scenario tolerate a finding.
func Accepted(f result.Finding) result.Finding {
	f.Accepted = "known"
	return f
}

// Advisory makes a finding one that never makes a run inconclusive.
func Advisory(f result.Finding) result.Finding {
	f.Advisory = true
	return f
}

// Timed is a healthy run with one call's median and a context of some MiB.
func Timed(seconds, context float64) *result.Result {
	r := Run(Check(catalog.DriverHealthCheck, "driver", result.Pass))
	r.Driver = &result.Driver{
		ContextBytes: context * MiB,
		Latency:      []result.Latency{{Call: "list", Calls: 500, MedianSeconds: seconds}},
	}
	return r
}

// With changes a result and returns it.
func With(r *result.Result, change func(*result.Result)) *result.Result {
	change(r)
	return r
}

// CutOff marks a run as incomplete, and returns it.
func CutOff(r *result.Result) *result.Result {
	r.Complete = false
	return r
}

// Simulated marks a run as simulated, and returns it.
func Simulated(r *result.Result) *result.Result {
	r.Simulated = true
	return r
}

// Notable lists the changes that a report shows, as in "worse leak".
func Notable(changes []result.Change) []string {
	all := []string{}
	for _, c := range changes {
		if c.Direction != result.Same {
			all = append(all, string(c.Direction)+" "+c.Check)
		}
	}
	return all
}
