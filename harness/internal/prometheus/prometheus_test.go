package prometheus

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/httpauth"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// The specs of cmd/gpusoak use a real server. These have what it cannot be made to do.
func TestPrometheus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "prometheus")
}

var _ = DescribeTable("the metric that a query keeps the unit of", func(query, want string) {
	Expect(soleMetric(query)).To(Equal(want))
},
	Entry(nil, `rss_bytes{job="a/b}", x=~'(c|d)'}`, "rss_bytes"),
	Entry(nil, `sum by (pod) (max_over_time(ns:rss:sum{a="b"}[5m]))`, "ns:rss:sum"),
	Entry(nil, `MAX(rss_bytes) WITHOUT (id)`, "rss_bytes"),
	Entry(nil, `sum(rss_bytes) / 1024`, ""),
	Entry(nil, `rss_bytes/1024`, ""),
	Entry(nil, `-rss_bytes`, ""),
	Entry(nil, `count(rss_bytes)`, ""),
	Entry(nil, `sum_over_time(rss_bytes[1h])`, ""),
	Entry(nil, `deriv(rss_bytes[1h])`, ""),
	Entry(nil, `rss_bytes or heap_bytes`, ""),
	Entry(nil, `{job="api"}`, ""),
)

var _ = Describe("the points of an answer", func() {
	It("are those that were sent, whatever their gaps and digits", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			var sent []formats.Sample
			var pairs []string
			seconds := 1.7e9
			for range random.IntN(40) {
				seconds += []float64{30, 30, 30, 60, 0.5}[random.IntN(5)]
				value := []float64{0, 4096, 1.25, -3, 1e21, 9007199254740992, math.Inf(1)}[random.IntN(7)]
				sent = append(sent, formats.Sample{Seconds: seconds, Value: value})
				format := []string{`[%.1f,"%.2f"]`, `[ %v, "%v" ]`}[random.IntN(2)]
				pairs = append(pairs, fmt.Sprintf(format, seconds, value))
			}
			var p points
			Expect(p.UnmarshalJSON([]byte("[" + strings.Join(pairs, ",") + "]"))).To(Succeed())
			Expect(p.samples()).To(HaveExactElements(sent))
		}
	})

	It("are found however the JSON is laid out, and whatever its labels hold", func() {
		sent, err := readBody(strings.NewReader(`{"status":"success","data":{"result":[` +
			`{"metric":{"a":"},\"values\":[[9,\"9\"]]}"},"values":[[1,"1"]]},` +
			`{ "values" : [ [2, "2"] ], "metric": {} },{"metric":{},"values":[[3,"3"]]}]}}`))
		Expect(err).NotTo(HaveOccurred())
		a, err := sent.parse()
		Expect(err).NotTo(HaveOccurred())
		Expect(a.Data.Result).To(HaveLen(3))
		Expect(a.Data.Result[0].Labels["a"]).To(Equal(`},"values":[[9,"9"]]}`))
		for i, s := range a.Data.Result {
			Expect(s.Values.samples()).To(Equal([]formats.Sample{{Seconds: float64(i + 1), Value: float64(i + 1)}}))
		}
	})

	It("are refused if one is no number", func() {
		var p points
		Expect(p.UnmarshalJSON([]byte(`[[1700000000,""]]`))).To(MatchError(errNotSamples))
	})
})

var _ = It("selects a thousand pods in URLs that a proxy accepts", func() {
	var subjects []*podFacts
	for i := range 1000 {
		subjects = append(subjects, &podFacts{where: container{pod: fmt.Sprintf(`web.%d-7d9c6b5f4-x2x9z`, i)}})
	}
	batches := podMatchers(subjects, podNameBytes)
	Expect(strings.Count(strings.Join(batches, ""), `web\\.`)).To(Equal(1000))
	for _, batch := range batches {
		Expect(len(url.QueryEscape(batch))).To(BeNumerically("<", 7500))
	}
})

var _ = Describe("a server that", func() {
	fetch := func(status int, body string) (*History, error) {
		GinkgoHelper()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		DeferCleanup(server.Close)
		client, err := NewClient(server.URL, httpauth.Config{}, nil)
		Expect(err).NotTo(HaveOccurred())
		window, err := NewWindow(time.Unix(1700000060, 0), time.Minute, 0)
		Expect(err).NotTo(HaveOccurred())
		return client.Fetch(context.Background(), Request{Query: "rss_bytes", Window: window})
	}

	It("warns gives a partial history", func() {
		h, err := fetch(http.StatusOK, `{"status":"success","warnings":["store 3 is down"],`+
			`"data":{"result":[{"metric":{},"values":[[1700000000,"1"]]}]}}`)
		Expect(err).NotTo(HaveOccurred())
		Expect(h.Partial).To(BeTrue())
		Expect(h.Notes).To(ContainElement(HaveSuffix("store 3 is down")))
	})

	DescribeTable("answers badly is an error", func(status int, body, want string) {
		_, err := fetch(status, body)
		Expect(err).To(MatchError(MatchRegexp(want)))
	},
		Entry(nil, http.StatusOK, "<html>Sign in</html>", "not Prometheus's API.*Sign in"),
		Entry(nil, http.StatusOK, `{"status":"success","data":{"result":[{"metric":{},"values":[[17`, "cannot read"),
		Entry(nil, http.StatusServiceUnavailable, "Service Unavailable", "answered 503"),
		Entry(nil, http.StatusBadRequest, "Client sent an HTTP request to an HTTPS server.", "may need https://"),
		Entry(nil, http.StatusTooManyRequests, "slow down", "answered 429.*slow down"),
		Entry(nil, http.StatusServiceUnavailable, `{"status":"error","errorType":"timeout","error":"timed out"}`,
			"gave up: timed out.*narrow"),
	)
})

var _ = Describe("a header", func() {
	It("follows a redirect within the server, and not to another", func() {
		got := make(chan string, 2)
		other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			got <- r.Header.Get("X-Api-Key")
		}))
		DeferCleanup(other.Close)
		routes := http.NewServeMux()
		routes.Handle("/", http.RedirectHandler("/moved", http.StatusFound))
		routes.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
			got <- r.Header.Get("X-Api-Key")
			http.Redirect(w, r, other.URL, http.StatusFound)
		})
		first := httptest.NewServer(routes)
		DeferCleanup(first.Close)

		client, err := NewClient(first.URL, httpauth.Config{}, []string{"X-Api-Key: s3cret"})
		Expect(err).NotTo(HaveOccurred())
		_, err = client.queryAt(context.Background(), "up", 0)
		Expect(err).To(MatchError(ContainSubstring("not Prometheus's API")))
		Expect(got).To(Receive(Equal("s3cret")))
		Expect(got).To(Receive(BeEmpty()))
	})

	It("may name the host", func() {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Host)
		}))
		DeferCleanup(server.Close)
		client, err := NewClient(server.URL, httpauth.Config{}, []string{"Host: metrics.example"})
		Expect(err).NotTo(HaveOccurred())
		_, err = client.queryAt(context.Background(), "up", 0)
		Expect(err).To(MatchError(ContainSubstring("metrics.example")))
	})

	DescribeTable("that cannot be sent is refused, and not quoted", func(line string) {
		_, err := NewClient("http://127.0.0.1:1", httpauth.Config{}, []string{line})
		Expect(err).To(MatchError(And(HavePrefix("--header needs"), Not(ContainSubstring("s3cret")))))
	},
		Entry(nil, "s3cret"),
		Entry(nil, "Bearer s3cret: x"),
		Entry(nil, "X-Api-Key: s3cret\nmore"),
	)
})

var _ = DescribeTable("the kills in a count of restarts", func(isYoung bool, counts, want []float64) {
	var samples []formats.Sample
	for i, count := range counts {
		samples = append(samples, formats.Sample{Seconds: float64(i), Value: count})
	}
	Expect(killTimes(samples, isYoung)).To(Equal(want))
},
	Entry("are not those before the window", false, []float64{2, 2, 2}, nil),
	Entry("are not other ends", false, []float64{2, -3, -4}, nil),
	Entry("are rises", false, []float64{0, 1, 1, -2, 3}, []float64{1, 4}),
	Entry("include those of a pod that was made again", false, []float64{-5, 1, 1}, []float64{1}),
	Entry("include the first of a new pod", true, []float64{2, 2, 2}, []float64{0}),
)
