package logs_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

// rangeSeries is one series of an answer, with a value each minute.
func rangeSeries(labels string, values ...string) string {
	var pairs []string
	for i, v := range values {
		pairs = append(pairs, fmt.Sprintf("[%d,%q]", 1772791200+60*i, v))
	}
	return `{"metric":{` + labels + `},"values":[` + strings.Join(pairs, ",") + `]}`
}

func answer(series ...string) string {
	return `{"status":"success","data":{"resultType":"matrix","result":[` + strings.Join(series, ",") + "]}}\n"
}

var _ = Describe("an answer of Prometheus", func() {
	const (
		rss        = `"__name__":"process_resident_memory_bytes",`
		namedGroup = `"__name__":"namedprocess_namegroup_memory_bytes","groupname":"api",`
	)

	DescribeTable("is read", readsAs("prometheus"),
		Entry("with each metric taken for what it is", "$ curl -s $PROM/api/v1/query_range\n"+answer(
			rangeSeries(rss+`"job":"api"`, "100", "NaN", "1.2e2"),
			rangeSeries(`"__name__":"go_memstats_heap_inuse_bytes","job":"api"`, "50"),
			rangeSeries(`"__name__":"process_virtual_memory_bytes","job":"api"`, "900"),
			rangeSeries(`"__name__":"process_open_fds","job":"api"`, "7"),
			rangeSeries(`"__name__":"process_max_fds","job":"api"`, "1024"),
			rangeSeries(`"__name__":"go_threads","job":"api"`, "9"),
			rangeSeries(`"__name__":"go_goroutines","job":"api"`, "30"),
			rangeSeries(`"__name__":"scrape_samples_scraped","job":"api"`, "400"),
			rangeSeries(`"__name__":"go_memstats_alloc_bytes_total","job":"other"`, "5"),
			rangeSeries(`"__name__":"link_usage_bytes","job":"other"`, "5"),
			rangeSeries(`"__name__":"node_memory_MemAvailable_bytes","job":"other"`, "5"),
			rangeSeries(`"__name__":"DCGM_FI_DEV_FB_USED","gpu":"0"`, "3"),
		), noOptions, memory("api", 1, 0, 100, 120, 120), descriptors("api", 0, 7), threads("api", 0, 9),
			seriesCount("api", 0, 400), gpuMemory("gpu 0", 0, 3)),
		Entry("with only the labels that tell series apart in their names", answer(
			rangeSeries(rss+`"job":"api","instance":"a","env":"x"`, "1"),
			rangeSeries(rss+`"job":"api","instance":"b","env":"x"`, "2"),
		), noOptions, memory("api (instance=a)", 1, 0, 1), memory("api (instance=b)", 1, 0, 2)),
		Entry("with only the resident memory of process-exporter", answer(
			rangeSeries(namedGroup+`"memtype":"resident"`, "1"),
			rangeSeries(namedGroup+`"memtype":"proportionalResident"`, "3"),
			rangeSeries(namedGroup+`"memtype":"virtual"`, "2"),
		), noOptions, memory("api", 1, 0, 1)),
		Entry("as bytes, when values with no metric name are whole pages",
			answer(rangeSeries(`"pod":"api"`, "2097152", "2101248")), noOptions, memory("api", kib, 0, 2048, 60, 2052)),
		Entry("with --unit, when other values have no metric name",
			answer(rangeSeries(`"pod":"api"`, "1.5")), logs.Options{Unit: "MiB"}, memory("api", mib, 0, 1.5)),
		Entry("from instant queries in a loop",
			answer(`{"metric":{`+rss+`"job":"api"},"value":[1772791200,"1"]}`)+
				answer(`{"metric":{`+rss+`"job":"api"},"value":[1772791205.5,"2"]}`),
			noOptions, memory("api", 1, 0, 1, 5.5, 2)),
	)

	It("gives a limit from a series of limits", func() {
		log := read(answer(
			rangeSeries(`"__name__":"container_memory_working_set_bytes","pod":"api"`, "5"),
			rangeSeries(`"__name__":"container_spec_memory_limit_bytes","pod":"api"`, "80"),
		), noOptions)
		Expect(log.Series).To(ConsistOf(HaveField("Limit", 80.0)))
	})

	It("takes a container's lives for one series, though the old one lingers beside the new", func() {
		const container = `"__name__":"container_memory_working_set_bytes","pod":"api","container":"app",`
		log := read(answer(
			`{"metric":{`+container+`"id":"/b"},"values":[[1772791320,"1"],[1772791380,"2"],[1772791440,"3"]]}`,
			rangeSeries(container+`"id":"/a"`, "8", "9", "9", "9"),
		), noOptions)
		Expect(log.Series).To(ConsistOf(And(
			HaveField("Values", []float64{8, 9, 1, 2, 3}),
			HaveField("Restarts", ConsistOf(BeNumerically("~", 2.0/60, 1e-9))),
		)))
	})

	DescribeTable("is refused", refuses,
		Entry("with no metric name and no unit", answer(rangeSeries(`"pod":"api"`, "0.5", "0.7")),
			noOptions, `"0.5"`, "no unit", "--unit"),
		Entry("with no memory", answer(rangeSeries(`"__name__":"up"`, "1")), noOptions, `"up"`, "--column"),
		Entry("when it is empty", answer(), noOptions, "no samples"),
		Entry("when it is an error", `{"status":"error","errorType":"bad_data","error":"bad step"}`,
			noOptions, "bad step"),
		Entry("when it is cut short", "\n"+answer(rangeSeries(rss+`"job":"api"`, "1"))[:90],
			noOptions, "line 2", "cut short"),
	)
})

var _ = DescribeTable("Grafana's CSV is read", readsAs("grafana"),
	Entry("with units, and pods that are named like measures", lines(
		"\ufeff"+`"Time","redis-cache","gpu-operator"`,
		"2026-03-06 10:00:00,,1.5 GiB",
		"2026-03-06 10:01:00,100 MiB,1.75 GiB",
	), noOptions, memory("redis-cache", mib, 0, 100), memory("gpu-operator", gib, 0, 1.5, 60, 1.75)),
	Entry("with series that are named by their labels", lines(
		`Time,"process_resident_memory_bytes{job=""api"",env=""x""}","process_cpu_seconds_total{job=""api""}"`,
		"1772791200000,100,1",
		"1772791260000,110,2",
	), noOptions, memory("api", 1, 0, 100, 60, 110)),
	Entry("from an old version", lines(
		"sep=;",
		"Series;Time;Value",
		"api;2026-03-06T10:00:00+01:00;100",
		"api;2026-03-06T10:01:00+01:00;null",
		"api;2026-03-06T10:02:00+01:00;120",
		"db;2026-03-06T10:00:00+01:00;5",
	), logs.Options{Unit: "B"}, memory("api", 1, 0, 100, 120, 120), memory("db", 1, 0, 5)),
)
