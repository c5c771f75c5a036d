package checks_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("agent-accuracy", func() {
	var p *fakeAgent
	var memory, busy func(*record.Poll) // the agent's mistakes
	var whole bool
	BeforeEach(func() {
		p = newRun(catalog.AgentAccuracyCheck).watch(record.Agent{Accuracy: true})
		memory = func(*record.Poll) {}
		busy = func(*record.Poll) {}
		whole = true
		p.beforeSample = func() {
			var seen record.Poll
			for _, w := range p.workers {
				listed := record.Listed{PID: uint32(w.PID), Bytes: uint64(w.Bytes + contextBytes)}
				seen.Processes = append(seen.Processes, listed)
				seen.Samples = append(seen.Samples, record.Sample{PID: uint32(w.PID), SM: uint32(w.Duty)})
			}
			memory(&seen)
			busy(&seen)
			bytes := record.Figures{Whole: whole}
			percents := record.Figures{Whole: whole, Utilization: true}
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
	turn := func() *run { return p.phase(threeWorkers()...) }

	It("passes, and speaks of dead PIDs only once one had time to go", func() {
		Expect(turn().findingOn(exporter)).To(And(
			passWith("allocations in 1 phase", "duty in 1 phase"),
			Not(passWith("dead PID")),
		))
		Expect(turn().findingOn(exporter)).To(passWith("kept no dead PID"))
	})

	DescribeTable("fails memory figures that are", func(mistake func(*record.Poll), phrases ...string) {
		memory = mistake
		Expect(turn().findingOn(exporter)).To(failWith(phrases...))
	},
		Entry("summed", runningSum, "exporter has summed", "3292 MiB for PID 5003"),
		Entry("swapped", swapEnds, "swapped"),
		Entry("zero", giveEach(0), "zero"),
		Entry("short of a worker", dropFirst, "not PID 5001"),
	)

	It("fails sums in a log that names workers by their own PIDs", func() {
		p.header.Agents[0].Inside = true
		whole = false
		memory = func(seen *record.Poll) {
			runningSum(seen)
			for i := range seen.Processes {
				seen.Processes[i].PID -= hostPIDs - ownPIDs
			}
		}
		Expect(turn().findingOn(exporter)).To(failWith("summed"))
	})

	It("fails a wrong utilization, unless a tenant was busy", func() {
		busy = sampleAs(0)
		other := p.addTenant(record.Tenant{PID: 77}, 900, 50)
		Expect(turn().findingOn(exporter)).To(beInconclusive("busy alone"))
		p.removeTenant(other)
		p.wait(second).phase(threeWorkers()...)
		Expect(p.findingOn(exporter)).To(failWith("utilization of 0%", "busy 30%"))
	})

	It("fails a dead PID that it still exports beside newer ones", func() {
		turn()
		memory = func(seen *record.Poll) {
			seen.Processes = append(seen.Processes, record.Listed{PID: 5002, Bytes: mib})
		}
		Expect(turn().findingOn(exporter)).To(failWith("still exports PID 5002"))
	})

	It("does not expect a figure for a worker that failed", func() {
		turn().begin(record.Phase{})
		p.start(threeWorkers()...)
		p.wait(5*second).step(p.workers[1], record.Worker{State: record.Ended, Error: "killed"})
		p.workers = append(p.workers[:1], p.workers[2])
		p.wait(second).stopAll()
		Expect(p.findingOn(exporter)).To(passWith())
	})

	It("keeps figures that would overflow out of the result", func() {
		p.beforeSample = func() {
			values := []record.Figure{{PID: 5001, Value: math.MaxFloat64}, {PID: 5002, Value: math.NaN()}}
			p.add(record.Row{Figures: &record.Figures{Utilization: true, Values: values}})
		}
		Expect(turn().findingOn(exporter)).To(failWith("PID 5001"))
	})

	It("is inconclusive when the figures stop after one phase", func() {
		turn()
		p.beforeSample = nil
		turn()
		Expect(turn().findingOn(exporter)).To(beInconclusive("no worker's memory in 2 phases"))
	})

	It("is inconclusive with no figures, or no agent that has any", func() {
		p.beforeSample = nil
		Expect(turn().findingOn(exporter)).To(beInconclusive("no per-process figure"))
		p.header.Agents[0].Accuracy = false
		Expect(p.findingOn("run")).To(beInconclusive("no agent says"))
	})
})
