package workloads

import (
	"strings"
	"syscall"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

var outOfMemory = &spawner.Exit{Code: 1, Stderr: "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY"}

var _ = Describe("a worker", func() {
	It("reports its steps in order, and its busy time up to the end", onFakeNode(func(pool *Pool, node *fakeNode) {
		h := node.work(phase(1500*ms), pool, Worker{Duty: 40})

		Expect(h.Steps).To(Equal([]stepAt{
			{Started, 10 * ms},
			{Ready, 250 * ms},
			{Running, 750 * ms},
			{Running, 1250 * ms},
			{Stopping, 1500 * ms},
			{Ended, 1530 * ms},
		}))
		Expect(h.Last()).To(Equal(Truth{
			Step: Ended, PID: firstHostPID, ContainerPID: firstContainerPID,
			Elapsed: 1250 * ms, Spun: 500 * ms, Waited: 550 * ms,
		}))
		Expect(node.Processes()[0].Signals()).To(BeEmpty())
	}))

	It("gets its order only when both of its PIDs are known", onFakeNode(func(pool *Pool, node *fakeNode) {
		slowToReport := typical
		slowToReport.reportDelay = time.Second
		node.behaveAll(slowToReport)

		h := node.work(phase(2*time.Second), pool, Worker{})

		Expect(h.Steps[0]).To(Equal(stepAt{Started, 1010 * ms}))
		Expect(h.States[0]).To(Equal(Truth{Step: Started, PID: firstHostPID, ContainerPID: firstContainerPID}))
		_, orderedAt := node.Processes()[0].Order()
		Expect(orderedAt).To(Equal(1010 * ms))
	}))

	It("is ordered to do what was asked, and sees only its own GPU", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.work(phase(time.Second), pool, Worker{
			GPU: "GPU-b", Bytes: 1 << 30, Duty: 25, Flood: true, Seed: 7, Deadline: time.Hour,
			Env: []string{"LIMIT=10"},
		})

		process := node.Processes()[0]
		order, _ := process.Order()
		Expect(order).To(Equal(worker.Order{
			GPU: "GPU-b", Bytes: 1 << 30, Duty: 25, Flood: true, Seed: 7, Deadline: time.Hour,
		}))
		Expect(process.Env).To(Equal([]string{"LIMIT=10", "CUDA_VISIBLE_DEVICES=GPU-b"}))
	}))

	It("keeps the GPUs and the cache file that its environment names", onFakeNode(func(pool *Pool, node *fakeNode) {
		env := []string{"LD_PRELOAD=limiter.so", "CUDA_VISIBLE_DEVICES=0,1", cacheVariable + "=/own"}
		node.work(phase(time.Second), pool, Worker{GPU: "GPU-b", Env: env})
		Expect(node.Processes()[0].Env).To(Equal(env))
	}))

	It("shares a limiter's cache file with its container alone", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = namespaceRuntime
		for _, container := range []string{"a", "a", "b"} {
			node.work(phase(time.Second), pool, Worker{Container: container, Env: []string{"LD_PRELOAD=limiter.so"}})
		}
		caches := each(node.Processes(), func(p *fakeProcess) string {
			cache, _ := lookUp(p.Env, cacheVariable)
			return cache
		})
		Expect(caches).To(HaveEach(HavePrefix(pool.scratchDir)))
		Expect(caches[0]).To(And(Equal(caches[1]), Not(Equal(caches[2]))))
	}))

	It("that fails is quoted by its own report", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.behaveAll(behaviour{failure: "cuMemAlloc: no", exitAtContext: &spawner.Exit{Code: 2, Stderr: "a banner"}})
		h := node.work(phase(time.Second), pool, Worker{})
		Expect(each(h.Steps, func(s stepAt) Step { return s.Step })).To(Equal([]Step{Started, Ended}))
		Expect(h.Last().Err).To(MatchError("cuMemAlloc: no"))
	}))

	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		exit := strings.ToLower(unix.SignalName(signal))
		It("is ended by "+exit+" without an error, if that was asked", onFakeNode(func(pool *Pool, node *fakeNode) {
			h := node.work(phase(time.Second), pool, Worker{Exit: exit})

			Expect(h.Steps[3:]).To(Equal([]stepAt{{Stopping, time.Second}, {Ended, time.Second}}))
			Expect(h.Last().Err).NotTo(HaveOccurred())
			Expect(h.Last().Elapsed).To(Equal(500*ms), "the time of its last report")
			Expect(node.Processes()[0].Signals()).To(Equal([]signalAt{{signal, time.Second}}))
		}))
	}

	It("may still get ready when its phase ends first", onFakeNode(func(pool *Pool, node *fakeNode) {
		slowContext := typical
		slowContext.contextTime = 15 * time.Second
		node.behaveAll(slowContext)

		h := node.work(phase(20*ms), pool, Worker{})

		Expect(h.Steps).To(Equal([]stepAt{
			{Started, 10 * ms}, {Ready, 15010 * ms}, {Stopping, 15010 * ms}, {Ended, 15040 * ms},
		}))
		Expect(h.Last().Err).NotTo(HaveOccurred())
	}))

	Describe("that fails", func() {
		It("before calling back ends with what it printed", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{exitAtStart: &spawner.Exit{Code: 127, Stderr: "no such library"}})

			h := node.work(phase(time.Minute), pool, Worker{})

			Expect(h.Steps).To(Equal([]stepAt{{Ended, time.Second}}))
			Expect(h.Last().Err).To(MatchError("it ended at its start\nno such library"))
		}))

		It("to call back is killed after a minute", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{callDelay: forever})

			h := node.work(phase(time.Second), pool, Worker{})
			synctest.Wait()

			Expect(h.Steps).To(Equal([]stepAt{{Ended, time.Minute}}))
			Expect(h.Last().Err).To(MatchError("it gave no sign of life in 1m0s"))
			Expect(node.Processes()[0].Signals()).To(Equal([]signalAt{{syscall.SIGKILL, time.Minute}}))
		}))

		It("to get its memory ends with the first line that it printed", onFakeNode(func(pool *Pool, node *fakeNode) {
			failing := typical
			failing.exitAtContext = outOfMemory
			node.behaveAll(failing)

			h := node.work(phase(time.Minute), pool, Worker{})

			Expect(h.Steps).To(Equal([]stepAt{{Started, 10 * ms}, {Ended, 250 * ms}}))
			Expect(h.Last().Err).To(MatchError("cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY"))
		}))

		It("by exiting early is an error even with code 0", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{exitAtContext: &spawner.Exit{}})

			h := node.work(phase(time.Minute), pool, Worker{})

			Expect(h.Last().Err).To(MatchError("it ended before it was told to"))
		}))

		It("by being killed from outside is an error, whatever its exit", onFakeNode(func(pool *Pool, node *fakeNode) {
			time.AfterFunc(time.Second, func() { node.Processes()[0].signal(syscall.SIGKILL) })

			h := node.work(phase(time.Minute), pool, Worker{Exit: "sigkill"})

			Expect(h.Steps[2:]).To(Equal([]stepAt{{Running, 750 * ms}, {Ended, time.Second}}))
			Expect(h.Last().Err).To(MatchError("ended by SIGKILL"))
		}))

		It("to get ready is killed 15 s after its phase", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{contextTime: forever})

			h := node.work(phase(time.Second), pool, Worker{})

			Expect(h.Steps).To(Equal([]stepAt{{Started, 0}, {Ended, 16 * time.Second}}))
			Expect(h.Last().Err).To(MatchError("it still had no GPU memory 15s after its phase"))
			Expect(node.Processes()[0].Signals()).To(Equal([]signalAt{{syscall.SIGKILL, 16 * time.Second}}))
		}))

		It("as it stops ends with that error", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{exitAtStop: spawner.Exit{Code: 3}})

			h := node.work(phase(1200*ms), pool, Worker{})

			Expect(h.Last().Err).To(MatchError("exited with code 3"))
		}))

		It("to end on SIGTERM is killed after 15 s", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{ignoresSIGTERM: true})

			h := node.work(phase(1200*ms), pool, Worker{Exit: "sigterm"})

			Expect(node.Processes()[0].Signals()).To(Equal([]signalAt{
				{syscall.SIGTERM, 1200 * ms}, {syscall.SIGKILL, 16200 * ms},
			}))
			Expect(h.EndedAt()).To(Equal(16200 * ms))
			Expect(h.Last().Err).To(MatchError("ended by SIGKILL"))
		}))

		It("to end on SIGKILL is given up on, and named", onFakeNode(func(pool *Pool, node *fakeNode) {
			node.behaveAll(behaviour{exitTime: forever, unkillable: true})

			h := node.work(phase(1200*ms), pool, Worker{})

			Expect(node.Processes()[0].Signals()).To(Equal([]signalAt{
				{syscall.SIGKILL, 16200 * ms}, {syscall.SIGKILL, 26200 * ms},
			}))
			Expect(h.EndedAt()).To(Equal(27200 * ms))
			Expect(h.Last().Err).To(MatchError(ErrUnkillable))
			Expect(h.Last().Err).To(MatchError(HavePrefix("PID %d: ", firstHostPID)))
		}))
	})
})
