package model_test

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

const mib = 1 << 20

func TestModel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Driver model")
}

// testGPU is a node of one GPU on a clock that the spec moves.
type testGPU struct {
	*model.Device
	node *model.Node
	now  time.Time
	pids uint32
}

func newGPU(faults ...string) *testGPU {
	GinkgoHelper()
	return newGPUOf(model.Config{Faults: faults})
}

func newGPUOf(config model.Config) *testGPU {
	GinkgoHelper()
	now := time.Unix(1_800_000_000, 0)
	node, err := model.New(config, now)
	Expect(err).NotTo(HaveOccurred())
	return &testGPU{Device: node.Devices[0], node: node, now: now}
}

func (g *testGPU) wait(d time.Duration) {
	g.now = g.now.Add(d)
	g.node.Advance(g.now)
}

// open makes a context for a new process on the host. PIDs count from 1.
func (g *testGPU) open() *model.Context {
	GinkgoHelper()
	g.pids++
	return g.openFor(model.Process{HostPID: g.pids, LocalPID: g.pids})
}

func (g *testGPU) openFor(p model.Process) *model.Context {
	GinkgoHelper()
	c, ok := g.Open(p)
	Expect(ok).To(BeTrue())
	return c
}

// share runs a worker at each duty, with periods jittered about 20 ms, and polls
// every 200 ms as the recording did. It returns mean percentages.
func (g *testGPU) share(duties ...float64) (device float64, workers []float64) {
	const (
		polls        = 1000
		step         = 250 * time.Microsecond
		stepsPerPoll = 800
	)
	random := rand.New(rand.NewPCG(3, 4))
	contexts := make([]*model.Context, len(duties))
	due := make([]time.Time, len(duties))
	for i := range contexts {
		contexts[i] = g.open()
	}
	workers = make([]float64, len(duties))
	for range polls {
		since := uint64(g.now.UnixMicro())
		for range stepsPerPoll {
			for i, c := range contexts {
				if duties[i] > 0 && !g.now.Before(due[i]) && c.Pending() == 0 {
					period := 10e6 + 20e6*random.Float64()
					c.Launch(uint64(period * duties[i] / 100))
					due[i] = g.now.Add(time.Duration(period))
				}
			}
			g.wait(step)
		}
		percent, _ := g.Utilization()
		device += float64(percent) / polls
		samples := g.Samples(since, model.Host, 1)
		Expect(samples).To(HaveLen(1), "a period goes to one process")
		workers[samples[0].PID-1] += float64(samples[0].Percent) / polls
	}
	return device, workers
}

func sampleOf(pid, percent uint32) OmegaMatcher {
	return And(HaveField("PID", pid), HaveField("Percent", percent))
}

var _ = Describe("the model", func() {
	// The means are those of an H200 on 580.178.04. That recording lasted 30 seconds,
	// so each worker's mean is uncertain by about 2.5 points when the GPU is shared.
	DescribeTable("samples utilization as was recorded", func(duties []float64, wantDevice float64, want []float64) {
		device, workers := newGPU().share(duties...)
		GinkgoWriter.Printf("device %.1f, workers %.1f\n", device, workers)
		Expect(device).To(BeNumerically("~", wantDevice, 3))
		var sum float64
		for i, mean := range workers {
			Expect(mean).To(BeNumerically("~", want[i], min(want[i], 4)))
			sum += mean
		}
		Expect(sum).To(BeNumerically("~", device, 1))
	},
		Entry("alone at 25", []float64{25}, 24.5, []float64{23.7}),
		Entry("alone at 75", []float64{75}, 72.2, []float64{72.1}),
		Entry("at 0, 50 and 25", []float64{0, 50, 25}, 62.3, []float64{0, 42.1, 19.4}),
		Entry("at 10 and 30", []float64{10, 30}, 36.9, []float64{15.4, 21.6}),
		Entry("both flat out", []float64{100, 100}, 100.0, []float64{48.8, 50.2}),
	)

	It("reports an idle process only while it is alone", func() {
		g := newGPU()
		g.open()
		g.wait(time.Second)
		Expect(g.Samples(0, model.Host, 1)).To(ConsistOf(sampleOf(1, 0)))
		g.open().Launch(1e9)
		g.wait(time.Second)
		Expect(g.Samples(0, model.Host, 1)).To(ConsistOf(sampleOf(2, 50)))
	})

	It("queues a context's kernels one after another", func() {
		g := newGPU()
		c := g.open()
		for range 4 {
			c.Launch(uint64(250 * time.Millisecond))
		}
		g.wait(100 * time.Millisecond)
		Expect(c.Pending()).To(Equal(900 * time.Millisecond))
	})

	It("varies the order of samples", func() {
		g := newGPU()
		for range 2 {
			g.open().Launch(1e9)
			g.wait(time.Second)
		}
		first := map[uint32]bool{}
		for range 20 {
			first[g.Samples(0, model.Host, 1)[0].PID] = true
		}
		Expect(first).To(HaveLen(2))
	})

	It("is right after days without a caller", func() {
		g := newGPU()
		g.open().Launch(uint64(72*time.Hour - 5*time.Second))
		g.wait(72 * time.Hour)
		Expect(g.Samples(0, model.Host, 1)).To(ConsistOf(HaveField("Percent", uint32(74))))
	})

	It("uses 8, 14 and 20 MiB more than its processes", func() {
		g := newGPU()
		for i, excess := range []int{8, 14, 20} {
			g.open()
			Expect(g.Memory().Used / mib).To(BeEquivalentTo(518*(i+1) + excess))
		}
	})

	It("releases the dead after 0.11 s, or sooner when the room is needed", func() {
		g := newGPU()
		g.open().Abandon()
		g.wait(109 * time.Millisecond)
		Expect(g.Processes(model.Compute, model.Host)).To(HaveLen(1))
		g.wait(time.Millisecond)
		Expect(g.Memory().Used).To(BeZero())
		for range 500 {
			g.open().Abandon()
		}
	})
})
