package checks_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("agent-alive", func() {
	var p *program
	BeforeEach(func() { p = watchAlone(catalog.AgentAliveCheck, record.Agent{Scrape: "http://agent"}) })
	answer := func(problem string, span record.Millis) {
		p.page.Error = problem
		p.wait(span)
	}

	It("passes a slow start and a short silence", func() {
		answer("refused", 20*second)
		answer("", 10*second)
		answer("timeout", 5*second)
		answer("", 10*second)
		Expect(p.about(exporter)).To(passWith("all 45 s", "20 scrapes"))
	})

	It("fails an exit, though the agent came back", func() {
		p.wait(minute).event(record.AgentExited, exporter, "exited with 2")
		p.event(record.AgentRestarted, exporter, "is PID 7")
		Expect(p.wait(minute).about(exporter)).To(And(failWith("After 60 s, exporter exited with 2"), detail("came back 1 time")))
	})

	It("fails an OOM kill, of a child or of the agent", func() {
		p.wait(minute).event(record.AgentOOM, exporter, "")
		Expect(p.about(exporter)).To(failWith("A process in the container"))
		p.event(record.AgentExited, exporter, "got SIGKILL")
		Expect(p.about(exporter)).To(failWith("exporter was OOM-killed"))
	})

	It("fails a long silence", func() {
		answer("", minute)
		answer("timeout", 15*second)
		answer("", minute)
		Expect(p.about(exporter)).To(failWith("stopped answering scrapes 61 s into the run (timeout)"))
	})

	It("fails an agent that a signal has stopped", func() {
		p.root()[record.State] = record.Stopped
		Expect(p.wait(minute).about(exporter)).To(failWith("stopped by a signal"))
	})

	It("mentions a main process that a supervisor replaced", func() {
		p.fork("server", 300)
		p.wait(minute)
		p.endNewest()
		Expect(p.wait(minute).about(exporter)).To(And(passWith(), detail("ended 1 time")))
	})

	It("is unsettled with no sample, or a page that never answered", func() {
		Expect(p.about(exporter)).To(beUnsettled("never sampled"))
		answer("refused", minute)
		Expect(p.about(exporter)).To(beUnsettled("http://agent never answered: refused"))
	})

	DescribeTable("is unsettled with a page that answers, but never with a metric", func(series int) {
		p.page.Series = series
		Expect(p.wait(minute).about(exporter)).To(beUnsettled("never had a metric"))
	}, Entry("one that is empty", 0), Entry("one that does not parse", record.Unknown))

	It("is unsettled when samples stop half-way", func() {
		p.wait(minute)
		p.endNewest()
		Expect(p.wait(minute).about(exporter)).To(beUnsettled("samples end after 60 s"))
	})
})

var _ = Describe("agent-accuracy", func() {
	var p *program
	var memory, busy func(*record.Poll) // the agent's mistakes
	var whole bool
	BeforeEach(func() {
		p = newRun(catalog.AgentAccuracyCheck).watch(record.Agent{Accuracy: true})
		memory, busy, whole = func(*record.Poll) {}, func(*record.Poll) {}, true
		p.act = func() {
			var seen record.Poll
			for _, w := range p.workers {
				seen.Processes = append(seen.Processes, record.Listed{PID: uint32(w.PID), Bytes: uint64(w.Bytes + context)})
				seen.Samples = append(seen.Samples, record.Sample{PID: uint32(w.PID), SM: uint32(w.Duty)})
			}
			memory(&seen)
			busy(&seen)
			bytes, percents := record.Figures{Whole: whole}, record.Figures{Whole: whole, Utilization: true}
			for _, e := range seen.Processes {
				bytes.Values = append(bytes.Values, record.Figure{PID: e.PID, Value: float64(e.Bytes)})
			}
			for _, s := range seen.Samples {
				percents.Values = append(percents.Values, record.Figure{PID: s.PID, Value: float64(s.SM)})
			}
			p.add(record.Row{Figures: &bytes})
			p.add(record.Row{Figures: &percents})
		}
	})
	turn := func() *run { return p.phase(trio()...) }

	It("passes, and speaks of dead PIDs only once one had time to go", func() {
		Expect(turn().about(exporter)).To(And(passWith("allocations in 1 phase", "duty in 1 phase"), Not(passWith("dead PID"))))
		Expect(turn().about(exporter)).To(passWith("kept no dead PID"))
	})

	DescribeTable("fails memory figures that are", func(mistake func(*record.Poll), phrases ...string) {
		memory = mistake
		Expect(turn().about(exporter)).To(failWith(phrases...))
	},
		Entry("summed", runningSum, "exporter has summed", "3292 MiB for PID 5003"),
		Entry("swapped", swapEnds, "swapped"),
		Entry("zero", giveEach(0), "zero"),
		Entry("short of a worker", func(seen *record.Poll) { seen.Processes = seen.Processes[min(1, len(seen.Processes)):] }, "not PID 5001"),
	)

	It("fails sums in a log that names workers by their own PIDs", func() {
		p.header.Agents[0].Inside, whole = true, false
		memory = func(seen *record.Poll) {
			runningSum(seen)
			for i := range seen.Processes {
				seen.Processes[i].PID -= hostPIDs - ownPIDs
			}
		}
		Expect(turn().about(exporter)).To(failWith("summed"))
	})

	It("fails a wrong utilization, unless a tenant was busy", func() {
		busy = sampleAs(0)
		other := p.admit(record.Tenant{PID: 77}, 900, 50)
		Expect(turn().about(exporter)).To(beUnsettled("busy alone"))
		p.evict(other)
		Expect(p.wait(second).phase(trio()...).about(exporter)).To(failWith("utilization of 0%", "busy 30%"))
	})

	It("fails a dead PID that it still exports beside newer ones", func() {
		turn()
		memory = func(seen *record.Poll) { seen.Processes = append(seen.Processes, record.Listed{PID: 5002, Bytes: mib}) }
		Expect(turn().about(exporter)).To(failWith("still exports PID 5002"))
	})

	It("does not miss a worker that died", func() {
		turn().begin(record.Phase{})
		p.start(trio()...)
		p.wait(5*second).step(p.workers[1], record.Worker{State: record.Ended, Error: "killed"})
		p.workers = append(p.workers[:1], p.workers[2])
		p.wait(second).stopAll()
		Expect(p.about(exporter)).To(passWith())
	})

	It("keeps figures that would overflow out of the result", func() {
		p.act = func() {
			p.add(record.Row{Figures: &record.Figures{Utilization: true, Values: []record.Figure{{PID: 5001, Value: math.MaxFloat64}, {PID: 5002, Value: math.NaN()}}}})
		}
		Expect(turn().about(exporter)).To(failWith("PID 5001"))
	})

	It("is unsettled when the figures stop after one phase", func() {
		turn()
		p.act = nil
		turn()
		Expect(turn().about(exporter)).To(beUnsettled("no worker's memory in 2 phases"))
	})

	It("is unsettled with no figures, or no agent that has any", func() {
		p.act = nil
		Expect(turn().about(exporter)).To(beUnsettled("no per-process figure"))
		p.header.Agents[0].Accuracy = false
		Expect(p.about("run")).To(beUnsettled("no agent says"))
	})
})
