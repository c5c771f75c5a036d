package record_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// A negative age stands for a reading at rest.
var _ = DescribeTable("the pair that shows a life's growth", func(ages []record.Millis, want ...int) {
	var readings record.Baselines[int]
	for i, age := range ages {
		readings.Add(&record.Detail{Age: max(age, -age), AtRest: age < 0}, i)
	}
	var got []int
	if first, last, ok := readings.Pair(); ok {
		got = []int{first.Value, last.Value}
	}
	Expect(got).To(HaveExactElements(want))
},
	Entry("is none with one reading", []record.Millis{20}),
	Entry("starts a fifth or more into it", []record.Millis{20, 40, 80, 160, 320, 350}, 2, 5),
	Entry("is the last two if nothing else is that late", []record.Millis{20, 40, 9000}, 1, 2),
	Entry("is of readings at rest", []record.Millis{20, 160, -190, -390, 450}, 2, 3),
	Entry("is not of rests that were long ago", []record.Millis{-100, -200, 600, 1200}, 2, 3),
	Entry("is the first and last in a record without ages", []record.Millis{0, 0, 0, 0}, 0, 3),
)
