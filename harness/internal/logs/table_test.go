package logs_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

var _ = Describe("a table", func() {
	DescribeTable("gives the same samples however it was saved", func(text string) {
		log := read(text, none)
		Expect(log.Series).To(HaveLen(1))
		Expect(log.Series[0].Seconds).To(Equal([]float64{0, 60, 120}))
		Expect(log.Series[0].Values).To(Equal([]float64{1000.5 * mib, 1001 * mib, 1234.25 * mib}))
	},
		Entry("plain", "time_s,rss_mib\n0,1000.5\n60,1001\n120,1234.25\n"),
		Entry("semicolons and decimal commas", "Time (s);RSS (MiB);\r\n0;1.000,5;\r\n60;1.001;\r\n120;1.234,25;\r\n;;\r\n"),
		Entry("quoted thousands", "minutes,rssMiB\n0,\"1,000.5\"\n1,\"1,001\"\n2,\"1,234.25\"\n"),
		Entry("no-break spaces", "t [s]\tMEMORY [MIB]\n0\t1\u00a0000,5\n60\t1\u00a0001\n120\t1\u00a0234,25"),
		Entry("a title, prose and a total", "Memory report, March\n\ntime,rss\n0min,1000.5MiB\n\nrestarted nothing, honest\n1min,1001 MiB\ntime,rss\n2min,1234.25Mi\nTotal,3235.75 MiB\n"),
		Entry("newest first", "elapsed_s|rss_mib\n120|1234.25\n60|1001\n0|1000.5\n"),
		Entry("a row of units", "elapsed,rss\ns,MiB\n0,1000.5\n60,1001\n120,1.23425E+03\n"),
		Entry("Markdown", "| When | RSS | Δ |\n|---|--:|---|\n| 10:00 | 1000.5 MiB | |\n| 10:01 | **1001 MiB** | +0.5 |\n| 10:02 | `1234.25 MiB` | +233 |\n"),
		Entry("aligned", "date time            RSS (MiB)  CPU %\n2026-03-06 10:00:00  1000.5  1\n2026-03-06 10:01:00  1001  2\n2026-03-06 10:02:00  1234.25  3\n"),
		Entry("the date and time apart", "Date,Time,rss_mib\n13/03/2026,11:59 PM,1000.5\n14/03/2026,12:00 AM,1001\n14/03/2026,12:01 AM,1234.25\n"),
		Entry("a data frame's index", ",ts,rss_mib\n0,1772791200,1000.5\n1,1772791260,1001\n2,1772791320,1234.25\n"),
		Entry("headers in another language", "Zeit;Speicher (MiB)\n06.03.2026 10:00;1000,5\n06.03.2026 10:01;1001\n06.03.2026 10:02;1234,25\n"),
		Entry("no header", "2026-03-06 10:00:00,1000.5MiB\n2026-03-06 10:01:00,1001MiB\n2026-03-06 10:02:00,1234.25MiB\n"),
		Entry("labelled values", "[10:00:00] INFO rss=1000.5MiB vms=9GiB\n[10:00:30] INFO took: 5\n[10:01:00] INFO rss=1001MiB vms=9GiB\n[10:02:00] INFO rss=1234.25MiB vms=9GiB\n"),
		Entry("JSON lines", "{\"t_s\":0,\"rss_mib\":1000.5}\n{\"t_s\":60,\"rss_mib\":1001}\n{\"t_s\":120,\"rss_mib\":1234.25}\n"),
		Entry("phases, which are not series", "time_s,phase,rss_mib\n0,idle,1000.5\n60,load,1001\n120,load,1234.25\n"),
		Entry("a last line cut short", "time_s,rss_mib\n0,1000.5\n60,1001\n120,1234.25\n180,12"),
	)

	DescribeTable("names its series", readsAs,
		Entry("wide", "t_s,api_rss_kb,db_rss_kb,api_vsz_kb,api_fds\n0,1,2,3,4\n", none, "table",
			memory("api", kib, 0, 1), memory("db", kib, 0, 2), of("api_fds", "fds", 1, 0, 4)),
		Entry("wide, with only names", "t_s,agent,db (MiB),requests\n0,1MiB,2,77\n", none, "table", memory("agent", mib, 0, 1), memory("db", mib, 0, 2)),
		Entry("wide, with a dirty first cell", "t_s,api,db\n0,about 1 MiB,2 MiB\n1,3 MiB,4 MiB\n", none, "table", memory("api", mib, 1, 3), memory("db", mib, 0, 2, 1, 4)),
		Entry("wide, with gaps and no times", "api (MiB),db (MiB)\n,5\n1,6\nn/a,n/a\n2,7\n", every15s, "table",
			memory("api", mib, 15, 1, 45, 2), memory("db", mib, 0, 5, 15, 6, 45, 7)),
		Entry("long, by an unknown column", "t_s,who,rss_kb\n0,a,1\n1,b,20\n2,a,2\n3,b,21\n", none, "table",
			memory("a", kib, 0, 1, 2, 2), memory("b", kib, 1, 20, 3, 21)),
		Entry("long, one after the other", "t_s,who,rss_kb\n0,a,1\n1,a,2\n0,b,20\n1,b,21\n", none, "table",
			memory("a", kib, 0, 1, 1, 2), memory("b", kib, 0, 20, 1, 21)),
		Entry("long, by GPU", "t_s,gpu,used_mib\n0,0,5\n0,1,0\n", none, "table", of("GPU 0", "gpu_memory", mib, 0, 5), of("GPU 1", "gpu_memory", mib, 0, 0)),
		Entry("leaving out a failed read of RSS", "t_s,rss_kb\n0,5\n1,0\n2,6\n", none, "table", memory("rss_kb", kib, 0, 5, 2, 6)),
		Entry("long, in any letter case", "t_s,pod,rss_kb\n0,api,1\n1,API,2\n", none, "table", memory("api", kib, 0, 1, 1, 2)),
		Entry("long, with a metric column", "t_s,pod,metric,value\n0,api,rss_kb,1\n0,api,cpu,50\n0,api,threads,4\n", none, "table",
			memory("api", kib, 0, 1), of("api", "threads", 1, 0, 4)),
		Entry("from /proc", "10:00:00\nVmPeak:\t 900 kB\nVmRSS:\t 100 kB\nRssAnon:\t 80 kB\n10:00:05\nVmPeak:\t 900 kB\nVmRSS:\t 104 kB\nRssAnon:\t 84 kB\n",
			none, "table", memory("VmRSS", kib, 0, 100, 5, 104)),
		Entry("by flags", "a,b,c,d\n5,x,0,9\n6,x,2,9\n", logs.Options{TimeColumn: "c", TimeUnit: "h", NameColumn: "B", ValueColumns: []string{"1"}, Unit: "MB"},
			"table", memory("x", 1e6, 0, 5, 7200, 6)),
		Entry("by flags, with no header", "0 9 5\n2 9 6\n", logs.Options{TimeColumn: "1", TimeUnit: "s", ValueColumns: []string{"3"}, Unit: "KiB"},
			"table", memory("column 3", kib, 0, 5, 2, 6)),
		Entry("of bare bytes", "1700000000\n1700004096\n", logs.Options{Unit: "B", Interval: 1e9}, "table", memory("column 1", 1, 0, 1700000000, 1, 1700004096)),
	)

	It("reads one measure of memory, the counts and the running totals", func() {
		log := read("elapsed_s,agent,processes_done,rss_kib,anon_kib,fds,series\n0,a,0,10,5,4,\n0,b,0,20,5,3,\n1,a,7,11,6,4,100\n1,b,8,20,5,3,\n", none)
		Expect(curves(log)).To(ConsistOf(memory("a", kib, 0, 10, 1, 11), of("a", "fds", 1, 0, 4, 1, 4), of("a", "series", 1, 1, 100),
			memory("b", kib, 0, 20, 1, 20), of("b", "fds", 1, 0, 3, 1, 3)))
		Expect(log.Series[0].Processes).To(Equal([]float64{0, 7}))
		Expect(log.Series[0].Scrapes).To(BeNil())
		Expect(log.Columns).To(ConsistOf("elapsed_s", "agent", "processes_done", "rss_kib", "fds", "series"))
		Expect([]int{log.Samples, log.Skipped}).To(Equal([]int{9, 0}))
		Expect(log.Unit).To(Equal("KiB"))
		Expect(log.Notes).To(ConsistOf(ContainSubstring("anon_kib")))
	})

	It("takes t+60 for minutes, and says so", func() {
		const text = "| | RSS | Δ |\n|---|---|---|\n| cold | 9 MB | |\n| t+0 | 40.5 MB | |\n| t+60 | 41.0 MB | **+0.5** |\n"
		log := read(text, none)
		Expect(curves(log)).To(ConsistOf(memory("RSS", 1e6, 0, 40.5, 3600, 41)))
		Expect(log.Skipped).To(Equal(1))
		Expect(log.Notes).To(ContainElements(ContainSubstring("--time-unit"), ContainSubstring("--unit MiB")))
		Expect(curves(read(text, logs.Options{TimeUnit: "s", Unit: "MiB"}))).To(ConsistOf(memory("RSS", mib, 0, 40.5, 60, 41)))
	})

	It("notes a stray cell that it cannot read", func() {
		log := read("t_s,rss_kb\n0,1\n1,about 2\n2,3\n", none)
		Expect(curves(log)).To(ConsistOf(memory("rss_kb", kib, 0, 1, 2, 3)))
		Expect(log.Notes).To(ContainElement(ContainSubstring(`line 3: "about 2"`)))
	})

	DescribeTable("settles 1,234", readsAs,
		Entry("as thousands of a small unit", "t_s;rss_kb\n0;1.234\n", none, "table", memory("rss_kb", kib, 0, 1234)),
		Entry("by another column", "t_s;cpu;rss_mib\n0;0,5;1,250\n", none, "table", memory("rss_mib", mib, 0, 1.25)),
		Entry("by the flag", "t_s;rss_mib\n0;1,250\n", logs.Options{Decimal: "point"}, "table", memory("rss_mib", mib, 0, 1250)),
	)

	DescribeTable("is refused", refuses,
		Entry("with no unit", "t_s,rss\n0,4096\n", none, "line 2", `"rss"`, "--unit"),
		Entry("with a unit on only some cells", "t_s,rss\n0,5 MiB\n1,6\n", none, "line 3", "--unit"),
		Entry("with no unit of time", "time,rss_kb\n0,1\n10,2\n", none, "line 2", "--time-unit"),
		Entry("with a mark that could be either", "t_s;rss_mib\n0;1,250\n", none, "line 2", `"1,250"`, "--decimal"),
		Entry("with no memory", "time,vsz,cpu\n10:00,5MiB,1\n", none, "line 1", `"vsz"`, "--column"),
		Entry("with a flag that names no column", "t_s,rss_kb\n0,1\n", logs.Options{ValueColumns: []string{"pss"}}, `--column "pss"`, `"rss_kb"`),
		Entry("with no header and two sizes", "10:00,5MiB,9MiB\n10:01,6MiB,9MiB\n", none, "--column"),
		Entry("from free, whose first number is the total", "10:00:00\nMem: 900 10 890\n10:00:05\nMem: 900 11 889\n", logs.Options{Unit: "MiB"}, "--column"),
		Entry("with unquoted decimal commas", "t_s,rss_mib\n0,1,5\n1,1,6\n2,1,7\n3,2\n", none, "line 2", "3 cells"),
		Entry("with many unreadable times", "time,rss_kb\n10:00,1\nnoon,2\nlater,3\ndusk,4\n", none, "line 3", `"noon"`),
		Entry("with unnamed processes in turn", "t_s,rss_kb\n0,1\n0,50\n5,2\n5,51\n9,3\n9,52\n", none, "--name-column"),
		Entry("with two runs", "t_s,rss_kb\n0,1\n1,2\n2,3\n0,1\n1,2\n2,3\n", none, "line 5", "starts again"),
		Entry("with a header only", "t_s,rss_kb\n", none, "line 1", "no row"),
		Entry("of prose", "It leaks.\nPlease help.\n", none, "no samples", "kubectl-top"),
	)
})
