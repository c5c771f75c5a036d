package checks_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// costPerProcess is zero if the finding has none.
func costPerProcess(f result.Finding) result.Interval {
	for _, cost := range f.Costs {
		if cost.Name == string(catalog.Process) {
			return cost.PerEvent
		}
	}
	return result.Interval{}
}

var _ = Describe("a leak check's need for evidence", func() {
	const slow = 15 * second
	// fitted is twoMinutes as a run fits it to an agent that is slow.
	fitted := twoMinutes
	fitted.life = slow + second
	fitted.parallel = 40

	begin := func(period record.Millis, text func(*fakeExporter) string, sign record.EventKind) *fakeExporter {
		r := newRun(catalog.LeakCheck)
		r.header.Sample = 300
		r.header.Vantages = nil
		e := newExporter(r, period, text)
		if sign != "" {
			e.event(sign, exporter, "")
		}
		return e
	}
	memoryOf := func(r *run) result.Finding { return r.findingOnMetric(result.Metric(catalog.Memory)) }
	seriesOf := func(r *run) result.Finding { return r.findingOnMetric(result.Metric(catalog.SeriesCount)) }
	stateNoBound := And(HaveField("Costs", BeEmpty()), HaveField("Summary", Not(ContainSubstring("per GPU process"))))

	DescribeTable("withholds a pass", func(text func(*fakeExporter) string, sign record.EventKind, phrase string) {
		Expect(memoryOf(begin(second, text, sign).soak(twoMinutes))).To(And(beInconclusive(phrase), stateNoBound))
	},
		Entry("from a program that ignores the GPU", nil, record.AgentIgnoresDriver, "no sign of having seen the GPU"),
		Entry("from an exporter of something else", func(e *fakeExporter) string {
			return "load " + string(rune('0'+e.now%7))
		}, record.AgentIgnoresDriver, "no sign"),
		Entry("from an exporter whose collections fail", ownPage, record.AgentUsesDriver, "never showed the load"),
		Entry("from one that still shows the host", func(e *fakeExporter) string {
			return "load " + string(rune('0'+e.now%7))
		}, record.AgentUsesDriver, "never showed the load"),
		Entry("from one that shows zeros", fixedPage("gpu_used 0"), record.AgentUsesDriver, "never showed the load"),
	)

	It("withholds a pass from an exporter whose every scrape fails", func() {
		e := begin(second, devicePage, record.AgentUsesDriver)
		e.failure = "HTTP status 500"
		Expect(memoryOf(e.soak(twoMinutes))).To(beInconclusive("never showed the load"))
	})

	DescribeTable("passes", func(text func(*fakeExporter) string, sign record.EventKind) {
		f := memoryOf(begin(300, text, sign).soak(twoMinutes))
		Expect(f).To(passWith("per GPU process"))
	},
		Entry("a monitor that uses the driver", nil, record.AgentUsesDriver),
		Entry("an exporter that asks a daemon", devicePage, record.AgentIgnoresDriver),
		Entry("one that names the processes", processPage, record.AgentIgnoresDriver),
	)

	It("passes a server that NVML lists, however little it does", func() {
		e := begin(second, ownPage, record.AgentIgnoresDriver)
		e.addTenant(record.Tenant{PID: 901, Agent: true}, 900, 0)
		Expect(memoryOf(e.soak(twoMinutes))).To(passWith())
	})

	It("does not ask an exporter of GPUs' figures to have seen each short-lived worker", func() {
		e := begin(20*second, devicePage, record.AgentUsesDriver)
		Expect(memoryOf(e.soak(twoMinutes))).To(beInconclusive("saw only"))
		e.header.Agents[0].OnlyGPUs = true
		Expect(memoryOf(e.run)).To(passWith())
	})

	It("asks for no sign without load", func() {
		e := begin(second, nil, record.AgentIgnoresDriver)
		Expect(memoryOf(e.wait(2 * minute))).To(passWith())
	})

	It("still fails a leak in an agent that gave no sign", func() {
		e := begin(second, nil, record.AgentIgnoresDriver)
		e.leakKiB = 64
		Expect(memoryOf(e.soak(twoMinutes))).To(failWith("leaks memory"))
	})

	DescribeTable("takes an older record's sign from its details", func(name string, cpu int64, want OmegaMatcher) {
		e := begin(second, nil, "")
		e.beforeSample = func() { e.root()[record.CPUMillis] += cpu }
		e.soak(twoMinutes).add(record.Row{Detail: &record.Detail{Mappings: []record.Share{{Name: name, Amount: 1}}}})
		Expect(memoryOf(e.run)).To(want)
	},
		Entry(nil, "mappings of /usr/lib/libnvidia-ml.so.580.178.04", int64(1), passWith()),
		Entry(nil, "mappings of /usr/lib/libnvidia-ml.so.580.178.04", int64(0), beInconclusive("no sign")),
		Entry(nil, "mappings of /usr/lib/libc.so.6", int64(1), beInconclusive("no sign")),
	)

	Describe("of an agent that polls slowly", func() {
		long := soakPlan{
			repeats:  4,
			quiet:    10 * second,
			churn:    60 * second,
			atRest:   6 * second,
			parallel: 10,
			life:     1500,
		}

		DescribeTable("costs a leak by the workers that it saw", func(text func(*fakeExporter) string) {
			e := begin(5*second, text, record.AgentUsesDriver)
			e.leakKiB = 256
			e.add(record.Row{Event: &record.Event{Kind: record.AgentWakes, Subject: exporter, Away: e.period}})
			f := memoryOf(e.soak(long))
			Expect(f).To(And(failWith(), haveDetail("polls about every 5")))
			Expect(costPerProcess(f).Value).To(BeNumerically("~", 256<<10, 30<<10))
		},
			Entry("by the PIDs on its page", fullPage),
			Entry("by its use of the CPU", nil),
		)

		It("states no bound under a leak that it would have had", func() {
			bound := func(period record.Millis) float64 {
				return costPerProcess(memoryOf(begin(period, fullPage, record.AgentUsesDriver).soak(long))).High
			}
			Expect(bound(slow)).To(BeNumerically(">", 8*bound(second)))
		})

		DescribeTable("withholds a pass if it saw too few", func(text func(*fakeExporter) string) {
			e := begin(slow, text, record.AgentUsesDriver)
			e.nextPoll = 4 * second
			plan := twoMinutes
			plan.parallel = 3
			Expect(memoryOf(e.soak(plan))).To(And(beInconclusive("saw only"), stateNoBound))
		}, Entry("on a page with PIDs", fullPage), Entry("on a device's page", devicePage))

		It("fails the series that it keeps, and states no bound on their memory", func() {
			e := begin(slow, fullPage, record.AgentUsesDriver)
			e.keeps = true
			e.nextPoll = 4 * second
			e.soak(fitted)
			Expect(seriesOf(e.run)).To(And(failWith("2 per GPU process"), haveDetail("Its page named")))
			Expect(memoryOf(e.run)).To(And(beInconclusive("keeps metric series"), stateNoBound))
		})

		It("never takes the series of live workers for a leak, though they outlast the rests", func() {
			random := rand.New(rand.NewPCG(3, 4))
			for range 6 {
				e := begin(slow, fullPage, record.AgentUsesDriver)
				e.nextPoll = record.Millis(random.Int64N(int64(slow)))
				plan := fitted
				plan.quiet += record.Millis(random.IntN(5000))
				Expect(seriesOf(e.soak(plan))).To(passWith(), "%+v", plan)
			}
		})
	})
})
