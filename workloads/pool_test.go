package workloads

import (
	"context"
	"errors"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

var _ = Describe("a pool's sandboxes", func() {
	It("are one, on the host, under the process runtime", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.workTogether(phase(time.Second), pool, Worker{Container: "a"}, Worker{Container: "b"})

		Expect(node.Sandboxes()).To(HaveExactElements(HaveField("Runtime", processRuntime)))
	}))

	It("open once for each name, while their workers wait", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = dockerRuntime
		node.sandboxDelay = 2 * time.Second

		workers := node.workTogether(phase(5*time.Second), pool,
			Worker{Container: "a"}, Worker{Container: "a"}, Worker{Container: "b"})

		Expect(node.Sandboxes()).To(And(HaveLen(2), HaveEach(HaveField("Runtime", dockerRuntime))))
		Expect(workers).To(HaveEach(HaveField("Steps", ContainElement(stepAt{Started, 2010 * ms}))))
	}))

	It("include the host for a child that asks for it", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = dockerRuntime

		Expect(pool.GPUs(context.Background())).To(Equal([]string{"GPU-a"}))
		Expect(node.Processes()).To(HaveExactElements(HaveField("Sandbox.Runtime", processRuntime)))
	}))

	It("lose their workers when they die, and open again", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = dockerRuntime
		time.AfterFunc(time.Second, func() { node.Sandboxes()[0].die() })

		lost := node.work(phase(time.Minute), pool, Worker{})
		next := node.work(phase(time.Second), pool, Worker{})

		Expect(lost.EndedAt()).To(Equal(time.Second))
		Expect(lost.Last().Err).To(MatchError(ErrLost))
		Expect(next.Last().Err).NotTo(HaveOccurred())
		Expect(node.Sandboxes()).To(HaveLen(2))
		Expect(node.usage().Sandboxes).To(Equal(1))
	}))

	It("are tried again after a spawner failed", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.spawnerErr = errors.New("mount /proc: permission denied")
		failed := node.work(phase(time.Second), pool, Worker{})
		Expect(failed.Steps).To(Equal([]stepAt{{Ended, 0}}))
		Expect(failed.Last().Err).To(MatchError(node.spawnerErr))
		Expect(node.usage().Sandboxes).To(BeZero())

		node.spawnerErr = nil
		Expect(node.work(phase(time.Second), pool, Worker{}).Last().Err).NotTo(HaveOccurred())
	}))

	It("are removed when their spawner is silent for a minute", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = namespaceRuntime
		node.sandboxDelay = forever

		h := node.work(phase(time.Second), pool, Worker{})

		Expect(h.Steps).To(Equal([]stepAt{{Ended, time.Minute}}))
		Expect(h.Last().Err).To(MatchError("the namespace runtime gave no sign of life in 1m0s"))
		Expect(node.usage()).To(Equal(usage{Listening: true}))
	}))
})

var _ = Describe("choosing a runtime", func() {
	ctx := context.Background()

	It("tries it out, and starts the named containers together", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.sandboxDelay = time.Second

		Expect(pool.Choose(ctx, "namespace", "a", "b")).To(Equal(Choice{Runtime: "namespace"}))

		Expect(node.now()).To(Equal(2010 * ms))
		Expect(node.usage()).To(Equal(usage{Sandboxes: 2, Listening: true}))
		node.work(phase(time.Second), pool, Worker{Container: "a"})
		Expect(node.Sandboxes()).To(HaveLen(3), "the trial's, a and b")
	}))

	It("rejects an unknown one", onFakeNode(func(pool *Pool, _ *fakeNode) {
		_, err := pool.Choose(ctx, "podman")
		Expect(err).To(MatchError(`unknown runtime "podman": use auto, process, namespace or docker`))
	}))

	DescribeTable("says why it does not work, and leaves nothing of the trial",
		func(breakNode func(*fakeNode), reason string) {
			onFakeNode(func(pool *Pool, node *fakeNode) {
				breakNode(node)

				choice, err := pool.Choose(ctx, "namespace")

				Expect(err).To(MatchError(HavePrefix("the namespace runtime does not work here: " + reason)))
				Expect(choice.Refused).To(HaveLen(1))
				Expect(pool.runtime).To(Equal(processRuntime))
				Expect(node.usage()).To(Equal(usage{Listening: true}))
			})()
		},
		Entry("when no sandbox starts",
			func(n *fakeNode) { n.startErr = syscall.EPERM }, "operation not permitted"),
		Entry("when CUDA fails",
			func(n *fakeNode) { n.behaveAll(behaviour{exitAtContext: &spawner.Exit{Code: 1, Stderr: "cuInit: no"}}) },
			"cuInit: no"),
		Entry("when CUDA hangs",
			func(n *fakeNode) { n.behaveAll(behaviour{reportDelay: forever}) }, "ended by SIGKILL"),
		Entry("when the probe exits without an answer",
			func(n *fakeNode) { n.behaveAll(behaviour{exitAtContext: &spawner.Exit{}}) }, "CUDA did not answer"),
		Entry("when there is no GPU",
			func(n *fakeNode) { n.behaveAll(behaviour{}) }, "CUDA shows no GPU"),
		Entry("when its processes have no PID that gpusoak can see",
			func(n *fakeNode) { n.behaveAll(behaviour{gpus: []string{"GPU-a"}, hiddenPID: true}) },
			"its processes cannot be seen"),
	)

	It("gives up on a hung probe two seconds after it is cancelled", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.behaveAll(behaviour{reportDelay: forever})

		_, err := pool.Choose(phase(time.Second), "namespace")

		Expect(err).To(MatchError(HaveSuffix("ended by SIGKILL")))
		Expect(node.now()).To(Equal(3 * time.Second))
	}))
})

var _ = Describe("closing a pool", func() {
	It("ends its running workers at once, and leaves nothing", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.runtime = namespaceRuntime
		ended := make(chan []*history)
		go func() { ended <- node.workTogether(context.Background(), pool, Worker{Container: "a"}, Worker{}) }()
		time.Sleep(time.Second)
		Expect(node.usage()).To(Equal(usage{Sandboxes: 2, Processes: 2, Listening: true}))

		pool.Close()

		Expect(node.usage()).To(BeZero())
		Expect(<-ended).To(HaveEach(HaveField("Last().Err", MatchError(ErrLost))))
		Expect(node.now()).To(Equal(time.Second))
	}))

	It("waits for a sandbox that is still opening, and removes it", onFakeNode(func(pool *Pool, node *fakeNode) {
		node.sandboxDelay = 3 * time.Second
		opened := make(chan struct{})
		go func() {
			defer close(opened)
			_ = pool.openContainers(context.Background(), []string{"a"}) // it may finish before Close or after
		}()
		time.Sleep(time.Second)

		pool.Close()

		Expect(node.now()).To(Equal(3 * time.Second))
		<-opened
		Expect(node.usage()).To(BeZero())
	}))

	It("lets nothing more start", onFakeNode(func(pool *Pool, node *fakeNode) {
		pool.Close()

		h := node.work(context.Background(), pool, Worker{})

		Expect(h.Steps).To(Equal([]stepAt{{Ended, 0}}))
		Expect(h.Last().Err).To(MatchError("the run is over"))
		Expect(node.Sandboxes()).To(BeEmpty())
	}))
})
