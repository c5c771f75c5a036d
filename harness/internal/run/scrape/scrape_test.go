package scrape

import (
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
)

func TestScrape(t *testing.T) { bubble.RunSpecs(t, "scrape") }

const agent = "http://localhost:9400"

// pipes is a listener in memory, as a bubble cannot wait on a socket.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	p <- theirs
	return ours, nil
}

// serve gives a client for which handler answers at every address.
func serve(target Target, handler http.HandlerFunc) (client *Client, stop func() error) {
	listener := make(pipes)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }() // it ends with the server
	client, err := NewClient(target)
	Expect(err).NotTo(HaveOccurred())
	client.http.Transport = &http.Transport{DialContext: listener.dial}
	return client, server.Close
}

func get(handler http.HandlerFunc) (Answer, error) { return getAs(Target{}, handler) }

func getAs(target Target, handler http.HandlerFunc) (Answer, error) {
	client, stop := serve(target, handler)
	defer func() { Expect(stop()).To(Succeed()) }()
	return client.Get(context.Background(), agent+"/metrics?key=opensesame")
}

var hoard []byte

//go:noinline
func fillHoard() { hoard = make([]byte, 16<<20) }

var _ = Describe("the client", func() {
	bubble.It("gives up after ten seconds on a page that hangs, and leaves the address out", func() {
		Expect(get(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })).Error().
			To(MatchError("no whole answer in 10s"))
		Expect(bubble.Now()).To(Equal(10.0))
	})

	bubble.It("gives up after ten seconds on a page that drips", func() {
		Expect(get(func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, "a 1\n") // the context ends with the connection
				w.(http.Flusher).Flush()
				select {
				case <-r.Context().Done():
				case <-time.After(300 * time.Millisecond):
				}
			}
		})).Error().To(MatchError("no whole answer in 10s"))
		Expect(bubble.Now()).To(Equal(10.0))
	})

	bubble.It("waits as long as it is told to, and tells the page so", func() {
		Expect(getAs(Target{Timeout: 30 * time.Second}, func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(29 * time.Second)
			_, _ = io.WriteString(w, r.Header.Get("X-Prometheus-Scrape-Timeout-Seconds")) // the body is checked
		})).To(HaveField("Body", BeEquivalentTo("30")))
	})

	bubble.It("asks for OpenMetrics and gzip, as Prometheus does", func() {
		Expect(get(func(w http.ResponseWriter, r *http.Request) {
			format, _, _ := strings.Cut(r.Header.Get("Accept"), ";")
			w.Header().Set("Content-Type", format)
			w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
			packed := gzip.NewWriter(w)
			defer packed.Close()
			_, _ = io.WriteString(packed, "# EOF\n") // the body is checked
		})).To(Equal(Answer{Body: []byte("# EOF\n"), ContentType: "application/openmetrics-text"}))
	})

	bubble.It("gives up on a page that floods it", func() {
		Expect(get(func(w http.ResponseWriter, _ *http.Request) {
			chunk := []byte(strings.Repeat("a 1\n", 1<<16))
			for {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		})).Error().To(MatchError("the page is over 64 MiB"))
	})

	bubble.It("follows no redirect to another server", func() {
		Expect(get(func(w http.ResponseWriter, r *http.Request) {
			if r.Host == "localhost:9400" {
				http.Redirect(w, r, "http://localhost:9401/", http.StatusFound)
			}
		})).Error().To(MatchError(HavePrefix("HTTP status 302; it redirects to localhost:9401")))
	})

	DescribeTable("names the function that holds heap", func(path string) {
		bubble.Run(func() {
			fillHoard()
			routes := http.NewServeMux()
			routes.HandleFunc("/debug/pprof/", pprof.Index)
			client, stop := serve(Target{}, routes.ServeHTTP)
			heap, err := client.Heap(context.Background(), agent+path)
			Expect(stop()).To(Succeed())
			Expect(err).NotTo(HaveOccurred())
			Expect(heap.Functions).To(HaveKeyWithValue(HaveSuffix(".fillHoard"), BeNumerically(">=", 16<<20)))
			runtime.KeepAlive(hoard)
		})
	}, Entry(nil, ""), Entry(nil, "/debug/pprof/"), Entry(nil, "/debug/pprof/heap"))
})
