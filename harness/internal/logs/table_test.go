package logs_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

var _ = Describe("a table", func() {
	DescribeTable("gives the same samples however it was saved", func(text string) {
		log := read(text, noOptions)
		Expect(log.Series).To(HaveLen(1))
		Expect(log.Series[0].Hours).To(Equal(hours(0, 60, 120)))
		Expect(log.Series[0].Values).To(Equal([]float64{1000.5 * mib, 1001 * mib, 1234.25 * mib}))
	},
		Entry("plain", "time_s,rss_mib\n0,1000.5\n60,1001\n120,1234.25\n"),
		Entry("with semicolons and decimal commas",
			"Time (s);RSS (MiB);\r\n0;1.000,5;\r\n60;1.001;\r\n120;1.234,25;\r\n;;\r\n"),
		Entry("with quoted thousands", lines("minutes,rssMiB", `0,"1,000.5"`, `1,"1,001"`, `2,"1,234.25"`)),
		Entry("with no-break spaces", "t [s]\tMEMORY [MIB]\n0\t1\u00a0000,5\n60\t1\u00a0001\n120\t1\u00a0234,25"),
		Entry("with a title, prose and a total", lines(
			"Memory report, March", "",
			"time,rss", "0min,1000.5MiB", "",
			"restarted nothing, honest", "1min,1001 MiB",
			"time,rss", "2min,1234.25Mi", "Total,3235.75 MiB",
		)),
		Entry("newest first", "elapsed_s|rss_mib\n120|1234.25\n60|1001\n0|1000.5\n"),
		Entry("with a row of units", "elapsed,rss\ns,MiB\n0,1000.5\n60,1001\n120,1.23425E+03\n"),
		Entry("as Markdown", lines(
			"| When | RSS | Δ |",
			"|---|--:|---|",
			"| 10:00 | 1000.5 MiB | |",
			"| 10:01 | **1001 MiB** | +0.5 |",
			"| 10:02 | `1234.25 MiB` | +233 |",
		)),
		Entry("aligned with spaces", lines(
			"date time            RSS (MiB)  CPU %",
			"2026-03-06 10:00:00  1000.5  1",
			"2026-03-06 10:01:00  1001  2",
			"2026-03-06 10:02:00  1234.25  3",
		)),
		Entry("with the date and the time apart", lines(
			"Date,Time,rss_mib",
			"13/03/2026,11:59 PM,1000.5",
			"14/03/2026,12:00 AM,1001",
			"14/03/2026,12:01 AM,1234.25",
		)),
		Entry("with a data frame's index",
			lines(",ts,rss_mib", "0,1772791200,1000.5", "1,1772791260,1001", "2,1772791320,1234.25")),
		Entry("with headers in another language", lines(
			"Zeit;Speicher (MiB)",
			"06.03.2026 10:00;1000,5",
			"06.03.2026 10:01;1001",
			"06.03.2026 10:02;1234,25",
		)),
		Entry("with no header",
			lines("2026-03-06 10:00:00,1000.5MiB", "2026-03-06 10:01:00,1001MiB", "2026-03-06 10:02:00,1234.25MiB")),
		Entry("as labelled values", lines(
			"[10:00:00] INFO rss=1000.5MiB vms=9GiB",
			"[10:00:30] INFO took: 5",
			"[10:01:00] INFO rss=1001MiB vms=9GiB",
			"[10:02:00] INFO rss=1234.25MiB vms=9GiB",
		)),
		Entry("as JSON lines",
			lines(`{"t_s":0,"rss_mib":1000.5}`, `{"t_s":60,"rss_mib":1001}`, `{"t_s":120,"rss_mib":1234.25}`)),
		Entry("with phases, which are not series",
			"time_s,phase,rss_mib\n0,idle,1000.5\n60,load,1001\n120,load,1234.25\n"),
		Entry("with a last line that is cut short", "time_s,rss_mib\n0,1000.5\n60,1001\n120,1234.25\n180,12"),
	)

	DescribeTable("names its series", readsAs("table"),
		Entry("with a column each", "t_s,api_rss_kb,db_rss_kb,api_vsz_kb,api_fds\n0,1,2,3,4\n", noOptions,
			memory("api", kib, 0, 1), memory("db", kib, 0, 2), descriptors("api_fds", 0, 4)),
		Entry("with a column each, headed only by its name", "t_s,agent,db (MiB),requests\n0,1MiB,2,77\n", noOptions,
			memory("agent", mib, 0, 1), memory("db", mib, 0, 2)),
		Entry("with a column each, and a remark in the first cell",
			"t_s,api,db\n0,about 1 MiB,2 MiB\n1,3 MiB,4 MiB\n", noOptions,
			memory("api", mib, 1, 3), memory("db", mib, 0, 2, 1, 4)),
		Entry("with a column each, gaps and no times", "api (MiB),db (MiB)\n,5\n1,6\nn/a,n/a\n2,7\n", every15s,
			memory("api", mib, 15, 1, 45, 2), memory("db", mib, 0, 5, 15, 6, 45, 7)),
		Entry("by an unknown column whose values take turns",
			"t_s,who,rss_kb\n0,a,1\n1,b,20\n2,a,2\n3,b,21\n", noOptions,
			memory("a", kib, 0, 1, 2, 2), memory("b", kib, 1, 20, 3, 21)),
		Entry("by an unknown column whose values each start the times again",
			"t_s,who,rss_kb\n0,a,1\n1,a,2\n0,b,20\n1,b,21\n", noOptions,
			memory("a", kib, 0, 1, 1, 2), memory("b", kib, 0, 20, 1, 21)),
		Entry("with a column each, and its time in another language", "Zeit;api;db\n10:00;1 MiB;2 MiB\n", noOptions,
			memory("api", mib, 0, 1), memory("db", mib, 0, 2)),
		Entry("by GPU", "t_s,gpu,used_mib\n0,0,5\n0,1,0\n", noOptions,
			gpuMemory("GPU 0", 0, 5), gpuMemory("GPU 1", 0, 0)),
		Entry("by the header, and leaves out an RSS of zero", "t_s,rss_kb\n0,5\n1,0\n2,6\n", noOptions,
			memory("rss_kb", kib, 0, 5, 2, 6)),
		Entry("in any letter case", "t_s,pod,rss_kb\n0,api,1\n1,API,2\n", noOptions, memory("api", kib, 0, 1, 1, 2)),
		Entry("with a column of metrics",
			lines("t_s,pod,metric,value", "0,api,rss_kb,1", "0,api,cpu,50", "0,db,threads,4"), noOptions,
			memory("api", kib, 0, 1), threads("db", 0, 4)),
		Entry("from /proc", lines(
			"10:00:00", "VmPeak:\t 900 kB", "VmRSS:\t 100 kB", "RssAnon:\t 80 kB",
			"10:00:05", "VmPeak:\t 900 kB", "VmRSS:\t 104 kB", "RssAnon:\t 84 kB",
		), noOptions, memory("VmRSS", kib, 0, 100, 5, 104)),
		Entry("by flags", "a,b,c,d\n5,x,0,9\n6,x,2,9\n",
			logs.Options{TimeColumn: "c", TimeUnit: "h", NameColumn: "B", ValueColumns: []string{"1"}, Unit: "MB"},
			memory("x", 1e6, 0, 5, 7200, 6)),
		Entry("by flags, with no header", "0 9 5\n2 9 6\n",
			logs.Options{TimeColumn: "1", TimeUnit: "s", ValueColumns: []string{"3"}, Unit: "KiB"},
			memory("column 3", kib, 0, 5, 2, 6)),
		Entry("by position, when it has only bytes that look like epochs", "1700000000\n1700004096\n",
			logs.Options{Unit: "B", Interval: time.Second}, memory("column 1", 1, 0, 1700000000, 1, 1700004096)),
	)

	It("gives one measure of memory, the counts and the running totals", func() {
		log := read(lines(
			"elapsed_s,agent,processes_done,rss_kib,anon_kib,fds,series",
			"0,a,0,10,5,4,",
			"0,b,0,20,5,3,",
			"1,a,7,11,6,4,100",
			"1,b,8,20,5,3,",
		), noOptions)
		Expect(curves(log)).To(ConsistOf(
			memory("a", kib, 0, 10, 1, 11), descriptors("a", 0, 4, 1, 4), seriesCount("a", 1, 100),
			memory("b", kib, 0, 20, 1, 20), descriptors("b", 0, 3, 1, 3),
		))
		Expect(log.Series[0].Totals).To(Equal(map[catalog.TriggerName][]float64{catalog.Process: {0, 7}}))
		Expect(log.Columns).To(ConsistOf("elapsed_s", "agent", "processes_done", "rss_kib", "fds", "series"))
		Expect(log.Samples).To(Equal(9))
		Expect(log.Skipped).To(BeZero())
		Expect(log.Unit).To(Equal("KiB"))
		Expect(log.Notes).To(ConsistOf(ContainSubstring("anon_kib"), ContainSubstring("(per process)")))
	})

	It("gives no running total for a count that falls", func() {
		log := read("t_s,scrapes,rss_kib\n0,5,1\n1,4,2\n", noOptions)
		Expect(log.Series[0].Totals).To(BeEmpty())
		Expect(log.Notes).To(ConsistOf(ContainSubstring(`"scrapes" falls from 5 to 4 on line 3`)))
	})

	It("takes t+60 for minutes, and says so", func() {
		text := lines(
			"| | RSS | Δ |",
			"|---|---|---|",
			"| cold | 9 MB | |",
			"| t+0 | 40.5 MB | |",
			"| t+60 | 41.0 MB | **+0.5** |",
		)
		log := read(text, noOptions)
		Expect(curves(log)).To(ConsistOf(memory("RSS", 1e6, 0, 40.5, 3600, 41)))
		Expect(log.Skipped).To(Equal(1))
		Expect(log.Notes).To(ContainElements(ContainSubstring("--time-unit"), ContainSubstring("--unit MiB")))

		log = read(text, logs.Options{TimeUnit: "s", Unit: "MiB"})
		Expect(curves(log)).To(ConsistOf(memory("RSS", mib, 0, 40.5, 60, 41)))
	})

	It("has a note for a cell that cannot be read", func() {
		log := read("t_s,rss_kb\n0,1\n1,about 2\n2,3\n", noOptions)
		Expect(curves(log)).To(ConsistOf(memory("rss_kb", kib, 0, 1, 2, 3)))
		Expect(log.Notes).To(ContainElement(ContainSubstring(`line 3: "about 2"`)))
	})

	DescribeTable("decides what 1,234 means", readsAs("table"),
		Entry("as thousands of a small unit", "t_s;rss_kb\n0;1.234\n", noOptions, memory("rss_kb", kib, 0, 1234)),
		Entry("by another column", "t_s;cpu;rss_mib\n0;0,5;1,250\n", noOptions, memory("rss_mib", mib, 0, 1.25)),
		Entry("by the flag", "t_s;rss_mib\n0;1,250\n", logs.Options{Decimal: "point"}, memory("rss_mib", mib, 0, 1250)),
	)

	DescribeTable("is refused", refuses,
		Entry("with no unit", "t_s,rss\n0,4096\n", noOptions, "line 2", `"rss"`, "--unit"),
		Entry("with a unit on only some cells", "t_s,rss\n0,5 MiB\n1,6\n", noOptions, "line 3", "--unit"),
		Entry("with no unit of time", "time,rss_kb\n0,1\n10,2\n", noOptions, "line 2", "--time-unit"),
		Entry("with an ambiguous mark", "t_s;rss_mib\n0;1,250\n", noOptions, "line 2", `"1,250"`, "--decimal"),
		Entry("with no memory", "time,vsz,cpu\n10:00,5MiB,1\n", noOptions, "line 1", `"vsz"`, "--column"),
		Entry("with a flag that names no column", "t_s,rss_kb\n0,1\n", logs.Options{ValueColumns: []string{"pss"}},
			`--column "pss"`, `"rss_kb"`),
		Entry("with no header and two sizes", "10:00,5MiB,9MiB\n10:01,6MiB,9MiB\n", noOptions,
			`if "5MiB" is`, `if "9MiB" is`, "--pattern"),
		Entry("with a label before several numbers",
			lines("10:00:00", "Heap: 900 10 890", "10:00:05", "Heap: 900 11 889"),
			logs.Options{Unit: "MiB"}, `if "900" is`, `if "10" is`, `if "890" is`),
		Entry("with unquoted decimal commas", "t_s,rss_mib\n0,1,5\n1,1,6\n2,1,7\n3,2\n", noOptions,
			"line 2", "3 cells"),
		Entry("with many unreadable times", "time,rss_kb\n10:00,1\nnoon,2\nlater,3\ndusk,4\n", noOptions,
			"line 3", `"noon"`),
		Entry("with unnamed processes in turn", "t_s,rss_kb\n0,1\n0,50\n5,2\n5,51\n9,3\n9,52\n", noOptions,
			"--name-column"),
		Entry("with two runs", "t_s,rss_kb\n0,1\n1,2\n2,3\n0,1\n1,2\n2,3\n", noOptions, "line 5", "starts again"),
		Entry("with only a header", "t_s,rss_kb\n", noOptions, "line 1", "no row"),
		Entry("when it is only prose", "It leaks.\nPlease help.\n", noOptions, "no samples", "It leaks."),
	)
})
