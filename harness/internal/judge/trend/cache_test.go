package trend

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

var _ = Describe("Memory that an allocator caches", func() {
	// stepping starts at 1 GiB, and takes steps of so many MiB at these shares of the run.
	stepping := func(metric catalog.MetricName, steps map[float64]float64) Outcome {
		s := sampled(300, 1, func(x float64) float64 {
			level := 1024.0
			for at, size := range steps {
				if x >= at {
					level += size
				}
			}
			return level * mib
		})
		s.Metric = metric
		return s.judge()
	}
	thinning := map[float64]float64{0.01: 100, 0.03: 120, 0.1: 120, 0.9: 130}

	It("passes with one late step after several early ones, and rules out only faster growth", func() {
		o := stepping(catalog.GPUMemory, thinning)
		Expect(o).To(beDecidedBy(CachePlateau))
		Expect(o.RulesOut).To(BeNumerically(">", 2*130*mib))
	})

	DescribeTable("does not pass", func(metric catalog.MetricName, steps map[float64]float64) {
		Expect(stepping(metric, steps)).NotTo(beJudged(Stable))
	},
		Entry("on the host", catalog.Memory, thinning),
		Entry("with no early steps", catalog.GPUMemory, map[float64]float64{0.9: 130}),
		Entry("with two late steps", catalog.GPUMemory,
			map[float64]float64{0.01: 100, 0.03: 120, 0.1: 120, 0.7: 130, 0.92: 130}),
		Entry("with a step that adds over half", catalog.GPUMemory,
			map[float64]float64{0.01: 100, 0.03: 120, 0.1: 120, 0.9: 900}),
		Entry("with steps that double", catalog.GPUMemory,
			map[float64]float64{0.11: 32, 0.22: 64, 0.44: 128, 0.88: 256}),
	)
})
