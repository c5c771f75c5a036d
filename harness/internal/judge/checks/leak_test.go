package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("leak", func() {
	var p *fakeAgent
	BeforeEach(func() { p = watchAlone(catalog.LeakCheck, record.Agent{Scrape: "http://agent"}) })
	on := func(metric result.Metric) result.Finding {
		GinkgoHelper()
		return p.findingOnMetric(metric)
	}
	leakMemory := func() { grow(p.root(), 100) }
	shares := func(name string, amount int64) []record.Share { return []record.Share{{Name: name, Amount: amount}} }

	It("passes a steady agent, and says what it did not try", func() {
		Expect(p.wait(5 * minute).judge().Findings).To(And(
			HaveLen(7),
			HaveEach(Or(passWith("no leak faster than"), passWith("does not creep up"))),
		))
		Expect(on(result.Memory)).To(And(
			passWith("about 50 MiB"),
			haveDetail("growth with GPU load or GPU processes."),
		))
		Expect(on(result.Children)).To(passWith("does not accumulate child processes"))
	})

	It("fails with the rate, and the time to the cgroup's limit or a given one", func() {
		p.beforeSample = leakMemory
		p.wait(5 * minute).add(record.Row{Cgroup: &record.Cgroup{Limit: 512 * mib}})
		Expect(on(result.Memory)).To(And(
			failWith("352 MiB/h", "512 MiB cgroup limit in 74 min"),
			haveDetail("anonymous memory +"),
		))
		p.header.Agents[0].Limit = 1024 * mib
		Expect(on(result.Memory)).To(failWith("1 GiB limit"))
		p.header.Agents[0].Budget.PerHour = 1024 * mib
		Expect(on(result.Memory)).To(passWith("budget of 1 GiB/h"))
	})

	It("fails a leak that is swapped out", func() {
		p.beforeSample = func() { p.root()[record.Swap] += 100 }
		p.wait(5 * minute)
		Expect(on(result.Memory)).To(And(failWith(), haveDetail("swap +")))
	})

	It("sees no change in file pages that the kernel drops, or that come back", func() {
		page := func(kibibytes int64) {
			p.root()[record.RSS] += kibibytes
			p.root()[record.File] += kibibytes
		}
		page(20 << 10)
		p.wait(5 * second)
		p.beforeSample = func() {
			grow(p.root(), 40)
			page(-40)
		}
		p.wait(5 * minute)
		Expect(on(result.Memory)).To(failWith("141 MiB/h"))
		p.beforeSample = func() { page(10) }
		p.wait(20 * minute)
		Expect(on(result.Memory)).To(passWith())
	})

	It("charts memory from when the program had loaded", func() {
		p.wait(2 * second)
		grow(p.root(), 50<<10)
		Expect(p.wait(5 * minute).judge().Series[0].Values).To(HaveEach(100.0 * mib))
	})

	It("leaves the warm-up out", func() {
		p.begin(record.Phase{Warmup: true})
		p.beforeSample = leakMemory
		p.wait(10 * minute).begin(record.Phase{Index: 1})
		p.beforeSample = nil
		p.wait(minute)
		Expect(on(result.Memory)).To(passWith())
	})

	It("says where each metric grows", func() {
		child := p.fork("helper", 10)
		p.page.Heap = 5 * mib
		p.beforeSample = func() {
			grow(child, 100)
			child[record.Descriptors]++
			child[record.Threads]++
			p.page.Series++
			if n := int64(p.now / second); n%100 == 0 {
				p.add(record.Row{Detail: &record.Detail{
					Mappings:    shares("the heap (malloc)", n*mib),
					Descriptors: shares("sockets", n),
					Families:    shares("gpu_memory", n),
					Labels:      shares("pid", n),
				}})
			}
		}
		p.wait(5 * minute)
		Expect(on(result.Memory)).To(And(
			failWith(),
			haveDetail("PID 902 (helper) +19.5 MiB"),
			haveDetail("the heap (malloc) +200 MiB"),
			haveDetail("native memory"),
		))
		Expect(on(result.Descriptors)).To(And(failWith("file descriptors: 3600/h"), haveDetail("sockets +200")))
		Expect(on(result.Threads)).To(And(failWith(), haveDetail("(helper) +200")))
		Expect(on(result.SeriesCount)).To(And(failWith(), haveDetail("gpu_memory +200"), haveDetail("pid +200")))
	})

	It("fails children that are not reaped, though that finding is advisory", func() {
		p.beforeSample = func() { p.fork("probe", 0)[record.State] = record.Zombie }
		Expect(p.wait(minute).judge().Verdict).To(Equal(result.Fail))
		Expect(on(result.Children)).To(And(failWith(), haveDetail("60 zombies"), HaveField("Advisory", true)))
	})

	It("fails a leak that a supervisor keeps restarting", func() {
		for range 5 {
			server := p.fork("server", 100)
			p.beforeSample = func() { grow(server, 500) }
			p.wait(2 * minute)
			p.endNewest()
		}
		Expect(on(result.Memory)).To(failWith("1.72 GiB/h"))
	})

	It("names GPU processes as the trigger", func() {
		p = newRun(catalog.LeakCheck).watch(record.Agent{})
		for repeat := 1; repeat <= 5; repeat++ {
			p.begin(record.Phase{Repeat: repeat})
			p.wait(10 * second).rest(repeat).begin(record.Phase{Index: 1, Repeat: repeat, Churn: true})
			for range 40 {
				leakMemory()
				p.churn(1, 200)
			}
			p.rest(repeat)
		}
		Expect(on(result.Memory)).To(And(
			failWith("100 KiB per GPU process", "nothing that shows at rest"),
			HaveField("Trigger.Name", "process"),
		))
	})

	DescribeTable("a Go heap that rises", func(
		kibibytes, native int64, span record.Millis, collected bool, verdict OmegaMatcher,
	) {
		p.page.Heap = mib
		p.beforeSample = func() {
			grow(p.root(), kibibytes+native)
			p.page.Heap += kibibytes << 10
			if collected && p.now == 5*second {
				p.page.Heap = mib
			}
		}
		p.wait(span)
		Expect(on(result.Memory)).To(verdict)
	},
		Entry("may be garbage before the first collection", int64(40), int64(0), minute, false,
			beInconclusive("1.04 MiB to 3.34 MiB", "not yet been collected")),
		Entry("is a leak once it was collected", int64(40), int64(0), minute, true,
			And(failWith(), haveDetail("in the Go heap"))),
		Entry("is a leak after the forced collection", int64(15), int64(0), 3*minute, false, failWith()),
		Entry("is a leak far beyond the first goal", int64(200), int64(0), minute, false, failWith()),
		Entry("does not excuse native growth", int64(40), int64(200), minute, false, failWith()),
	)

	DescribeTable("a Go heap that rises after the program was sampled while loading",
		func(kibibytes int64, verdict OmegaMatcher) {
			page := p.page
			p.page = nil
			p.wait(2 * second)
			grow(p.root(), 40<<10)
			p.page = page
			p.page.Heap = mib
			p.beforeSample = func() {
				grow(p.root(), kibibytes)
				p.page.Heap += kibibytes << 10
			}
			p.wait(minute)
			Expect(on(result.Memory)).To(verdict)
		},
		Entry("may still be garbage", int64(40), beInconclusive("not yet been collected")),
		Entry("is not called native memory", int64(200), And(failWith(), haveDetail("in the Go heap"))),
	)

	It("withholds a blind agent's pass, but not its failure", func() {
		p.event(record.AgentBlind, exporter, "sees no workers")
		p.wait(minute)
		Expect(on(result.Memory)).To(And(beInconclusive("exporter sees no workers"), HaveField("RulesOut", BeZero())))
		p.beforeSample = leakMemory
		p.wait(5 * minute)
		Expect(on(result.Memory)).To(failWith())
	})

	It("keeps the detector's rule on a pass that is withheld", func() {
		p.wait(5 * minute)
		passed := on(result.Memory)
		Expect(passed).To(And(passWith(), HaveField("Rule", Not(BeEmpty()))))
		p.killed = true
		Expect(on(result.Memory)).To(And(beInconclusive("did not reach its end"), HaveField("Rule", passed.Rule)))
	})

	It("is inconclusive with few samples", func() {
		p.wait(3 * second)
		Expect(on(result.Memory)).To(And(beInconclusive(), advise("at least 6 samples")))
	})

	It("is inconclusive when memory cannot be read from half-way", func() {
		p.wait(5*minute).event(record.ReadFailed, exporter, "permission denied")
		p.root()[record.RSS] = record.Unknown
		p.wait(5 * minute)
		Expect(on(result.Memory)).To(And(beInconclusive("samples end after 5 min"), haveDetail("permission denied")))
	})

	It("lets a run pass whose only inconclusive findings are advisory", func() {
		p.page.Series = record.Unknown
		Expect(p.wait(minute).judge().Verdict).To(Equal(result.Pass))
		Expect(on(result.SeriesCount)).To(beInconclusive())
	})

	DescribeTable("NVML's own memory", func(perPoll int64, verdict OmegaMatcher) {
		r := newRun(catalog.LeakCheck)
		r.everyStep = func() {
			native := 20*mib + perPoll*int64(r.now/200)
			r.add(record.Row{Observer: &record.Observer{
				Vantage:     record.Host,
				Native:      native,
				Descriptors: 9,
				Threads:     6,
			}})
		}
		Expect(r.wait(minute).findingOn("NVML (host observer)")).To(And(verdict, HaveField("Advisory", true)))
	},
		Entry("passes when level", int64(0), passWith("20 MiB")),
		Entry("fails when it grows", int64(64<<10), And(failWith(), advise("another driver"))),
	)
})
