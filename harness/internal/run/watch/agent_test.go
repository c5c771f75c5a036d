package watch_test

import (
	"context"
	"errors"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

var _ = Describe("an attached agent", func() {
	bubble.It("is followed across a restart", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(2.5)
		n.proc.Exit(attachedPID)
		bubble.Until(5.5)
		n.proc.Spawn(30, fake.InitPID, "exporter")
		n.proc.Spawn(31, 30, "helper")
		n.stopAt(8.5)
		Expect(n.record.Events()).To(HaveExactElements(
			"0 agent-started agent: is PID 10",
			"3 agent-exited agent: ended (PID 10)",
			"6 agent-restarted agent: is PID 30",
		))
		Expect(n.recordedPIDs()).To(Equal([]int{attachedPID, 30, 31}))
	})

	DescribeTable("has ended, and has not restarted,", func(change func(*fake.Proc)) {
		bubble.Run(func() {
			n := newNode()
			n.proc.Spawn(40, fake.InitPID, "exporter")
			n.start(attached)
			bubble.Until(0.5)
			change(n.proc)
			n.stopAt(10.5)
			Expect(n.eventsAfterStart()).To(HaveExactElements("1 agent-exited agent: ended (PID 10)"))
			Expect(n.recordedPIDs()).To(Equal([]int{attachedPID}))
		})
	},
		Entry("when only a twin that is older than the run is left", func(p *fake.Proc) { p.Exit(attachedPID) }),
		Entry("when it is a zombie", func(p *fake.Proc) { p.Run(attachedPID, becomeZombie) }),
		Entry("when another program has its PID", func(p *fake.Proc) { p.Spawn(attachedPID, fake.InitPID, "other") }),
	)

	bubble.It("is given up six minutes after its end", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Exit(attachedPID)
		bubble.Until(361.5)
		Expect(n.watcher.AllDead()).NotTo(BeClosed())
		n.stopAt(362.5)
		Expect(n.watcher.AllDead()).To(BeClosed())
	})

	bubble.It("was killed for lack of memory if its cgroup counts a kill as it ends", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.SetCgroup(proc.CgroupMemory{OOMKills: 1})
		n.proc.Exit(attachedPID)
		n.stopAt(1.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements(
			"1 agent-oom agent: was killed for lack of memory", "1 agent-exited agent: ended (PID 10)"))
	})

	bubble.It("is not blamed for an earlier kill in a cgroup that it shares", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.SetCgroup(proc.CgroupMemory{OOMKills: 1})
		bubble.Until(10.5)
		n.proc.Exit(attachedPID)
		n.stopAt(11.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements("11 agent-exited agent: ended (PID 10)"))
	})

	bubble.It("is recorded as blind when it cannot see the workers", func() {
		n := newNode()
		n.config.Blind = func(scenarios.Agent, int) string { return "is in a box" }
		n.start(attached)
		n.stopAt(0.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements("0 agent-blind agent: is in a box"))
	})
})

var _ = Describe("a launched agent", func() {
	DescribeTable("has its end recorded, and leaves nothing to watch", func(end program.End, events ...string) {
		bubble.Run(func() {
			n := newNode()
			n.start(launched)
			bubble.Until(2.2)
			Expect(n.watcher.AllDead()).NotTo(BeClosed())
			n.launcher.Program(0).End(end)
			n.stopAt(3.5)
			Expect(n.eventsAfterStart()).To(Equal(events))
			Expect(n.watcher.AllDead()).To(BeClosed())
		})
	},
		Entry("when it fails", program.End{Text: "failed"}, "2.2 agent-exited agent: failed"),
		Entry("when it succeeds", program.End{OK: true, Text: "exited"}, "2.7 agent-exited agent: exited"),
		Entry("when it is terminated", program.End{Terminated: true, Text: "ended"}, "2.7 agent-exited agent: ended"),
		Entry("when it passes its limit", program.End{OverLimit: true, Text: "grew"},
			"2.2 agent-over-limit agent: grew"),
		Entry("when Docker goes down", program.End{Lost: true, Text: "ended"}, "2.2 agent-lost agent: ended"),
		Entry("when it runs out of memory", program.End{OOM: true, Text: "died"},
			"2.2 agent-oom agent: was killed for lack of memory", "2.2 agent-exited agent: died"),
	)

	bubble.It("is not blamed for a SIGTERM that reaches gpusoak just after", func() {
		interrupted := make(chan struct{})
		n := newNode()
		n.config.Interrupted = interrupted
		n.start(launched)
		bubble.Until(2.2)
		n.launcher.Program(0).End(program.End{Terminated: true})
		bubble.Until(2.6)
		close(interrupted)
		n.stopAt(3.5)
		Expect(n.eventsAfterStart()).To(BeEmpty())
	})

	bubble.It("lives on as a daemon when its first process succeeds and leaves another", func() {
		n := newNode()
		n.start(launched)
		bubble.Until(0.5)
		n.proc.Spawn(102, keeperPID, "daemon")
		n.launcher.Program(0).EndFirstProcess(program.End{OK: true})
		n.stopAt(5.5)
		Expect(n.eventsAfterStart()).To(BeEmpty())
		Expect(n.recordedPIDs()).To(Equal([]int{launchedPID, 102}))
		Expect(n.watcher.AllDead()).NotTo(BeClosed())
	})

	bubble.It("does not end the watch while another agent lives", func() {
		n := newNode()
		n.start(launched, scenarios.Agent{Name: "other", PID: attachedPID})
		n.launcher.Program(0).End(program.End{})
		n.stopAt(5.5)
		Expect(n.watcher.AllDead()).NotTo(BeClosed())
	})

	DescribeTable("is launched with its limit only when that is enforced", func(enforce bool, want int) {
		bubble.Run(func() {
			spec := launched
			spec.Limit = 500
			n := newNode()
			n.config.EnforceLimit = enforce
			n.start(spec)
			n.stopAt(0.5)
			Expect(n.launcher.Program(0).Limit).To(BeEquivalentTo(want))
		})
	}, Entry(nil, true, 500), Entry(nil, false, 0))

	bubble.It("is stopped with the watcher, which records that it would not die", func() {
		n := newNode()
		n.start(launched)
		n.launcher.Program(0).StopErr = workloads.ErrUnkillable
		n.stopAt(1.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements("1.5 unkillable agent: it is still there after SIGKILL"))
	})

	bubble.It("is stopped when a later one cannot be launched", func() {
		second := launched
		second.Name = "second"
		n := newNode()
		n.launcher.OnLaunch = func(p *fake.Program) error {
			if p.Name == second.Name {
				return errors.New("no such file")
			}
			return nil
		}
		Expect(n.find(launched, second)).To(Succeed())
		err := n.watcher.Start(context.Background(), n.record, nil, 0)
		Expect(err).To(MatchError(`start agent "second": no such file`))
		n.stopAt(0.5)
		Expect(n.launcher.Program(0).Stopped).To(Equal(0.5))
	})
})

// engine is a Docker engine with one container, whose ID is "c1".
type engine struct {
	pid      atomic.Int64
	stopping atomic.Bool
	kills    chan struct{}
}

func (e *engine) Inspect(context.Context, string) (workloads.Container, error) {
	return workloads.Container{ID: "c1", PID: int(e.pid.Load())}, nil
}

func (e *engine) EngineStopping(context.Context) bool { return e.stopping.Load() }

func (e *engine) WatchOOM(ctx context.Context, _ string, killed func()) {
	select {
	case <-e.kills:
		killed()
	case <-ctx.Done():
	}
}

var _ = Describe("an agent in a Docker container", func() {
	start := func() (*node, *engine) {
		n := newNode()
		n.proc.Spawn(50, fake.InitPID, "exporter", inContainer("c1"))
		docker := &engine{kills: make(chan struct{})}
		docker.pid.Store(50)
		n.edges.Engine = docker
		n.start(scenarios.Agent{Name: "agent", Container: "box"})
		bubble.Until(0.5)
		return n, docker
	}

	bubble.It("has every process of the container, whatever its parent", func() {
		n, _ := start()
		n.proc.Spawn(51, fake.InitPID, "sh", inContainer("c1"))
		n.proc.Spawn(52, fake.InitPID, "sh", inContainer("c2"))
		n.stopAt(1.5)
		Expect(n.recordedPIDs()).To(Equal([]int{50, 51}))
	})

	bubble.It("is followed across a kill for lack of memory and a restart", func() {
		n, docker := start()
		close(docker.kills)
		n.proc.Spawn(60, fake.InitPID, "exporter", inContainer("c1"))
		n.proc.Exit(50)
		docker.pid.Store(60)
		n.stopAt(2.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements(
			"0.5 agent-oom agent: was killed for lack of memory",
			"1 agent-exited agent: ended (PID 50)",
			"1 agent-restarted agent: is PID 60",
		))
	})

	bubble.It("is not blamed when the engine goes down", func() {
		n, docker := start()
		docker.stopping.Store(true)
		n.proc.Exit(50)
		n.stopAt(1.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements("1 agent-lost agent: " + program.WithEngine))
	})
})
