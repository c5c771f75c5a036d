package scrape_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
)

// track gives the summary of the last page.
func track(pages ...string) (summary *record.Page) {
	GinkgoHelper()
	tracker := scrape.NewTracker()
	for _, text := range pages {
		page, err := scrape.Parse(scrape.Answer{Body: []byte(text)})
		Expect(err).NotTo(HaveOccurred())
		summary = tracker.Add(page)
	}
	return summary
}

var _ = Describe("a tracker", func() {
	It("counts families without the agent's own, and says which should stay", func() {
		Expect(track(`go_goroutines{gpu="0"} 8
process_open_fds 9
gpu_exporter_up 1
gpu_reads_total 5
host_load 1
temperature{uuid="GPU-1"} 40
DCGM_FI_DEV_XID_ERRORS{gpu="0",pod="job"} 0
gpu_used{container="job"} 1
process_gpu_memory{pid="7"} 1
process_rss{pid="7"} 1`)).To(Equal(&record.Page{
			Families:  record.Families{All: 5, Lasting: 3},
			GPU:       record.Families{All: 4, Lasting: 2},
			PIDs:      1,
			PIDSeries: 2,
			Came:      []uint32{7},
		}))
	})

	It("lists the PIDs that came and went", func() {
		summary := track("a{pid=\"1\"} 1\na{pid=\"2\"} 1", "a{pid=\"2\"} 1\nb{host_pid=\"3\"} 1\nc{pid=\"none\"} 1")
		Expect(summary).To(And(HaveField("Came", []uint32{3}), HaveField("Went", []uint32{1})))
	})

	DescribeTable("says whether the page moved", func(moved bool, pages ...string) {
		Expect(track(pages...).Moved).To(Equal(moved))
	},
		Entry("a gauge that fell", true, "gpu_used 2", "gpu_used 1"),
		Entry("one that rose, having fallen before", true, "gpu_used 2", "gpu_used 1", "gpu_used 3"),
		Entry("a process that came", true, "", `used{pid="1"} 1`),
		Entry("a series that went", true, `used{id="1"} 1`, ""),
		Entry("the first page", false, `used{pid="1"} 1`),
		Entry("a value that has only risen", false, "gpu_ticks 1", "gpu_ticks 2", "gpu_ticks 3"),
		Entry("labels in another order", false, `used{a="1",b="2"} 1`, `used{b="2",a="1"} 1`),
		Entry("a value that stays NaN", false, "gpu_used 2", "gpu_used 1", "gpu_used NaN", "gpu_used NaN"),
		Entry("the agent's own gauges", false, "go_threads 2\ngpu_scrape_time 2", "go_threads 1\ngpu_scrape_time 1"),
		Entry("its own memory", false, "gpu_exporter_memory_bytes 2", "gpu_exporter_memory_bytes 1"),
		Entry("the host's, beside a GPU's", false, "gpu_used 1\nload 2", "gpu_used 1\nload 1"),
	)
})
