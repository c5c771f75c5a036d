package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("an agent's work", func() {
	const cpu, latency = result.Metric(catalog.CPU), result.Metric(catalog.ScrapeLatency)
	var p *fakeAgent
	BeforeEach(func() {
		p = watchAlone(catalog.LeakCheck, record.Agent{Scrape: "http://agent"})
		p.header.Sample = 200
	})
	// use has the agent take a percentage of a core, which its clock counts in steps of 10 ms.
	use := func(percent func(seconds float64) float64) {
		var millis float64
		p.beforeSample = func() {
			millis += percent(p.now.Seconds()) / 100 * float64(p.header.Sample)
			p.root()[record.CPUMillis] = int64(millis/10) * 10
		}
	}
	// heavy is the factor on the work in the phase under way. Each is heavier than the one before.
	heavy := func() float64 { return float64(1 + 5*p.lastPhase) }
	repeat := func(times int) {
		for i := range times {
			for index := range 2 {
				p.begin(record.Phase{Index: index, Repeat: i + 1})
				p.wait(4 * second).rest(i + 1)
			}
		}
	}

	It("fails processor time that creeps up, and charts it", func() {
		use(func(seconds float64) float64 { return 10 + seconds })
		Expect(p.wait(40 * second).judge().Verdict).To(Equal(result.Fail))
		Expect(p.findingOnMetric(cpu)).To(And(
			failWith("CPU time creeps up", "% of a core"),
			HaveField("PerHour.Value", BeNumerically("~", 3600, 50)),
		))
		chart := p.chartOf(catalog.CPU)
		Expect(chart.Values[len(chart.Values)-1]).To(BeNumerically("~", 50, 3))
		Expect(chart.Fit).NotTo(BeNil())
		Expect(p.findingOnMetric(latency)).To(passWith())
	})

	It("fails a page that slows, and leaves out scrapes that were not answered", func() {
		p.beforeSample = func() {
			*p.page = record.Scrape{Took: p.now / 40}
			if p.now%second == 0 {
				*p.page = record.Scrape{Took: 5 * second, Error: "timed out"}
			}
		}
		p.wait(40 * second)
		Expect(p.findingOnMetric(latency)).To(And(failWith("scrape latency creeps up"), HaveField("Samples", 160)))
		Expect(p.chartOf(catalog.ScrapeLatency).Values).To(HaveEach(BeNumerically("<", 1)))
	})

	It("gives no figure for a page that is quicker than the record's milliseconds", func() {
		p.beforeSample = func() {
			*p.page = record.Scrape{}
			if p.now%(2*second) == 0 {
				p.page.Took = 1
			}
		}
		Expect(p.wait(minute).findingOnMetric(latency)).To(passWith("scrape latency is under 1 ms, and"))
	})

	It("passes a single step up, and tells of it", func() {
		use(func(seconds float64) float64 { return min(40, max(5, 1000*(seconds-15))) })
		p.wait(minute)
		Expect(p.findingOnMetric(cpu)).To(And(
			passWith("about 40% of a core"),
			HaveField("Notes", ConsistOf(ContainSubstring("from 5% to 40%"))),
		))
	})

	DescribeTable("does not settle a late step", func(from, to float64, verdict result.Verdict) {
		use(func(seconds float64) float64 { return min(to, max(from, 1000*(seconds-50))) })
		Expect(p.wait(minute).judge().Verdict).To(Equal(verdict))
		Expect(p.findingOnMetric(cpu)).To(beInconclusive("not steadily"))
	},
		Entry("and lets the run pass if it doubled", 20.0, 40.0, result.Pass),
		Entry("and lets the run pass if it is only a few points", 1.0, 8.0, result.Pass),
		Entry("and holds back the pass if it is steep", 5.0, 40.0, result.Inconclusive),
	)

	It("passes work that follows the phases", func() {
		use(func(float64) float64 { return 10 * heavy() })
		repeat(4)
		Expect(p.findingOnMetric(cpu)).To(passWith("does not creep"))
	})

	It("fails creep beneath the phases, even in a run that was cut off within a repeat", func() {
		use(func(seconds float64) float64 { return seconds / 5 * heavy() })
		repeat(4)
		Expect(p.findingOnMetric(cpu)).To(And(failWith(), haveDetail("each repeat")))
		p.begin(record.Phase{Repeat: 5})
		p.wait(3 * second).killed = true
		Expect(p.findingOnMetric(cpu)).To(failWith())
	})

	It("does not take ever heavier phases for creep", func() {
		use(func(float64) float64 { return 2 * heavy() })
		for index := range 8 {
			p.begin(record.Phase{Index: index, Repeat: 1})
			p.wait(10 * second)
		}
		Expect(p.findingOnMetric(cpu)).To(beInconclusive("too little that can be compared"))
	})

	It("passes an idle agent in phases that cannot be compared", func() {
		for index := range 8 {
			p.begin(record.Phase{Index: index, Repeat: 1})
			p.wait(10 * second)
		}
		Expect(p.findingOnMetric(cpu)).To(passWith())
	})

	It("passes an agent whose clock moves only a few times", func() {
		use(func(float64) float64 { return 0.08 })
		p.wait(40 * second)
		Expect(p.findingOnMetric(cpu)).To(passWith())
	})

	It("finds creep that a restart began anew", func() {
		use(func(float64) float64 { return (p.now % minute).Seconds() })
		p.wait(minute).event(record.AgentRestarted, exporter, "was started again")
		p.wait(50 * second)
		Expect(p.findingOnMetric(cpu)).To(failWith())
	})

	It("does not fail a rise at the start of a long watch that was cut off", func() {
		p.header.Planned = 600 * minute
		use(func(seconds float64) float64 { return 20 + seconds/2 })
		p.wait(40 * second).killed = true
		Expect(p.findingOnMetric(cpu)).To(beInconclusive("may still be warming up"))
	})

	It("does not pass a page that stopped answering", func() {
		p.wait(minute)
		p.page.Error = "refused"
		p.wait(minute)
		Expect(p.findingOnMetric(latency)).To(beInconclusive("its samples end"))
	})

	It("has no latency without a page", func() {
		p.page = nil
		Expect(p.wait(minute).judge().Findings).NotTo(ContainElement(HaveField("Metric", latency)))
	})
})
