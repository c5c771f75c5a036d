package watch_test

import (
	"errors"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

func restartable(spec scenarios.Agent) scenarios.Agent {
	spec.AllowRestarts = true
	return spec
}

func endBy(exit record.Exit) program.End {
	return program.End{OK: exit.Succeeded(), Text: "ended", Exit: &exit}
}

var _ = Describe("an agent that allows restarts", func() {
	DescribeTable("is launched again after an end in order", func(exit record.Exit) {
		bubble.Run(func() {
			n := newNode()
			n.start(restartable(launched))
			bubble.Until(2.2)
			n.launcher.Program(0).End(endBy(exit))
			n.stopAt(3.5)
			Expect(n.eventsAfterStart()).
				To(HaveExactElements("2.2 agent-exited agent: ended", "2.3 agent-restarted agent: was launched again"))
			Expect(fake.All[record.Event](n.record)[1].End).To(Equal(&record.AgentEnd{Exit: &exit, Launched: true}))
			Expect(n.recordedPIDs()).To(Equal([]int{launchedPID, 201}))
			Expect(n.launcher.Program(0).Stopped).To(Equal(2.2))
			Expect(n.launcher.Program(1).Stopped).To(Equal(3.5))
			Expect(n.watcher.AllDead()).NotTo(BeClosed())
		})
	},
		Entry(nil, record.Exit{}), Entry(nil, record.Exit{Signal: "SIGINT"}),
		Entry(nil, record.Exit{Code: 143}), Entry(nil, record.Exit{Code: 129}),
	)

	DescribeTable("is not launched again after any other", func(end program.End) {
		bubble.Run(func() {
			n := newNode()
			n.start(restartable(launched))
			bubble.Until(2.2)
			n.launcher.Program(0).End(end)
			n.stopAt(9.5)
			Expect(n.recordedPIDs()).To(Equal([]int{launchedPID}))
			Expect(n.watcher.AllDead()).To(BeClosed())
		})
	},
		Entry(nil, endBy(record.Exit{Code: 1})), Entry(nil, endBy(record.Exit{Signal: "SIGSEGV"})),
		Entry(nil, endBy(record.Exit{Signal: "SIGKILL"})), Entry(nil, program.End{Text: "lost its keeper"}),
		Entry(nil, program.End{OK: true, OOM: true, Exit: &record.Exit{}}),
	)

	bubble.It("waits ever longer, up to a second, if it only exits at once", func() {
		n := newNode()
		var launches []float64
		n.launcher.OnLaunch = func(p *fake.Program) error {
			launches = append(launches, bubble.Now())
			p.End(endBy(record.Exit{}))
			return nil
		}
		n.start(restartable(launched))
		n.stopAt(3.9)
		Expect(launches).To(Equal([]float64{0, 0.1, 0.3, 0.7, 1.5, 2.5, 3.5}))
	})

	bubble.It("is given up if it cannot be launched again, and is stopped only once", func() {
		n := newNode()
		n.start(restartable(launched))
		n.launcher.OnLaunch = func(*fake.Program) error { return errors.New("no such file") }
		bubble.Until(2.2)
		n.launcher.Program(0).End(endBy(record.Exit{}))
		n.stopAt(3.5)
		Expect(n.eventsAfterStart()[1:]).
			To(HaveExactElements("2.3 agent-exited agent: could not be launched again: no such file"))
		Expect(n.launcher.Program(0).Stopped).To(Equal(2.2))
		Expect(n.watcher.AllDead()).To(BeClosed())
	})

	bubble.It("is not launched again once the run is interrupted", func() {
		interrupted := make(chan struct{})
		n := newNode()
		n.config.Interrupted = interrupted
		n.start(restartable(launched))
		close(interrupted)
		n.launcher.Program(0).End(endBy(record.Exit{Signal: "SIGTERM"}))
		n.stopAt(3.5)
		Expect(n.recordedPIDs()).To(Equal([]int{launchedPID}))
	})

	bubble.It("has the kind of each end recorded if it is attached, as far as that is known", func() {
		n := newNode()
		n.start(restartable(attached))
		bubble.Until(0.5)
		n.proc.ExitWith(attachedPID, int(syscall.SIGSEGV))
		n.proc.Spawn(30, fake.InitPID, "exporter")
		bubble.Until(2.5)
		n.proc.Exit(30)
		n.stopAt(3.5)
		events := fake.All[record.Event](n.record)
		Expect(events[1].End).To(Equal(&record.AgentEnd{Exit: &record.Exit{ID: 1, Signal: "SIGSEGV"}}))
		Expect(events[3].End).To(Equal(&record.AgentEnd{}))
	})
})
