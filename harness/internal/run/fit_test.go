package run

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/workloads"
)

const withExporter = "agents: [{name: agent, command: [exporter], scrape: 'http://localhost:9400/metrics'}]\n"

// pollingPage is a page that changes once in so many seconds.
type pollingPage float64

func (p pollingPage) Get(context.Context, string) (scrape.Answer, error) {
	return scrape.Answer{Body: fmt.Appendf(nil, "gpu_free %d", 1000-int(bubble.Now()/float64(p)))}, nil
}

func (pollingPage) Heap(context.Context, string) (scrape.Heap, error) { return scrape.Heap{}, nil }

func (pollingPage) Close() {}

func (n *node) pollEvery(seconds float64) {
	n.watch.NewClient = func(scrape.Target) (watch.Client, error) { return pollingPage(seconds), nil }
}

var _ = Describe("churn for an agent that polls slowly", func() {
	scenario := func(churn string) string {
		return withExporter + `
rest: 2s
repeat: 3
phases:
  - {name: warm-up, duration: 8s, warmup: true, workers: [{memory: 1MiB}]}
  - {name: idle, duration: 9s}
  - {name: churn, duration: 14s, churn: ` + churn + `}`
	}
	begin := func(churn string, period float64) *node {
		n := newNode(scenario(churn))
		n.facts.GPUs[0].MemoryBytes = 80 * catalog.GiB
		n.pollEvery(period)
		return n
	}
	// lastPace runs the node as one with 128 GiB, and gives the pace of its last churn.
	lastPace := func(n *node) workloads.Pace {
		r := &runner{Config: n.config, record: n.record}
		Expect(r.run(context.Background(), n.open)).To(Succeed())
		r.header.Node.MemoryBytes = 128 * catalog.GiB
		return n.pool.churns[2].Refit()
	}

	DescribeTable("gets a pace", func(churn string, period float64, parallel int, lifetime float64) {
		bubble.Run(func() {
			pace := lastPace(begin(churn, period))
			Expect(pace).To(And(HaveField("Parallel", parallel), HaveField("Lifetime", bubble.Seconds(lifetime))))
		})
	},
		Entry("at which it sees each worker", "{rate: max}", 15.0, 42, 16.5),
		Entry("no faster than the rate asked for", "{rate: 1/s}", 15.0, 14, 16.5),
		Entry("within half of the GPU's memory", "{rate: max, memory: 2GiB}", 15.0, 15, 16.5),
		Entry("with no fewer workers than asked for", "{rate: max, parallel: 100}", 15.0, 100, 16.5),
		Entry("as asked, if they live long enough", "{rate: max, lifetime: 20s}", 15.0, 10, 20.0),
		Entry("as asked, if it polls each second", "{rate: max, lifetime: 100ms}", 1.0, 10, 0.1),
	)

	bubble.It("starts no more at once than were asked for", func() {
		Expect(lastPace(begin("{rate: max, parallel: 4}", 15)).Starting).To(Equal(4))
	})

	bubble.It("leaves a tenant's memory alone", func() {
		n := begin("{rate: max}", 15)
		n.answer(record.Poll{Used: 60 * catalog.GiB})
		Expect(lastPace(n).Parallel).To(Equal(19))
	})

	bubble.It("is announced once, and recorded", func() {
		n := begin("{rate: max}", 15)
		lastPace(n)
		n.pool.churns[1].Refit()
		const text = "polls about every 15 s, so churned workers now live 16 s, up to 42 at once"
		var found []string
		Expect(n.notices).To(ContainElement(HavePrefix("agent "+text), &found))
		Expect(found).To(HaveLen(1))
		Expect(n.record.Events()).To(ContainElement(HaveSuffix("churn-fitted agent: " + text)))
	})

	bubble.It("ends just after a poll, and the run stays near its planned length", func() {
		n := begin("{rate: max}", 15)
		n.run()
		Expect(n.stages()).To(ContainElements("31.5 rest churn 1", "61.5 rest churn 2", "91.5 rest churn 3"))
		Expect(n.record.End.At.Duration()).To(BeNumerically("~", n.config.Scenario.Length(), 15*time.Second))
	})
})
