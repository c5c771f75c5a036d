package run

import (
	"context"
	"errors"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// addGauge gives every process 7 widgets.
func (n *node) addGauge() {
	n.watch.Gauges = map[catalog.MetricName]watch.GaugeReader{
		"widgets": func(proc.Files, int) (int64, error) { return 7, nil },
	}
	n.watch.ThreadCPU = func() time.Duration { return 0 }
}

var _ = Describe("a run that is cut short", func() {
	const soak = withAgent + "repeat: 2\nrest: 4s\nphases: [{name: load, duration: 10s, workers: [{memory: 1MiB}]}]"

	bubble.It("by an interruption waits for its workers, takes a last detail, and then stops its agent", func() {
		n := newNode(soak)
		n.pool.exitTime = time.Second
		Expect(n.try(interruptAt(5.5))).To(Succeed())
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "6.5 end: it was interrupted"))
		Expect(fake.Times[record.Worker](n.record)).To(Equal([]float64{1, 1, 5.5, 6.5}))
		Expect(n.launcher.Program(0).Stopped).To(Equal(6.5))
		Expect(fake.Times[record.Detail](n.record)).To(Equal([]float64{2, 6.5}))
		Expect(n.pool.closed).To(BeTrue())
		Expect(n.proc.OpenHandles()).To(BeZero())
	})

	bubble.It("in a rest ends at once", func() {
		n := newNode(soak)
		Expect(n.try(interruptAt(12.5))).To(Succeed())
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "11 rest load 1", "12.5 end: it was interrupted"))
	})

	bubble.It("before it began has no record", func() {
		n := newNode(soak)
		n.observe = func(child *fake.Observer) error {
			child.Hang("nvmlInit")
			return nil
		}
		Expect(n.try(interruptAt(0.5))).To(MatchError("interrupted before the run began"))
		Expect(n.record.Header).To(BeZero())
	})

	bubble.It("by the end of its last agent says so", func() {
		n := newNode(soak)
		bubble.At(5.5, func() { n.launcher.Program(0).End(program.End{Text: "exited with code 1"}) })
		n.run()
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "5.5 end: no agent was left to watch"))
		Expect(n.record.Events()).To(ContainElement("5.5 agent-exited agent: exited with code 1"))
	})

	bubble.It("by a shutdown that reaches the agent first does not blame the agent", func() {
		n := newNode(soak)
		bubble.At(5.5, func() { n.launcher.Program(0).End(program.End{Terminated: true}) })
		Expect(n.try(interruptAt(5.7))).To(Succeed())
		Expect(n.record.End.At).To(BeEquivalentTo(5700))
		Expect(n.record.Events()).To(HaveExactElements("0 agent-started agent: is PID 101"))
	})

	bubble.It("by a record that cannot be written stops everything, and gives ErrRecord", func() {
		n := newNode(soak)
		bubble.At(5.5, func() { n.record.Fail(syscall.ENOSPC) })
		Expect(n.try(context.Background())).To(And(MatchError(ErrRecord), MatchError(syscall.ENOSPC)))
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "5.5 end: the record could not be written"))
		Expect(n.launcher.Program(0).Stopped).To(Equal(5.5))
	})

	bubble.It("by an agent that cannot be launched runs no phase", func() {
		n := newNode(soak)
		n.launcher.OnLaunch = func(*fake.Program) error { return errors.New("no such file") }
		const message = `start agent "agent": no such file`
		Expect(n.try(context.Background())).To(MatchError(message))
		Expect(n.stages()).To(HaveExactElements("0 end: " + message))
	})
})

var _ = Describe("a run's record", func() {
	const load = "phases: [{name: load, duration: 2.5s, workers: [{memory: 1MiB}]}]"

	bubble.It("lists its gauges in the header, and has their rows", func() {
		n := newNode(withAgent + "phases: [{name: idle, duration: 2.5s}]")
		n.addGauge()
		n.run()
		Expect(n.record.Header.Gauges).To(HaveExactElements(catalog.MetricName("widgets")))
		Expect(fake.Times[record.Gauge](n.record)).To(Equal([]float64{0, 1, 2}))
		Expect(fake.All[record.Gauge](n.record)).To(HaveEach(record.Gauge{Metric: "widgets", Value: 7}))
	})

	bubble.It("lists no gauges when there is no agent", func() {
		n := newNode(load)
		n.addGauge()
		n.run()
		Expect(n.record.Header.Gauges).To(BeEmpty())
	})

	bubble.It("gives the scenario's budget to the agents that have none", func() {
		n := newNode(`
budget: 1MiB/h
agents: [{name: a, command: [a]}, {name: b, command: [b], budget: 2MiB/h}]
phases: [{name: idle, duration: 1s}]`)
		n.run()
		Expect(n.record.Header.Agents).To(HaveExactElements(
			HaveField("Budget.PerHour", 1.0*catalog.MiB), HaveField("Budget.PerHour", 2.0*catalog.MiB)))
	})

	bubble.It("holds no secret of the scenario's env", func() {
		const secret = "opensesame42"
		const agent = "{name: agent, command: [exporter, " + secret + "], env: {API_TOKEN: " + secret + "}}"
		n := newNode("agents: [" + agent + "]\n" + load)
		n.config.Rerun = []string{"gpusoak", secret}
		n.pool.exitErr = errors.New("rejected " + secret)
		n.run()
		Expect([]string{
			string(n.record.Scenario),
			n.record.Header.Rerun[1],
			n.record.Header.Agents[0].Command,
			fake.All[record.Process](n.record)[0].Command,
			fake.All[record.Worker](n.record)[3].Error,
		}).To(HaveEach(And(Not(BeEmpty()), Not(ContainSubstring(secret)))))
		Expect(n.config.Scenario.Agents[0].Env).To(HaveKeyWithValue("API_TOKEN", secret))
	})

	DescribeTable("says that an attached agent cannot see the load", func(arrange func(*node), why string) {
		bubble.Run(func() {
			n := newNode("agents: [{name: agent, pid: 50}]\n" + load)
			n.proc.Spawn(50, fake.InitPID, "exporter")
			arrange(n)
			n.run()
			Expect(n.record.Events()[1:]).To(HaveExactElements(HavePrefix("0 agent-blind agent: " + why)))
		})
	},
		Entry("on the simulated driver", func(n *node) { n.config.Sim = &sim.Config{} }, "was started without"),
		Entry("from its own PID namespace", func(n *node) {
			n.proc.Run(50, func(p *fake.Process) { p.Depth = 2 })
		}, "has a PID namespace of its own"),
	)

	bubble.It("lets an exporter of GPUs' figures have a PID namespace of its own", func() {
		n := newNode(`agents:
  - {name: agent, pid: 50, accuracy: {memory: {pattern: '(?P<gpu>.) (?P<value>.)', file: /dev/null, unit: B}}}
` + load)
		n.proc.Spawn(50, fake.InitPID, "exporter")
		n.proc.Run(50, func(p *fake.Process) { p.Depth = 2 })
		n.run()
		Expect(n.record.Header.Agents[0].OnlyGPUs).To(BeTrue())
		Expect(n.record.Events()).NotTo(ContainElement(ContainSubstring("agent-blind")))
	})
})
