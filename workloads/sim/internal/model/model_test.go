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

// bench is a node of one GPU on a clock that the spec moves.
type bench struct {
	*model.Device
	node *model.Node
	now  time.Time
	pids uint32
}

func newBench(faults ...string) *bench {
	GinkgoHelper()
	now := time.Unix(1_800_000_000, 0)
	node, err := model.New(model.Config{Faults: faults}, now)
	Expect(err).NotTo(HaveOccurred())
	return &bench{Device: node.Devices[0], node: node, now: now}
}

func (b *bench) wait(d time.Duration) {
	b.now = b.now.Add(d)
	b.node.Advance(b.now)
}

// open gives out PIDs from 1.
func (b *bench) open() *model.Context {
	GinkgoHelper()
	b.pids++
	c, ok := b.Open(model.Process{HostPID: b.pids, LocalPID: b.pids})
	Expect(ok).To(BeTrue())
	return c
}

// share runs a worker at each duty, with periods jittered about 20 ms, and polls
// every 200 ms as the recording did. It returns mean percentages.
func (b *bench) share(duties ...float64) (device float64, workers []float64) {
	const polls, step, stepsPerPoll = 1000, 250 * time.Microsecond, 800
	random := rand.New(rand.NewPCG(3, 4))
	contexts, due := make([]*model.Context, len(duties)), make([]time.Time, len(duties))
	for i := range contexts {
		contexts[i] = b.open()
	}
	workers = make([]float64, len(duties))
	for range polls {
		since := uint64(b.now.UnixMicro())
		for range stepsPerPoll {
			for i, c := range contexts {
				if duties[i] > 0 && !b.now.Before(due[i]) && c.Pending() == 0 {
					period := 10e6 + 20e6*random.Float64()
					c.Launch(uint64(period * duties[i] / 100))
					due[i] = b.now.Add(time.Duration(period))
				}
			}
			b.wait(step)
		}
		percent, _ := b.Utilization()
		device += float64(percent) / polls
		samples := b.Samples(since, model.Host, 1)
		Expect(samples).To(HaveLen(1), "a period goes to one process")
		workers[samples[0].PID-1] += float64(samples[0].Percent) / polls
	}
	return device, workers
}

var _ = Describe("the model", func() {
	// The means are those of an H200 on 580.178.04. Its 30 seconds leave each
	// worker's uncertain by about 2.5 points when the GPU is shared.
	DescribeTable("samples utilization as was recorded", func(duties []float64, wantDevice float64, want []float64) {
		device, workers := newBench().share(duties...)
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
		b := newBench()
		b.open()
		b.wait(time.Second)
		Expect(b.Samples(0, model.Host, 1)).To(ConsistOf(And(HaveField("PID", uint32(1)), HaveField("Percent", uint32(0)))))
		b.open().Launch(1e9)
		b.wait(time.Second)
		Expect(b.Samples(0, model.Host, 1)).To(ConsistOf(And(HaveField("PID", uint32(2)), HaveField("Percent", uint32(50)))))
	})

	It("varies the order of samples", func() {
		b := newBench()
		for range 2 {
			b.open().Launch(1e9)
			b.wait(time.Second)
		}
		first := map[uint32]bool{}
		for range 20 {
			first[b.Samples(0, model.Host, 1)[0].PID] = true
		}
		Expect(first).To(HaveLen(2))
	})

	It("is right after days without a caller", func() {
		b := newBench()
		b.open().Launch(uint64(72*time.Hour - 5*time.Second))
		b.wait(72 * time.Hour)
		Expect(b.Samples(0, model.Host, 1)).To(ConsistOf(HaveField("Percent", uint32(74))))
	})

	It("uses 8, 14 and 20 MiB more than its processes", func() {
		b := newBench()
		for i, excess := range []int{8, 14, 20} {
			b.open()
			Expect(b.Memory().Used / mib).To(BeEquivalentTo(518*(i+1) + excess))
		}
	})

	It("releases the dead after 0.11 s, or sooner when the room is needed", func() {
		b := newBench()
		b.open().Abandon()
		b.wait(109 * time.Millisecond)
		Expect(b.Processes(model.Compute, model.Host)).To(HaveLen(1))
		b.wait(time.Millisecond)
		Expect(b.Memory().Used).To(BeZero())
		for range 500 {
			b.open().Abandon()
		}
	})

	It("bounds what stale-pid and ghost-memory keep", func() {
		b := newBench("stale-pid", "ghost-memory")
		for range 500 {
			b.open().Destroy()
		}
		Expect(b.Processes(model.Compute, model.Host)).To(HaveLen(64))
		Expect(b.Memory().Used).To(BeNumerically("~", b.Memory().Total/2-256*mib, 256*mib))
	})

	It("hangs old clients at the onset, and new ones after a grace", func() {
		b := newBench("hang")
		old := b.now
		b.wait(time.Minute)
		b.open()
		Expect(b.node.ListEffect(old)).To(Equal(model.Harmless))
		b.wait(2100 * time.Millisecond)
		Expect(b.node.ListEffect(old)).To(Equal(model.Hang))

		late := b.now
		Expect(b.node.ListEffect(late)).To(Equal(model.Harmless))
		b.wait(3 * time.Second)
		Expect(b.node.ListEffect(late)).To(Equal(model.Hang))
	})
})
