package watch_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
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
)

const widgets catalog.MetricName = "widgets"

// gaugedNode reads a gauge from each process's file "widgets". The agent has 5.
type gaugedNode struct {
	*node
	reads map[int]int   // by PID
	cpu   time.Duration // that the readings have used
	// during is called in the middle of each reading. It may be nil.
	during func(pid int)
}

func holding(text string) func(*fake.Process) {
	return func(p *fake.Process) { p.Files = map[string]string{"widgets": text} }
}

func newGaugedNode() *gaugedNode {
	n := &gaugedNode{node: newNode(), reads: map[int]int{}}
	n.proc.Run(attachedPID, holding("5"))
	n.edges.Gauges = map[catalog.MetricName]watch.GaugeReader{widgets: n.read}
	n.edges.ThreadCPU = func() time.Duration { return n.cpu }
	return n
}

func (n *gaugedNode) read(files proc.Files, pid int) (count int64, err error) {
	n.reads[pid]++
	if n.during != nil {
		n.during(pid)
	}
	file, err := files.File(pid, "widgets")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, err = fmt.Fscan(file, &count)
	return count, err
}

// samples words each gauge row as "seconds=value".
func (n *gaugedNode) samples() (samples []string) {
	for _, row := range n.record.Rows() {
		if row.Gauge != nil {
			samples = append(samples, fmt.Sprintf("%g=%g", row.T.Seconds(), row.Gauge.Value))
		}
	}
	return samples
}

// takeToRead makes each reading take that long and use that much CPU, of an agent that is read each time.
func (n *gaugedNode) takeToRead(elapsed, cpu time.Duration) {
	n.proc.Run(attachedPID, func(p *fake.Process) { p.CPUNanos = proc.Unknown })
	n.during = func(int) {
		time.Sleep(elapsed)
		n.cpu += cpu
	}
}

var _ = Describe("the gauge readers", func() {
	It("are those of the metrics that the catalog takes from gauges", func() {
		var want []catalog.MetricName
		for _, metric := range catalog.Metrics {
			if metric.Source == catalog.FromGauges {
				want = append(want, metric.Name)
			}
		}
		Expect(slices.Collect(maps.Keys(watch.SystemEdges(program.Launcher{}).Gauges))).To(ConsistOf(want))
	})
})

var _ = Describe("a gauge", func() {
	bubble.It("is summed over each agent's tree", func() {
		n := newGaugedNode()
		n.proc.Spawn(11, attachedPID, "child", holding("2"))
		n.proc.Spawn(20, fake.InitPID, "exporter", holding("30"))
		n.proc.Spawn(30, fake.InitPID, "bystander", holding("400"))
		n.start(matched)
		n.stopAt(0.5)
		Expect(n.watcher.Gauges()).To(HaveExactElements(widgets))
		Expect(fake.All[record.Gauge](n.record)).To(Equal([]record.Gauge{
			{Agent: 0, Metric: widgets, Value: 7}, {Agent: 1, Metric: widgets, Value: 30},
		}))
	})

	bubble.It("is read again only from a process that has run, or that has no CPU clock", func() {
		n := newGaugedNode()
		n.proc.Spawn(11, attachedPID, "asleep", holding("2"))
		n.proc.Spawn(12, attachedPID, "unclocked", holding("1"), func(p *fake.Process) { p.CPUNanos = proc.Unknown })
		n.start(attached)
		bubble.Until(1.5)
		n.proc.Run(attachedPID, holding("6"))
		n.stopAt(3.5)
		Expect(n.samples()).To(HaveExactElements("0=8", "1=8", "2=9", "3=9"))
		Expect(n.reads).To(Equal(map[int]int{attachedPID: 2, 11: 1, 12: 4}))
	})

	bubble.It("is read only every fifth time from a process whose address space keeps its size", func() {
		n := newGaugedNode()
		n.proc.Run(attachedPID, func(p *fake.Process) {
			p.CPUNanos = proc.Unknown
			p.Size = 1 << 20
		})
		n.start(attached)
		n.stopAt(10.5)
		Expect(n.samples()).To(HaveLen(11))
		Expect(n.reads[attachedPID]).To(Equal(3))
	})

	bubble.It("is left out while one process cannot be read, which is one event", func() {
		n := newGaugedNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Spawn(11, attachedPID, "child", holding("garbage"))
		bubble.Until(2.5)
		n.proc.Run(11, holding("2"))
		n.stopAt(3.5)
		Expect(n.samples()).To(HaveExactElements("0=5", "3=7"))
		Expect(n.eventsAfterStart()).To(HaveExactElements(
			"1 read-failed agent: its widgets could not be read: PID 11: expected integer"))
		Expect(n.record.Rows()).To(ContainElement(HaveField("Event", And(Not(BeNil()), HaveField("Metric", widgets)))))
	})

	bubble.It("does not hold up the end of a run when a reading blocks, and records nothing after it", func() {
		n := newGaugedNode()
		unblock := make(chan struct{})
		n.during = func(int) { <-unblock }
		n.start(attached)
		n.stopAt(2.5)
		close(unblock)
		bubble.Until(3)
		Expect(n.samples()).To(BeEmpty())
	})

	DescribeTable("counts nothing, and no failure, for a child", func(end func(*fake.Proc)) {
		bubble.Run(func() {
			n := newGaugedNode()
			n.proc.Spawn(11, attachedPID, "child", holding("2"))
			n.during = func(pid int) {
				if pid == 11 {
					end(n.proc)
				}
			}
			n.start(attached)
			n.stopAt(1.5)
			Expect(n.samples()).To(HaveExactElements("0=5", "1=5"))
			Expect(n.eventsAfterStart()).To(BeEmpty())
			Expect(n.reads[11]).To(Equal(1))
		})
	},
		Entry("that ends as it is read", func(p *fake.Proc) { p.Exit(11) }),
		Entry("that becomes a zombie", func(p *fake.Proc) { p.Run(11, becomeZombie) }),
		Entry("whose PID is reused", func(p *fake.Proc) { p.Spawn(11, fake.InitPID, "other", holding("400")) }),
	)

	bubble.It("is not recorded as zero for an agent that has ended", func() {
		n := newGaugedNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Exit(attachedPID)
		n.stopAt(3.5)
		Expect(n.samples()).To(HaveExactElements("0=5"))
	})

	bubble.It("is left out when the agent's first process ends as it is read", func() {
		n := newGaugedNode()
		n.proc.Spawn(11, attachedPID, "child", holding("2"))
		n.during = func(int) { n.proc.Exit(attachedPID) }
		n.start(attached)
		n.stopAt(0.5)
		Expect(n.samples()).To(BeEmpty())
		Expect(n.eventsAfterStart()).To(BeEmpty())
	})

	DescribeTable("is sampled at each sample, but at most four times a second",
		func(sample float64, times ...float64) {
			bubble.Run(func() {
				n := newGaugedNode()
				n.config.Sample = bubble.Seconds(sample)
				n.start(attached)
				n.stopAt(1.05)
				Expect(fake.Times[record.Gauge](n.record)).To(Equal(times))
			})
		},
		Entry(nil, 0.125, 0.0, 0.25, 0.5, 0.75, 1.0),
		Entry(nil, 0.2, 0.0, 0.4, 0.8),
		Entry(nil, 1.0, 0.0, 1.0),
	)

	bubble.It("is sampled every ten seconds when there are a hundred agents", func() {
		n := newGaugedNode()
		for pid := range 99 {
			n.proc.Spawn(1000+pid, fake.InitPID, "exporter", holding("1"))
		}
		n.start(matched)
		n.stopAt(20.5)
		Expect(slices.Compact(fake.Times[record.Gauge](n.record))).To(Equal([]float64{0, 10, 20}))
	})

	bubble.It("is sampled less often once its readings have used up their share of a core", func() {
		n := newGaugedNode()
		n.takeToRead(40*time.Millisecond, 40*time.Millisecond)
		n.start(attached)
		n.stopAt(6000.5)
		times := fake.Times[record.Gauge](n.record)
		Expect(times[len(times)-1] - times[len(times)-2]).To(BeNumerically("~", 20, 1e-6))
	})

	bubble.It("is read often enough to judge a short run, even when readings are slow", func() {
		n := newGaugedNode()
		n.takeToRead(300*time.Millisecond, 300*time.Millisecond)
		n.start(attached)
		n.stopAt(40.5)
		Expect(fake.Times[record.Gauge](n.record)).To(HaveLen(41))
	})

	bubble.It("is not sampled less often for having waited for a core", func() {
		n := newGaugedNode()
		n.takeToRead(250*time.Millisecond, time.Millisecond)
		n.start(attached)
		n.stopAt(600.5)
		Expect(fake.Times[record.Gauge](n.record)).To(HaveLen(601))
	})

	bubble.It("never delays the ticks, and pauses for at most a minute, however slow it is", func() {
		n := newGaugedNode()
		n.takeToRead(4500*time.Millisecond, time.Second)
		n.start(attached)
		n.stopAt(12200.5)
		bubble.Until(12210) // the last reading ends
		times := fake.Times[record.Gauge](n.record)
		Expect(times[len(times)-1] - times[len(times)-2]).To(BeNumerically("~", 60, 1e-6))
		ticks := fake.Times[record.Tick](n.record)
		Expect(ticks).To(HaveLen(12201))
		Expect(ticks[:6]).To(Equal([]float64{0, 1, 2, 3, 4, 5}))
	})

	DescribeTable("is not read for a header that lists", func(listed ...catalog.MetricName) {
		bubble.Run(func() {
			n := newGaugedNode()
			Expect(n.find(attached)).To(Succeed())
			Expect(n.watcher.Start(context.Background(), n.record, listed, 0)).To(Succeed())
			n.stopAt(2.5)
			Expect(n.samples()).To(BeEmpty())
			Expect(n.reads).To(BeEmpty())
		})
	}, Entry("no gauge"), Entry("only a later release's gauge", catalog.MetricName("gadgets")))
})
