package checks_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	sampleBytes = 166
	pollingCall = "nvmlDeviceGetUtilizationRates"
)

// tracedAgent polls once a second, and has one site.
type tracedAgent struct {
	*fakeAgent
	polls, pollsPerSecond float64
	// samples gives how many the site holds after so many polls. With nil, the heap is not read.
	samples func(polls float64) float64
}

func leaks(polls float64) float64 { return polls }

func ringOf(slots float64) func(float64) float64 {
	return func(polls float64) float64 { return min(polls, slots) }
}

func trace(described record.Agent, samples func(float64) float64) *tracedAgent {
	described.Trace = true
	p := &tracedAgent{fakeAgent: watchAlone(catalog.LeakCheck, described), pollsPerSecond: 1, samples: samples}
	p.begin(record.Phase{})
	stack := []record.Frame{{Function: "collect", File: "/src/exporter.c", Line: 85}}
	p.add(record.Row{Site: &record.Site{ID: 1, Way: record.Native, Stack: stack}})
	p.add(record.Row{Heap: &record.Heap{Number: 1, PID: 901, Way: record.Native}})
	p.beforeSample = p.read
	return p
}

func (p *tracedAgent) read() {
	p.polls += p.pollsPerSecond
	calls := []record.Share{{Name: pollingCall, Amount: int64(p.polls)}}
	p.add(record.Row{Activity: &record.Activity{Calls: calls, FirstGPU: calls}})
	if p.samples == nil {
		return
	}
	row := &record.Heap{Number: 1, PID: 901, Way: record.Native}
	if blocks := int64(p.samples(p.polls)); blocks > 0 {
		row.Changed = []record.Live{{1, sampleBytes * blocks, blocks}}
	}
	p.add(record.Row{Heap: row})
}

func (p *tracedAgent) speedUp(reached float64) *tracedAgent {
	p.wait(5 * second)
	p.add(record.Row{SpeedUp: &record.SpeedUp{Usual: []record.Pace{{Name: pollingCall, PerSecond: 1}}}})
	p.pollsPerSecond = reached
	return p
}

func (p *tracedAgent) heapAfter(span record.Millis) result.Finding {
	GinkgoHelper()
	return p.wait(span).findingOnMetric(result.Heap)
}

var _ = Describe("a traced agent", func() {
	const length = 150 * second
	var plain record.Agent

	It("fails by its site, with the trigger and the rate", func() {
		f := trace(plain, leaks).heapAfter(length)
		Expect(f).To(failWith("leaks 166 B per poll at exporter.c:85 (collect), over 135 polls"))
		Expect(f.Sites).To(ConsistOf(HaveField("PerHour.Value", BeNumerically("~", 3600*sampleBytes, 1))))
	})

	It("passes with a cache, which is listed, and says over how many polls", func() {
		f := trace(plain, ringOf(60)).heapAfter(length)
		Expect(f).To(passWith("no site that grew over 135 polls"))
		Expect(f.Caches).To(ConsistOf(HaveField("Bytes", BeNumerically("==", 60*sampleBytes))))
	})

	It("is not settled by growth that slows", func() {
		slowing := func(polls float64) float64 { return 150 * (1 - math.Exp(-polls/150)) }
		Expect(trace(plain, slowing).heapAfter(length)).To(And(beInconclusive("is slowing"), advise("--speed")))
	})

	It("never passes on an empty ledger", func() {
		Expect(trace(plain, ringOf(0)).heapAfter(length)).To(beInconclusive("ledger is empty"))
	})

	It("does not pass if a part of it is not traced, but can still fail", func() {
		for verdict, samples := range map[result.Verdict]func(float64) float64{
			result.Inconclusive: ringOf(60), result.Fail: leaks,
		} {
			p := trace(plain, samples)
			p.event(record.AgentUntraced, exporter, "helper is statically linked")
			Expect(p.heapAfter(length).Verdict).To(Equal(verdict))
		}
	})

	DescribeTable("does not pass once", func(phrase string, change func(*tracedAgent)) {
		p := trace(plain, ringOf(10))
		p.wait(length / 3)
		change(p)
		Expect(p.heapAfter(2 * length / 3)).To(beInconclusive(phrase))
	},
		Entry("its readings stop", "read too seldom", func(p *tracedAgent) { p.samples = nil }),
		Entry("its polls stop", "stopped polling", func(p *tracedAgent) { p.pollsPerSecond = 0 }),
	)

	It("has no finding on its RSS, though growth that no site explains holds a pass back", func() {
		p := trace(plain, ringOf(10))
		p.beforeSample = func() {
			p.read()
			grow(p.root(), 200)
		}
		Expect(p.heapAfter(length)).To(beInconclusive("outside the heaps that are traced"))
		Expect(p.judge().Findings).NotTo(ContainElement(HaveField("Metric", result.Memory)))
	})

	DescribeTable("is held to its budget", func(budget catalog.Budget, verdict result.Verdict) {
		Expect(trace(record.Agent{Budget: budget}, leaks).heapAfter(length).Verdict).To(Equal(verdict))
	},
		Entry(nil, catalog.Budget{PerHour: mib}, result.Pass),
		Entry(nil, catalog.Budget{PerHour: mib / 2}, result.Fail),
		Entry(nil, catalog.Budget{PerEvent: map[catalog.TriggerName]float64{catalog.Poll: 200}}, result.Pass),
		Entry(nil, catalog.Budget{PerEvent: map[catalog.TriggerName]float64{catalog.Poll: 100}}, result.Fail),
	)

	Describe("with a fast clock", func() {
		fast := record.Agent{Speed: 100}

		It("has its rate in its own hours, by the speed that it reached", func() {
			p := trace(fast, leaks).speedUp(40)
			Expect(p.heapAfter(length).PerHour.Value).To(BeNumerically("~", 3600*sampleBytes, 1))
			Expect(p.judge().Agents[0].Speed).To(And(
				HaveField("Reached", BeNumerically("==", 40)),
				HaveField("Hours", BeNumerically("~", (5+40*150)/3600.0, 0.01))))
		})

		It("passes a ring of 3,600, which fails without", func() {
			Expect(trace(fast, ringOf(3600)).speedUp(100).heapAfter(length)).To(passWith())
			Expect(trace(plain, ringOf(3600)).heapAfter(length)).To(And(failWith("135 polls"), advise("--speed")))
		})

		DescribeTable("is measured by its work, if it makes no polls", func(waits, transfers int64, want float64) {
			p := trace(fast, nil)
			p.beforeSample = nil
			usual := []record.Pace{{Name: record.Waits, PerSecond: 1}, {Name: record.Transfers, PerSecond: 10}}
			p.add(record.Row{SpeedUp: &record.SpeedUp{Usual: usual}})
			p.wait(100 * second)
			work := []record.Share{{Name: record.Waits, Amount: waits}, {Name: record.Transfers, Amount: transfers}}
			p.add(record.Row{Activity: &record.Activity{Work: work}})
			Expect(p.judge().Agents[0].Speed.Reached).To(BeNumerically("~", want, 0.1))
		},
			Entry("when that keeps up with its timers", int64(5_000), int64(50_000), 50.0),
			Entry("when it mostly wakes to look at the time of day", int64(9_000), int64(2_000), 2.0),
			Entry("when only its input grew", int64(100), int64(50_000), 1.0),
		)

		DescribeTable("is doubted if it reads the time of day at each wait", func(waits, want float64, text string) {
			p := trace(fast, nil)
			p.beforeSample = nil
			p.add(record.Row{SpeedUp: &record.SpeedUp{Usual: []record.Pace{{Name: record.Waits, PerSecond: waits}}}})
			p.wait(100 * second)
			total := int64(100 * 90 * waits)
			work := []record.Share{{Name: record.Waits, Amount: total}, {Name: record.WallClockReads, Amount: total}}
			p.add(record.Row{Activity: &record.Activity{Work: work}})
			Expect(p.judge().Agents[0].Speed).To(And(
				HaveField("Reached", BeNumerically("~", want, 0.1)), HaveField("Summary", MatchRegexp(text))))
		},
			Entry("and they are short", 10.0, 1.0, "did not speed up.*--fast-wall-clock"),
			Entry("and they are as long as a poll's", 1.0, 90.0, "hours are wrong if.*--fast-wall-clock"),
		)

		It("is said not to have sped up", func() {
			speed := trace(fast, leaks).speedUp(1).wait(length).judge().Agents[0].Speed
			Expect(speed).To(And(HaveField("Reached", 1.0), HaveField("Summary", ContainSubstring("did not speed up"))))
		})
	})
})

var _ = DescribeTable("a plain run that fails gives the command that traces", func(launched bool, want string) {
	p := watchAlone(catalog.LeakCheck, record.Agent{Launched: launched, Command: "exporter --port 1"})
	p.header.Rerun = []string{"gpusoak", "watch", "--duration", "1m", "--enforce-limit", "--", "exporter", "a b"}
	p.beforeSample = func() { grow(p.root(), 200) }
	Expect(p.wait(2 * minute).judge().Run.Trace).To(Equal(want))
},
	Entry("from its own arguments", true, "gpusoak watch --duration 1m --trace -- exporter 'a b'"),
	Entry("for an agent that it did not launch", false, "gpusoak watch --trace -- exporter --port 1"),
)
