package run

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
)

// emptyPage is a metrics page that answers at once.
type emptyPage struct{ watch.Client }

func (emptyPage) Get(context.Context, string) (scrape.Answer, error) { return scrape.Answer{}, nil }

func (emptyPage) Close() {}

var _ = Describe("the phases", func() {
	bubble.It("run warm-ups and once phases first and the others in repeats, each with its rest", func() {
		n := newNode(withAgent + `
repeat: 2
rest: 2s
phases:
  - {name: warm, duration: 5s, warmup: true}
  - {name: setup, duration: 1s, once: true}
  - {name: a, duration: 10s}
  - {name: b, duration: 20s}`)
		n.run()
		Expect(n.stages()).To(HaveExactElements(
			"0 active warm 0", "5 rest warm 0", "7 active setup 0", "8 rest setup 0",
			"10 active a 1", "20 rest a 1", "22 active b 1", "42 rest b 1",
			"44 active a 2", "54 rest a 2", "56 active b 2", "76 rest b 2", "78 end",
		))
		Expect(n.record.Header.Planned).To(BeEquivalentTo(78_000))
		stages := fake.All[record.Phase](n.record)
		Expect(stages[:2]).To(HaveEach(HaveField("Warmup", true)))
		Expect(stages[2:]).To(HaveEach(HaveField("Warmup", false)))
	})

	bubble.It("come after a baseline and before a time to settle, when there are workers", func() {
		n := newNode(`phases: [{name: load, duration: 10s, workers: [{memory: 1MiB}]}]`)
		n.run()
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "11 settle", "13.5 end"))
		Expect(fake.Times[record.Openers](n.record)).To(Equal([]float64{13.5}))
		Expect(n.pool.closed).To(BeTrue())
	})

	DescribeTable("make up for load that is slow to end", func(exitTime time.Duration, stages ...string) {
		bubble.Run(func() {
			n := newNode(`
repeat: 2
rest: 2s
phases:
  - {name: load, duration: 8s, workers: [{memory: 1MiB}]}
  - {name: idle, duration: 8s}`)
			n.pool.exitTime = exitTime
			n.run()
			Expect(n.stages()[:len(stages)]).To(Equal(stages))
		})
	},
		Entry("in the next phase, and not in a rest", time.Second,
			"1 active load 1", "10 rest load 1", "12 active idle 1", "19 rest idle 1", "21 active load 2"),
		Entry("with at most a quarter of a phase", 5*time.Second,
			"1 active load 1", "14 rest load 1", "16 active idle 1", "22 rest idle 1", "24 active load 2",
			"35 rest load 2"),
	)

	bubble.It("set the rate of scrapes, which a rest sets back", func() {
		n := newNode(`
agents: [{name: agent, command: [exporter], scrape: "http://localhost:9400/metrics"}]
rest: 1.5s
phases:
  - {name: warm, duration: 600ms, warmup: true}
  - {name: busy, duration: 1s, scrapes: 4/s}`)
		n.watch.NewClient = func(scrape.Target) (watch.Client, error) { return emptyPage{}, nil }
		n.run()
		Expect(fake.Times[record.Scrape](n.record)).To(Equal([]float64{0, 1, 2, 2.25, 2.5, 2.75, 3, 4}))
		Expect(fake.All[record.Phase](n.record)[2].ScrapeRate).To(Equal(4.0))
	})

	DescribeTable("have details of the agents taken", func(scenario string, times ...float64) {
		bubble.Run(func() {
			n := newNode(withAgent + scenario)
			n.run()
			Expect(fake.Times[record.Detail](n.record)).To(Equal(times))
		})
	},
		Entry("early, late in the last rest of ever fewer repeats, and at the end",
			"repeat: 7\nrest: 4s\nphases: [{name: a, duration: 6s}, {name: b, duration: 6s}]",
			2.0, 19.0, 39.0, 59.0, 99.0, 140.0),
		Entry("only after the warm-up",
			"phases: [{name: w, duration: 20.5s, warmup: true}, {name: a, duration: 60s}]", 22.0, 80.5),
	)

	bubble.It("are reported as progress each second", func() {
		n := newNode(withAgent + "rest: 1s\nphases: [{name: load, duration: 2.5s, workers: [{memory: 1MiB}]}]")
		n.observe = func(child *fake.Observer) error {
			child.Sleep(100 * time.Millisecond)
			return n.serveNVML(child)
		}
		n.run()
		var phases []string
		for _, progress := range n.progress {
			phases = append(phases, progress.Phase)
		}
		Expect(phases).To(HaveExactElements(
			"starting", "load", "load", "load (rest)", "settling", "settling", "settling"))
		Expect(n.readings[1]).To(ContainElement(
			Reading{Agent: "agent", Metric: catalog.Descriptors.Describe(), Value: 3}))
		n.progress[1].Readings = nil
		Expect(n.progress[1]).To(Equal(Progress{
			Phase: "load", Repeat: 1, Repeats: 1, Elapsed: 2 * time.Second, Planned: 3500 * time.Millisecond,
			Processes: 1, Agents: []watch.Level{{Name: "agent", Bytes: 1000 << 10, Processes: 1}},
		}))
	})
})
