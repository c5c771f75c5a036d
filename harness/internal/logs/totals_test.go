package logs_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

type totals = map[catalog.TriggerName][]float64

// Two subjects' totals, which rise unevenly.
var (
	busy  = []float64{3, 10, 10, 45, 50, 90}
	quiet = []float64{0, 2, 7, 7, 8, 11}
)

// sixRows fills a pattern for each of six moments. In it, TIME is a date, NOW is seconds
// since 1970, ROW counts from 1, and BUSY and QUIET are the totals.
func sixRows(pattern string) string {
	var rows []string
	for i := range busy {
		rows = append(rows, strings.NewReplacer(
			"TIME", fmt.Sprintf("2026-03-01 10:0%d:00", i),
			"NOW", fmt.Sprint(1772359200+60*i),
			"ROW", fmt.Sprint(i+1),
			"BUSY", fmt.Sprint(busy[i]),
			"QUIET", fmt.Sprint(quiet[i]),
		).Replace(pattern))
	}
	return lines(rows...)
}

// withCells is a log of memory with one more column.
func withCells(header string, cells ...any) string {
	text := lines("time_s,rss_kib," + header)
	for i, cell := range cells {
		text += fmt.Sprintf("%d,100,%v\n", i, cell)
	}
	return text
}

// promAnswer takes pairs of a series' labels and its value in a pattern of sixRows.
func promAnswer(pairs ...string) string {
	var results []string
	for i := 0; i < len(pairs); i += 2 {
		values := strings.TrimSuffix(sixRows(`[NOW,"`+pairs[i+1]+`"],`), ",\n")
		results = append(results, fmt.Sprintf(`{"metric":{%s},"values":[%s]}`, pairs[i], values))
	}
	return `{"data":{"resultType":"matrix","result":[` + strings.Join(results, ",") + `]}}`
}

func totalsBySubject(log *logs.Log) map[string]totals {
	all := map[string]totals{}
	for _, s := range log.Series {
		all[s.Subject] = s.Totals
	}
	return all
}

func asking(columns ...string) logs.Options {
	return logs.Options{Triggers: columns}
}

var _ = Describe("running totals", func() {
	DescribeTable("are named in the singular",
		func(header string, want catalog.TriggerName) {
			log := read(lines("time,gpu_mem_mib,fds,"+header)+sixRows("TIME,100,7,BUSY"), noOptions)
			Expect(log.Series).To(HaveLen(2))
			Expect(log.Series).To(HaveEach(HaveField("Totals", totals{want: busy})))
			Expect(log.Columns).To(ContainElement(header))
			Expect(log.Notes).To(ConsistOf(fmt.Sprintf("running totals: %q (per %s)", header, want)))
		},
		func() (entries []TableEntry) {
			for name, headers := range map[catalog.TriggerName]string{
				"request": "requests,requests_total,total_requests,Requests served,requestCount,REQUESTS,reqs," +
					"http_requests_total",
				"step": "step,steps,global_step,train/global_step", "iteration": "iteration,iter",
				"epoch":  "epoch,Epochs",
				"reload": "reloads", "batch": "batches", "frame": "frames,frames_decoded", "query": "queries",
				"widget": "widgets", "process": "processes", "loads": "model_loads", "connection": "connections_total",
				"failed_request": "requests_failed", "sample": "samples_seen", "message": "messages_sent",
			} {
				for header := range strings.SplitSeq(headers, ",") {
					entries = append(entries, Entry(header, header, name))
				}
			}
			return entries
		}(),
	)

	DescribeTable("are not found under", func(headers string) {
		for header := range strings.SplitSeq(headers, ",") {
			log := read(lines("time,rss_kib,"+header)+sixRows("TIME,100,BUSY"), noOptions)
			Expect(log.Series[0].Totals).To(BeEmpty(), header)
		}
	},
		Entry("identifiers", "row,#,n,i,id,index,seq,sample,ppid,worker_pid,port,request_id"),
		Entry("clocks", "cpu_time,utime,cpu_seconds_total,uptime_ticks,updated_at,wall_ms"),
		Entry("page faults", "minflt,page_faults,MajFlt,pgfault"),
		Entry("bytes", "rx_bytes,bytes_sent,bytesRead,vsz,written_kb,net_tx"),
		Entry("levels and rates", "cache_entries,batch_size,connections,goroutines,requests/s,requests_per_second"),
	)

	DescribeTable("are not made of", func(cells ...any) {
		log := read(withCells("thing", cells...), noOptions)
		Expect(log.Series[0].Totals).To(BeEmpty())
		Expect(log.Notes).To(BeEmpty())
	},
		Entry("row numbers", 1, 2, 3, 4, 5, 6),
		Entry("timestamps", 1772359200000, 1772359201003, 1772359202001, 1772359203000),
		Entry("a constant", 8, 8, 8, 8),
		Entry("a setting that was changed", 1, 1, 2, 2, 2),
		Entry("fractions", 1, 2, 3.5, 9, 20),
		Entry("fractions with three decimals", 1.125, 1.375, 2.625, 7.875),
		Entry("a level", 5, 9, 0, 7, 12, 1, 8),
	)

	DescribeTable("are read from", func(text string, options logs.Options) {
		log := read(text, options)
		Expect(log.Series).To(HaveLen(1))
		Expect(log.Series[0].Totals).To(Equal(totals{"step": busy}))
	},
		Entry("pairs", sixRows("TIME step=BUSY loss=0.25 rss=100MiB"), noOptions),
		Entry("pairs with a goal", sixRows("TIME step: BUSY/5000 rss: 100 MiB"), noOptions),
		Entry("lines of their own", sixRows("TIME rss=100MiB\nTIME step=BUSY loss=0.25"), noOptions),
		Entry("JSON lines", sixRows(`{"time":"TIME","global_step":BUSY,"rss_mb":100}`), noOptions),
		Entry("aligned columns", lines("time   step   rss_kb")+sixRows("TIME  BUSY  100"), noOptions),
		Entry("a long table", lines("time,metric,value")+sixRows("TIME,steps,BUSY\nTIME,rss_kb,100"), noOptions),
		Entry("a long table with units", lines("time,metric,value,unit")+
			sixRows("TIME,rss,100,MiB\nTIME,steps,BUSY,count"), noOptions),
		Entry("a long table, when asked for", lines("time,metric,value")+
			sixRows("TIME,rss_kb,100\nTIME,steps,BUSY\nTIME,frames,QUIET"), asking("steps")),
		Entry("Grafana's blocks", lines("Series;Time;Value")+
			sixRows("steps;TIME;BUSY")+sixRows("api;TIME;100 MiB"), noOptions),
		Entry("Grafana's columns", lines(`"Time","api","steps"`)+sixRows("TIME,100 MiB,BUSY"), noOptions),
		Entry("Grafana's raw columns", lines(`"Time","api","steps_total"`)+sixRows("TIME,100,BUSY"),
			logs.Options{Unit: "B"}),
		Entry("a log with no times", lines("step,rss_kb")+sixRows("BUSY,100"), every15s),
	)

	DescribeTable("belong to their own subject", func(text string, options logs.Options) {
		Expect(totalsBySubject(read(text, options))).To(Equal(map[string]totals{
			"api": {"request": busy},
			"db":  {"request": quiet},
		}))
	},
		Entry("by row", lines("time,pod,rss_kb,requests")+sixRows("TIME,api,9,BUSY\nTIME,db,5,QUIET"), noOptions),
		Entry("under a date", sixRows("TIME\npod,rss_kb,requests\napi,9,BUSY\ndb,5,QUIET"), noOptions),
		Entry("by unexplained text", lines("time,who,rss_kb,requests")+
			sixRows("TIME,api,9,BUSY\nTIME,db,5,QUIET"), noOptions),
		Entry("by unexplained text with no times", lines("who,rss_kb,requests")+
			sixRows("api,9,BUSY\ndb,5,QUIET"), every15s),
		Entry("by header", lines("time,api_rss_kb,db_rss_kb,api_requests,requests_db")+
			sixRows("TIME,9,5,BUSY,QUIET"), noOptions),
		Entry("in a long table", lines("time,pod,metric,value")+
			sixRows("TIME,api,rss_kb,9\nTIME,db,rss_kb,5\nTIME,api,requests,BUSY\nTIME,db,requests,QUIET"), noOptions),
		Entry("by the labels in a header", lines(`Time;memory_bytes{pod="api"};memory_bytes{pod="db"};`+
			`requests_total{pod="db"};requests_total{pod="api"}`)+sixRows("TIME;9;5;QUIET;BUSY"), noOptions),
		Entry("by legend", lines("Series;Time;Value")+sixRows("api;TIME;9 MiB\ndb;TIME;5 MiB\n"+
			"api requests;TIME;BUSY\ndb requests;TIME;QUIET\nweb requests;TIME;BUSY"), noOptions),
		Entry("by pod", promAnswer(
			`"__name__":"container_memory_rss","pod":"api","instance":"node","job":"kubelet"`, "9",
			`"__name__":"container_memory_rss","pod":"db","instance":"node","job":"kubelet"`, "5",
			`"__name__":"container_cpu_cfs_periods_total","pod":"db","instance":"node","job":"kubelet"`, "BUSY",
			`"__name__":"http_requests_total","pod":"api","instance":"a:80","job":"api"`, "BUSY",
			`"__name__":"http_requests_total","pod":"db","instance":"b:80","job":"db"`, "QUIET",
			`"__name__":"http_requests_total","pod":"web","instance":"c:80","job":"web"`, "QUIET",
		), noOptions),
	)

	It("are summed over the labels of one instance", func() {
		log := read(promAnswer(
			`"__name__":"process_resident_memory_bytes","instance":"a"`, "9",
			`"__name__":"http_requests_total","instance":"a","code":"200"`, "BUSY",
			`"__name__":"http_requests_total","instance":"a","code":"500"`, "QUIET",
			`"__name__":"http_requests_total","instance":"b","code":"200"`, "BUSY",
			`"__name__":"reloads_total","instance":"b"`, "BUSY",
		), noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"request": {3, 12, 17, 52, 58, 101}}))
		Expect(log.Notes).To(ContainElement(MatchRegexp(`totals of no series.*"reloads_total"`)))
	})

	It("go on when the count starts again", func() {
		log := read(withCells("requests", 10, 20, 30, 40, 4, 14), noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"request": {10, 20, 30, 40, 44, 54}}))
	})

	It("go on however often a Prometheus counter starts again", func() {
		text := promAnswer(`"__name__":"container_memory_rss"`, "9", `"__name__":"hits_total"`, "BUSY")
		log := read(strings.Replace(text, `"50"`, `"40"`, 1), noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"hit": {3, 10, 10, 45, 85, 135}}))
	})

	It("go on under a new PID", func() {
		log := read(lines("time_s,name,pid,rss_kb,requests", "0,a,7,9,10", "1,a,7,9,20", "2,a,8,9,3", "3,a,8,9,9"),
			noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"request": {10, 20, 20, 26}}))
	})

	It("keep their value over a gap, and take separators of thousands", func() {
		log := read(withCells("requests", 990, "N/A", `"1,200"`, `"1,002,000"`), noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"request": {990, 990, 1200, 1002000}}))
	})

	It("outlast a first cell that is not a number", func() {
		log := read(withCells("requests", "about 1", 2, 4, 8, 9, 12, 20), noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"request": {0, 0, 2, 6, 7, 10, 18}}))
	})

	It("get longer names where two count the same thing", func() {
		log := read(lines("time,rss_kb,requests,grpc_requests")+sixRows("TIME,9,BUSY,QUIET"), noOptions)
		Expect(log.Series[0].Totals).To(Equal(totals{"request": busy, "grpc_request": quiet}))
	})

	It("are capped, the usual ones first", func() {
		header := "time,rss_kb"
		for i := range 100 {
			header += fmt.Sprintf(",kind%d", i)
		}
		log := read(lines(header+",requests")+sixRows("TIME,9"+strings.Repeat(",BUSY", 101)), noOptions)
		Expect(log.Series[0].Totals).To(And(HaveLen(8), HaveKey(catalog.TriggerName("request"))))
		Expect(log.Notes).To(ContainElement(ContainSubstring("at most 8 running totals")))
	})

	It("are not taken for memory under --unit, unless --column names them", func() {
		text := lines("time,api,events") + sixRows("TIME,9,BUSY")
		Expect(totalsBySubject(read(text, logs.Options{Unit: "MiB"}))).To(Equal(map[string]totals{
			"api": {"event": busy},
		}))
		log := read(text, logs.Options{Unit: "MiB", ValueColumns: []string{"api", "events"}})
		Expect(totalsBySubject(log)).To(Equal(map[string]totals{"api": nil, "events": nil}))
	})

	It("leave a service alone that is named like an event", func() {
		log := read(lines("time,api,inference")+sixRows("TIME,9,BUSY"), logs.Options{Unit: "MiB"})
		Expect(totalsBySubject(log)).To(Equal(map[string]totals{"api": nil, "inference": nil}))
	})

	It("leave an epoch that is a time alone", func() {
		log := read(lines("epoch,rss_kb")+sixRows("NOW,9"), noOptions)
		Expect(log.Series[0].Hours).To(Equal(hours(0, 60, 120, 180, 240, 300)))
		Expect(log.Series[0].Totals).To(BeEmpty())
	})

	It("are only those that --trigger names, whatever their header", func() {
		text := lines("time,rss_kb,requests,connections,count") + sixRows("TIME,9,BUSY,QUIET,BUSY")
		log := read(text, asking("Connections", "5"))
		Expect(log.Series[0].Totals).To(Equal(totals{"connection": quiet, "event": busy}))
	})

	DescribeTable("are refused with the reason", refuses,
		Entry("no such column", withCells("steps", 1, 2), asking("stps"), `"stps" is none of the columns`, `"steps"`),
		Entry("a fall", withCells("x", 5, 9, 8), asking("x"), "no running total", "falls from 9 to 8 on line 4"),
		Entry("a fraction", withCells("x", 5, 9.5), asking("x"), "9.5, which is not a whole number"),
		Entry("the memory", withCells("x", 5, 9), asking("rss_kib"), "holds the times or the memory"),
		Entry("a constant", withCells("x", 5, 5), asking("x"), "never rises"),
		Entry("text", withCells("x", "up", "up"), asking("x"), "has no numbers"),
		Entry("half a column", withCells("x", "", "", "", 1, 5), asking("x"), "missing from the start or the end"),
		Entry("another pod's", promAnswer(`"__name__":"container_memory_rss","pod":"a"`, "9",
			`"__name__":"hits_total","pod":"b"`, "BUSY"), asking("hits_total"), "of none of the series"),
		Entry("no times", lines("epoch,rss_kb")+sixRows("ROW,9"), noOptions,
			"has no times", "a rough --interval is enough", "cost per epoch"),
	)
})
