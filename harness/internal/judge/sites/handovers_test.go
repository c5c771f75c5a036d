package sites_test

import (
	"math"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
)

// chance gives a number from 0 to 1 that is the same throughout a second.
func chance(seed int, second float64) float64 {
	return rand.New(rand.NewPCG(uint64(seed), uint64(second))).Float64()
}

var _ = Describe("a buffer that two lines grow in turn, amid garbage", func() {
	judgeBuffer := func(size func(second float64) float64, isFirstLine func(second float64) bool) sites.Outcome {
		branch := func(first bool) func(float64) float64 {
			return func(second float64) float64 {
				if isFirstLine(second) == first {
					return size(second)
				}
				return 0
			}
		}
		stacks := []stack{line(10, branch(true)), line(12, branch(false))}
		for number := 100; number < 140; number++ {
			stacks = append(stacks, line(number, func(second float64) float64 {
				return math.Floor(max(0, chance(number, second)-0.5) * 4e6)
			}))
		}
		return judge(unphased, stacks...)
	}
	growing := func(second float64) float64 { return sampleBytes * math.Floor(second) }
	doublings := func(second float64) float64 { return math.Ceil(math.Log2(1 + second)) }
	share := func(of float64) func(float64) bool {
		return func(second float64) bool { return chance(1, second) < of }
	}

	DescribeTable("is a leak at both", func(size func(float64) float64, isFirstLine func(float64) bool) {
		Expect(judgeBuffer(size, isFirstLine).Sites).To(ContainElement(And(
			HaveField("Shape", BeElementOf(sites.Steady, sites.Regular)), HaveField("Line", 10),
			HaveField("Partners", ConsistOf(HaveField("Line", 12))),
			HaveField("PerHour.Value", BeNumerically("~", 3600*sampleBytes, 360*sampleBytes)))))
	},
		Entry("as often as each other", growing, share(0.5)),
		Entry("when one is the usual", growing, share(0.75)),
		Entry("by doubling",
			func(second float64) float64 { return sampleBytes * math.Exp2(doublings(second)) },
			func(second float64) bool { return int(doublings(second))%2 == 0 }),
	)

	It("is none if it stops growing", func() {
		bounded := func(second float64) float64 { return growing(min(second, 60)) }
		Expect(shapeOf(judgeBuffer(bounded, share(0.5))).Grows()).To(BeFalse())
	})
})

var _ = DescribeTable("a stack whose own garbage is always live", func(lastKept float64, grows bool) {
	for seed := range 20 {
		s := line(10, nil)
		s.at = func(second float64) held {
			kept := math.Floor(min(second, lastKept))
			early := max(0, min(kept, warmUpSeconds+34)-warmUpSeconds)
			garbage := math.Floor(50 + 200*chance(seed, second))
			return held{bytes: sampleBytes * (kept + garbage), early: sampleBytes * early}
		}
		Expect(shapeOf(judge(unphased, s)).Grows()).To(Equal(grows), "seed %d", seed)
	}
},
	Entry("does not pass if it keeps a block of each poll", float64(runSeconds), true),
	Entry("passes if it keeps none after the warm-up", float64(warmUpSeconds), false),
)
