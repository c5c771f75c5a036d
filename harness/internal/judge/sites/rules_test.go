package sites_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

func samples(count float64) float64 { return sampleBytes * math.Floor(max(0, count)) }

// array is the capacity of one that doubles, and holds so many samples.
func array(count float64) float64 {
	return sampleBytes * math.Exp2(math.Ceil(math.Log2(max(1, count))))
}

// everyOther is garbage that is live at half of the readings.
func everyOther(second float64) float64 { return 5e6 * math.Mod(2*second, 2) }

var _ = Describe("a site", func() {
	DescribeTable("has a shape", func(want sites.Shape, bytes func(second float64) float64) {
		Expect(shapeOf(judge(unphased, line(85, bytes)))).To(Equal(want))
	},
		Entry("a sample for each poll", sites.Steady, samples),
		Entry("that, under its own garbage", sites.Steady,
			func(s float64) float64 { return samples(s) + everyOther(s) }),
		Entry("that, after a cache on the same stack", sites.Steady,
			func(s float64) float64 { return samples(s) + 1e4*min(s, 30) }),
		Entry("that, from halfway on", sites.Steady, func(s float64) float64 { return samples(s - 72) }),
		Entry("a large block every 25 s", sites.Regular, func(s float64) float64 { return 3e4 * math.Floor(s/25) }),
		Entry("an array that doubles", sites.Regular, array),
		Entry("a large block every minute", sites.Uneven, func(s float64) float64 { return 3e4 * math.Floor(s/60) }),
		Entry("a leak in the last fifth", sites.Uneven, func(s float64) float64 { return 4 * samples(s-115) }),
		Entry("keys that are ever more often known", sites.Slowing,
			func(s float64) float64 { return samples(150 * (1 - math.Exp(-s/150))) }),
		Entry("a ring of 60", sites.Filled, func(s float64) float64 { return samples(min(s, 60)) }),
		Entry("a ring that fills late", sites.Filled, func(s float64) float64 { return samples(min(s, 120)) }),
		Entry("a ring that filled soon, and still varies", sites.Slowing,
			func(s float64) float64 { return samples(s) + 1e4*min(s, 30) + samples(max(0, s-110)) }),
		Entry("a ring that took long to fill, and still varies", sites.Slowing,
			func(s float64) float64 { return 10*samples(min(s, 64)) + samples(s) }),
		Entry("a ring that filled in the warm-up", sites.Filled,
			func(s float64) float64 { return samples(min(s, 10)) }),
		Entry("an array that stopped doubling", sites.Filled, func(s float64) float64 { return array(min(s, 60)) }),
		Entry("one late step", sites.Level, func(s float64) float64 { return 1e6 * math.Floor(s/100) }),
		Entry("garbage alone", sites.Level, everyOther),
		Entry("a few hundred bytes in all", sites.Level, func(s float64) float64 { return 2 * math.Floor(s) }),
	)

	It("gives a leak's rate, its polls and its trigger", func() {
		site := judge(unphased, line(85, samples)).Sites[0]
		Expect(site.Place).To(
			Equal(sites.Place{Heap: "malloc", Function: "collect", File: "/src/exporter.c", Line: 85}))
		Expect(site.PerHour.Value).To(BeNumerically("~", 3600*sampleBytes, 100*sampleBytes))
		Expect(site.GrewPolls).To(BeNumerically("==", 135))
		Expect(site.Named).To(ConsistOf(HaveField("Trigger", catalog.Poll)))
	})

	It("gives the rate of what an array holds, not that of its last step", func() {
		Expect(judge(unphased, line(85, array)).Sites[0].PerHour.Value).To(BeNumerically("~", 3600*sampleBytes, 3e4))
	})

	It("widens a pass's bound by a late step", func() {
		quiet := judge(unphased, line(85, everyOther))
		stepped := judge(unphased, line(85, func(s float64) float64 { return 1e6 * math.Floor(s/100) }))
		Expect(quiet.RulesOut).To(BeNumerically("<", 70*catalog.KiB))
		Expect(stepped.RulesOut).To(BeNumerically(">", 1e6*3600/runSeconds))
	})

	DescribeTable("goes by its early blocks", func(evicted float64, want sites.Shape) {
		s := line(85, samples)
		s.at = func(second float64) held {
			early := samples(min(second, 49)-warmUpSeconds) * (1 - evicted*second/runSeconds)
			return held{bytes: samples(second), early: early}
		}
		site := judge(unphased, s).Sites[0]
		Expect(site.Shape).To(Equal(want))
		Expect(*site.EarlyLive).To(BeNumerically("~", 1-0.7*evicted, 0.05))
	},
		Entry("which a leak keeps", 0.0, sites.Steady),
		Entry("which a cache evicts", 0.3, sites.Evicting),
	)

	DescribeTable("is named by its phase's trigger", func(want catalog.TriggerName, events func(float64) float64) {
		site := judge(threePhases, line(85, func(s float64) float64 { return samples(events(s)) })).Sites[0]
		Expect(site.Repeats).To(Equal(5))
		Expect(site.Named).To(ConsistOf(And(
			HaveField("Trigger", want), HaveField("PerEvent.Value", BeNumerically("~", sampleBytes, 5)))))
	},
		Entry(nil, catalog.Process, processes),
		Entry(nil, catalog.Scrape, scrapes),
		Entry(nil, catalog.Poll, math.Floor),
	)

	It("is no cache for being level in the phases after its own", func() {
		byProcess := line(85, func(s float64) float64 { return samples(processes(s)) })
		Expect(shapeOf(judge(threePhases, byProcess))).To(Equal(sites.Steady))
	})
})

var _ = Describe("the stacks of one line", func() {
	from := func(caller int, bytes func(float64) float64) stack {
		s := line(85, bytes)
		s.frames = append(s.frames, record.Frame{Function: "main", File: "/src/main.c", Line: caller})
		return s
	}

	It("add up, though each gains too little", func() {
		var stacks []stack
		for caller := range 30 {
			stacks = append(stacks,
				from(caller, func(s float64) float64 { return samples((s + float64(caller)) / 30) }))
		}
		Expect(judge(unphased, stacks...).Sites).To(ConsistOf(HaveField("Shape", sites.Steady)))
	})

	It("do not hide a leak under another's garbage", func() {
		garbage := from(2, func(s float64) float64 { return 1e6 * (2 + math.Sin(s*s)) })
		Expect(judge(unphased, from(1, samples), garbage).Sites).To(ConsistOf(And(
			HaveField("Shape", sites.Steady), HaveField("Stack", ContainElement(HaveField("Line", 1))))))
	})

	It("may hand their blocks on", func() {
		shrinking := from(2, func(s float64) float64 { return samples(1000) - samples(s) })
		Expect(shapeOf(judge(unphased, from(1, samples), shrinking))).To(Equal(sites.Level))
	})
})

var _ = DescribeTable("a stack's place", func(want sites.Place, frames ...record.Frame) {
	want.Heap = "malloc"
	found := judge(unphased, stack{frames, func(s float64) held { return held{bytes: samples(s)} }}).Sites
	Expect(found).To(ConsistOf(HaveField("Place", want)))
},
	Entry("is past libc and a wrapper", sites.Place{Function: "collect"},
		record.Frame{Function: "strdup", Module: "/lib/libc.so.6"},
		record.Frame{Function: "xstrdup"}, record.Frame{Function: "collect"}),
	Entry("is past C++'s containers", sites.Place{Function: "Collector::add"},
		record.Frame{Function: "std::vector::push_back"}, record.Frame{Function: "Collector::add"}),
	Entry("is past a library that the program calls", sites.Place{Function: "update"},
		record.Frame{Function: "labels", Library: true}, record.Frame{Function: "update"}),
	Entry("is in a library, if the program is not in it", sites.Place{Function: "serve"},
		record.Frame{Function: "serve", Library: true}),
	Entry("is an offset, in a stripped library", sites.Place{Function: "libdcgm.so.2+0x1a2b"},
		record.Frame{Module: "/lib/libdcgm.so.2", Offset: 0x1a2b}, record.Frame{Function: "collect"}),
	Entry("is the caller of NVML, with the call", sites.Place{Function: "collect", Call: pollCall},
		record.Frame{Module: "/lib/libnvidia-ml.so.580", Offset: 0x10},
		record.Frame{Function: pollCall, Module: "/lib/libnvidia-ml.so.580"}, record.Frame{Function: "collect"}),
	Entry("is the Go caller of stripped cgo code", sites.Place{Function: "main.poll"},
		record.Frame{Module: "/exporter", Offset: 0x10},
		record.Frame{Function: "runtime.asmcgocall", Module: "/exporter"},
		record.Frame{Function: "main._Cfunc_CString"}, record.Frame{Function: "main.poll"}),
)

var _ = It("leaves out what a runtime takes for its own heap", func() {
	frames := []record.Frame{{Module: "/jdk/lib/server/libjvm.so"}}
	Expect(judge(unphased, stack{frames, func(s float64) held { return held{bytes: samples(s)} }}).Sites).To(BeEmpty())
})
