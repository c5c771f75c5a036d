package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("agent-accuracy, on a library's lines in the workers' output,", func() {
	const library = "hami-core"
	var r *run
	BeforeEach(func() {
		r = newRun(catalog.AgentAccuracyCheck)
		r.header.Library = library
	})
	// write gives each worker's memory by its own PID, as a running sum if asked.
	write := func(line string, summed bool) {
		row := record.Figures{Agent: record.Library, Line: line}
		var before int64
		for _, w := range r.workers {
			row.Values = append(row.Values,
				record.Figure{PID: uint32(w.ContainerPID), Value: float64(before + w.Bytes + contextBytes)})
			if summed {
				before += w.Bytes + contextBytes
			}
		}
		r.add(record.Row{Figures: &row})
	}

	It("passes with no agent, and says which lines were judged", func() {
		r.everyStep = func() { write("tally", false) }
		Expect(r.phase(threeWorkers()...).findingOn(library)).To(passWith("allocations in 1 phase", `"tally" lines`))
	})

	It("fails a sum in one kind of line, though a right one always follows it", func() {
		r.everyStep = func() {
			write("monitor", true)
			write("tally", false)
		}
		Expect(r.phase(threeWorkers()...).findingOn(library)).To(failWith(`"monitor" lines`, "has summed"))
	})

	It("does not blame figures from before the allocations", func() {
		r.begin(record.Phase{Workers: 3})
		r.start(threeWorkers()...)
		early := record.Figures{Agent: record.Library}
		for _, w := range r.workers {
			early.Values = append(early.Values, record.Figure{PID: uint32(w.ContainerPID), Value: contextBytes})
		}
		r.wait(200).add(record.Row{Figures: &early})
		r.wait(6 * second).stopAll()
		Expect(r.findingOn(library)).To(And(beInconclusive("still taking their memory"), advise("goes on printing")))
	})

	It("does not take another container's PID for the main one's", func() {
		namesake := record.Worker{Bytes: 2048 * mib, Container: "second", ContainerPID: ownPIDs + 1}
		workers := append(threeWorkers(), namesake)
		r.everyStep = func() { write("", false) }
		Expect(r.phase(workers...).findingOn(library)).To(passWith())
	})

	It("is inconclusive with no line", func() {
		Expect(r.phase(threeWorkers()...).findingOn(library)).To(And(beInconclusive("no figure"), advise("LOG_LEVEL")))
	})
})
