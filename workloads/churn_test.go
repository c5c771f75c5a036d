package workloads

import (
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func births(histories []*history) []time.Duration {
	return each(histories, func(h *history) time.Duration { return h.BornAt })
}

func milliseconds(counts ...int) []time.Duration {
	return each(counts, func(n int) time.Duration { return time.Duration(n) * ms })
}

var flatOut = math.Inf(1)

// A typical worker lives for its lifetime and 280 ms more: 250 to get ready and 30 to exit.
var _ = Describe("churn", func() {
	It("starts workers at its rate", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(1100*ms, pool, Churn{Rate: 5, Parallel: 8, Lifetime: 100 * ms})

		Expect(births(workers)).To(Equal(milliseconds(0, 200, 400, 600, 800, 1000)))
		Expect(workers).To(HaveEach(HaveField("Last().Err", Succeed())))
	}))

	It("does not drift from its rate in ten minutes", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(10*time.Minute-ms, pool, Churn{Rate: 0.8, Lifetime: 100 * ms})

		Expect(workers).To(HaveLen(480))
		Expect(workers[479].BornAt).To(Equal(479 * 1250 * ms))
	}))

	It("counts a worker's lifetime from when it is ready", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(900*ms, pool, Churn{Rate: 1, Lifetime: 400 * ms})

		Expect(workers).To(HaveExactElements(HaveField("Steps", []stepAt{
			{Started, 10 * ms}, {Ready, 250 * ms}, {Stopping, 650 * ms}, {Ended, 680 * ms},
		})))
	}))

	It("stops a worker with no lifetime as soon as it is ready", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(900*ms, pool, Churn{Rate: 1})

		Expect(workers).To(HaveExactElements(HaveField("Steps", []stepAt{
			{Started, 10 * ms}, {Ready, 250 * ms}, {Stopping, 250 * ms}, {Ended, 280 * ms},
		})))
	}))

	It("falls below its rate rather than exceed its parallel limit", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(2500*ms, pool, Churn{Rate: 20, Parallel: 2, Lifetime: 720 * ms})

		Expect(births(workers)).To(Equal(milliseconds(0, 50, 1000, 1050, 2000, 2050)))
	}))

	It("takes up a new pace while it runs", onFakeNode(func(pool *Pool, node *fakeNode) {
		began := time.Now()
		refit := func() Pace {
			if time.Since(began) < 500*ms {
				return Pace{Parallel: 1, Lifetime: 720 * ms}
			}
			return Pace{Parallel: 3, Lifetime: 1720 * ms}
		}
		workers := node.churn(3020*ms, pool, Churn{Rate: 20, Refit: refit})

		Expect(births(workers)).To(Equal(milliseconds(0, 1000, 1000, 1050, 3000, 3000)))
	}))

	It("lets only so many be starting at once", onFakeNode(func(pool *Pool, node *fakeNode) {
		refit := func() Pace { return Pace{Parallel: 5, Lifetime: time.Minute, Starting: 2} }
		workers := node.churn(time.Second, pool, Churn{Rate: flatOut, Refit: refit})

		Expect(births(workers)).To(Equal(milliseconds(0, 0, 250, 250, 500)))
	}))

	It("runs one worker at a time when it has no parallel limit", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(time.Second, pool, Churn{Rate: 20, Lifetime: 120 * ms})

		Expect(births(workers)).To(Equal(milliseconds(0, 400, 800)))
	}))

	It("does not make up for missed starts in a burst", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.behave = func(n int) behaviour {
			if n == 0 {
				return behaviour{contextTime: 5500 * ms}
			}
			return behaviour{contextTime: 100 * ms}
		}

		workers := node.churn(8*time.Second, pool, Churn{Rate: 1})

		// The start that was due follows the late one at once. Then the rate holds again.
		Expect(births(workers)).To(Equal(milliseconds(0, 5500, 5600, 6500, 7500)))
	}))

	It("fills every free place at once when it runs flat out", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(700*ms, pool, Churn{Rate: flatOut, Parallel: 3, Lifetime: 20 * ms})

		Expect(births(workers)).To(Equal(milliseconds(0, 0, 0, 300, 300, 300, 600, 600, 600)))
	}))

	It("pauses half a second after a worker that failed", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.behaveAll(behaviour{contextTime: 100 * ms, exitAtContext: outOfMemory})

		workers := node.churn(1500*ms, pool, Churn{Rate: flatOut})

		Expect(births(workers)).To(Equal(milliseconds(0, 600, 1200)))
		Expect(node.now()).To(Equal(1500*ms), "the last pause ends with the phase")
	}))

	It("takes the GPUs in turn", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(4500*ms, pool, Churn{Rate: 1, GPUs: []string{"a", "b", "c"}})

		gpus := each(workers, func(h *history) string { return h.Worker.GPU })
		Expect(gpus).To(Equal([]string{"a", "b", "c", "a", "b"}))
	}))

	It("ends its workers as its seed says, however fast they are", onFakeNode(func(pool *Pool, node *fakeNode) {
		exits := func(seed uint64, rate float64) []string {
			c := Churn{Worker: Worker{Seed: seed}, Rate: rate, Exits: []string{"clean", "sigterm", "sigkill"}}
			workers := node.churn(time.Minute, pool, c)
			Expect(workers).To(HaveEach(HaveField("Last().Err", Succeed())))
			return each(workers[:12], func(h *history) string { return h.Worker.Exit })
		}
		ofSeed2 := []string{
			"sigkill", "clean", "sigkill", "sigterm", "sigterm", "clean",
			"clean", "sigkill", "sigkill", "sigterm", "clean", "clean",
		}

		Expect(exits(2, 0.5)).To(Equal(ofSeed2))
		signalCounts := each(node.Processes()[:12], func(p *fakeProcess) int { return len(p.Signals()) })
		Expect(signalCounts).To(Equal([]int{1, 0, 1, 1, 1, 0, 0, 1, 1, 1, 0, 0}), "only a clean exit needs no signal")
		Expect(exits(2, flatOut)).To(Equal(ofSeed2))
		Expect(exits(3, 0.5)).NotTo(Equal(ofSeed2))
	}))

	It("stops its workers with its phase, and returns when they are gone", onFakeNode(func(pool *Pool, node *fakeNode) {
		workers := node.churn(1100*ms, pool, Churn{Rate: 2, Parallel: 8, Lifetime: time.Hour})

		// The third was still getting its memory.
		Expect(each(workers, (*history).EndedAt)).To(Equal(milliseconds(1130, 1130, 1280)))
		Expect(workers).To(HaveEach(HaveField("Last().Err", Succeed())))
		Expect(node.now()).To(Equal(1280 * ms))
		Expect(node.usage().Processes).To(BeZero())
	}))

	It("gives each isolated worker a container, and removes it", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = namespaceRuntime

		workers := node.churn(2500*ms, pool, Churn{Rate: 1, Isolated: true})

		Expect(workers).To(HaveLen(3))
		Expect(node.Sandboxes()).To(And(HaveLen(3), HaveEach(HaveField("Runtime", namespaceRuntime))))
		Expect(node.usage()).To(Equal(usage{Listening: true}))
	}))

	It("keeps the host's spawner if isolated workers are processes", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.churn(2500*ms, pool, Churn{Rate: 1, Isolated: true})

		Expect(node.Sandboxes()).To(HaveLen(1))
		Expect(node.usage().Sandboxes).To(Equal(1))
	}))
})
