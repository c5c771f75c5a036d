package scrape_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
)

var _ = Describe("a page", func() {
	It("is counted as Prometheus stores it, though it repeats a TYPE line", func() {
		page, err := scrape.Parse([]byte(`# TYPE used gauge
used{pid="7",gpu="0"} 100
# TYPE used gauge
used{pid="7",gpu="1"} 50
used{pid="8",gpu="0"} NaN
used{pid="all",gpu="0"} 1
# TYPE wait histogram
wait_bucket{le="+Inf"} 1
wait_count 1
go_memstats_heap_inuse_bytes 2e6
go_memstats_sys_bytes 9e6
go_memstats_heap_released_bytes 1e6`))
		Expect(err).NotTo(HaveOccurred())
		Expect(page.Series()).To(Equal(9))
		Expect(page.Families()).To(HaveKeyWithValue("used", int64(4)))
		Expect(page.Labels()).To(Equal(map[string]int64{"pid": 3, "gpu": 2, "le": 1}))
		Expect(page.ByPID("used", "pid")).To(Equal(map[uint32]float64{7: 150}))
		heap, held := page.Heap()
		Expect([]int64{heap, held}).To(Equal([]int64{2e6, 8e6}))
	})

	It("that is something else is an error, not zero series", func() {
		Expect(scrape.Parse([]byte("<html><body>hello</body></html>"))).Error().To(MatchError(ContainSubstring("not Prometheus text")))
	})
})

var hoard []byte

//go:noinline
func fillHoard() { hoard = make([]byte, 16<<20) }

var _ = Describe("the client", func() {
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		DeferCleanup(server.Close)
		return server.URL
	}

	It("gives up on a page that never ends", func(ctx SpecContext) {
		address := serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for chunk := []byte(strings.Repeat("a 1\n", 1<<16)); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		}))
		Expect(scrape.NewClient().Get(ctx, address)).Error().To(MatchError(MatchRegexp("over 64 MiB|no whole answer")))
	})

	It("follows no redirect to another server", func(ctx SpecContext) {
		other := serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		Expect(scrape.NewClient().Get(ctx, serve(http.RedirectHandler(other, http.StatusFound)))).Error().To(MatchError("HTTP status 302"))
	})

	DescribeTable("names the function that holds heap", func(ctx SpecContext, path string) {
		fillHoard()
		routes := http.NewServeMux()
		routes.HandleFunc("/debug/pprof/", pprof.Index)
		heap, err := scrape.NewClient().Heap(ctx, serve(routes)+path)
		Expect(err).NotTo(HaveOccurred())
		Expect(heap.Functions).To(HaveKeyWithValue(HaveSuffix(".fillHoard"), BeNumerically(">=", 16<<20)))
		runtime.KeepAlive(hoard)
	}, Entry(nil, ""), Entry(nil, "/debug/pprof/"), Entry(nil, "/debug/pprof/heap"))
})
