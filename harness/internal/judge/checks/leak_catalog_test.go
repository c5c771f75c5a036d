package checks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a metric that is recorded in gauge rows", func() {
	const spool = "spool"
	var p *fakeAgent
	BeforeEach(func() {
		original := catalog.Metrics
		DeferCleanup(func() { catalog.Metrics = original })
		catalog.Metrics = append(slices.Clone(original), catalog.Metric{
			Name:     spool,
			Unit:     catalog.Bytes,
			Noun:     "spooled files",
			Source:   catalog.FromGauges,
			Margins:  catalog.Memory.Describe().Margins,
			Advisory: true,
		})
		p = watchAlone(catalog.LeakCheck, record.Agent{})
		p.header.Gauges = []catalog.MetricName{spool}
	})
	recordGauge := func(metric catalog.MetricName, first, perSecond float64) {
		p.beforeSample = func() {
			p.add(record.Row{Gauge: &record.Gauge{Metric: metric, Value: first + perSecond*p.now.Seconds()}})
		}
		p.wait(5 * minute)
	}

	It("fails the run when it grows, and is charted in its unit", func() {
		recordGauge(spool, 10*mib, 100*catalog.KiB)
		Expect(p.findingOnMetric(spool)).To(And(failWith(), HaveField("Unit", BeEquivalentTo(catalog.Bytes))))
		Expect(p.findingOnMetric(spool).PerHour.Value).To(BeNumerically("~", 3600*100*catalog.KiB, mib))
		out := p.judge()
		Expect(out.Verdict).To(Equal(result.Fail))
		Expect(out.Series).To(ContainElement(And(
			HaveField("Metric", BeEquivalentTo(spool)),
			HaveField("Unit", BeEquivalentTo(catalog.Bytes)),
			HaveField("Values", HaveLen(300)),
		)))
	})

	It("passes when it is level", func() {
		recordGauge(spool, 10*mib, 0)
		Expect(p.findingOnMetric(spool)).To(passWith())
	})

	It("is inconclusive and advisory when it was never read", func() {
		Expect(p.wait(5 * minute).judge().Verdict).To(Equal(result.Pass))
		Expect(p.findingOnMetric(spool)).To(And(beInconclusive(), HaveField("Advisory", true)))
	})

	It("blames its own failed reading for missing samples, and no other", func() {
		name := p.header.Agents[0].Name
		p.add(record.Row{Event: &record.Event{Kind: record.ReadFailed, Subject: name, Metric: spool, Text: "no spool"}})
		p.add(record.Row{Event: &record.Event{Kind: record.ReadFailed, Subject: name, Text: "no cgroup"}})
		p.add(record.Row{Gauge: &record.Gauge{Metric: spool, Value: mib}})
		p.wait(5 * minute)
		Expect(p.findingOnMetric(spool).Details).To(ConsistOf("Samples are missing: no spool."))
	})

	It("gives the cause, and asks for no longer run, when it could never be read", func() {
		name := p.header.Agents[0].Name
		denied := "its spool could not be read: permission denied"
		p.add(record.Row{Event: &record.Event{Kind: record.ReadFailed, Subject: name, Metric: spool, Text: denied}})
		p.wait(5 * minute)
		Expect(p.findingOnMetric(spool)).To(And(
			beInconclusive(denied), advise("as root"), HaveField("NeedHours", BeZero())))
	})

	It("has no finding and no chart when the header does not list it", func() {
		p.header.Gauges = nil
		recordGauge(spool, 10*mib, 100*catalog.KiB)
		onSpool := ContainElement(HaveField("Metric", BeEquivalentTo(spool)))
		Expect(p.judge()).NotTo(Or(HaveField("Findings", onSpool), HaveField("Series", onSpool)))
	})

	It("is judged as a count when the catalog does not have it", func() {
		p.header.Gauges = []catalog.MetricName{"widgets", "widgets"}
		recordGauge("widgets", 10, 1)
		Expect(p.findingOnMetric("widgets")).To(And(failWith("3600/h"), HaveField("Advisory", true)))
	})

	It("cannot add to a metric that has rows of its own", func() {
		p.header.Gauges = []catalog.MetricName{catalog.Memory}
		recordGauge(catalog.Memory, 0, mib)
		Expect(p.findingOnMetric(result.Memory)).To(passWith("about 50 MiB"))
	})
})

var _ = Describe("a trigger that is recorded in count rows", func() {
	// leakOn alternates an idle phase with one of 40 events, each of which leaks 100 KiB.
	leakOn := func(trigger catalog.TriggerName) *result.Result {
		p := watchAlone(catalog.LeakCheck, record.Agent{})
		p.header.Sample = 200
		for repeat := 1; repeat <= 5; repeat++ {
			p.begin(record.Phase{Repeat: repeat})
			p.wait(10 * second).rest(repeat)
			p.begin(record.Phase{Index: 1, Repeat: repeat})
			for range 20 {
				grow(p.root(), 200)
				p.add(record.Row{Count: &record.Count{Trigger: trigger, Events: 2}})
				p.wait(400)
			}
			p.rest(repeat)
		}
		return p.judge()
	}

	DescribeTable("is named as the cause of a leak, and charted", func(trigger catalog.TriggerName, cost string) {
		out := leakOn(trigger)
		Expect(out.Findings[0]).To(And(failWith(cost), HaveField("Trigger.Name", string(trigger))))
		events := out.Series[0].Events
		Expect(events).To(HaveLen(len(out.Series[0].Values)))
		Expect(events[0]).To(BeZero())
		Expect(events[len(events)-1]).To(Equal(200.0))
	},
		Entry("one that only the record names", catalog.TriggerName("reload"), "100 KiB per reload"),
		Entry("one of the catalog", catalog.Process, "100 KiB per GPU process"),
	)
})

var _ = Describe("asking for all samples", func() {
	It("changes only the charts' points, in a run that is long enough to be thinned", func() {
		const ticks = 20_000
		p := watchAlone(catalog.LeakCheck, record.Agent{Scrape: "http://agent"})
		// With this many agents, each series keeps at most 8192 samples.
		for i := range 31 {
			p.header.Agents = append(p.header.Agents, record.Agent{Name: fmt.Sprint("unread ", i)})
		}
		random := rand.New(rand.NewPCG(1, 0))
		p.beforeSample = func() {
			p.root()[record.RSS] = 50*1024 + int64(p.now/second) + random.Int64N(2048)
			p.root()[record.Anonymous] = p.root()[record.RSS]
			p.root()[record.Descriptors] = 8 + random.Int64N(4)
		}
		in := p.wait(ticks * second).input()
		thinned := checks.Judge(in)
		in.AllSamples = true
		full := checks.Judge(in)

		Expect(thinned.Findings[0]).To(failWith("MiB/h"))
		// A measure of work lies between two samples, and so has fewer points.
		Expect(full.Series).To(HaveEach(HaveField("Values", WithTransform(
			func(values []float64) int { return len(values) }, BeNumerically(">=", ticks-2)))))
		for _, out := range []*result.Result{thinned, full} {
			for i := range out.Series {
				out.Series[i].Seconds = nil
				out.Series[i].Values = nil
			}
		}
		Expect(full).To(BeComparableTo(thinned))
	})
})
