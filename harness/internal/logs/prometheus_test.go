package logs_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

// ranged is one series of an answer, with a value each minute.
func ranged(labels string, values ...string) string {
	for i, v := range values {
		values[i] = fmt.Sprintf("[%d,%q]", 1772791200+60*i, v)
	}
	return `{"metric":{` + labels + `},"values":[` + strings.Join(values, ",") + `]}`
}

func answer(series ...string) string {
	return `{"status":"success","data":{"resultType":"matrix","result":[` + strings.Join(series, ",") + "]}}\n"
}

var _ = Describe("Prometheus", func() {
	const rss = `"__name__":"process_resident_memory_bytes",`

	DescribeTable("reads", readsAs,
		Entry("each metric for what it is", "$ curl -s $PROM/api/v1/query_range\n"+answer(
			ranged(rss+`"job":"api"`, "100", "NaN", "1.2e2"),
			ranged(`"__name__":"go_memstats_heap_inuse_bytes","job":"api"`, "50"),
			ranged(`"__name__":"process_virtual_memory_bytes","job":"api"`, "900"),
			ranged(`"__name__":"process_open_fds","job":"api"`, "7"),
			ranged(`"__name__":"process_max_fds","job":"api"`, "1024"),
			ranged(`"__name__":"go_threads","job":"api"`, "9"),
			ranged(`"__name__":"go_goroutines","job":"api"`, "30"),
			ranged(`"__name__":"scrape_samples_scraped","job":"api"`, "400"),
			ranged(`"__name__":"go_memstats_alloc_bytes_total","job":"other"`, "5"),
			ranged(`"__name__":"link_usage_bytes","job":"other"`, "5"),
			ranged(`"__name__":"node_memory_MemAvailable_bytes","job":"other"`, "5"),
			ranged(`"__name__":"DCGM_FI_DEV_FB_USED","gpu":"0"`, "3"),
		), none, "prometheus", memory("api", 1, 0, 100, 120, 120), of("api", "fds", 1, 0, 7), of("api", "threads", 1, 0, 9),
			of("api", "series", 1, 0, 400), of("gpu 0", "gpu_memory", mib, 0, 3)),
		Entry("only the labels that tell series apart", answer(
			ranged(rss+`"job":"api","instance":"a","env":"x"`, "1"), ranged(rss+`"job":"api","instance":"b","env":"x"`, "2"),
		), none, "prometheus", memory("api (instance=a)", 1, 0, 1), memory("api (instance=b)", 1, 0, 2)),
		Entry("process-exporter's resident memory only", answer(
			ranged(`"__name__":"namedprocess_namegroup_memory_bytes","groupname":"api","memtype":"resident"`, "1"),
			ranged(`"__name__":"namedprocess_namegroup_memory_bytes","groupname":"api","memtype":"proportionalResident"`, "3"),
			ranged(`"__name__":"namedprocess_namegroup_memory_bytes","groupname":"api","memtype":"virtual"`, "2"),
		), none, "prometheus", memory("api", 1, 0, 1)),
		Entry("nameless whole pages as bytes", answer(ranged(`"pod":"api"`, "2097152", "2101248")), none, "prometheus", memory("api", kib, 0, 2048, 60, 2052)),
		Entry("other nameless values with --unit", answer(ranged(`"pod":"api"`, "1.5")), logs.Options{Unit: "MiB"}, "prometheus", memory("api", mib, 0, 1.5)),
		Entry("instant queries in a loop", answer(`{"metric":{`+rss+`"job":"api"},"value":[1772791200,"1"]}`)+answer(`{"metric":{`+rss+`"job":"api"},"value":[1772791205.5,"2"]}`),
			none, "prometheus", memory("api", 1, 0, 1, 5.5, 2)),
	)

	It("takes a limit from its own series", func() {
		log := read(answer(ranged(`"__name__":"container_memory_working_set_bytes","pod":"api"`, "5"),
			ranged(`"__name__":"container_spec_memory_limit_bytes","pod":"api"`, "80")), none)
		Expect(log.Series).To(ConsistOf(HaveField("Limit", 80.0)))
	})

	DescribeTable("refuses", refuses,
		Entry("nameless values", answer(ranged(`"pod":"api"`, "0.5", "0.7")), none, "no unit", "--unit"),
		Entry("an answer with no memory", answer(ranged(`"__name__":"up"`, "1")), none, `"up"`, "--column"),
		Entry("an empty answer", answer(), none, "no samples"),
		Entry("an error", `{"status":"error","errorType":"bad_data","error":"bad step"}`, none, "bad step"),
		Entry("a cut answer", "\n"+answer(ranged(rss+`"job":"api"`, "1"))[:90], none, "line 2", "cut short"),
	)
})

var _ = DescribeTable("Grafana", readsAs,
	Entry("with units, and pods named like measures", "\ufeff\"Time\",\"redis-cache\",\"gpu-operator\"\n2026-03-06 10:00:00,,1.5 GiB\n2026-03-06 10:01:00,100 MiB,1.75 GiB\n",
		none, "grafana", memory("redis-cache", mib, 0, 100), memory("gpu-operator", gib, 0, 1.5, 60, 1.75)),
	Entry("with series named by their labels", `Time,"process_resident_memory_bytes{job=""api"",env=""x""}","process_cpu_seconds_total{job=""api""}"
1772791200000,100,1
1772791260000,110,2
`, none, "grafana", memory("api", 1, 0, 100, 60, 110)),
	Entry("in the legacy form", "sep=;\nSeries;Time;Value\napi;2026-03-06T10:00:00+01:00;100\napi;2026-03-06T10:01:00+01:00;null\napi;2026-03-06T10:02:00+01:00;120\ndb;2026-03-06T10:00:00+01:00;5\n",
		logs.Options{Unit: "B"}, "grafana", memory("api", 1, 0, 100, 120, 120), memory("db", 1, 0, 5)),
)
