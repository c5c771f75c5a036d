package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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
