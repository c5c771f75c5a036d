package creep_test

import (
	"fmt"
	"math"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/creep"
)

func TestCreep(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "creep")
}

// steps starts at a value, and multiplies it by a factor at each of the shares of the run.
func steps(first, factor float64, shares ...float64) shape {
	return func(at float64) float64 {
		value := first
		for _, share := range shares {
			if at >= share {
				value *= factor
			}
		}
		return value
	}
}

var _ = DescribeTable("processor time, over time and by repeats", func(work shape, want ...creep.Rule) {
	Expect(judge(catalog.CPU, work, 0).Rule).To(BeElementOf(want))
	Expect(judge(catalog.CPU, work, 5, 1, 2, 4, 3).Rule).To(BeElementOf(want))
},
	Entry("idle", constant(0), creep.Level),
	Entry("busy", constant(25), creep.Level),
	Entry("falling", ramp(40, 5), creep.Level),
	Entry("rising from nothing", ramp(0, 10), creep.Creeping),
	Entry("rising from a busy start", ramp(15, 30), creep.Creeping),
	Entry("rising ever faster", shape(func(at float64) float64 { return 30 * at * at }), creep.Creeping),
	Entry("rising many times over, by very little", ramp(0.1, 1), creep.Level),
	Entry("rising by much, but by a small share", ramp(80, 95), creep.Level),
	Entry("one step, early", steps(5, 6, 0.3), creep.RoseAndStayed),
	Entry("one step, late", steps(5, 6, 0.8), creep.UnevenRise),
	Entry("two steps", steps(5, 2.5, 0.3, 0.7), creep.UnevenRise),
	Entry("levelling off", shape(func(at float64) float64 { return 30 * (1 - math.Exp(-5*at)) }), creep.RoseAndStayed),
)

var _ = Describe("creep", func() {
	It("is measured", func() {
		o := judge(catalog.ScrapeLatency, ramp(0.1, 1.1), 0)
		Expect(o.PerHour.Value).To(BeNumerically("~", 90, 1))
		Expect(o.Fitted).To(BeNumerically("~", o.First, 0.01))
		Expect(o.Level).To(BeNumerically("~", 0.83, 0.05))
	})

	It("is found after a busy start, and when it begins late", func() {
		busyStart := func(at float64) float64 { return 30*at + 100*math.Exp(-20*at) }
		Expect(judge(catalog.CPU, busyStart, 0).Rule).To(Equal(creep.Creeping))
		late := func(at float64) float64 { return 5 + 60*max(0, at-0.55) }
		Expect(judge(catalog.CPU, late, 0).Rule).To(Equal(creep.Creeping))
	})

	It("is found in bursts that come up to 5 s apart, whenever they begin", func() {
		for every := 2; every <= 25; every++ {
			for offset := range every {
				for _, work := range []shape{ramp(0, 20), ramp(10, 30)} {
					o := judge(catalog.CPU, product(work, bursts(every, offset)), 0)
					Expect(o.Rule).To(Equal(creep.Creeping), "every %d samples, from %d", every, offset)
				}
			}
		}
	})

	It("is found in bursts that fall unevenly on the phases", func() {
		for every := 2; every <= 15; every++ {
			o := judge(catalog.CPU, product(ramp(8, 30), bursts(every, 1)), 4, 1, 1, 1, 1)
			Expect(o.Rule).To(Equal(creep.Creeping), "every %d samples", every)
		}
	})

	It("is found in one phase of several", func() {
		Expect(judge(catalog.CPU, ramp(0, 60), 4, 0, 0, 0, 1).Rule).To(Equal(creep.Creeping))
	})

	It("is not settled by fewer than four repeats", func() {
		Expect(judge(catalog.CPU, ramp(0, 60), 3, 1, 1, 1, 1).Rule).To(Equal(creep.TooLittle))
	})

	It("is found in a run that fills its meter and its table of repeats", func() {
		const hours = 10_000
		margins := catalog.CPU.Describe().Margins
		c := creep.Case{Margins: margins, Meter: &creep.Meter{Most: 64}, Repeats: &creep.Repeats{}}
		for hour := range hours {
			work := creep.Work{Amount: float64(hour) / 100, Over: 1}
			c.Meter.Add(float64(hour), work)
			c.Repeats.Add(float64(hour), 0, work)
			c.Repeats.End()
		}
		kept, _ := c.Meter.Means(0)
		Expect(len(kept)).To(BeNumerically("~", 48, 17))
		found := And(HaveField("Rule", creep.Creeping), HaveField("PerHour.Value", BeNumerically("~", 0.01, 1e-4)))
		Expect(creep.Judge(c)).To(found)
		c.Repeats = &creep.Repeats{}
		c.Stretches = []creep.Span{{To: hours}}
		Expect(creep.Judge(c)).To(found)
	})
})

// countFailures judges made-up runs, each from its own seed.
func countFailures(runs int, metric catalog.MetricName, repeats int, work func(noise) shape) (failed int) {
	for run := range runs {
		n := newNoise(uint64(run + runs*(repeats+10*len(metric))))
		loads := []float64{1, n.between(1, 2), n.between(1, 4), n.between(1, 4)}
		if judge(metric, work(n), repeats, loads...).Rule == creep.Creeping {
			failed++
		}
	}
	return failed
}

// healthyAgents are all so busy that the least rise in the catalog protects them little.
var healthyAgents = []struct {
	metric    catalog.MetricName
	low, high float64
}{{catalog.CPU, 1, 50}, {catalog.ScrapeLatency, 0.005, 0.5}}

// falseAlarms judges so many healthy agents by each metric.
func falseAlarms(runs, repeats int) (failed int) {
	for _, agent := range healthyAgents {
		failed += countFailures(runs, agent.metric, repeats, func(n noise) shape {
			return product(constant(n.between(agent.low, agent.high)), n.healthy())
		})
	}
	return failed
}

// BenchmarkFalseAlarms gives the percentage of healthy series that fail. Run it with -benchtime 50000x.
func BenchmarkFalseAlarms(b *testing.B) {
	for _, repeats := range []int{0, 4, 5} {
		b.Run(fmt.Sprint("repeats=", repeats), func(b *testing.B) {
			b.ReportMetric(100*float64(falseAlarms(b.N, repeats))/float64(b.N*len(healthyAgents)), "%failed")
		})
	}
}

var _ = Describe("on a noisy machine", func() {
	It("at most 1 in 2,000 series of busy and healthy agents fails", func() {
		const runs = 2000
		failed := falseAlarms(runs, 0) + falseAlarms(runs, 4) + falseAlarms(runs, 5)
		Expect(failed).To(BeNumerically("<=", 3*runs*len(healthyAgents)/2000))
	})

	DescribeTable("most creep fails", func(from, to, spread float64, repeats, leastPercent int) {
		const runs = 200
		creeping := func(n noise) shape { return product(ramp(from, to), n.drift(spread, 0.1), n.jitter(spread)) }
		Expect(countFailures(runs, catalog.CPU, repeats, creeping)).To(BeNumerically(">=", runs*leastPercent/100))
	},
		Entry("from nothing, over time", 0.0, 30.0, 0.1, 0, 95),
		Entry("from nothing, in four repeats", 0.0, 30.0, 0.1, 4, 90),
		Entry("to three times its start, over time", 10.0, 30.0, 0.05, 0, 80),
		Entry("to twice its start, over time", 15.0, 30.0, 0.02, 0, 90),
		Entry("to twice its start, in five repeats", 15.0, 30.0, 0.02, 5, 80),
	)
})
