package harness_test

import (
	"regexp"
	"strconv"
	"strings"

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

var _ = Describe("the figures of real programs on an H100", func() {
	It("pass for dcgm-exporter, whose log is named with its growth for each collection", func() {
		const fileGrowth = 642 // bytes in 100 ms, by stat beside the run
		r := judgeStored("h100-dcgm-exporter")
		r.expectPass()
		Expect(r.finding("agent-accuracy", result.Pass).Text).To(ContainSubstring("used memory and utilization"))

		notes := strings.Join(r.finding("leak files", result.Pass).Notes, " ")
		growth := regexp.MustCompile(`/var/log/nv-hostengine.log \((\d+) B for each collection`)
		stated := growth.FindStringSubmatch(notes)
		Expect(stated).To(HaveLen(2), notes)
		Expect(strconv.Atoi(stated[1])).To(BeNumerically("~", fileGrowth, 0.02*fileGrowth))
	})

	It("never fail for a true dcgm-exporter that collects too slowly for the phases", func() {
		r := judgeStored("h100-slow-exporters")
		r.expectInconclusive("agent-accuracy", "stuck or slow")
		Expect(r.finding("agent-accuracy", result.Pass).Subject).To(Equal("every-1s"))
	})

	It("pass for HAMi-core, as do its limits", func() {
		r := judgeStored("h100-hami-core-example")
		r.expectPass()
		Expect(r.finding("agent-accuracy", result.Pass).Summary).To(ContainSubstring("matched the workers"))
		Expect(r.finding("utilization", result.Pass).Summary).To(HavePrefix("The cap of 10% holds"))
		Expect(r.finding("memory-limit", result.Pass).Summary).To(ContainSubstring("the limit of 8 GiB holds"))
	})

	It("fail once a running sum is put into HAMi-core", func() {
		r := judgeStored("h100-hami-core-summed")
		r.expectFailures("agent-accuracy")
		Expect(r.finding("agent-accuracy", result.Fail).Summary).To(ContainSubstring("has summed"))
	})
})
