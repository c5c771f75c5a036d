package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"runtime"
)

func (m *monitor) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/metrics", m.serveMetrics)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

func (m *monitor) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	processes, leakedSeries := m.countScrape()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")

	writeGaugeHeader(w, "sim_process_gpu_memory_bytes", "GPU memory that a process holds.")
	for _, p := range processes {
		if p.bytes != notAvailable {
			fmt.Fprintf(w, "sim_process_gpu_memory_bytes{pid=\"%d\",gpu=\"%d\"} %d\n", p.pid, p.gpu, p.bytes)
		}
	}
	writeGaugeHeader(w, "sim_process_gpu_utilization_percent", "A process's use of a GPU over the last second.")
	for _, p := range processes {
		fmt.Fprintf(w, "sim_process_gpu_utilization_percent{pid=\"%d\",gpu=\"%d\"} %d\n", p.pid, p.gpu, p.percent)
	}

	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	writeGaugeHeader(w, "go_memstats_heap_inuse_bytes", "Bytes in heap spans that are in use.")
	fmt.Fprintln(w, "go_memstats_heap_inuse_bytes", stats.HeapInuse)
	writeGaugeHeader(w, "go_memstats_sys_bytes", "Bytes that the Go runtime has from the system.")
	fmt.Fprintln(w, "go_memstats_sys_bytes", stats.Sys)

	// These are counted and not stored, so that leaking series does not leak memory too.
	if leakedSeries > 0 {
		writeGaugeHeader(w, "sim_leaked_series", "Series that were planted to never go away.")
	}
	for id := range leakedSeries {
		fmt.Fprintf(w, "sim_leaked_series{id=\"%d\"} 1\n", id)
	}
}

func writeGaugeHeader(w io.Writer, gauge, help string) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", gauge, help)
}
