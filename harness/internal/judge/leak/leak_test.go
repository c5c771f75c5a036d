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
	start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	c := leak.Case{Series: series.Series{Subject: "pod", Metric: catalog.Memory, Start: start}}
	for hour := range 241 {
		c.Hours = append(c.Hours, float64(hour))
		c.Values = append(c.Values, value(float64(hour)))
	}
	return c
}

func rising(hour float64) float64 { return (100 + hour) * mib }

var _ = Describe("Judge", func() {
	It("gives a leak's rate, its fit, and the date of its limit", func() {
		c := pod(rising)
		c.Limit = 580 * mib
		c.LimitFrom = leak.Given
		f, fit := leak.Judge(c)
		Expect(f.Verdict).To(Equal(result.Fail))
		Expect(f.Rule).To(Equal("rising-floor"))
		Expect(f.Summary).To(HavePrefix("pod leaks memory: 1 MiB/h (95% interval"))
		Expect(f.Summary).To(ContainSubstring("580 MiB limit in 10 days"))
		Expect(f.Summary).To(MatchRegexp(`around 2024-03-2[01]\.$`))
		Expect(f.Next).To(ContainSubstring("agent-leak"))
		Expect(fit.To).To(BeEquivalentTo(240 * 3600))
	})

	It("says when the limit is already reached", func() {
		c := pod(rising)
		c.Limit = 200 * mib
		c.LimitFrom = leak.Cgroup
		f, _ := leak.Judge(c)
		Expect(f.Summary).To(HaveSuffix("it has reached its 200 MiB cgroup limit."))
	})

	It("says what a pass rules out, and forecasts nothing", func() {
		c := pod(func(float64) float64 { return 100 * mib })
		c.Limit = 512 * mib
		f, _ := leak.Judge(c)
		Expect(f.Verdict).To(Equal(result.Pass))
		Expect(f.Limit).To(BeNil())
		Expect(f.RulesOut).To(BeNumerically(">", 0))
		bound := result.Memory.Format(f.RulesOut)
		Expect(f.Summary).To(Equal("pod keeps its memory at about 100 MiB: no leak faster than " + bound + "/h."))
	})

	It("says plainly that a pass grows, and keeps that as a note", func() {
		f, _ := leak.Judge(pod(func(hour float64) float64 { return 400*mib + 4096*hour }))
		Expect(f.Verdict).To(Equal(result.Pass))
		Expect(f.Summary).To(HavePrefix("pod shows steady growth in its memory, of 4 KiB/h"))
		Expect(f.Summary).NotTo(ContainSubstring("keeps its"))
		Expect(f.Notes).To(ConsistOf(And(HavePrefix("pod shows steady growth"), HaveSuffix("under the margin."))))
	})

	DescribeTable("does not say leak of what only grows",
		func(metric catalog.MetricName, scale float64, grows, steady string) {
			c := pod(func(hour float64) float64 { return scale * (1 + hour/10) })
			c.Metric = metric
			f, _ := leak.Judge(c)
			Expect(f.Summary).To(HavePrefix(grows))
			c.Values = pod(func(float64) float64 { return scale }).Values
			f, _ = leak.Judge(c)
			Expect(f.Summary).To(HavePrefix(steady + ": no growth faster than"))
		},
		Entry(nil, catalog.Files, 10.0*mib,
			"pod keeps adding to its disk files: 1 MiB/h", "pod keeps its disk files at about 10 MiB"),
		Entry(nil, catalog.CPU, 2.0, "pod uses more and more CPU: 0.2%/h", "pod keeps its CPU time at about 2%"),
		Entry(nil, catalog.ScrapeLatency, 0.05,
			"pod answers scrapes more and more slowly: 5 ms/h", "pod keeps its scrape latency at about 50 ms"),
	)

	It("words a count of zero", func() {
		c := pod(func(float64) float64 { return 0 })
		c.Metric = catalog.Children
		f, _ := leak.Judge(c)
		Expect(f.Summary).To(HavePrefix("pod does not accumulate child processes"))
	})

	It("makes an excused leak inconclusive, and leaves a pass alone", func() {
		c := pod(rising)
		c.Limit = 580 * mib
		c.Excuse = "it may be garbage"
		c.Remedy = "Wait."
		f, _ := leak.Judge(c)
		Expect(f.Verdict).To(Equal(result.Inconclusive))
		Expect(f.Rule).To(Equal("excused"))
		Expect(f.Next).To(Equal("Wait."))
		Expect(f.Limit).To(BeNil())
		Expect(f.Summary).To(ContainSubstring("not settled: it may be garbage; the trend is 1 MiB/h"))
		c.Series = pod(func(float64) float64 { return mib }).Series
		f, _ = leak.Judge(c)
		Expect(f.Verdict).To(Equal(result.Pass))
	})

	DescribeTable("says what to do about a budget whose events were not counted",
		func(trigger catalog.TriggerName, advice string) {
			c := pod(func(float64) float64 { return mib })
			c.Budget.PerEvent = map[catalog.TriggerName]float64{trigger: 1024}
			f, _ := leak.Judge(c)
			Expect(f.Summary).To(ContainSubstring("there is a budget for each %s, but none was counted", trigger))
			Expect(f.Next).To(HaveSuffix(advice))
		},
		Entry(nil, catalog.Process, "or use a scenario or a log that counts GPU processes."),
		Entry(nil, catalog.Scrape, "give --scrape, or a log with their total."),
		Entry(nil, catalog.TriggerName("reload"), "or use a scenario or a log that counts each reload."),
	)

	It("words a trigger that the catalog does not list", func() {
		reloads := func(hour float64) float64 { return 3 * min(max(hour-40, 0), 120) }
		c := pod(func(hour float64) float64 { return (100 + 2*reloads(hour)) * mib })
		c.Totals = map[catalog.TriggerName][]float64{"reload": pod(reloads).Values}
		f, _ := leak.Judge(c)
		Expect(f.Trigger).To(HaveField("Name", "reload"))
		Expect(f.Summary).To(HavePrefix("pod leaks memory: 2 MiB per reload"))
		Expect(f.Details).To(ConsistOf("It keeps rising with each reload."))
	})

	It("gives JSON and whole sentences for any series, and a next step unless it passes", func() {
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 0))
			slope := random.NormFloat64() * float64(random.IntN(2))
			noise := float64(random.IntN(3))
			c := pod(func(hour float64) float64 {
				if random.IntN(20) == 0 {
					return math.NaN()
				}
				return math.Round(1000+slope*hour+10*noise*random.NormFloat64()) * mib
			})
			length := []int{0, 1, 5, 8, 40, 241}[random.IntN(6)]
			c.Hours = c.Hours[:length]
			c.Values = c.Values[:length]
			c.Limit = 2048 * mib
			c.Budget.PerHour = float64(random.IntN(2)) * 1024
			f, fit := leak.Judge(c)
			chart, _ := leak.Chart(c, c.Hours, c.Values, fit, 60)
			Expect(json.Marshal([]any{f, chart})).NotTo(MatchRegexp(`NaN|Inf|%!|: [.;]`), "seed %d", seed)
			Expect(f.Verdict == result.Pass || f.Next != "").To(BeTrue(), "seed %d", seed)
		}
	})
})

var _ = Describe("Chart", func() {
	It("thins to seconds, with the restarts", func() {
		c := pod(rising)
		c.Restarts = []float64{2}
		chart, kept := leak.Chart(c, c.Hours, c.Values, nil, 60)
		Expect(len(kept)).To(BeNumerically("~", 55, 7))
		Expect(chart.Seconds).To(And(HaveLen(len(kept)), ContainElements(0.0, 240*3600.0)))
		Expect(chart.Restarts).To(Equal([]float64{7200}))
	})

	It("shares a report's room, within bounds", func() {
		Expect(leak.ChartPoints(0)).To(Equal(1200))
		Expect(leak.ChartPoints(100)).To(Equal(300))
		Expect(leak.ChartPoints(1e6)).To(Equal(60))
	})
})
