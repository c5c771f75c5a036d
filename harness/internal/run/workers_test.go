package run

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/workloads"
)

var _ = Describe("workers", func() {
	const oneWorker = "phases: [{name: load, duration: 10s, workers: [{memory: 1MiB, duty: 50, container: side}]}]"

	bubble.It("have each step of their lives recorded", func() {
		n := newNode(oneWorker)
		n.pool.exitTime = time.Second
		n.run()
		Expect(fake.Times[record.Worker](n.record)).To(Equal([]float64{1, 1, 1, 11, 12}))
		Expect(fake.All[record.Worker](n.record)).To(Equal([]record.Worker{
			{ID: 1, State: record.Started, PID: 1001, Container: "side", GPU: "GPU-a", Bytes: 1 << 20, Duty: 50},
			{ID: 1, State: record.Ready},
			{ID: 1, State: record.Running},
			{ID: 1, State: record.Stopping},
			{ID: 1, State: record.Ended},
		}))
		Expect(n.pool.containers).To(HaveExactElements("", "side"))
		Expect(n.pool.workers[0].Deadline).To(Equal(5*time.Minute + 10*time.Second))
	})

	bubble.It("that cannot be killed are an event", func() {
		n := newNode(oneWorker)
		n.pool.exitErr = workloads.ErrUnkillable
		n.run()
		Expect(n.record.Events()).
			To(HaveExactElements("11 unkillable worker: a worker, it is still there after SIGKILL"))
	})

	DescribeTable("run on", func(narrow func(*node), gpus ...string) {
		bubble.Run(func() {
			n := newNode(oneWorker)
			n.addGPU()
			narrow(n)
			n.run()
			var used []string
			for _, w := range n.pool.workers {
				used = append(used, w.GPU)
			}
			Expect(used).To(ConsistOf(gpus))
			Expect(uuids(n.record.Header.Node.GPUs)).To(Equal(gpus))
			Expect(fake.All[record.Phase](n.record)[0].Workers).To(Equal(len(gpus)))
		})
	},
		Entry("each GPU", func(*node) {}, "GPU-a", "GPU-b"),
		Entry("the first alone", func(n *node) { n.config.OneGPU = true }, "GPU-a"),
		Entry("one chosen by index", func(n *node) { n.config.GPUs = []string{"1"} }, "GPU-b"),
		Entry("one chosen by UUID", func(n *node) { n.config.GPUs = []string{"gpu-B"} }, "GPU-b"),
		Entry("only those that CUDA shows", func(n *node) { n.pool.gpus = []string{"GPU-b"} }, "GPU-b"),
	)

	bubble.It("churn as the phase says", func() {
		n := newNode(`
phases:
  - name: churn
    duration: 10s
    churn: {rate: 5/s, parallel: 3, lifetime: 1s, memory: 1MiB, duty: 10, exits: [sigkill], containers: each}`)
		n.run()
		Expect(n.pool.churns[0].Refit()).To(Equal(workloads.Pace{Parallel: 3, Lifetime: time.Second}))
		n.pool.churns[0].Refit = nil
		Expect(n.pool.churns).To(Equal([]workloads.Churn{{
			Worker: workloads.Worker{Bytes: 1 << 20, Duty: 10, Seed: n.pool.seeds()[0], Deadline: 310 * time.Second},
			GPUs:   []string{"GPU-a"}, Rate: 5, Parallel: 3, Lifetime: time.Second,
			Exits: []string{"sigkill"}, Isolated: true,
		}}))
		Expect(fake.All[record.Phase](n.record)[0]).To(And(HaveField("Churn", true), HaveField("ChurnRate", 5.0)))
		Expect(fake.All[record.Worker](n.record)).To(HaveExactElements(
			HaveField("Churn", true),
			HaveField("State", record.Ready),
			HaveField("State", record.Stopping),
			HaveField("State", record.Ended),
		))
	})

	bubble.It("get seeds that follow from the run's, and differ in each repeat", func() {
		seedsOf := func(seed uint64) []uint64 {
			n := newNode("repeat: 3\n" + oneWorker)
			n.config.Seed = seed
			n.run()
			return n.pool.seeds()
		}
		first := seedsOf(1)
		Expect(seedsOf(1)).To(Equal(first))
		Expect(seedsOf(2)).NotTo(Equal(first))
		Expect(slices.Compact(first)).To(HaveLen(3))
	})
})

var _ = Describe("a utilization cap", func() {
	const capped = "inject: {env: {LIMIT: '20'}}\nphases: [{name: cap, duration: 30s, utilization_cap: 20}]"

	bubble.It("is tried for a third of its phase without the limiter, and then with it", func() {
		n := newNode(capped)
		n.run()
		Expect(n.stages()).To(HaveExactElements("1 uncapped cap 1", "11 active cap 1", "31 settle", "33.5 end"))
		Expect(n.pool.workers).To(Equal([]workloads.Worker{
			{GPU: "GPU-a", Duty: 100, Flood: true, Deadline: 310 * time.Second},
			{GPU: "GPU-a", Duty: 100, Flood: true, Deadline: 320 * time.Second, Env: []string{"LIMIT=20"}},
		}))
		Expect(fake.All[record.Phase](n.record)[:2]).To(HaveEach(And(HaveField("Cap", 20), HaveField("Workers", 1))))
	})

	bubble.It("is not applied after an interruption", func() {
		n := newNode(capped)
		Expect(n.try(interruptAt(5.5))).To(Succeed())
		Expect(n.stages()).To(HaveExactElements("1 uncapped cap 1", "5.5 end: it was interrupted"))
	})
})
