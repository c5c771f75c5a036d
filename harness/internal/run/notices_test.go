package run

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
)

var _ = Describe("what a run will not be able to pass", func() {
	const loaded = `
repeat: 4
phases:
  - {name: warm-up, duration: 10s, warmup: true, workers: [{memory: 1MiB}]}
  - {name: load, duration: 10s, workers: [{memory: 1MiB}]}`

	// noticeTimes runs a node, and gives the second at which each notice came.
	noticeTimes := func(n *node) map[string]float64 {
		times := map[string]float64{}
		n.config.Notice = func(text string) {
			Expect(times).NotTo(HaveKey(text))
			times[text] = bubble.Now()
		}
		n.run()
		return times
	}

	DescribeTable("is said as soon as it is known", func(scenario, phrase string, second float64) {
		bubble.Run(func() {
			n := newNode(scenario)
			n.pollEvery(1000)
			n.proc.Spawn(50, fake.InitPID, "exporter", func(p *fake.Process) { p.Depth = 2 })
			Expect(noticeTimes(n)).To(HaveKeyWithValue(ContainSubstring(phrase), second))
		})
	},
		Entry(nil, withAgent+"phases: [{duration: 4s}]", "leak cannot pass: the run gives 4 samples", 0.0),
		Entry(nil, withAgent+"checks: [agent-accuracy]"+loaded, "agent-accuracy is unlikely to pass", 0.0),
		Entry(nil, `agents:
  - name: agent
    pid: 50
    accuracy: {interval: 1h, memory: {pattern: '(?P<gpu>.)(?P<value>.)', file: /dev/null, unit: B}}`+loaded,
			"unlikely to pass for agent: it needs steady workers, and no churn, in a phase of over 1h", 0.0),
		Entry(nil, "checks: [process-memory]"+loaded, "steady workers of different sizes", 0.0),
		Entry(nil, withAgent+"budget: 1KiB/process\nphases: [{duration: 1m}]", "budget for each process", 0.0),
		Entry(nil, withAgent+"budget: 1KiB/scrape"+loaded, "budget for each scrape", 0.0),
		Entry(nil, "agents: [{name: agent, pid: 50}]"+loaded, "cannot pass, because agent has a PID namespace", 1.0),
		Entry(nil, withAgent+loaded, "agent has given no sign of having seen the GPU", 11.0),
		Entry(nil, withExporter+loaded, "the page of agent has not followed the load", 41.0),
	)

	bubble.It("is nothing, for an exporter that follows the load", func() {
		n := newNode(withExporter + loaded)
		n.pollEvery(15)
		Expect(noticeTimes(n)).NotTo(HaveKey(ContainSubstring("pass")))
	})
})
