package harness_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("GPU memory and work, in stored runs", func() {
	judgeStored := func(dir string) *result.Result {
		GinkgoHelper()
		r, err := harness.Judge(dir, harness.JudgeOptions{})
		Expect(err).NotTo(HaveOccurred())
		return r
	}
	creeping := func(findings []result.Finding) (summaries []string) {
		for _, f := range findings {
			if f.Rule == "creeping-work" {
				summaries = append(summaries, f.Summary)
			}
		}
		return summaries
	}

	It("fail the two PyTorch servers that keep GPU memory, with the cost of a scrape, and nothing else", func() {
		gpuMemoryOf := func(server string) OmegaMatcher {
			return And(HaveField("Subject", server), HaveField("Metric", result.GPUMemory))
		}
		costs := func(bytes float64) OmegaMatcher {
			return And(
				HaveField("Trigger.Name", "scrape"),
				HaveField("Trigger.PerEvent.Low", BeNumerically("<", bytes)),
				HaveField("Trigger.PerEvent.High", BeNumerically(">", bytes)),
			)
		}
		byVerdict := map[result.Verdict][]result.Finding{}
		for _, f := range judgeStored("testdata/runs/h200-pytorch-servers").Findings {
			byVerdict[f.Verdict] = append(byVerdict[f.Verdict], f)
		}
		Expect(byVerdict[result.Fail]).To(ConsistOf(
			And(gpuMemoryOf("leak"), costs(512<<10)),
			And(gpuMemoryOf("reload"), costs(float64(64<<20)/40)),
		))
		Expect(byVerdict[result.Pass]).To(ContainElements(gpuMemoryOf("varied"), gpuMemoryOf("fixed")))
	})

	It("find that the page of the exporter that leaks series slows, and that no exporter uses CUDA", func() {
		findings := judgeStored("../cmd/gpusoak/testdata/run-version-1/agent-leak").Findings
		Expect(findings).NotTo(ContainElement(HaveField("Metric", result.GPUMemory)))
		Expect(creeping(findings)).To(ConsistOf(HavePrefix("nvitop-exporter 1.3.1's scrape latency creeps up")))
	})

	It("pass the cap that HAMi-core holds on an H100, and say by how much it is over", func() {
		r := judgeStored("testdata/runs/h100-hami-core")
		Expect(r.Verdict).To(Equal(result.Pass))
		Expect(r.Findings).To(ContainElement(HaveField("Summary", HavePrefix("The cap of 10% holds, 6 points over"))))
		Expect(r.Series).To(ContainElement(HaveField("Cap", HaveValue(HaveField("Mean", BeNumerically("~", 16, 0.5))))))
	})

	It("find creep in no other run", func() {
		runs, err := os.ReadDir("testdata/runs")
		Expect(err).NotTo(HaveOccurred())
		var findings []result.Finding
		for _, run := range runs {
			findings = append(findings, judgeStored("testdata/runs/"+run.Name()).Findings...)
		}
		Expect(findings).To(ContainElement(HaveField("Rule", "level-work")))
		Expect(creeping(findings)).To(BeEmpty())
	})
})
