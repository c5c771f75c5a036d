package fit

import (
	"math"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestFit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fit")
}

var _ = Describe("Points", func() {
	It("drops samples that are missing or out of order", func() {
		p := Clean([]float64{0, 1, 1, 2, 0.5, 3}, []float64{5, 6, 7, math.NaN(), 8, 9})
		Expect(p).To(Equal(Points{T: []float64{0, 1, 3}, Y: []float64{5, 6, 9}}))
	})

	It("dates a flat block of its floor by the centre", func() {
		p := Points{T: []float64{0, 1, 2, 3, 4, 5}, Y: []float64{4, 4, 4, 9, 8, 7}}
		Expect(p.Floor(2)).To(Equal(Points{T: []float64{1, 5}, Y: []float64{4, 7}}))
	})
})

var _ = Describe("A slope", func() {
	It("matches the worked example", func() {
		p := Points{T: []float64{1, 2, 3, 4, 10, 12, 18}, Y: []float64{9, 15, 19, 20, 45, 55, 78}}
		s := fitSlope(p, 1)
		Expect(s.Rate).To(BeNumerically("~", 4.033532, 1e-6))
		Expect(s.Interval().Low).To(BeNumerically("~", 3.6117, 1e-4))
		Expect(s.Interval().High).To(BeNumerically("~", 4.4635, 1e-4))
		Expect(s.Below(3.5)).To(BeNumerically("~", 0.012248, 1e-6))
		Expect(p.MedianSlope()).To(Equal(4.0))
	})
})

var _ = Describe("A mean", func() {
	It("has Student's interval", func() {
		// The standard error is 1/sqrt(3), and t for two degrees of freedom is 4.3027.
		Expect(Mean([]float64{-1, 0, 1}).High).To(BeNumerically("~", 4.3027/math.Sqrt(3), 1e-4))
	})
})

var _ = Describe("Models", func() {
	// ownPhases has three rounds in which each trigger but time has a phase to itself.
	ownPhases := func(costs []float64) Rounds {
		var round []Change
		for trigger, cost := range costs {
			change := Change{Growth: 10 * cost, Events: make([]float64, len(costs))}
			change.Events[Clock] = 10
			change.Events[trigger] = 10
			round = append(round, change)
		}
		return Rounds{round, round, round}
	}

	It("recovers exact costs", func() {
		model := ownPhases([]float64{0, 300, 0, 700}).Model(Set{1, 3}, 1)
		Expect(model.Costs).To(HaveExactElements(BeNumerically("~", 300, 1e-6), BeNumerically("~", 700, 1e-6)))
	})

	It("gives no estimates for triggers that move together", func() {
		round := []Change{{Growth: 5, Events: []float64{1, 2}}, {Growth: 10, Events: []float64{2, 4}}}
		rounds := Rounds{round, round}
		Expect(rounds.CostEstimates(1, rounds.Model(Set{Clock}, 1))).To(BeNil())
	})

	It("tries every set of four triggers", func() {
		Expect(ownPhases([]float64{0, 1, 2, 3}).Models(3, 1)).To(HaveLen(4 + 6 + 4))
	})

	It("tries few of the sets of many triggers, and the right one among them", func() {
		const triggers = 16
		costs := make([]float64, triggers)
		costs[5] = 500
		costs[9] = 600
		costs[15] = 700
		models := ownPhases(costs).Models(3, 1)
		Expect(len(models)).To(BeNumerically("<=", (1+2*searchWidth)*triggers))
		Expect(models).To(ContainElement(HaveField("Triggers", Set{5, 9, 15})))
	})
})
