package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("actions, in stored runs", func() {
	const kib, mib = 1 << 10, 1 << 20
	judge := func(name string, options harness.JudgeOptions, metric result.Metric) (result.Verdict, result.Finding) {
		GinkgoHelper()
		r, err := harness.Judge("testdata/runs/"+name, options)
		Expect(err).NotTo(HaveOccurred())
		var findings []result.Finding
		Expect(r.Findings).To(ContainElement(HaveField("Metric", metric), &findings))
		return r.Verdict, findings[0]
	}
	asRecorded := harness.JudgeOptions{}

	DescribeTable("name and cost the trigger", func(name string, metric result.Metric, trigger string, bytes int) {
		verdict, f := judge(name, asRecorded, metric)
		Expect(verdict).To(Equal(result.Fail))
		Expect(f.Trigger.Name).To(Equal(trigger))
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", bytes, bytes/4))
		Expect(f.Summary).To(ContainSubstring("nothing that shows at rest"))
	},
		Entry("for a window that nvtop keeps", "nvtop-leaks-resize", result.Memory, "resize", 175*kib),
		Entry("for a job that signals it 25 times", "nvtop-leaks-job", result.Memory, "job", 2200*kib),
		Entry("for models whose blocks requests replace", "h200-keeps-models", result.GPUMemory, "reload", 24*mib),
		Entry("for tensors that come out of a cache", "h200-leak-in-large-steps", result.GPUMemory, "request", 2*mib),
		Entry("for small tensors beside a cache's step", "h200-leak-beside-cache", result.GPUMemory, "request", 33*kib),
	)

	DescribeTable("pass", func(name string) {
		verdict, _ := judge(name, asRecorded, result.Memory)
		Expect(verdict).To(Equal(result.Pass))
	},
		Entry("the fixed nvtop", "nvtop-fixed-resize"),
		Entry("it under a job that uses no GPU", "nvtop-fixed-job"),
	)

	It("pass a cache that takes one late step, without ruling out a leak of such steps", func() {
		verdict, f := judge("h200-cache-late-step", asRecorded, result.GPUMemory)
		Expect(verdict).To(Equal(result.Pass))
		Expect(f.Notes).To(ConsistOf(ContainSubstring("one of 128 MiB")))
		// The last half had about 950 requests.
		Expect(f.Costs).To(ContainElement(And(
			HaveField("Name", "request"), HaveField("PerEvent.High", BeNumerically(">", 128*mib/950)))))
	})

	DescribeTable("hold GPU memory to a budget", func(name, budget string, want result.Verdict) {
		_, f := judge(name, budgetOf(budget), result.GPUMemory)
		Expect(f.Verdict).To(Equal(want))
	},
		Entry(nil, "h200-keeps-models", "32MiB/reload", result.Pass),
		Entry(nil, "h200-keeps-models", "16MiB/reload", result.Fail),
		Entry(nil, "h200-keeps-models", "32MiB/request", result.Fail),
		Entry(nil, "h200-cache-late-step", "10KiB/request", result.Inconclusive),
		Entry(nil, "h200-cache-two-late-steps", "1GiB/h", result.Inconclusive),
	)

	It("refuse a budget for an action that the run lacks", func() {
		_, err := harness.Judge("testdata/runs/nvtop-fixed-resize", budgetOf("5MiB/dya"))
		Expect(err).To(MatchError(And(ContainSubstring(`"dya"`), ContainSubstring("resize"))))
	})
})
