package series_test

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/series"
)

func noise(seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, 2000+random.IntN(20_000))
	for i := range values {
		values[i] = 100 + random.NormFloat64()
	}
	values[random.IntN(len(values))] = 500
	return values
}

func collect(most int, values []float64) *series.Buffer {
	s := &series.Buffer{Most: most}
	for i, value := range values {
		s.Add(float64(i), value)
	}
	return s
}

var _ = Describe("Buffer", func() {
	It("keeps every finite sample when it has no bound", func() {
		s := collect(0, []float64{5, 6, math.NaN(), 7, math.Inf(1)})
		hours, values := s.Since(1)
		Expect([][]float64{hours, values}).To(Equal([][]float64{{1, 3}, {6, 7}}))
		Expect(s.Count()).To(Equal(3))
	})

	It("stays bounded, and keeps real samples in order, with spikes and each stretch's floor", func() {
		const most, stretches = 256, 8
		for seed := range uint64(20) {
			all := noise(seed)
			s := collect(most, all)
			hours, values := s.Since(0)
			Expect(len(hours)).To(And(BeNumerically("<=", most+1), BeNumerically(">=", most/2)))
			Expect(slices.IsSorted(hours)).To(BeTrue())
			Expect(s.Latest()).To(BeEquivalentTo(len(all) - 1))
			Expect(values).To(ContainElements(500.0, slices.Min(all)))
			for i, hour := range hours {
				Expect(values[i]).To(Equal(all[int(hour)]))
			}
			// A floor may give way only to a lower one close by.
			width := len(all) / stretches
			margin := 8 * len(all) / most
			for start := 0; start+width <= len(all); start += width {
				from, _ := slices.BinarySearch(hours, float64(start-margin))
				to, _ := slices.BinarySearch(hours, float64(start+width+margin))
				floor := slices.Min(all[start : start+width])
				Expect(slices.Min(values[from:to])).To(BeNumerically("<=", floor), "seed %d", seed)
			}
		}
	})

	It("measures a rise by its floors", func() {
		s := collect(0, []float64{1, 90, 3, 4, 5, 6, 7, 8, 9, 70})
		Expect(s.Rise(0)).To(Equal(8.0))
		Expect(s.Rise(7)).To(BeZero())
	})
})

var _ = Describe("Extremes", func() {
	It("keeps the ends and the extremes, once each and in order", func() {
		for seed := range uint64(20) {
			all := noise(seed)
			keep := series.Extremes(all, 100)
			Expect(len(keep)).To(BeNumerically("<=", 102))
			Expect(keep).To(ContainElements(0, len(all)-1))
			Expect(keep).To(Equal(slices.Compact(slices.Sorted(slices.Values(keep)))))
			Expect(series.Pick(all, keep)).To(ContainElements(500.0, slices.Min(all)))
		}
	})

	It("keeps the first and last finite values when the ends are missing", func() {
		gap := slices.Repeat([]float64{math.NaN()}, 4)
		values := slices.Concat(gap, []float64{5, 1, 9, 5}, gap[1:], []float64{math.Inf(1)})
		Expect(series.Extremes(values, 6)).To(Equal([]int{4, 5, 6, 7}))
		Expect(series.Extremes(gap, 2)).To(BeEmpty())
	})
})
