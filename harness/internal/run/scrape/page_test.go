package scrape

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a page", func() {
	It("is counted as Prometheus stores it, though it repeats a TYPE line", func() {
		page, err := Parse(Answer{Body: []byte(`# TYPE used gauge
used{pid="7",gpu="0"} 100
# TYPE used gauge
used{pid="7",gpu="1"} 50
used{pid="8",gpu="0"} NaN
used{pid="all",gpu="0"} 1
# TYPE wait histogram
wait_bucket{le="+Inf"} 1
wait_count 1
go_memstats_heap_inuse_bytes 2e6
go_memstats_sys_bytes 9e6
go_memstats_heap_released_bytes 1e6`)})
		Expect(err).NotTo(HaveOccurred())
		Expect(page.Series()).To(Equal(9))
		Expect(page.Families()).To(HaveKeyWithValue("used", int64(4)))
		Expect(page.Labels()).To(Equal(map[string]int64{"pid": 3, "gpu": 2, "le": 1}))
		Expect(page.ByPID("used", "pid")).To(Equal(map[uint32]float64{7: 150}))
		heap, held := page.Heap()
		Expect([]int64{heap, held}).To(Equal([]int64{2e6, 8e6}))
	})
})
