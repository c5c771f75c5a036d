package polling_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/polling"
)

var _ = Describe("a total's pace", func() {
	const name = "calls"
	// follow reads a total 40 times a second, until its pace is settled or for 20 s.
	follow := func(total func(now time.Duration) int64) (rates map[string]float64, settled bool) {
		paces := polling.Paces{}
		var now time.Duration
		for !settled && now < 20*time.Second {
			now += 25 * time.Millisecond
			paces.Add(now, map[string]int64{name: total(now)})
			settled = paces.Settled(now)
		}
		return paces.Rates(now), settled
	}

	DescribeTable("is measured", func(want float64, total func(time.Duration) int64) {
		rates, settled := follow(total)
		Expect(settled).To(BeTrue())
		Expect(rates).To(HaveKeyWithValue(name, BeNumerically("~", want, 0.02*want)))
	},
		Entry("from single polls", 0.5, func(now time.Duration) int64 { return int64(now / (2 * time.Second)) }),
		Entry("from bursts that span several readings", 8.0, func(now time.Duration) int64 {
			return 8*int64(now/time.Second) + min(8, int64(now%time.Second/(20*time.Millisecond)))
		}),
		Entry("without a start-up's calls", 1.0, func(now time.Duration) int64 {
			return min(500, now.Milliseconds()) + int64(now/time.Second)
		}),
	)

	It("is not given for a total that rose only at the start", func() {
		rates, settled := follow(func(now time.Duration) int64 { return min(500, now.Milliseconds()) })
		Expect(settled).To(BeFalse())
		Expect(rates).To(BeEmpty())
	})
})
