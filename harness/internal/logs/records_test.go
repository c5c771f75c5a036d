package logs_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

var _ = Describe("JSON records", func() {
	DescribeTable("give the same samples", func(text string) {
		log := read(text, noOptions)
		Expect(curves(log)).To(ConsistOf(memory("a}", kib, 0, 5, 10, 6)))
		Expect(log.Skipped).To(BeZero())
	},
		Entry("in one array", `[{"t_s":0,"pod":"a}","rss_kb":5},{"t_s":10,"pod":"a}","rss_kb":6}]`),
		Entry("in an indented array", lines("[", "  {", `    "t_s": 0,`, `    "pod": "a}",`, `    "rss_kb": 5`, "  },",
			`  {"t_s": 10, "pod": "a}", "rss_kb": 6}`, "]")),
		Entry("in an array a line, under dates",
			lines("10:00:00", `[{"pod":"a}","rss_kb":5}]`, "10:00:10", `[{"pod":"a}","rss_kb":6}]`)),
		Entry("after times", lines(`10:00:00 {"pod":"a}","rss_kb":5}`, `10:00:10 {"pod":"a}","rss_kb":6}`)),
		Entry("in an array under a key", `{"pod":"a}","samples":[{"t_s":0,"rss_kb":5},{"t_s":10,"rss_kb":6}]}`),
		Entry("with nested objects",
			lines(`{"t_s":0,"pod":"a}","memory":{"rss_kb":5}}`, `{"t_s":10,"pod":"a}","memory":{"rss_kb":6}}`)),
	)

	It("are read from an array that is over the limit for a line", func() {
		const records = 300
		var all []string
		for i := range records {
			all = append(all, fmt.Sprintf(`{"t_s":%d,"note":%q,"rss_kb":5}`, i, strings.Repeat("x", 4096)))
		}
		Expect(read("["+strings.Join(all, ", ")+"]", noOptions).Samples).To(Equal(records))
	})

	It("may have Python's NaN, but are refused for any other fault of syntax", func() {
		log := read(lines(`{"t_s":0,"loss":NaN,"rss_kb":5}`), noOptions)
		Expect(curves(log)).To(ConsistOf(memory("rss_kb", kib, 0, 5)))
		refuses(lines(`{"t_s":0,"rss_kb":5,}`), noOptions, "line 1", "not valid JSON")
	})

	It("go on after one that is cut short", func() {
		log := read(lines(`{"t_s":0,"rss_kb":50}`, `{"t_s":5,"rss_kb":5`, `{"t_s":10,"rss_kb":60}`), noOptions)
		Expect(curves(log)).To(ConsistOf(memory("rss_kb", kib, 0, 50, 10, 60)))
		Expect(log.LeftOut).To(Equal(1))
	})

	It("are refused with no advice to pick a key that holds a list", func() {
		refuses(lines(`{"held":[5,6]}`), noOptions, "line 1", "--pattern")
	})

	It("are read by the key that a refusal lists", func() {
		text := lines(`[{"t_s":0,"held":5},{"t_s":10,"held":6}]`)
		refuses(text, noOptions, "line 1", `"held"`, "--column")
		log := read(text, logs.Options{ValueColumns: []string{"held"}, Unit: "KiB"})
		Expect(curves(log)).To(ConsistOf(memory("held", kib, 0, 5, 10, 6)))
	})
})

var _ = Describe("a program's own log", func() {
	DescribeTable("gives only what it calls memory", readsAs("table"),
		Entry("and not its counters", lines(
			"--- Round 7 ---", "Memory usage before round 7: 100 MiB", "got 25 items", "Memory usage after: 110 MiB",
			"--- Round 8 ---", "Memory usage before round 8: 101 MiB", "got 25 items", "Memory usage after: 111 MiB",
		), logs.Options{Interval: every15s.Interval, Unit: "MiB"},
			memory("before round", mib, 0, 100, 15, 101),
			memory("after", mib, 0, 110, 15, 111)),
		Entry("and not a profiler's lines", lines(
			"Round 0: Memory usage: 100 MiB",
			"Round 0: profile: Current=13 MiB, Peak=27 MiB",
			"  app.py:88: size=16 KiB, count=133, average=129 B",
			"  app.py:90: size=14 KiB, count=157, average=94 B",
			"Round 1: Memory usage: 110 MiB",
		), every15s, memory("Memory usage", mib, 0, 100, 15, 110)),
		Entry("and not its peak, what is free, or a disk", lines(
			"INFO:root:Memory usage: 100 MiB", "Peak memory usage: 900 MiB", "Free memory: 5 GiB", "Used: 70 GiB",
			"INFO:root:Memory usage: 110 MiB", "Average memory usage: 105 MiB",
		), every15s, memory("Memory usage", mib, 0, 100, 15, 110)),
		Entry("and tells the GPU's from the host's", lines(
			"10:00:00 GPU memory: 900 MiB, CPU memory: 100 MiB",
			"10:00:10 GPU memory: 910 MiB, CPU memory: 110 MiB",
		), noOptions, gpuMemory("GPU memory", 0, 900, 10, 910), memory("memory", mib, 0, 100, 10, 110)),
		Entry("and not what is left", lines("Memory left: 5 GiB", "Memory consumption: 100 MiB"),
			every15s, memory("Memory consumption", mib, 0, 100)),
		Entry("for each rank", lines(
			"[rank 0] 1: mem 100MiB", "[rank 1] 1: mem 7MiB", "[rank 0] 2: mem 110MiB", "[rank 1] 2: mem 7MiB",
		), every15s, memory("rank 0", mib, 0, 100, 15, 110), memory("rank 1", mib, 0, 7, 15, 7)),
		Entry("for each GPU", lines("GPU 0 memory: 100 MiB, GPU 1 memory: 7 MiB"),
			every15s, gpuMemory("GPU 0", 0, 100), gpuMemory("GPU 1", 0, 7)),
		Entry("in a Python dictionary", lines("{'loss': 0.5, 'rss': '100 MiB'}"), every15s, memory("rss", mib, 0, 100)),
		Entry("with no colon", lines("10:00:00 wrote 5 MiB, RSS 100 MiB", "10:00:10 wrote 9 MiB, RSS 110 MiB"),
			noOptions, memory("RSS", mib, 0, 100, 10, 110)),
		Entry("and not the summary under a table with no times",
			lines("run,rss_mib", "1,100", "2,110", "mean,105", "Total:,210"),
			every15s, memory("rss_mib", mib, 0, 100, 15, 110)),
		Entry("though that be a mean over each step", lines("t_s,mean_rss_mib", "0,100"),
			noOptions, memory("mean_rss_mib", mib, 0, 100)),
		Entry("and not the other numbers in a table, under --unit", lines("t_s,api_rss,loss", "0,100,0.5"),
			logs.Options{Unit: "MiB"}, memory("api_rss", mib, 0, 100)),
	)

	DescribeTable("says whose the memory is",
		func(line string, metric catalog.MetricName) {
			log := read(fourTimes(line), noOptions)
			Expect(log.Series).To(HaveExactElements(And(
				HaveField("Metric", metric),
				HaveField("Hours", hours(0, 60, 120, 180)),
				HaveField("Values", []float64{100 * mib, 101 * mib, 102 * mib, 103 * mib}),
			)))
		},
		Entry(nil, "10:NOW:00 INFO GPU Memory - Allocated: USED MiB, Reserved: 900 MiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO GPU memory — allocated: USED MiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO gpu:0 util=5 mem=USEDMiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO device=cuda:0 mem=USEDMiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO [GPU] Memory allocated: USED MiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO cuda:0 allocated: USED MiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO GPU RAM Free: 900MiB | Used: USEDMiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO GPU Memory: Total: 900 MiB, Used: USED MiB, Free: 800 MiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO Load: 3 | GPU: USED/900 MiB", catalog.GPUMemory),
		Entry(nil, "10:NOW:00 INFO GPU: USED%, Memory: USED MiB", catalog.Memory),
		Entry(nil, "10:NOW:00 INFO gpu-operator - memory: USED MiB", catalog.Memory),
		Entry(nil, "10:NOW:00 INFO Memory: used=USEDMiB, free=400MiB", catalog.Memory),
		Entry(nil, "10:NOW:00 RAM USED/900MiB SWAP 0/500MiB", catalog.Memory),
		Entry(nil, `10:NOW:00 INFO {"heap_alloc_mib": USED, "heap_objects": 3000, "alloc_count": 9}`, catalog.Memory),
		Entry(nil, "10:NOW:00 INFO {'rss': 104857600, 'rss_mib': USED}", catalog.Memory),
		Entry(nil, "[rank0]:2026-03-06 10:NOW:00,000 INFO memory: USEDMiB", catalog.Memory),
	)

	It("is refused when it only says that something was allocated", func() {
		refuses(fourTimes("10:NOW:00 Allocated 64 MiB for a buffer"), noOptions, "no samples")
	})

	It("is in bytes when it is Node's, unless a script has divided them", func() {
		log := read(lines("{ rss: 52428800, heapTotal: 9437184, heapUsed: 4194304 }"), every15s)
		Expect(curves(log)).To(ConsistOf(memory("rss", mib, 0, 50)))
		log = read(lines("{", "  rss: 52428800,", "  heapTotal: 9437184,", "  heapUsed: 4194304", "}"), every15s)
		Expect(curves(log)).To(ConsistOf(memory("rss", mib, 0, 50)))
		refuses(lines("{ rss: 50, heapTotal: 9, heapUsed: 4 }"), every15s, "has no unit")
	})

	It("is refused when it has only counters, whatever the unit", func() {
		options := every15s
		options.Unit = "MiB"
		refuses(lines("--- Round 7 ---", "got 25 items", "--- Round 8 ---"), options, "no samples", "--pattern")
	})
})

var _ = Describe("a row that is left out", func() {
	It("is counted apart from prose", func() {
		log := read(lines("My notes", "t_s,rss_kb", "0,1", "1,N/A", "2,about 2", "restarted it", "3,3"), noOptions)
		Expect(log.Skipped).To(Equal(4))
		Expect(log.LeftOut).To(Equal(2))
	})

	DescribeTable("is the last, wherever it was cut", func(head, last string) {
		whole := read(lines(head, last), every15s)
		without := read(lines(head), every15s)
		for end := range len(last) {
			log := read(lines(head)+last[:end], every15s)
			Expect(curves(log)).To(Or(Equal(curves(without)), Equal(curves(whole))), last[:end])
			Expect(log.Series[0].Limit).To(Equal(whole.Series[0].Limit), last[:end])
		}
	},
		Entry("in a table", "rss_kb,cpu\n5000,1", "5100,2"),
		Entry("in a limit", "rss_mib,limit_mib\n100,4096", "110,4096"),
		Entry("in a name", "rss_kb,pod\n5000,exporter", "5100,exporter"),
		Entry("in a unit", "rss=500MB", "rss=510MB"),
		Entry("of ps", "PID RSS CMD\n41 5000 exporter", "41 5100 exporter"),
		Entry("of a screen", lines(screenTitle)+"| N/A 41C P0 26W / 70W | 100MiB / 15109MiB | 0% |",
			"| N/A 41C P0 26W / 70W | 110MiB / 15109MiB | 0% |"),
		Entry("of dmon", "# gpu sm fb\n 0 90 1000", " 0 90 1100"),
		Entry("of pmon", "# gpu pid type fb command\n 0 41 C 1000 python", " 0 41 C 1100 python"),
		Entry("of dcgmi", "#Entity TMPTR FBUSD\nGPU 0 40 1000", "GPU 0 40 1100"),
		Entry("of gpustat", "[0] T4 | 41°C, 90 % | 100 / 1000 MB |", "[0] T4 | 41°C, 90 % | 110 / 1000 MB |"),
		Entry("of free", "Mem: 64221 1501 50000 9 12720 62000", "Mem: 64221 1511 49990 9 12720 61990"),
		Entry("of sar", "10:00:00"+sarHeader+"\n10:10:00 5000 8000 1000 10.00 100 3000",
			"10:20:00 4900 7900 1100 11.00 100 3000"),
		Entry("of JSON", `[{"rss_kb":5000}]`, `[{"rss_kb":5100}]`),
	)
})
