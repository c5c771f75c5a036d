package harness_test

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

// rssLog has a row every ten minutes.
func rssLog(rows int, mebibytes func(i int) float64) string {
	return logOf("time,rss_mib", rows, func(i int, when string) string {
		return fmt.Sprintf("%s,%.0f", when, mebibytes(i))
	})
}

var _ = Describe("a log that shows no leak", func() {
	// wandering holds one level for 20 rows, and then another within so many MiB of 1000.
	wandering := func(reach float64) string {
		levels := []float64{0, 1, -1, 0.5, 0.9, -0.2, -0.8, 0.7, 0.1, -1}
		return rssLog(200, func(i int) float64 { return 1000 + reach*levels[i/20] })
	}

	It("is inconclusive if its bound allows it to grow by much of its size", func() {
		r := analyzeText(wandering(400), harness.JudgeOptions{})
		Expect(r).To(haveLogFinding("leak", result.Inconclusive, "rules out only one faster than"))
		Expect(r.Findings[0].Next).To(And(ContainSubstring("a log of about"), ContainSubstring("--budget")))
		Expect(r.Findings[0].NeedHours).To(BeNumerically(">", 60))
	})

	It("passes if the bound is narrower, unless that would use up its limit", func() {
		Expect(analyzeText(wandering(25), harness.JudgeOptions{}).Verdict).To(Equal(result.Pass))
		r := analyzeText(wandering(25), harness.JudgeOptions{Limit: 1070 << 20})
		Expect(r.Findings).To(HaveExactElements(HaveField("Rule", "wide-bound")))
	})

	It("passes under a budget that the bound meets", func() {
		Expect(analyzeText(wandering(400), budgetOf("1GiB/h")).Verdict).To(Equal(result.Pass))
	})

	It("is inconclusive if it is so brief that its bound would fill a GPU within days", func() {
		flat := func(seconds float64) result.Verdict {
			log := "elapsed_s,gpu_mem_mib\n"
			for i := range 10 {
				log += fmt.Sprintf("%g,8000\n", seconds*float64(i)/10)
			}
			return analyzeText(log, harness.JudgeOptions{}).Verdict
		}
		Expect(flat(2)).To(Equal(result.Inconclusive))
		Expect(flat(60)).To(Equal(result.Pass))
	})

	It("passes if it is flat, however small and few its samples", func() {
		Expect(analyzeText(rssLog(8, func(int) float64 { return 3 }), harness.JudgeOptions{}).Verdict).
			To(Equal(result.Pass))
	})
})

var _ = It("gives a log that rises unevenly at every sample no pass, and no interval that reaches zero", func() {
	values := []float64{90, 600, 700, 760, 1000, 1090, 1100, 2500, 4300}
	r := analyzeText(rssLog(len(values), func(i int) float64 { return values[i] }), harness.JudgeOptions{})
	Expect(r.Verdict).NotTo(Equal(result.Pass))
	Expect(r.Findings[0].PerHour.Low).To(BeNumerically(">", 0))
})

var _ = Describe("a log with one collection of garbage", func() {
	// collected gains a MiB a row and a leak, and at one row gives back all but the leak.
	collected := func(rows, at int, leak float64) result.Verdict {
		random := rand.New(rand.NewPCG(1, 2))
		return analyzeText(rssLog(rows, func(i int) float64 {
			garbage := i
			if i >= at {
				garbage -= at
			}
			return 700 + float64(garbage) + leak*float64(i) + random.Float64()
		}), harness.JudgeOptions{}).Verdict
	}

	It("does not fail, wherever it ends before the next tooth is twice as tall", func() {
		for rows := 41; rows < 115; rows++ {
			Expect(collected(rows, 40, 0)).NotTo(Equal(result.Fail), "%d rows", rows)
		}
	})

	It("fails if the collection leaves most of the growth", func() {
		Expect(collected(96, 40, 3)).To(Equal(result.Fail))
	})
})

var _ = DescribeTable("a GPU that is full", func(mebibytes func(i int) float64, want result.Verdict) {
	log := logOf("timestamp, index, memory.used [MiB], memory.total [MiB]", 100, func(i int, when string) string {
		return fmt.Sprintf("%s, 0, %.0f MiB, 16000 MiB", when, mebibytes(i))
	})
	r := analyzeText(log, harness.JudgeOptions{})
	Expect(r).To(haveLogFinding("agent-limit", want, "limit"))
	Expect(r.Verdict).To(Equal(want))
},
	Entry("fails if it climbed there", func(i int) float64 { return min(15900, 4000+200*float64(i)) }, result.Fail),
	Entry("is inconclusive if a job took it all as it loaded",
		func(i int) float64 { return 15900 * float64(min(i/10, 1)) }, result.Inconclusive),
	Entry("is inconclusive if it always was", func(int) float64 { return 15900 }, result.Inconclusive),
)
