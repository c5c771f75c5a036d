package reports_test

import (
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
)

var _ = Describe("A utilization cap", func() {
	const subject = "cap in compute"
	trialOn := func(gpu string, mean float64) result.Series {
		return result.Series{
			Subject: subject + ", " + gpu,
			Metric:  result.Utilization,
			Seconds: []float64{1, 10, 20, 30},
			Values:  []float64{97, 97, mean, mean},
			Cap: &result.Cap{
				Finding: subject, GPU: gpu, Percent: 10, Tolerance: 15, AppliedAt: 11, JudgedFrom: 20, Mean: mean,
			},
		}
	}
	r := &result.Result{
		Verdict:  result.Fail,
		Run:      &result.Run{},
		Node:     &result.Node{GPUs: []result.GPU{{UUID: "GPU-a"}, {UUID: "GPU-b", Index: 1}}},
		Findings: []result.Finding{{Check: "utilization", Subject: subject, Verdict: result.Fail, Summary: "Ignored."}},
		Series:   []result.Series{trialOn("GPU-b", 97), trialOn("GPU-a", 16)},
	}

	It("has a chart for each GPU, with the cap and its tolerance from when they apply", func() {
		charts := chartsOf(r)
		Expect(charts).To(And(HaveLen(2), HaveKey("Utilization of GPU 1, cap in compute")))
		Expect(charts["Utilization of GPU 0, cap in compute"].Guides).To(HaveExactElements(
			And(HaveField("X", document.Numbers{11, 30}), HaveField("Y", document.Numbers{10, 10})),
			And(HaveField("Label", "tolerance, to 25%"), HaveField("Y", document.Numbers{10, 10, 25, 25})),
			And(HaveField("X", document.Numbers{20, 30}), HaveField("Y", document.Numbers{16, 16})),
		))
	})

	It("leads from its finding to the worst GPU's chart", func() {
		page := render(r, "html")
		Expect(page).To(ContainSubstring(`href="#cap-1"`))
		Expect(regexp.MustCompile(`(?s)id="cap-1".*?<h4>(.*?)</h4>`).FindStringSubmatch(page)[1]).
			To(ContainSubstring("GPU 1"))
	})
})
