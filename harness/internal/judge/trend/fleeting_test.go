package trend

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

var _ = Describe("Fleeting lives in a phased run", func() {
	client := func(life float64, grown curve) subject {
		r := relived{lives: int(300 / life), life: life, uneven: 1.4, tick: 0.2, noise: 20 * kib, grown: grown}
		r.loading = 0.15
		s := r.run(1)
		s.Rests = fiveMinutes().run().Rests
		s.Recycled = true
		return s
	}

	DescribeTable("pass if they are meant and level", func(life float64) {
		s := client(life, level)
		Expect(s.judge()).To(beJudged(Stable))
		s.Recycled = false
		Expect(s.judge()).To(beJudged(Inconclusive))
	}, Entry(nil, 1.0), Entry(nil, 2.0), Entry(nil, 10.0))

	It("fail if each grows", func() {
		Expect(client(2, twoMiBASecond).judge()).To(beJudged(Leak))
	})

	It("fail if each is larger than the last", func() {
		s := client(2, level)
		for i := range s.Values {
			s.Values[i] += 8 * kib * float64(i)
		}
		Expect(s.judge()).To(beJudged(Leak))
	})

	It("do not pass if each grows in one phase and ends level", func() {
		inOnePhase := func(age float64) float64 { return 100 * kib * min(max(age-4, 0), 4) }
		Expect(client(20, inOnePhase).judge()).To(beDecidedBy(UnclearLives))
	})

	It("do not pass if each was seen once, at the same age", func() {
		s := relived{lives: 300, life: 1, tick: 1, grown: twoMiBASecond}.run(1)
		s.Rests = fiveMinutes().run().Rests
		s.Recycled = true
		Expect(math.Abs(s.Values[0] - s.Values[200])).To(BeNumerically("<", mib))
		Expect(s.judge()).To(beDecidedBy(UnclearLives))
	})

	It("do not prove a budget for each event", func() {
		s := client(2, level)
		s.Budget = catalog.Budget{PerEvent: map[catalog.TriggerName]float64{catalog.Process: kib}}
		Expect(s.judge()).To(beJudged(Inconclusive))
	})
})
