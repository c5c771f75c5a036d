package run

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
)

// resumed gives a new node that will resume the run of n, whose rows go on from earlier ones.
func (n *node) resumed(scenario string) *node {
	next := newNode(scenario)
	next.config.Resume = true
	next.config.Dir = n.config.Dir
	rows := n.record.Rows()
	next.stored = storedRun{header: n.record.Header, end: n.record.End}
	if n.config.Resume {
		rows = append(slices.Collect(n.stored.rows), rows...)
		next.stored.header = n.stored.header
	} else {
		next.config.Dir = GinkgoT().TempDir()
		path := filepath.Join(next.config.Dir, record.ScenarioFile)
		Expect(os.WriteFile(path, n.record.Scenario, 0o644)).To(Succeed())
	}
	next.stored.rows = slices.Values(rows)
	return next
}

// interrupted runs a scenario until that many seconds, and gives the node that resumes it.
func interrupted(scenario string, seconds float64) *node {
	n := newNode(scenario)
	Expect(n.try(interruptAt(seconds))).To(Succeed())
	return n.resumed(scenario)
}

var _ = Describe("a resumed run", func() {
	// Its turns begin at 0, 20, 40, 250 and 460 s. Its last row is the detail that it takes as it is interrupted.
	const idle = withAgent + `
sample: 10s
repeat: 3
rest: 10s
phases:
  - {name: warm, duration: 10s, warmup: true}
  - {name: setup, duration: 10s, once: true}
  - {name: idle, duration: 200s}`
	const load = withAgent + "phases: [{name: load, duration: 20s, workers: [{memory: 1MiB}]}]"

	DescribeTable("warms its new agents up, and then runs", func(cut float64, stages ...string) {
		bubble.Run(func() {
			n := interrupted(idle, cut)
			n.run()
			Expect(n.stages()[:len(stages)]).To(Equal(stages))
			Expect(n.record.End.Cut).To(BeEmpty())
		})
	},
		Entry("what is left of the turn that was cut off, and the later turns", 305.0,
			"305 active warm 0", "315 rest warm 0", "325 active idle 2", "470 rest idle 2",
			"480 active idle 3", "680 rest idle 3", "690 end"),
		Entry("a minute of a turn that was nearly over", 445.0,
			"445 active warm 0", "455 rest warm 0", "465 active idle 2", "525 rest idle 2"),
		Entry("all of a warm-up that was cut off, once", 5.0,
			"5 active warm 0", "15 rest warm 0", "25 active setup 0"),
	)

	bubble.It("counts the time of a turn across two gaps, without the warm-ups in between", func() {
		second := interrupted(idle, 305)
		Expect(second.try(interruptAt(305 + 55))).To(Succeed())
		Expect(fake.All[record.Phase](second.record)[0].Again).To(BeTrue())
		third := second.resumed(idle)
		third.run()
		Expect(third.stages()[:4]).
			To(HaveExactElements("360 active warm 0", "370 rest warm 0", "380 active idle 2", "490 rest idle 2"))
	})

	DescribeTable("runs all of", func(phase string) {
		s := parse("inject: {env: {LIMIT: '20'}}\nphases: [{name: p, duration: 10m, " + phase + "}]")
		Expect(planResumed(s, turn{repeat: 1, length: 5 * time.Minute})).
			To(Equal([]turn{{repeat: 1, length: 10 * time.Minute}}))
	}, Entry("a job's phase", "job: {command: [train]}"), Entry("a cap's trial", "utilization_cap: 20"))

	bubble.It("records the gap by the wall clock, and why the run stopped", func() {
		n := interrupted(idle, 305)
		bubble.Until(3905)
		n.run()
		Expect(fake.All[record.Event](n.record)[0]).To(And(
			HaveField("Kind", record.Resumed),
			HaveField("Away", record.MillisOf(time.Hour)),
			HaveField("Text", And(ContainSubstring("2000-01-01 01:05:05 UTC"), HaveSuffix("as it was interrupted"))),
		))
	})

	bubble.It("records no negative gap when the wall clock was set back", func() {
		n := interrupted(idle, 305)
		n.stored.header.Started = n.stored.header.Started.Add(24 * time.Hour)
		n.stored.end = nil
		n.run()
		Expect(fake.All[record.Event](n.record)[0]).To(And(
			HaveField("Away", BeZero()),
			HaveField("Text", HaveSuffix("as gpusoak was killed or the machine went down")),
		))
	})

	bubble.It("keeps its seed, and numbers workers and processes on", func() {
		first := newNode(load)
		first.config.Seed = 7
		Expect(first.try(interruptAt(5.5))).To(Succeed())
		n := first.resumed(load)
		n.run()
		Expect(n.pool.seeds()).To(Equal(first.pool.seeds()))
		Expect(fake.All[record.Worker](n.record)).To(HaveEach(HaveField("ID", 2)))
		Expect(fake.All[record.Process](n.record)).To(HaveEach(HaveField("ID", 2)))
		Expect(n.progress[2].Processes).To(Equal(2))
	})

	bubble.It("goes on with the gauges that its header lists", func() {
		first := newNode(load)
		first.addGauge()
		Expect(first.try(interruptAt(5.5))).To(Succeed())
		n := first.resumed(load)
		n.addGauge()
		n.run()
		Expect(fake.All[record.Gauge](n.record)).To(HaveLen(24))
	})

	bubble.It("records no gauge when its header lists none", func() {
		n := interrupted(load, 5.5)
		n.addGauge()
		n.run()
		Expect(fake.All[record.Gauge](n.record)).To(BeEmpty())
	})

	DescribeTable("is refused, with nothing recorded, under another", func(change func(*node), message string) {
		bubble.Run(func() {
			n := interrupted(load, 5.5)
			change(n)
			Expect(n.try(context.Background())).To(MatchError(ContainSubstring(message)))
			Expect(n.record.Rows()).To(BeEmpty())
		})
	},
		Entry("scenario", func(n *node) { n.config.Scenario.Repeat++ }, "the scenario and its flags differ"),
		Entry("driver", func(n *node) { n.facts.Driver = "590.2" }, "the driver changed from 580.1 to 590.2"),
		Entry("set of GPUs", (*node).addGPU, "the run was on GPU-a, and this would be on GPU-a and GPU-b"),
		Entry("runtime", func(n *node) { n.pool.runtime = "docker" }, "give --runtime namespace"),
	)
})

var _ = Describe("a stored scenario", func() {
	var dir string

	BeforeEach(func() {
		s := parse("agents: [{command: [exporter], env: {SPEC_TOKEN: opensesame42}}]\nphases: [{duration: 1s}]")
		dir = GinkgoT().TempDir()
		stored := redacted(s, secretsOf(s)).YAML()
		Expect(os.WriteFile(filepath.Join(dir, record.ScenarioFile), stored, 0o644)).To(Succeed())
	})

	It("takes its secrets from the environment", func() {
		GinkgoT().Setenv("SPEC_TOKEN", "another-one")
		s, err := StoredScenario(dir)
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Agents[0].Env).To(HaveKeyWithValue("SPEC_TOKEN", "another-one"))
	})

	It("names the secrets that the environment lacks", func() {
		Expect(StoredScenario(dir)).Error().To(MatchError(ContainSubstring("set SPEC_TOKEN in the environment")))
	})
})
