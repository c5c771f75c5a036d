package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("the figures of real programs on the simulated driver", func() {
	// Four agents are proxies of d2, which spoil its page. They state no interval.
	It("are judged for each exporter of GPUs", func() {
		finding := func(agent string, verdict result.Verdict, text string) OmegaMatcher {
			return And(HaveField("Subject", agent), HaveField("Verdict", verdict), HaveField("Text", MatchRegexp(text)))
		}
		Expect(judgeStored("exporters-of-gpus").findings()).To(ContainElements(
			finding("d2", result.Pass, "480 MiB .* reserved"),     // dcgm-exporter 2.3.5, each second
			finding("d3", result.Pass, "memory and utilization"),  // 3.3.9, each 100 ms
			finding("nge", result.Pass, "memory and utilization"), // nvidia_gpu_exporter 1.14.0
			finding("slow", result.Inconclusive, "collects every 30 s"),
			finding("zero", result.Fail, "memory of GPU 0 is stuck at zero.*utilization of GPU 0 is stuck at zero"),
			finding("freeze", result.Fail, "frozen at 480 MiB.*nothing else on its page moved"),
			finding("later", result.Fail, "frozen at 480 MiB"),
			finding("gone", result.Fail, "memory of GPU 0 is gone"),
		))
	})

	It("pass for HAMi-core, and fail once a running sum is put into it", func() {
		judgeStored("sharing-hami-core").expectPass()
		summed := judgeStored("sharing-hami-core-summed")
		summed.expectFailures("agent-accuracy")
		Expect(summed.finding("agent-accuracy", result.Fail).Summary).To(ContainSubstring("has summed"))
	})
})
