package run

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
)

var _ = Describe("the live readings", func() {
	tick := func(id, descriptors, cpuMillis int64) record.Row {
		reading := record.Reading{
			record.ProcessID: id, record.RSS: 3, record.Swap: 1, record.Threads: 2,
			record.Descriptors: descriptors, record.CPUMillis: cpuMillis,
		}
		return record.Row{Tick: &record.Tick{Changed: []record.Reading{reading}}}
	}
	poll := func(gpu string, bytes uint64) record.Row {
		listed := []record.Listed{{PID: 10, Bytes: bytes}, {PID: 99, Bytes: 1000}}
		return record.Row{Poll: &record.Poll{Vantage: record.Host, GPU: gpu, Processes: listed, Graphics: listed}}
	}
	values := func(r *readings, rows ...record.Row) map[catalog.MetricName]float64 {
		for _, row := range rows {
			r.Append(row)
		}
		all := map[catalog.MetricName]float64{}
		for _, reading := range r.current("agent") {
			all[reading.Metric.Name] = reading.Value
		}
		return all
	}
	start := func() *readings {
		r := newReadings(fake.NewRecorder(), &record.Header{Agents: []record.Agent{{Name: "agent"}}})
		r.Append(record.Row{Process: &record.Process{ID: 1, PID: 10}})
		r.Append(tick(1, 5, 9000))
		return r
	}

	bubble.It("have every metric of the catalog", func() {
		r := start()
		bubble.Until(2)
		all := values(r,
			record.Row{Process: &record.Process{ID: 2, PID: 11}}, tick(2, 1, 0), tick(1, 6, 9500),
			record.Row{Gauge: &record.Gauge{Metric: "mappings", Value: 40}},
			record.Row{Scrape: &record.Scrape{Took: 250, Series: 17}},
			record.Row{Holding: &record.Holding{
				DiskFiles: []record.Share{{Amount: 70}, {Amount: 7}}, Container: &record.Container{WorkingSet: 88},
			}},
			record.Row{Heap: &record.Heap{Number: 1, Changed: []record.Live{{1, 100}, {2, 50}}}},
			record.Row{Heap: &record.Heap{Number: 2, Changed: []record.Live{{1, 9}}}},
			record.Row{Heap: &record.Heap{Number: 1, Changed: []record.Live{{1, 10}}}},
			record.Row{Heap: &record.Heap{Number: 2, Ended: true}},
			poll("GPU-a", 1), poll("GPU-a", 20), poll("GPU-b", 300),
		)
		Expect(all).To(HaveLen(len(catalog.Metrics)), "give the new metric a live reading")
		Expect(all).To(Equal(map[catalog.MetricName]float64{
			catalog.Memory: 8 << 10, catalog.Descriptors: 7, catalog.Threads: 4, catalog.Children: 1, "mappings": 40,
			catalog.SeriesCount: 17, catalog.GPUMemory: 320, catalog.Files: 77, catalog.CPU: 25,
			catalog.ScrapeLatency: 0.25, catalog.Heap: 60, catalog.WorkingSet: 88,
		}))
	})

	bubble.It("leave out what could not be read, and an agent that is not running", func() {
		r := start()
		Expect(values(r,
			record.Row{Scrape: &record.Scrape{Took: 250, Series: 17}},
			record.Row{Scrape: &record.Scrape{Error: "refused", Series: record.Unknown}},
			poll("GPU-a", 20), poll("GPU-b", record.Unavailable), tick(1, record.Unknown, 9000),
		)).To(Equal(map[catalog.MetricName]float64{catalog.Memory: 4 << 10, catalog.Threads: 2, catalog.Children: 0}))
		Expect(values(r, record.Row{Tick: &record.Tick{Gone: []int{1}}})).To(BeEmpty())
	})
})
