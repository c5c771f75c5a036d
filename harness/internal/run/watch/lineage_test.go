package watch_test

import (
	"errors"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
)

// kernelEvents delivers what a spec sends it.
type kernelEvents chan proc.Event

func (e kernelEvents) Drain(visit func(proc.Event)) error {
	for len(e) > 0 {
		visit(<-e)
	}
	return nil
}

func (kernelEvents) Close() {}

func (n *node) hearEvents() kernelEvents {
	events := make(kernelEvents, 16)
	n.edges.ListenForEvents = func() (watch.Events, error) { return events, nil }
	return events
}

func (n *node) exits() (exits []record.Exit) {
	for _, tick := range fake.All[record.Tick](n.record) {
		exits = append(exits, tick.Exits...)
	}
	return exits
}

func withStack(address uint64) func(*fake.Process) {
	return func(p *fake.Process) { p.Stack = address }
}

const segmentationFault = int(syscall.SIGSEGV)

var _ = Describe("how a child ended", func() {
	DescribeTable(
		"is recorded once",
		func(end func(*node, kernelEvents), want ...record.Exit) {
			bubble.Run(func() {
				n := newNode()
				events := n.hearEvents()
				n.proc.Spawn(11, attachedPID, "child", withStack(7))
				n.start(attached)
				bubble.Until(0.5)
				end(n, events)
				n.stopAt(3.5)
				Expect(n.exits()).To(HaveExactElements(want))
			})
		},
		Entry(
			"from its handle",
			func(n *node, _ kernelEvents) { n.proc.ExitWith(11, 3<<8) },
			record.Exit{ID: 2, Code: 3},
		),
		Entry("from its zombie", func(n *node, _ kernelEvents) {
			n.proc.Run(11, becomeZombie)
			n.proc.Run(11, func(p *fake.Process) { p.Status = segmentationFault })
		}, record.Exit{ID: 2, Signal: "SIGSEGV"}),
		Entry("from the kernel's events", func(n *node, events kernelEvents) {
			n.proc.Exit(11)
			events <- proc.Event{PID: 11, Status: segmentationFault}
		}, record.Exit{ID: 2, Signal: "SIGSEGV"}),
		Entry("not as that of one of its threads", func(n *node, events kernelEvents) {
			n.proc.Exit(11)
			events <- proc.Event{PID: 11, OtherThread: true}
		}),
		Entry("though no sample saw it", func(_ *node, events kernelEvents) {
			events <- proc.Event{PID: 12, Parent: 11}
			events <- proc.Event{PID: 12, Status: segmentationFault}
			events <- proc.Event{PID: 13, Parent: fake.InitPID}
			events <- proc.Event{PID: 13, Status: 1 << 8}
		}, record.Exit{Signal: "SIGSEGV"}),
	)
})

var _ = Describe("a process's program", func() {
	bubble.It("is known for a fork, and for a new one under the same name, by its stack", func() {
		n := newNode()
		n.proc.Run(attachedPID, withStack(7))
		n.proc.Spawn(11, attachedPID, "exporter", withStack(7))
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Run(11, withStack(8))
		n.stopAt(2.5)
		Expect(fake.All[record.Process](n.record)).To(HaveExactElements(
			HaveField("Forked", false),
			And(HaveField("Forked", true), HaveField("Parent", 1), HaveField("Exec", false)),
			And(HaveField("Forked", false), HaveField("ID", 2), HaveField("Exec", true)),
		))
	})
})

var _ = Describe("an orphan of an attached agent", func() {
	bubble.It("is counted by the kernel's events, and a stranger is not", func() {
		n := newNode()
		events := n.hearEvents()
		n.start(attached)
		bubble.Until(0.5)
		events <- proc.Event{PID: 11, Parent: attachedPID}
		events <- proc.Event{PID: 12, Parent: 11}
		events <- proc.Event{PID: 11}
		n.proc.Spawn(12, fake.InitPID, "orphan")
		n.proc.Spawn(13, fake.InitPID, "stranger")
		n.stopAt(1.5)
		Expect(n.recordedPIDs()).To(HaveExactElements(attachedPID, 12))
	})

	DescribeTable("is counted without them", func(inherit func(*fake.Process)) {
		bubble.Run(func() {
			n := newNode()
			n.proc.Run(attachedPID, withStack(7))
			n.start(attached)
			bubble.Until(0.5)
			n.proc.Spawn(12, fake.InitPID, "orphan", inherit)
			n.proc.Spawn(13, fake.InitPID, "stranger")
			n.stopAt(1.5)
			Expect(n.recordedPIDs()).To(HaveExactElements(attachedPID, 12))
		})
	},
		Entry("if it is a fork", withStack(7)),
		Entry("if it is in the agent's group", func(p *fake.Process) { p.Group = attachedPID }),
		Entry("if it is in the agent's session", func(p *fake.Process) { p.Session = attachedPID }),
	)

	DescribeTable("that has nothing of the agent's left", func(agentReaps bool, want OmegaMatcher) {
		bubble.Run(func() {
			n := newNode()
			n.start(attached)
			for i := range 4 {
				bubble.Until(float64(i) + 0.5)
				n.proc.Spawn(20+i, fake.InitPID, "orphan", func(p *fake.Process) { p.Session = 30 + i })
				if agentReaps {
					n.proc.Run(attachedPID, func(p *fake.Process) { p.Reaped += 50 })
				}
			}
			n.stopAt(5.5)
			Expect(n.eventsAfterStart()).To(want)
		})
	},
		Entry("is reported if the agent reaps a child each time", true, HaveExactElements(HavePrefix("3 tree-unseen"))),
		Entry("is a stranger otherwise", false, BeEmpty()),
	)
})

var _ = Describe("a child that cannot be opened", func() {
	bubble.It("is reported once", func() {
		n := newNode()
		for pid := 11; pid < 14; pid++ {
			n.proc.Spawn(pid, attachedPID, "child", func(p *fake.Process) { p.OpenErr = errors.New("no descriptors") })
		}
		n.start(attached)
		n.stopAt(2.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements("0 tree-unseen agent: no descriptors"))
	})
})

var _ = Describe("a peak between samples", func() {
	bubble.It("is recorded by the end of the run, unless it is from before it", func() {
		n := newNode()
		spec := attached
		spec.Limit = 64 << 20
		n.proc.Run(attachedPID, func(p *fake.Process) { p.Peak = 70 << 10 })
		n.start(spec)
		bubble.Until(1.5)
		n.proc.Run(attachedPID, func(p *fake.Process) { p.Peak = 100 << 10 })
		n.stopAt(2.5)
		Expect(n.record.Rows()).To(ContainElement(HaveField("Ceiling", Not(BeNil())), new(record.Row)))
		Expect(n.record.Rows()[len(n.record.Rows())-1].Ceiling).
			To(Equal(&record.Ceiling{ID: 1, Resource: record.PeakResident, Used: 100 << 20, Limit: 64 << 20}))
	})
})
