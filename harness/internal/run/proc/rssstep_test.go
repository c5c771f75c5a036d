package proc

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("the step of the resident count is found", func(batch, alreadyGathered, want int) {
	count := func(page int) int64 { return int64((page + alreadyGathered) / batch * batch) }
	Expect(findStep(count)).To(Equal(want))
},
	Entry("where it is exact", 1, 0, 0),
	Entry("for 16 CPUs or fewer", 32, 0, 32),
	Entry("when the first batch is nearly full", 32, 30, 32),
	Entry("for 224 CPUs", 448, 100, 448),
	Entry("where it never moves", 1<<20, 0, mostStepPages),
)
