package gate_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/harness/result"
)

func TestGate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "gate")
}

const (
	pass         = result.Pass
	fail         = result.Fail
	inconclusive = result.Inconclusive
	observer     = "NVML (host observer)"
)

// only takes every finding if text is empty.
func only(text string) *gate.Only {
	GinkgoHelper()
	var o gate.Only
	if text != "" {
		Expect(o.Set(text)).To(Succeed())
	}
	return &o
}

func check(name string, verdict result.Verdict) result.Finding {
	return result.Finding{Check: name, Subject: "a", Verdict: verdict}
}

// leak is advisory unless it is of an agent's memory.
func leak(subject string, metric result.Metric, verdict result.Verdict) result.Finding {
	advisory := metric != result.Memory || subject == observer
	return result.Finding{Check: "leak", Subject: subject, Metric: metric, Verdict: verdict, Advisory: advisory}
}

func memory(verdict result.Verdict) result.Finding { return leak("a", result.Memory, verdict) }

func advisory(f result.Finding) result.Finding {
	f.Advisory = true
	return f
}

func accepted(f result.Finding) result.Finding {
	f.Accepted = "known"
	return f
}

// run is a whole run of a minute, of the agents a and b. Its own verdict is left to its findings.
func run(findings ...result.Finding) *result.Result {
	return &result.Result{
		Verdict:  pass,
		Complete: true,
		Findings: findings,
		Run:      &result.Run{Seconds: 60},
		Agents:   []result.Agent{{Name: "a"}, {Name: "b"}},
	}
}

// ended is a run that a's end cut short, at some second of those that were planned.
func ended(at, planned float64, findings ...result.Finding) *result.Result {
	r := run(append(findings, check("agent-alive", fail))...)
	r.Complete = false
	r.Run = &result.Run{Seconds: at, PlannedSeconds: planned}
	r.Events = []result.Event{{At: at, Kind: "agent-exited", Subject: "a"}}
	return r
}

func oomKilled(r *result.Result) *result.Result {
	r.Events = append(r.Events, result.Event{Kind: "agent-oom", Subject: "a"})
	return r
}

// scraped gives a's page so many answers, and b's a hundred.
func scraped(answers int, r *result.Result) *result.Result {
	series := leak("a", result.SeriesCount, inconclusive)
	series.Samples = answers
	r.Findings = append(r.Findings, series)
	r.Counts.Scrapes = answers + 100
	return r
}

var _ = DescribeTable("--only", func(text string, r *result.Result, verdict result.Verdict) {
	Expect(only(text).OfRun(r).Verdict).To(Equal(verdict))
},
	Entry("passes beside other failures", "leak:memory",
		run(memory(pass), leak("a", result.Threads, fail), check("agent-page", fail)), pass),
	Entry("fails for any metric of a check", "leak", run(memory(pass), leak("a", result.Threads, fail)), fail),
	Entry("fails for any of several", "leak, agent-page", run(memory(pass), check("agent-page", fail)), fail),
	Entry("passes over an advisory metric beside a pass", "leak",
		run(memory(pass), leak("a", result.GPUMemory, inconclusive)), pass),
	Entry("waits for one that is named", "leak:gpu_memory",
		run(memory(pass), leak("a", result.GPUMemory, inconclusive)), inconclusive),
	Entry("waits for it in every agent", "leak:gpu_memory",
		run(leak("b", result.GPUMemory, pass), leak("a", result.GPUMemory, inconclusive)), inconclusive),
	Entry("needs a match for each choice", "leak:memory,leak:files", run(memory(pass)), inconclusive),
	Entry("needs a valid run", "leak", run(memory(pass), check("run-valid", inconclusive)), inconclusive),
	Entry("needs a whole run", "leak", ended(50, 60, memory(pass)), inconclusive),
	Entry("fails a run that is not whole", "leak", ended(50, 60, memory(fail)), fail),
	Entry("earns no pass from an accepted failure", "leak:memory", run(accepted(memory(fail))), inconclusive),
	Entry("tolerates one beside a pass", "leak:memory",
		run(accepted(memory(fail)), leak("b", result.Memory, pass)), pass),
	Entry("does not wait for an observer", "leak:memory",
		run(memory(pass), leak(observer, result.Memory, inconclusive)), pass),
	Entry("earns no pass from an observer", "leak:memory",
		run(advisory(memory(inconclusive)), leak(observer, result.Memory, pass)), inconclusive),
	Entry("fails for an observer", "leak:memory", run(memory(pass), leak(observer, result.Memory, fail)), fail),
)

var _ = DescribeTable("--bisect", func(text string, r *result.Result, verdict result.Verdict) {
	Expect(only(text).OfCommit(r).Verdict).To(Equal(verdict))
},
	Entry("passes a healthy agent", "", run(memory(pass), check("agent-alive", pass)), pass),
	Entry("fails a leak", "", run(memory(fail), check("agent-alive", pass)), fail),
	Entry("skips an exit at once", "", ended(0.1, 60), inconclusive),
	Entry("skips slow imports in a short run", "", ended(8, 10), inconclusive),
	Entry("skips a failed build that grew like a leak", "leak", ended(25, 60, memory(fail)), inconclusive),
	Entry("fails a late crash", "", ended(40, 60), fail),
	Entry("fails one after minutes of a long run", "", ended(150, 3600), fail),
	Entry("fails an earlier one of an agent that had answered", "", scraped(15, ended(15, 60)), fail),
	Entry("skips a late crash when only leaks count", "leak", ended(40, 60, memory(inconclusive)), inconclusive),
	Entry("fails an OOM kill, however soon", "", oomKilled(ended(2, 60)), fail),
	Entry("fails an agent that ran into a limit", "", ended(2, 60, check("agent-limit", fail)), fail),
	Entry("fails a crash at start-up when that is sought", "agent-alive", ended(0.1, 60), fail),
	Entry("skips a page that never answered, whatever grew", "leak", scraped(0, run(memory(fail))), inconclusive),
	Entry("fails a page that stopped answering", "", scraped(15, run(check("agent-alive", fail))), fail),
	Entry("skips a wrapper whose program died", "leak", run(memory(pass), check("agent-alive", fail)), inconclusive),
	Entry("skips a wrapper whose program may have", "leak",
		run(memory(pass), check("agent-alive", inconclusive)), inconclusive),
)

var _ = DescribeTable("--only on a fleet", func(other result.FleetNode, verdict result.Verdict) {
	f := &result.Fleet{Nodes: []result.FleetNode{{Result: run(memory(pass), check("pid-listed", fail))}, other}}
	Expect(only("leak").OfFleet(f).Verdict).To(Equal(verdict))
},
	Entry("passes when every node does", result.FleetNode{Result: run(memory(pass))}, pass),
	Entry("fails with one node", result.FleetNode{Result: run(memory(fail)), Disturbed: true}, fail),
	Entry("needs a run of each", result.FleetNode{}, inconclusive),
	Entry("needs a match in each", result.FleetNode{Result: run(check("pid-listed", pass))}, inconclusive),
	Entry("passes no disturbed node", result.FleetNode{Result: run(memory(pass)), Disturbed: true}, inconclusive),
)

var _ = It("--only passes a matrix only if it reached every driver", func() {
	m := &result.Matrix{Runs: []result.MatrixRun{{Driver: "1"}, {Driver: "2"}}}
	good := result.Entry{Result: run(memory(pass), check("pid-listed", fail))}
	decide := only("leak").OfRun
	Expect(gate.OfMatrix(m, []result.Entry{good, good}, decide).Verdict).To(Equal(pass))
	Expect(gate.OfMatrix(m, []result.Entry{good}, decide).Verdict).To(Equal(inconclusive))
	Expect(gate.OfMatrix(m, []result.Entry{good, {Result: run(memory(fail))}}, decide)).
		To(And(HaveField("Verdict", fail), HaveField("Reason", "on 2, leak:memory fails for a")))
})

var _ = DescribeTable("--only on a comparison", func(change, now result.Finding, verdict result.Verdict) {
	c := &result.Comparison{Findings: []result.Change{{Finding: change}}, New: result.Entry{Result: run(now)}}
	Expect(only("leak").OfComparison(c).Verdict).To(Equal(verdict))
},
	Entry("passes an old leak beside another change", check("pid-listed", fail), memory(fail), pass),
	Entry("counts a leak's rate", check("leak-rate", fail), memory(fail), fail),
	Entry("needs runs that can be compared", check("comparable", inconclusive), memory(pass), inconclusive),
	Entry("needs the new run to settle the choice", memory(pass), memory(inconclusive), inconclusive),
)
