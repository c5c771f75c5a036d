package checks_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("pid-listed", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.PIDListedCheck).from(record.Inside, record.Neighbour) })
	dropFirst := func(p *record.Poll) { p.Processes = p.Processes[min(1, len(p.Processes)):] }
	list := func(pid uint32) func(*record.Poll) {
		return func(p *record.Poll) { p.Processes = append(p.Processes, record.Listed{PID: pid}) }
	}

	It("passes a healthy driver at each vantage, across containers", func() {
		r.phase(sized(256, 30), record.Worker{Bytes: 512 * mib, Container: "second", ContainerPID: ownPIDs + 1})
		Expect(r.judge().Findings).To(HaveExactElements(passWith("On the host", "every live worker"), passWith("Inside"), passWith("neighbouring")))
	})

	It("fails a live worker that is left out", func() {
		Expect(r.withDriver(dropFirst).phase(trio()...).about(record.Host)).To(failWith("PID 5001 (101 in its container)", "256 MiB"))
	})

	It("fails workers that are each left out of their only poll", func() {
		r.phase(trio()...).withDriver(dropFirst).churn(5, 400)
		Expect(r.rest(0).about(record.Host)).To(failWith("does not list", "4 MiB"))
	})

	It("fails a dead PID that stays", func() {
		r.phase(trio()...).withDriver(list(5002)).wait(second)
		Expect(r.about(record.Host)).To(failWith("still lists PID 5002", "3.6 s after"))
	})

	It("fails impossible PIDs, and names the first good version", func() {
		r.header.Node.Driver = "535.54.03"
		r.withDriver(func(p *record.Poll) { list(0)(p); list(4294967295)(p) }).phase(trio()...)
		Expect(r.about(record.Host)).To(And(failWith("0 and 4294967295"), advise("good is 535.104.12")))
	})

	It("passes when another process is given a dead worker's PID", func() {
		r.phase(trio()...).admit(record.Tenant{PID: 5002}, 700, 0)
		Expect(r.wait(3 * second).judge().Findings).To(HaveEach(passWith()))
	})

	It("passes when a worker dies and the news is late", func() {
		r.begin(record.Phase{})
		r.start(trio()...)
		dead := r.wait(2 * second).workers[0]
		r.workers = r.workers[1:]
		r.wait(2*second).step(dead, record.Worker{State: record.Ended, Error: "killed"})
		Expect(r.wait(2 * second).judge().Findings).To(HaveEach(passWith()))
	})

	Context("on a driver that gives host PIDs inside", func() {
		BeforeEach(func() { r.hostPIDs = true })

		It("does not take a tenant for the worker that has, or had, its number in the container", func() {
			r.header.Checks = append(r.header.Checks, catalog.ProcessMemoryCheck)
			r.admit(record.Tenant{PID: ownPIDs + 2, Command: "Xorg"}, 30, 0)
			Expect(r.phase(trio()...).judge().Findings).To(HaveEach(passWith()))
		})

		It("does not take one worker for another whose PID in the container is the same", func() {
			r.phase(sized(64, 0), record.Worker{PID: 700, ContainerPID: 20}, record.Worker{PID: 800, ContainerPID: 700})
			Expect(r.about(record.Inside)).To(passWith())
		})
	})

	It("is unsettled when gpusoak is nested below the PIDs that the driver gives", func() {
		r.header.Nested = true
		r.withDriver(func(p *record.Poll) {
			for i := range p.Processes {
				p.Processes[i].PID += 600_000
			}
		})
		Expect(r.phase(trio()...).about(record.Host)).To(beUnsettled("namespace above"))
	})

	It("is unsettled with no worker", func() {
		Expect(r.phase().judge().Findings).To(HaveEach(beUnsettled("no worker")))
	})

	It("is unsettled at a vantage whose polls stop half-way", func() {
		r.phase(trio()...).silent = record.Inside
		Expect(r.phase(trio()...).judge().Findings).To(HaveExactElements(passWith(), beUnsettled("inside vantage are missing for 9 s"), passWith()))
	})

	It("is unsettled when the list stops answering half-way", func() {
		r.phase(trio()...).withDriver(func(p *record.Poll) { p.List.Error = "Unknown Error" }).phase(trio()...)
		Expect(r.about(record.Host)).To(beUnsettled("(Unknown Error) in 45 of 95 polls"))
	})

	It("is unsettled inside when the runtime had no containers", func() {
		r.header.Runtime = "process"
		Expect(r.phase(trio()...).about(record.Inside)).To(beUnsettled("neither Docker nor a PID namespace"))
	})

	It("is unsettled under MIG, and for MPS clients", func() {
		r.withDriver(func(p *record.Poll) { p.MPS, p.Processes = p.Processes, nil }).phase(trio()...)
		Expect(r.about(record.Host)).To(beUnsettled("MPS"))
		r.header.Node.GPUs[0].MIG = true
		Expect(r.about(record.Host)).To(beUnsettled("MIG"))
	})
})

var _ = Describe("pid-namespace", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.PIDNamespaceCheck).from(record.Inside, record.Neighbour) })
	split := func(p *record.Poll) {
		if p.Vantage == record.Inside && len(p.Samples) > 0 {
			p.Samples[0].PID += hostPIDs - ownPIDs
		}
	}

	It("passes calls that agree, and tabulates them", func() {
		out := r.phase(trio()...).judge()
		Expect(out.Findings).To(HaveExactElements(passWith("both give host PIDs"), passWith("both give container PIDs"), passWith("neither call")))
		Expect(out.Driver.Behaviour).To(ContainElement(result.Behaviour{Call: record.UtilizationCall, Vantage: record.Inside, Namespace: "container"}))
	})

	It("passes host PIDs inside, and says that a tool cannot resolve them", func() {
		r.hostPIDs = true
		Expect(r.phase(trio()...).about(record.Inside)).To(And(passWith(), detail("cannot resolve")))
	})

	DescribeTable("fails samples in host PIDs beside a list in the container's", func(driver, next string) {
		r.header.Node.Driver = driver
		Expect(r.withDriver(split).phase(trio()...).judge().Findings).To(HaveExactElements(
			passWith(), And(failWith("list gives container PIDs", "samples give host PIDs", "101 in its container and 5001 on the host"), advise(next)), passWith()))
	},
		Entry("first in the known range", "535.113.01", "good is 570.86.15"),
		Entry("last in it", "565.77", "good is 570.86.15"),
		Entry("before it, by number and not by spelling", "535.86.05", "No such fault is known"),
		Entry("after it", "570.86.15", "No such fault is known"),
	)

	It("fails a call that changes namespace", func() {
		Expect(r.phase(trio()...).withDriver(split).phase(trio()...).about(record.Inside)).To(failWith("mixed"))
	})

	It("is unsettled when no sample names a worker", func() {
		Expect(r.phase(sized(256, 0)).about(record.Inside)).To(beUnsettled("never named a worker"))
	})

	It("is unsettled when the GPU has no samples to give", func() {
		r.withDriver(func(p *record.Poll) { p.Utilization.Error = record.NotSupported })
		Expect(r.phase(trio()...).about(record.Inside)).To(beUnsettled(record.UtilizationCall, record.NotSupported))
	})

	It("is unsettled with no observer inside", func() {
		r.header.Vantages = slices.Clone(r.header.Vantages[:1])
		Expect(r.phase(trio()...).about(record.Inside)).To(beUnsettled("not observed from inside"))
	})
})
