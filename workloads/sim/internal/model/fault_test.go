package model_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// contextBytes is the memory of a process that has allocated nothing.
const contextBytes = 518 * mib

const container, neighbour model.Namespace = 1, 2

// use makes a context that runs a kernel, and so is no trial.
func (g *testGPU) use() *model.Context {
	GinkgoHelper()
	c := g.open()
	c.Launch(1)
	return c
}

var _ = Describe("a fault", func() {
	It("summed-memory sums within each namespace", func() {
		g := newGPU("summed-memory")
		g.openFor(model.Process{HostPID: 101, LocalPID: 2, Namespace: container})
		g.openFor(model.Process{HostPID: 102, LocalPID: 102})
		g.openFor(model.Process{HostPID: 103, LocalPID: 3, Namespace: container})
		Expect(g.Processes(model.Compute, model.Host)).To(Equal([]model.Entry{
			{PID: 101, Bytes: contextBytes}, {PID: 102, Bytes: contextBytes}, {PID: 103, Bytes: 2 * contextBytes},
		}))
	})

	It("stale-pid lists the dead and frees their memory", func() {
		g := newGPU("stale-pid")
		g.use().Destroy()
		Expect(g.Processes(model.Compute, model.Host)).To(Equal([]model.Entry{{PID: 1}}))
		Expect(g.Memory().Used).To(BeZero())
	})

	It("ghost-memory keeps the memory of the dead", func() {
		g := newGPU("ghost-memory")
		g.use().Destroy()
		Expect(g.Processes(model.Compute, model.Host)).To(BeEmpty())
		Expect(g.Memory().Used).To(BeEquivalentTo(contextBytes))
	})

	It("stale-pid and ghost-memory keep only so much", func() {
		g := newGPU("stale-pid", "ghost-memory")
		for range 500 {
			g.use().Destroy()
		}
		Expect(g.Processes(model.Compute, model.Host)).To(HaveLen(64))
		Expect(g.Memory().Used).To(BeNumerically("~", g.Memory().Total/2-256*mib, 256*mib))
	})

	It("zero-utilization zeroes only the samples", func() {
		g := newGPU("zero-utilization")
		g.open().Launch(uint64(time.Hour))
		g.wait(time.Second)
		percent, _ := g.Utilization()
		Expect(percent).To(BeEquivalentTo(100))
		Expect(g.Samples(0, model.Host, 1)).To(ConsistOf(sampleOf(1, 0)))
	})

	It("garbage-samples spoils every fifth reply", func() {
		g := newGPU("garbage-samples")
		g.open().Launch(uint64(time.Hour))
		g.wait(time.Second)
		Expect(g.Samples(0, model.Host, 4)).To(ConsistOf(sampleOf(1, 99)))
		impossible := HaveField("Percent", BeNumerically(">", 100))
		Expect(g.Samples(0, model.Host, 5)).To(And(HaveLen(100), HaveEach(impossible)))
		Expect(g.Samples(0, model.Host, 6)).To(ConsistOf(sampleOf(1, 99)))
	})

	It("xid comes two seconds after the first context", func() {
		g := newGPU("xid")
		g.wait(time.Minute)
		g.open()
		g.wait(1999 * time.Millisecond)
		_, failed := g.Xid()
		Expect(failed).To(BeFalse())
		g.wait(time.Millisecond)
		code, failed := g.Xid()
		Expect(failed).To(BeTrue())
		Expect(code).To(BeEquivalentTo(79))
	})

	It("has no onset after a mere trial of a context", func() {
		g := newGPU("lost-gpu")
		g.open().Destroy()
		g.wait(time.Minute)
		Expect(g.Lost()).To(BeFalse())

		idle := g.open()
		g.wait(2 * time.Second)
		idle.Destroy()
		Expect(g.Lost()).To(BeTrue(), "a fault that has begun stays")
	})

	It("lost-gpu takes the first GPU that is used, and hides it from CUDA", func() {
		g := newGPUOf(model.Config{Faults: []string{"lost-gpu"}, GPUs: 2})
		g.use()
		g.wait(1999 * time.Millisecond)
		Expect(g.Lost()).To(BeFalse())
		g.wait(time.Millisecond)
		Expect(g.Lost()).To(BeTrue())
		Expect(g.node.CUDAOrder(true)).To(HaveExactElements(BeIdenticalTo(g.node.Devices[1])))
	})

	It("unknown-error shuts out a running container, and a new one after a grace", func() {
		g := newGPU("unknown-error")
		monitor := model.Process{HostPID: 101, LocalPID: 1, Namespace: container}
		g.node.Connect(monitor)
		g.use()
		Expect(g.node.ShutOut(container)).To(BeFalse())
		g.wait(3 * time.Second)
		g.node.Connect(model.Process{HostPID: 102, LocalPID: 1, Namespace: neighbour})
		Expect(g.node.ShutOut(container)).To(BeTrue())
		Expect(g.node.ShutOut(neighbour)).To(BeFalse())
		g.wait(3 * time.Second)
		Expect(g.node.ShutOut(neighbour)).To(BeTrue())
		Expect(g.node.ShutOut(model.Host)).To(BeFalse())

		g.node.Disconnect(monitor)
		g.node.Connect(monitor)
		Expect(g.node.ShutOut(container)).To(BeFalse(), "a restart helps")
	})

	DescribeTable("reaches old clients at its onset, and new ones after a grace", func(name string, want model.Effect) {
		g := newGPU(name)
		old := g.now
		g.wait(time.Minute)
		g.open()
		Expect(g.node.ListEffect(old)).To(Equal(model.Harmless))
		g.wait(2100 * time.Millisecond)
		Expect(g.node.ListEffect(old)).To(Equal(want))

		late := g.now
		Expect(g.node.ListEffect(late)).To(Equal(model.Harmless))
		g.wait(3 * time.Second)
		Expect(g.node.ListEffect(late)).To(Equal(want))
	},
		Entry("hang", "hang", model.Hang),
		Entry("crash", "crash", model.Crash),
	)
})
