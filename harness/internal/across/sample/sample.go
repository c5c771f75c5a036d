// Package sample builds made-up results for the specs of comparisons and
// histories. The product never imports it.
package sample

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

// MiB is the unit of the figures that this package takes.
const MiB = 1 << 20

// Run is a complete run of eight hours, with an agent for each leak finding's subject.
func Run(findings ...result.Finding) *result.Result {
	r := &result.Result{
		Version: result.Version, Verdict: result.Pass, Complete: true, Counts: result.Counts{Processes: 1000},
		Findings: append(findings, Check("run-valid", "run", result.Pass)),
		Run:      &result.Run{Scenario: "nightly", Started: time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC), Seconds: 8 * 3600},
		Node:     &result.Node{Driver: "570.172.08"},
	}
	for _, f := range findings {
		if f.Check == "leak" && !f.Advisory {
			r.Agents = append(r.Agents, result.Agent{Name: f.Subject})
		}
	}
	return r
}

// Check is a finding with no figures.
func Check(check, subject string, verdict result.Verdict) result.Finding {
	return result.Finding{Check: check, Subject: subject, Verdict: verdict, Summary: "It is " + string(verdict) + "."}
}

// Memory is a leak finding whose rate is known to within a margin.
func Memory(agent string, verdict result.Verdict, level, perHour, margin float64) result.Finding {
	f := Check("leak", agent, verdict)
	f.Metric, f.Samples, f.Level = result.Memory, 1000, level*MiB
	f.PerHour = &result.Interval{Value: perHour * MiB, Low: (perHour - margin) * MiB, High: (perHour + margin) * MiB}
	return f
}

// Steady is an agent that does not leak.
func Steady(agent string, level float64) result.Finding {
	return Memory(agent, result.Pass, level, 0, 0.05)
}

// Leaking is an agent that does.
func Leaking(agent string, perHour, margin float64) result.Finding {
	return Memory(agent, result.Fail, 200+6*perHour, perHour, margin)
}

// PerProcess names processes as the trigger of a leak.
func PerProcess(f result.Finding, bytes float64) result.Finding {
	f.Trigger = &result.Trigger{Name: "process", PerEvent: result.Interval{Value: bytes, Low: 0.95 * bytes, High: 1.05 * bytes}}
	return f
}

// Accepted has the scenario tolerate a finding.
func Accepted(f result.Finding) result.Finding {
	f.Accepted = "known"
	return f
}

// Advisory makes a finding one that is never inconclusive for a run.
func Advisory(f result.Finding) result.Finding {
	f.Advisory = true
	return f
}

// Timed is a healthy run with one call's median and a context of some MiB.
func Timed(seconds, context float64) *result.Result {
	r := Run(Check("driver-health", "driver", result.Pass))
	r.Driver = &result.Driver{ContextBytes: context * MiB, Latency: []result.Latency{{Call: "list", Calls: 500, MedianSeconds: seconds}}}
	return r
}

// With changes a result and returns it.
func With(r *result.Result, change func(*result.Result)) *result.Result {
	change(r)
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
