package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("pid-listed", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.PIDListedCheck).withVantages(record.Inside, record.Neighbour) })
	list := func(pid uint32) func(*record.Poll) {
		return func(p *record.Poll) { p.Processes = append(p.Processes, record.Listed{PID: pid}) }
	}

	It("passes a healthy driver at each vantage, across containers", func() {
		r.phase(workerOf(256, 30), record.Worker{Bytes: 512 * mib, Container: "second", ContainerPID: ownPIDs + 1})
		Expect(r.judge().Findings).To(HaveExactElements(
			passWith("On the host", "every live worker"),
			passWith("Inside"),
			passWith("neighbouring"),
		))
	})

	It("fails a live worker that is left out", func() {
		r.withDriver(dropFirst).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(failWith("PID 5001 (101 in its container)", "256 MiB"))
	})

	It("fails workers that are each left out of their only poll", func() {
		r.phase(threeWorkers()...).withDriver(dropFirst).churn(5, 400)
		Expect(r.rest(0).findingOn(record.Host)).To(failWith("does not list", "4 MiB"))
	})

	It("fails a dead PID that stays", func() {
		r.phase(threeWorkers()...).withDriver(list(5002)).wait(second)
		Expect(r.findingOn(record.Host)).To(failWith("still lists PID 5002", "3.6 s after"))
	})

	It("fails impossible PIDs, and names the first good version", func() {
		r.header.Node.Driver = "535.54.03"
		r.withDriver(func(p *record.Poll) {
			list(0)(p)
			list(4294967295)(p)
		}).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(And(failWith("0 and 4294967295"), advise("good is 535.104.12")))
	})

	It("passes when another process is given a dead worker's PID", func() {
		r.phase(threeWorkers()...).addTenant(record.Tenant{PID: 5002}, 700, 0)
		Expect(r.wait(3 * second).judge().Findings).To(HaveEach(passWith()))
	})

	It("passes when a worker dies and the news is late", func() {
		r.begin(record.Phase{})
		r.start(threeWorkers()...)
		dead := r.wait(2 * second).workers[0]
		r.workers = r.workers[1:]
		r.wait(2*second).step(dead, record.Worker{State: record.Ended, Error: "killed"})
		Expect(r.wait(2 * second).judge().Findings).To(HaveEach(passWith()))
	})

	Context("on a driver that gives host PIDs inside", func() {
		BeforeEach(func() { r.hostPIDs = true })

		It("does not take a tenant for the worker that has, or had, its number in the container", func() {
			r.header.Checks = append(r.header.Checks, catalog.ProcessMemoryCheck)
			r.addTenant(record.Tenant{PID: ownPIDs + 2, Command: "Xorg"}, 30, 0)
			Expect(r.phase(threeWorkers()...).judge().Findings).To(HaveEach(passWith()))
		})

		It("does not take one worker for another whose PID in the container is the same", func() {
			r.phase(
				workerOf(64, 0),
				record.Worker{PID: 700, ContainerPID: 20},
				record.Worker{PID: 800, ContainerPID: 700},
			)
			Expect(r.findingOn(record.Inside)).To(passWith())
		})
	})

	It("is inconclusive when gpusoak is nested below the PIDs that the driver gives", func() {
		r.header.Nested = true
		r.withDriver(func(p *record.Poll) {
			for i := range p.Processes {
				p.Processes[i].PID += 600_000
			}
		})
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(beInconclusive("namespace above"))
	})

	It("is inconclusive with no worker", func() {
		Expect(r.phase().judge().Findings).To(HaveEach(beInconclusive("no worker")))
	})

	It("is inconclusive at a vantage whose polls stop half-way", func() {
		r.phase(threeWorkers()...).silent = record.Inside
		r.phase(threeWorkers()...)
		Expect(r.judge().Findings).To(HaveExactElements(
			passWith(),
			beInconclusive("inside vantage are missing for 9 s"),
			passWith(),
		))
	})

	It("is inconclusive when the list stops answering half-way", func() {
		r.phase(threeWorkers()...).withDriver(func(p *record.Poll) {
			p.List.Error = "Unknown Error"
		}).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("(Unknown Error) in 45 of 95 polls"))
	})

	It("is inconclusive inside when the runtime had no containers", func() {
		r.header.Runtime = "process"
		r.phase(threeWorkers()...)
		Expect(r.findingOn(record.Inside)).To(beInconclusive("neither Docker nor a PID namespace"))
	})

	It("is inconclusive under MIG, and for MPS clients", func() {
		r.withDriver(func(p *record.Poll) { p.MPS, p.Processes = p.Processes, nil }).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("MPS"))
		r.header.Node.GPUs[0].MIG = true
		Expect(r.findingOn(record.Host)).To(beInconclusive("MIG"))
	})
})
