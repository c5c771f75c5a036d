package run

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/workloads"
)

var _ = Describe("choosing GPUs", func() {
	const (
		oneWorker  = "phases: [{name: one, duration: 1s, workers: [{memory: 1MiB}]}]\n"
		twoWorkers = "phases: [{name: two, duration: 1s, workers: [{memory: 1MiB}, {memory: 1MiB}]}]\n"
		withChurn  = "phases: [{name: two, duration: 1s, churn: {rate: 1/s, parallel: 2}}]\n"
	)
	lost := []record.Event{record.LossOf("GPU 1", "nvmlDeviceGetHandleByIndex")}
	try := func(n *node) error { return n.try(context.Background()) }

	bubble.It("refuses several workers at once in exclusive mode, whether NVML or CUDA tells of it", func() {
		n := newNode(twoWorkers)
		n.pool.device.Exclusive = true
		Expect(try(n)).To(MatchError(MatchRegexp("exclusive compute mode.*phase two has up to 2.*-i 0 -c DEFAULT")))
		n = newNode(withChurn)
		n.facts.GPUs[0].ComputeMode = record.Exclusive
		Expect(try(n)).To(MatchError(ContainSubstring("exclusive compute mode")))
	})

	bubble.It("runs in exclusive mode with one worker at a time, or under MPS", func() {
		n := newNode(oneWorker)
		n.pool.device.Exclusive = true
		n.run()
		Expect(n.record.Header.Node.GPUs).To(ConsistOf(HaveField("ComputeMode", record.Exclusive)))
		n = newNode(twoWorkers)
		n.pool.device = workloads.Device{Exclusive: true, MPS: true}
		n.run()
	})

	bubble.It("refuses prohibited mode, but only on a GPU of the run", func() {
		refused := MatchError(ContainSubstring("prohibited"))
		for gpu, want := range map[string]OmegaMatcher{"0": Succeed(), "1": refused} {
			n := newNode(oneWorker)
			n.addGPU()
			n.facts.GPUs[1].ComputeMode = record.Prohibited
			n.config.GPUs = []string{gpu}
			Expect(try(n)).To(want)
		}
	})

	bubble.It("lets --gpu name a GPU that CUDA hides behind another's MIG instance", func() {
		n := newNode(oneWorker)
		n.addGPU()
		n.facts.GPUs[0].MIG = true
		n.pool.gpus = []string{"GPU-a"}
		n.config.GPUs = []string{"1"}
		n.run()
		Expect(n.pool.workers).To(ConsistOf(HaveField("GPU", "GPU-b")))
		Expect(n.pool.tried).To(ConsistOf("GPU-b"))
	})

	bubble.It("goes on beside a lost GPU, and says so", func() {
		n := newNode(oneWorker)
		n.facts.Faults = lost
		n.run()
		Expect(n.notices).To(ContainElement(ContainSubstring("GPU 1 is lost")))
		Expect(n.pool.workers).To(HaveLen(1))
	})

	bubble.It("records a loss that leaves nothing to run on", func() {
		for name, lose := range map[string]func(*node){
			"the only GPU":   func(n *node) { n.facts.GPUs = nil },
			"the chosen one": func(n *node) { n.config.GPUs = []string{"1"} },
			"CUDA with it":   func(n *node) { n.pool.cudaErr = errors.New("cuInit: CUDA_ERROR_UNKNOWN") },
			"NVML with it": func(n *node) {
				n.observe = func(*fake.Observer) error { return errors.New("nvmlInit: " + record.Lost) }
			},
		} {
			n := newNode(oneWorker)
			n.facts.Faults = lost
			lose(n)
			Expect(try(n)).To(Succeed(), name)
			Expect(n.record.Rows()).To(ConsistOf(HaveField("Event.Kind", record.GPULost)), name)
			Expect(n.record.End.Cut).NotTo(BeEmpty(), name)
		}
	})

	bubble.It("names the loss in its error when the scenario does not check the driver", func() {
		n := newNode(oneWorker + "checks: [memory-release]")
		n.facts.Faults = lost
		n.facts.GPUs = nil
		Expect(try(n)).To(MatchError(ContainSubstring("GPU 1 is lost")))
	})
})
