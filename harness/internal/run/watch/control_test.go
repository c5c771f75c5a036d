package watch_test

import (
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

// signalLog keeps the PIDs that were signalled.
type signalLog struct {
	program.Control
	pids []int
}

func (l *signalLog) Signal(pid int, _ syscall.Signal) error {
	l.pids = append(l.pids, pid)
	return nil
}

var _ = Describe("a signal for an agent", func() {
	const childPID = 102
	const catchesHUP = "Name: x\nSigCgt:\t0000000000000001\n"
	withStatus := func(status string) func(*fake.Process) {
		return func(p *fake.Process) { p.Files = map[string]string{"status": status} }
	}
	start := func(allowRestarts bool) (*node, *signalLog) {
		n := newNode()
		sent := &signalLog{}
		n.launcher.OnLaunch = func(p *fake.Program) error {
			p.Control = sent
			return nil
		}
		spec := launched
		spec.AllowRestarts = allowRestarts
		n.start(spec)
		return n, sent
	}

	DescribeTable("goes to its handler", func(status string, at float64, want OmegaMatcher, pids ...int) {
		bubble.Run(func() {
			n, sent := start(false)
			n.proc.Spawn(childPID, launchedPID, "server", withStatus(status))
			bubble.Until(at)
			Expect(n.watcher.Signal(0, syscall.SIGHUP)).To(want)
			Expect(sent.pids).To(HaveExactElements(pids))
			n.stopAt(3)
		})
	},
		Entry("behind a shell", catchesHUP, 2.5, Succeed(), childPID),
		Entry("but not as it starts", catchesHUP, 0.5, MatchError(ContainSubstring("only just started"))),
		Entry("but not while one is pending", catchesHUP+"ShdPnd:\t0000000000000001\n", 2.5,
			MatchError(program.ErrBusy)),
		Entry("and never to one that it would kill", "Name: x\nSigCgt:\t0000000000000002\n", 2.5,
			MatchError(ContainSubstring("has a handler for SIGHUP"))),
	)

	bubble.It("ends each life of an agent that allows restarts once", func() {
		n, sent := start(true)
		bubble.Until(1.5)
		Expect(n.watcher.Signal(0, syscall.SIGTERM)).To(Succeed())
		Expect(n.watcher.Signal(0, syscall.SIGTERM)).To(MatchError(program.ErrBusy))
		n.launcher.Program(0).End(program.End{Terminated: true, Exit: &record.Exit{Signal: "SIGTERM"}})
		bubble.Until(3.5)
		Expect(n.watcher.Signal(0, syscall.SIGTERM)).To(Succeed())
		Expect(sent.pids).To(HaveExactElements(launchedPID, 201))
		n.stopAt(4)
	})
})
