package leak_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

const mib = 1 << 20

// pod is sampled hourly for ten days.
func pod(value func(hour float64) float64) leak.Case {
	c := leak.Case{Series: series.Series{Subject: "pod", Metric: catalog.Memory, Start: time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)}}
	for hour := range 241 {
		c.Series.Hours, c.Series.Values = append(c.Series.Hours, float64(hour)), append(c.Series.Values, value(float64(hour)))
	}
	return c
}

func rising(hour float64) float64 { return (100 + hour) * mib }

var _ = Describe("Judge", func() {
	It("gives a leak's rate, its fit, and the date of its limit", func() {
		c := pod(rising)
		c.Series.Limit, c.LimitFrom = 580*mib, leak.Given
		f, fit := leak.Judge(c)
		Expect(f.Verdict).To(Equal(result.Fail))
		Expect(f.Summary).To(And(HavePrefix("pod leaks memory: 1 MiB/h (95% interval"), ContainSubstring("580 MiB limit in 10 days"), MatchRegexp(`around 2024-03-2[01]\.$`)))
		Expect(f.Next).To(ContainSubstring("agent-leak"))
		Expect(fit.To).To(BeEquivalentTo(240 * 3600))
	})

	It("says when the limit is already reached", func() {
		c := pod(rising)
		c.Series.Limit, c.LimitFrom = 200*mib, leak.Cgroup
		f, _ := leak.Judge(c)
		Expect(f.Summary).To(HaveSuffix("it has reached its 200 MiB cgroup limit."))
	})

	It("says what a pass rules out, and forecasts nothing", func() {
		c := pod(func(float64) float64 { return 100 * mib })
		c.Series.Limit = 512 * mib
		f, _ := leak.Judge(c)
		Expect(f).To(And(HaveField("Verdict", result.Pass), HaveField("Limit", BeNil()), HaveField("RulesOut", BeNumerically(">", 0))))
		Expect(f.Summary).To(Equal("pod keeps its memory at about 100 MiB: no leak faster than " + result.Memory.Format(f.RulesOut) + "/h."))
	})

	It("words a count of zero", func() {
		c := pod(func(float64) float64 { return 0 })
		c.Metric = catalog.Children
		f, _ := leak.Judge(c)
		Expect(f.Summary).To(HavePrefix("pod does not accumulate child processes"))
	})

	It("lets an excuse unsettle a leak, but not a pass", func() {
		c := pod(rising)
		c.Series.Limit, c.Excuse, c.Remedy = 580*mib, "it may be garbage", "Wait."
		f, _ := leak.Judge(c)
		Expect(f).To(And(HaveField("Verdict", result.Inconclusive), HaveField("Next", "Wait."), HaveField("Limit", BeNil())))
		Expect(f.Summary).To(ContainSubstring("not settled: it may be garbage; the trend is 1 MiB/h"))
		c.Series = pod(func(float64) float64 { return mib }).Series
		f, _ = leak.Judge(c)
		Expect(f.Verdict).To(Equal(result.Pass))
	})

	It("gives JSON and whole sentences for any series, and a next step unless it passes", func() {
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 0))
			slope, noise := random.NormFloat64()*float64(random.IntN(2)), float64(random.IntN(3))
			c := pod(func(hour float64) float64 {
				if random.IntN(20) == 0 {
					return math.NaN()
				}
				return math.Round(1000+slope*hour+10*noise*random.NormFloat64()) * mib
			})
			length := []int{0, 1, 5, 8, 40, 241}[random.IntN(6)]
			c.Hours, c.Values, c.Limit = c.Hours[:length], c.Values[:length], 2048*mib
			c.Budget.PerHour = float64(random.IntN(2)) * 1024
			f, fit := leak.Judge(c)
			chart, _ := leak.Chart(c, c.Series.Hours, c.Series.Values, fit, 60)
			Expect(json.Marshal([]any{f, chart})).NotTo(MatchRegexp(`NaN|Inf|%!|: [.;]`), "seed %d", seed)
			Expect(f.Verdict == result.Pass || f.Next != "").To(BeTrue(), "seed %d", seed)
		}
	})
})

var _ = Describe("Chart", func() {
	It("thins to seconds, with the restarts", func() {
		c := pod(rising)
		c.Series.Restarts = []float64{2}
		chart, kept := leak.Chart(c, c.Series.Hours, c.Series.Values, nil, 60)
		Expect(len(kept)).To(BeNumerically("~", 55, 7))
		Expect(chart.Seconds).To(And(HaveLen(len(kept)), ContainElements(0.0, 240*3600.0)))
		Expect(chart.Restarts).To(Equal([]float64{7200}))
	})

	It("shares a report's room, within bounds", func() {
		Expect([]int{leak.ChartPoints(0), leak.ChartPoints(100), leak.ChartPoints(1e6)}).To(Equal([]int{1200, 300, 60}))
	})
})
