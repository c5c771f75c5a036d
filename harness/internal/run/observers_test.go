package run

import (
	"context"
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
)

var _ = Describe("the observers", func() {
	const load = "phases: [{name: load, duration: 2.3s, workers: [{memory: 1MiB}]}]"

	// afterFacts lets the first observer, which only reads the facts, work.
	afterFacts := func(n *node, script func(*fake.Observer) error) {
		first := true
		n.observe = func(child *fake.Observer) error {
			if first {
				first = false
				return n.serveNVML(child)
			}
			return script(child)
		}
	}

	bubble.It("poll fast until the first repeat ends, then once a sample, and fast again to settle", func() {
		n := newNode("repeat: 2\n" + load)
		n.run()
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "3.3 active load 2", "5.6 settle", "8.1 end"))
		polls := slices.Compact(fake.Times[record.Poll](n.record))
		Expect(polls[15:23]).To(Equal([]float64{3, 3.2, 3.4, 4.4, 5.4, 6.4, 6.6, 6.8}))
	})

	bubble.It("poll no faster than the samples when no check needs NVML", func() {
		n := newNode(withAgent + "checks: [leak]\n" + load)
		n.run()
		Expect(n.stages()).To(HaveExactElements("0 active load 1", "2.3 end"))
		Expect(fake.Times[record.Poll](n.record)).To(Equal([]float64{0, 1, 2}))
	})

	DescribeTable("are at each vantage that the runtime has", func(runtime string, want ...string) {
		bubble.Run(func() {
			n := newNode("vantages: [inside, neighbour]\n" + load)
			n.pool.runtime = runtime
			n.run()
			var vantages []string
			for _, poll := range fake.All[record.Poll](n.record) {
				vantages = append(vantages, poll.Vantage)
			}
			slices.Sort(vantages)
			Expect(slices.Compact(vantages)).To(Equal(want))
		})
	}, Entry(nil, "process", "host"), Entry(nil, "docker", "host", "inside", "neighbour"))

	bubble.It("hold the phases up for 15 s at most when they are slow to start", func() {
		n := newNode(load)
		afterFacts(n, func(child *fake.Observer) error {
			child.Sleep(time.Hour)
			return nil
		})
		n.run()
		Expect(n.stages()).To(HaveExactElements("16 active load 1", "18.3 settle", "20.8 end"))
	})

	bubble.It("do not lengthen the run by hanging", func() {
		n := newNode("phases: [{name: load, duration: 10s, workers: [{memory: 1MiB}]}]")
		afterFacts(n, func(child *fake.Observer) error {
			child.Send(observer.Message{Poll: &observer.TimedPoll{}})
			child.Hang(record.ListCall)
			return nil
		})
		n.run()
		Expect(n.stages()).To(HaveExactElements("1 active load 1", "11 settle", "13.5 end"))
		Expect(n.record.Events()).
			To(HaveExactElements(HavePrefix("8 nvml-hang host"), HavePrefix("13.5 nvml-stall host")))
	})

	bubble.It("keep a run from beginning when NVML does not work", func() {
		n := newNode(load)
		n.observe = func(*fake.Observer) error { return errors.New("nvmlInit: driver not loaded") }
		Expect(n.try(context.Background())).
			To(And(MatchError(ErrNoDriver), MatchError(ContainSubstring("driver not loaded"))))
		Expect(n.record.End).To(BeNil())
		Expect(n.pool.closed).To(BeTrue())
	})
})
