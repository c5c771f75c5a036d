package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func noteThat(phrase string) OmegaMatcher {
	return HaveField("Notes", ContainElement(ContainSubstring(phrase)))
}

func (r *run) chartOf(metric catalog.MetricName) (found result.Series) {
	GinkgoHelper()
	Expect(r.judge().Series).To(ContainElement(HaveField("Metric", result.Metric(metric)), &found))
	return found
}

var _ = Describe("the memory that an agent holds", func() {
	var p *fakeAgent
	BeforeEach(func() { p = watchAlone(catalog.LeakCheck, record.Agent{}) })
	memory := func() result.Finding {
		GinkgoHelper()
		return p.findingOnMetric(result.Memory)
	}
	// soFar grows by 100 KiB a second, which is 352 MiB an hour.
	soFar := func() int64 { return int64(p.now/second) * 100 << 10 }
	touch := func(reading *record.Reading, kind int) {
		reading[record.RSS] += 100
		reading[kind] += 100
	}

	It("fails a file in memory by name, and still gives and charts RSS as the level", func() {
		p.beforeSample = func() {
			p.hold(record.Holding{MemoryFiles: []record.Share{{Name: "memfd:spool", Amount: soFar()}}})
		}
		p.wait(2 * minute)
		Expect(memory()).To(And(failWith("352 MiB/h"), haveDetail("memfd:spool +"), HaveField("Level", 50.0*mib)))
		chart := p.chartOf(catalog.Memory)
		Expect(chart.Values).To(HaveEach(50.0 * mib))
		Expect(chart.Held[len(chart.Held)-1]).To(BeNumerically("==", 50*mib+soFar()))
	})

	It("puts the fit on the line of RSS when that differs by a constant", func() {
		p.root()[record.RSS] += 30 << 10
		p.root()[record.File] += 30 << 10
		chart := p.wait(minute).chartOf(catalog.Memory)
		Expect(chart.Held).To(BeNil())
		Expect(chart.Fit.Value).To(BeNumerically("~", 80*mib, 1024))
		Expect(memory()).To(passWith("about 80 MiB"))
	})

	It("passes pages of mapped files, and says why RSS grew", func() {
		p.beforeSample = func() { touch(p.root(), record.File) }
		p.wait(2 * minute)
		Expect(memory()).To(And(passWith(), noteThat("RSS grows by 352 MiB/h"), noteThat("mapped files")))
	})

	It("fails shared memory that one process takes", func() {
		p.beforeSample = func() { touch(p.root(), record.Shared) }
		p.wait(2 * minute)
		Expect(memory()).To(And(failWith("352 MiB/h"), haveDetail("shared memory +")))
	})

	Describe("when several processes touch shared pages", func() {
		var counted func() *int64
		BeforeEach(func() {
			readers := []*record.Reading{p.fork("reader", 1), p.fork("reader", 1)}
			p.beforeSample = func() {
				touch(readers[0], record.Shared)
				touch(readers[1], record.Shared)
				p.hold(record.Holding{Shared: counted()})
			}
		})
		It("passes if they are the same pages", func() {
			counted = func() *int64 { return new(int64(64 * mib)) }
			p.wait(2 * minute)
			Expect(memory()).To(And(passWith(), noteThat("pages that they share")))
		})
		It("fails at the rate of the pages, if there are ever more", func() {
			counted = func() *int64 { return new(soFar()) }
			p.wait(2 * minute)
			Expect(memory()).To(failWith("352 MiB/h"))
		})
		It("is inconclusive if they could not be counted", func() {
			counted = func() *int64 { return nil }
			p.wait(2 * minute)
			Expect(memory()).To(beInconclusive("counted more than once"))
		})
	})

	It("fails forks that copy their parent's pages, which RSS does not show", func() {
		p.spawn(record.Process{Command: "worker", Parent: 1, Forked: true}, 50)
		p.beforeSample = func() {
			p.hold(
				record.Holding{Measured: []record.Measured{{ID: 2, Anonymous: 50 << 10, Copies: 50<<10 - soFar()>>10}}},
			)
		}
		p.wait(2 * minute)
		Expect(memory()).To(failWith("352 MiB/h"))
	})

	DescribeTable("judges growth after it has given memory back", func(kibibytes int64, want OmegaMatcher) {
		grow(p.root(), 10<<10)
		p.wait(2 * minute)
		grow(p.root(), -10<<10)
		p.beforeSample = func() { grow(p.root(), kibibytes) }
		p.wait(8 * minute)
		Expect(memory()).To(want)
	},
		Entry("while that is under the earlier level", int64(8), beInconclusive("gave back", "garbage-collected")),
		Entry("once that is over it", int64(30), failWith("105 MiB/h")),
	)

	DescribeTable(
		"judges steady growth",
		func(runtime string, kibibytes int64, length record.Millis, want OmegaMatcher) {
			p.hold(record.Holding{Runtime: runtime})
			p.beforeSample = func() { grow(p.root(), kibibytes) }
			p.wait(length)
			Expect(memory()).To(want)
		},
		Entry("that is small and slow, in a collected heap", "Go", int64(30), 2*minute, beInconclusive("Go heap")),
		Entry("that is the same in any other", "", int64(30), 2*minute, failWith()),
		Entry("that is fast", "Go", int64(100), minute, failWith()),
		Entry("that is large", "Go", int64(30), 10*minute, failWith()),
		Entry("that is large, in Java", "Java", int64(200), 10*minute, beInconclusive("Java heap")),
		Entry("that is fast even for Java", "Java", int64(2000), minute, And(failWith(), haveDetail("garbage"))),
		Entry("that lasts", "Java", int64(1), 40*minute, failWith()),
	)

	It("is inconclusive when tmpfs fills with files that may be its own", func() {
		p.beforeSample = func() { p.hold(record.Holding{Scratch: soFar()}) }
		p.wait(2 * minute)
		Expect(memory()).To(And(beInconclusive("files in tmpfs", "352 MiB/h"), advise("as root")))
	})

	DescribeTable("is inconclusive when part of its tree was not sampled", func(kind record.EventKind, text string) {
		p.wait(minute).event(kind, exporter, text)
		Expect(p.wait(minute).judge().Findings).To(ContainElement(beInconclusive("could not be sampled", text)))
		Expect(p.findingOnMetric(result.Children)).To(beInconclusive())
	},
		Entry(nil, record.TreeUnseen, "too few descriptors"),
		Entry("in a released record", record.ReadFailed,
			"a process of its tree could not be read: open /proc/9/stat: too many open files"),
	)

	Describe("on a kernel whose count lags", func() {
		// 20 KiB a second, spread over many CPUs, never fills the batch of one.
		exact := func() int64 { return 50<<10 + int64(p.now/second)*20 }
		BeforeEach(func() {
			p.header.RSSStep = 1792 << 10
			p.header.Node.CPUs = 224
		})
		It("fails by the exact figures", func() {
			p.beforeSample = func() { p.hold(record.Holding{Measured: []record.Measured{{ID: 1, Anonymous: exact()}}}) }
			p.wait(2 * minute)
			Expect(memory()).To(failWith("70.3 MiB/h"))
		})
		It("goes back to the ticks when the exact figures stop", func() {
			p.wait(second)
			p.hold(record.Holding{Measured: []record.Measured{{ID: 1, Anonymous: 50 << 10}}})
			p.beforeSample = func() { grow(p.root(), 20<<10) }
			p.wait(2 * minute)
			Expect(memory()).To(failWith("GiB/h"))
		})
		It("does not pass without them, if the lag could hide much of its size", func() {
			p.wait(2 * minute)
			Expect(memory()).To(beInconclusive("can lag by 392 MiB"))
		})
		It("widens the bound without them, if the lag is small", func() {
			p.header.RSSStep = 128 << 10
			p.header.Node.CPUs = 8
			p.wait(2 * minute)
			Expect(memory()).To(And(passWith(), HaveField("RulesOut", BeNumerically(">=", 30*mib))))
		})
	})

	Describe("in a container", func() {
		inContainer := func(change func(*record.Container)) {
			p.beforeSample = func() {
				c := record.Container{WorkingSet: 52*mib + soFar(), Anonymous: 50 * mib, Kernel: 2 * mib}
				change(&c)
				p.hold(
					record.Holding{
						Container: &c,
						DiskFiles: []record.Share{{Name: "/var/log/a", Amount: c.ActiveFile + 1}},
					},
				)
			}
			p.wait(2 * minute)
		}
		It("fails kernel memory", func() {
			inContainer(func(c *record.Container) { c.Kernel += soFar() })
			Expect(memory()).To(And(failWith("352 MiB/h"), haveDetail("kernel memory")))
		})
		It("is inconclusive if that may be the kernel's caches", func() {
			inContainer(func(c *record.Container) {
				c.Kernel += soFar()
				c.NodeCaches = 100*mib + soFar()
			})
			Expect(memory()).To(beInconclusive("cgroup v1"))
		})
		It("fails tmpfs files that no process has open", func() {
			inContainer(func(c *record.Container) { c.Shared = soFar() })
			Expect(memory()).To(And(failWith("352 MiB/h"), haveDetail("shared memory and tmpfs")))
		})
		It("passes page cache, names the file, and charts the working set in parts", func() {
			inContainer(func(c *record.Container) { c.ActiveFile = soFar() })
			Expect(memory()).To(And(passWith(), noteThat("of active page cache"), noteThat("/var/log/a +")))
			chart := p.chartOf(catalog.WorkingSet)
			last := len(chart.Values) - 1
			Expect(chart.Values[last]).To(BeNumerically("==", 52*mib+soFar()))
			Expect(chart.Parts).To(ContainElement(And(
				HaveField("Name", "active page cache"), HaveField("Values", ContainElement(float64(soFar()))))))
		})
	})

	DescribeTable("in a released record whose cgroup grows", func(atStart int64, want OmegaMatcher) {
		p.wait(second).add(record.Row{Cgroup: &record.Cgroup{Bytes: atStart}})
		p.beforeSample = func() { p.add(record.Row{Cgroup: &record.Cgroup{Bytes: atStart + soFar()}}) }
		p.wait(2 * minute)
		Expect(memory()).To(want)
	},
		Entry("cannot pass if that is its own", int64(52*mib), beInconclusive("working set grows by 352 MiB/h")),
		Entry("passes if others share it", int64(900*mib), passWith()),
	)
})

var _ = Describe("the disk files that an agent writes", func() {
	var p *fakeAgent
	BeforeEach(func() {
		p = watchAlone(catalog.LeakCheck, record.Agent{})
		p.beforeSample = func() {
			p.hold(record.Holding{DiskFiles: []record.Share{
				{Name: "/var/lib/state", Amount: min(int64(p.now/second), 5) * mib},
				{Name: "/var/log/engine.log", Amount: int64(p.now/second) * 164},
			}})
		}
		p.wait(10 * minute)
	})
	files := func() result.Finding { return p.findingOnMetric(result.Metric(catalog.Files)) }

	It("do not fail it without a budget, but one that keeps growing is named with its rate", func() {
		Expect(p.judge().Verdict).To(Equal(result.Pass))
		Expect(files().Notes).To(HaveExactElements("It writes 577 KiB/h to /var/log/engine.log."))
		Expect(p.chartOf(catalog.Files).Parts).To(HaveLen(2))
	})

	It("fail it over a budget, and pass under one", func() {
		p.header.Agents[0].Budget.PerHour = 200 << 10
		Expect(files()).To(And(failWith("577 KiB/h"), haveDetail("/var/log/engine.log")))
		p.header.Agents[0].Budget.PerHour = mib
		Expect(files()).To(And(passWith("budget"), noteThat("/var/log/engine.log")))
	})
})
