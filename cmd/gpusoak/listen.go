package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// A provisional result is reused for at least minCacheTime, and for cacheFactor times
// as long as judging took, so that reloading the page cannot starve a long run of CPU.
const (
	minCacheTime = 2 * time.Second
	cacheFactor  = 10
)

// liveServer serves --listen: the metrics and the provisional report of a run that is under way.
type liveServer struct {
	dir, scenario string
	simulated     bool
	state         atomic.Pointer[harness.Progress] // nil until the run has begun

	mu      sync.Mutex
	cached  *result.Result
	expires time.Time
}

// start listens on loopback, unless the address names a host.
func (l *liveServer) start(address string) (bound net.Addr, stop func(), err error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") && strings.Count(address, ":") == 1 {
		address = "127.0.0.1" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", l.metrics)
	routes.HandleFunc("GET /{$}", l.report("html", "text/html"))
	routes.HandleFunc("GET /report.txt", l.report("text", "text/plain"))
	routes.HandleFunc("GET /"+saved.ResultFile, l.report("json", "application/json"))
	server := &http.Server{
		Handler:        routes,
		ReadTimeout:    10 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ConnState:      new(clients).track,
	}
	go func() { _ = server.Serve(listener) }() // the run goes on even if serving fails
	return listener.Addr(), func() { server.Close() }, nil
}

func (l *liveServer) provisionalResult() (*result.Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	began := time.Now()
	if !began.After(l.expires) {
		return l.cached, nil
	}
	r, err := harness.Judge(l.dir, harness.JudgeOptions{})
	if err != nil {
		return nil, err
	}
	l.cached = r
	l.expires = time.Now().Add(max(minCacheTime, cacheFactor*time.Since(began)))
	return r, nil
}

func (l *liveServer) report(format, mediaType string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if l.state.Load() == nil {
			http.Error(w, "the run has not begun yet", http.StatusServiceUnavailable)
			return
		}
		var page bytes.Buffer
		r, err := l.provisionalResult()
		if request.Context().Err() != nil {
			return // the client has gone, or was closed to make room
		}
		if err == nil {
			err = reports.Write(&page, r, reports.Options{Format: format})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = page.WriteTo(w) // an error means that the client has gone
	}
}

// metrics serves readings and no verdicts. An alert on a verdict would test the
// same run again and again, and sooner or later raise a false alarm.
func (l *liveServer) metrics(w http.ResponseWriter, _ *http.Request) {
	state := cmp.Or(l.state.Load(), &harness.Progress{Phase: "starting"})
	var processes []*dto.Metric
	for _, agent := range state.Agents {
		processes = append(processes, gauge(float64(agent.Processes), "agent", agent.Name))
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	family := func(name, help string, metrics ...*dto.Metric) {
		if len(metrics) == 0 {
			return
		}
		// An error means that the client has gone.
		_, _ = expfmt.MetricFamilyToText(w, &dto.MetricFamily{
			Name:   new("gpusoak_" + name),
			Help:   &help,
			Type:   dto.MetricType_GAUGE.Enum(),
			Metric: metrics,
		})
	}
	family("run_info", "The run under way.",
		gauge(1, "scenario", l.scenario, "phase", state.Phase, "simulated", strconv.FormatBool(l.simulated)))
	family("elapsed_seconds", "Time since the run began.", gauge(state.Elapsed.Seconds()))
	family("planned_seconds", "The run's planned length; 0 when a job decides it.", gauge(state.Planned.Seconds()))
	family("repeat", "The repeat under way, from 1; 0 in a phase that runs once.", gauge(float64(state.Repeat)))
	family("processes", "Workers that have reached a GPU so far.", gauge(float64(state.Processes)))
	family("agent_processes", "Processes in an agent's tree; 0 when it is not running.", processes...)
	for _, readings := range byMetric(state.Readings) {
		var metrics []*dto.Metric
		for _, reading := range readings {
			metrics = append(metrics, gauge(reading.Value, "agent", reading.Agent))
		}
		family(gaugeName(readings[0].Metric), gaugeHelp(readings[0]), metrics...)
	}
}

// byMetric groups readings, in the order in which the metrics first come.
func byMetric(readings []harness.Reading) (groups [][]harness.Reading) {
	for _, reading := range readings {
		at := slices.IndexFunc(groups, func(group []harness.Reading) bool { return group[0].Metric == reading.Metric })
		if at < 0 {
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], reading)
	}
	return groups
}

// gaugeName ends in the metric's unit, as Prometheus's names do, unless it is a count.
func gaugeName(metric result.Metric) string {
	return strings.TrimSuffix("agent_"+string(metric)+"_"+string(metric.Unit()), "_count")
}

func gaugeHelp(reading harness.Reading) string {
	if reading.Metric == result.Memory {
		return "Resident and swapped memory of an agent's process tree."
	}
	return "The latest reading of an agent's " + reading.Noun + "."
}

// gauge makes one sample. Its labels are given as name, value, name, value.
func gauge(value float64, labels ...string) *dto.Metric {
	metric := &dto.Metric{Gauge: &dto.Gauge{Value: &value}}
	for i := 0; i < len(labels); i += 2 {
		metric.Label = append(metric.Label, &dto.LabelPair{Name: &labels[i], Value: new(reports.Plain(labels[i+1]))})
	}
	return metric
}
