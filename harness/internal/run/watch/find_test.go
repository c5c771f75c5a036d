package watch_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
)

var matched = scenarios.Agent{Name: "agent", Match: "exporter"}

var _ = Describe("finding agents", func() {
	It("makes an agent of each match, but not of a match's child, gpusoak's family or another watch", func() {
		n := newNode()
		n.proc.Spawn(11, attachedPID, "exporter --forked")
		n.proc.Spawn(20, fake.InitPID, "exporter --second")
		n.proc.Spawn(21, fake.InitPID, "exporter --dead", becomeZombie)
		n.proc.Spawn(30, fake.InitPID, "sh watch-exporter.sh")
		n.proc.Spawn(fake.SelfPID, 30, "gpusoak run exporter.yaml")
		n.proc.Spawn(31, fake.SelfPID, "keeper exporter")
		n.proc.Spawn(32, fake.InitPID, "gpusoak watch --match exporter")
		Expect(n.find(matched)).To(Succeed())
		Expect(n.names()).To(HaveExactElements("agent (PID 10)", "agent (PID 20)"))
	})

	DescribeTable("refuses", func(message string, specs ...scenarios.Agent) {
		n := newNode()
		n.proc.Spawn(20, fake.InitPID, "exporter")
		n.proc.Spawn(21, fake.InitPID, "dead", becomeZombie)
		Expect(n.find(specs...)).To(MatchError(ContainSubstring(message)))
	},
		Entry("an absent PID", "no running process has PID 99", scenarios.Agent{PID: 99}),
		Entry("a zombie", "no running process has PID 21", scenarios.Agent{PID: 21}),
		Entry("a pattern without a match", `matches "absent"`, scenarios.Agent{Match: "absent"}),
		Entry("one page for two matches", "2 processes match", scenarios.Agent{Match: "exporter", Scrape: page}),
		Entry("one process as two agents", "PID 10 is already watched", attached, matched),
	)

	It("keeps secrets out of the header", func() {
		n := newNode()
		n.config.Secrets.AddDeclared(map[string]string{"API_TOKEN": "opensesame42"})
		n.proc.Spawn(attachedPID, fake.InitPID, "exporter opensesame42")
		Expect(n.find(attached)).To(Succeed())
		Expect(n.watcher.Agents()[0].Command).To(And(HavePrefix("exporter "), Not(ContainSubstring("opensesame42"))))
	})
})

var _ = Describe("finding the agents of a resumed run", func() {
	resume := func(n *node, spec scenarios.Agent, stored ...record.Agent) error {
		n.watcher = watch.New(n.config, n.edges)
		if err := n.watcher.FindAgain(context.Background(), []scenarios.Agent{spec}, stored); err != nil {
			return err
		}
		Expect(n.watcher.Start(context.Background(), n.record, nil, 0)).To(Succeed())
		n.stopAt(0.5)
		return nil
	}

	bubble.It("goes by the command line when the PID is another program's", func() {
		n := newNode()
		n.proc.Spawn(attachedPID, fake.InitPID, "other")
		n.proc.Spawn(20, fake.InitPID, "exporter")
		n.proc.Spawn(21, 20, "exporter")
		Expect(resume(n, attached, record.Agent{Name: "agent", Command: "exporter"})).To(Succeed())
		Expect(n.record.Events()).To(HaveExactElements("0 agent-started agent: is PID 20"))
	})

	bubble.It("does not guess between two processes with that command line", func() {
		n := newNode()
		n.proc.Exit(attachedPID)
		n.proc.Spawn(20, fake.InitPID, "exporter")
		n.proc.Spawn(21, fake.InitPID, "exporter")
		Expect(resume(n, attached, record.Agent{Name: "agent", Command: "exporter"})).
			To(MatchError(ContainSubstring("PID 10 is gone, and 2 processes have its command line")))
	})

	bubble.It("lets a surviving match keep its name, replaces a second, and records a third as missing", func() {
		n := newNode()
		n.proc.Spawn(20, fake.InitPID, "exporter")
		Expect(resume(n, matched,
			record.Agent{Name: "agent (PID 8)", Command: "exporter"},
			record.Agent{Name: "agent (PID 9)", Command: "exporter"},
			record.Agent{Name: "agent (PID 10)", Command: "exporter"},
		)).To(Succeed())
		Expect(n.record.Events()).To(HaveExactElements(
			"0 agent-started agent (PID 8): is PID 20",
			"0 read-failed agent (PID 9): it was not found again when the run resumed",
			"0 agent-started agent (PID 10): is PID 10",
		))
	})
})
