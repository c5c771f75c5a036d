package record

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the wall clock", func() {
	It("makes an event of a step either way, and none of drift or a long pause", func() {
		var clock wallClock
		start := time.Unix(1.7e9, 0)
		Expect(clock.step(start, 0)).To(BeNil())
		Expect(clock.step(start.Add(time.Minute+time.Millisecond), time.Minute)).To(BeNil())

		forward := clock.step(start.Add(time.Hour+2*time.Minute), 2*time.Minute)
		Expect(forward).To(And(HaveField("Kind", ClockStepped), HaveField("Text", ContainSubstring("1h0m0s forward"))))
		back := clock.step(start.Add(3*time.Minute), 3*time.Minute)
		Expect(back).To(HaveField("Text", ContainSubstring("1h0m0s back")))
	})
})
