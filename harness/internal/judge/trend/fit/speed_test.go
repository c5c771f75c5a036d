package fit

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The fast forms", func() {
	It("give Student's t as the general one does", func() {
		for degrees := 1; degrees <= blockCounts[0]; degrees++ {
			general := student(float64(degrees))
			for _, t := range []float64{-1e6, -30, -2.5, -0.1, 0, 0.7, 4, 1e3} {
				Expect(wholeStudent(degrees).below(t)).To(BeNumerically("~", general.CDF(t), 1e-12))
				Expect(wholeStudent(degrees).density(t)).To(BeNumerically("~", general.Prob(t), 1e-12))
			}
			Expect(wholeStudent(degrees).below(math.Inf(1))).To(BeNumerically("~", 1, 1e-12))
		}
	})

	It("give the median as sorting does, with ties too, and leave the values alone", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for n := 1; n < 400; n++ {
			values := make([]float64, n)
			distinct := 1 + random.IntN(2*n)
			for i := range values {
				values[i] = float64(random.IntN(distinct))
			}
			given := slices.Clone(values)
			sorted := slices.Sorted(slices.Values(values))
			Expect(Median(values)).To(Equal((sorted[(n-1)/2] + sorted[n/2]) / 2))
			Expect(values).To(Equal(given))
		}
	})
})
