package scrape

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	plain = "text/plain; version=0.0.4"
	open  = "application/openmetrics-text; version=1.0.0; charset=utf-8"
)

// example is a page, with its number of series or the cause for which it is refused.
type example struct {
	contentType, body string
	series            int
	refusal           string
}

// examples get the same answer from every Prometheus.
var examples = []example{
	{plain, `a{re="\d+\"\\"} 1` + "\n", 1, ""},
	{plain, "a{x=\"two\nlines\"} 1\n", 1, ""},
	{plain, "# HELP a one\n# TYPE a gauge\na{x=\"1\"} 1\nb 1\n# HELP a two\n# TYPE a counter\na{x=\"2\"} 1\n", 3, ""},
	{plain, "a 1\n# TYPE a gauge\na 2\n", 2, ""},
	{plain, "\n#\n#x\n# HELP\n# HELP a\n# HELP a \\d\n# UNIT a x\n# EOF\n\na 1", 1, ""},
	{plain, "a { x = \"1\" y=\"2\" , }\t+Inf  1700000000000 \nb{}NaN\nc:d -1.5e3\n", 3, ""},
	{plain, "# TYPE h histogram\nh_bucket{le=\"many\"} -1\nh 2\n", 2, ""},
	{"text/plain; charset=utf-8", "", 0, ""},
	{open, "# TYPE a_seconds counter\n# UNIT a_seconds seconds\na_seconds_total 1 # {id=\"}\"} 0.5 1.7e9\n" +
		"a_seconds_created 1.7e9\n# EOF\n", 2, ""},
	{open, "# TYPE a counter\na_total{v=\"1 # {\"} 1 1.7e9 # {} 1\n# TYPE b stateset\nb{b=\"on\"} 1\n# EOF", 2, ""},
	{open, "# EOF\n", 0, ""},

	{plain, "<html>\n", 0, "line 1: it does not begin with a metric's name"},
	{plain, "\ufeffa 1\n", 0, "does not begin with a metric's name"},
	{plain, "a 1\nb 2\r\n", 0, "line 2: it ends with a carriage return"},
	{plain, "a 1\nb{x=\"cut", 0, `line 2: the value of label "x" is not between quotes`},
	{plain, "a{x=1} 1\n", 0, "not between quotes"},
	{plain, "a{x-y=\"1\"} 1\n", 0, `not of the form name="value"`},
	{plain, "a{x=\"1\",x=\"2\"} 1\n", 0, `"x" is there twice`},
	{plain, "a{x=\"\xff\"} 1\n", 0, "not UTF-8"},
	{plain, "# HELP a \xff\n", 0, "not UTF-8"},
	{plain, "# TYPE a gague\n", 0, `"gague" is not a metric type`},
	{plain, "a\n", 0, "not a number"},
	{plain, "a N/A\n", 0, "not a number"},
	{plain, "a 0x1p4\n", 0, "not a number"},
	{plain, "a.b 1\n", 0, "not a number"},
	{plain, "a 1 1.5\n", 0, "not a time"},
	{plain, "a 1 2 3\n", 0, "more after the value"},
	{plain, "a 1 # {id=\"1\"} 1\n# EOF\n", 0, "needs the Content-Type application/openmetrics-text"},
	{open, "a 1\n", 0, "does not end with # EOF"},
	{open, "a 1\n# EOF\nb 1\n# EOF\n", 0, "line 2: OpenMetrics has no comments"},
	{open, "a 1\n\n# EOF\n", 0, "line 2"},
	{open, "# UNIT a seconds\n# EOF\n", 0, "does not end with its unit"},
	{open, "a 1 # {id=\"1\"}\n# EOF\n", 0, "not a number"},
}

// newerExamples need Prometheus 3, and the last of them its fallback_scrape_protocol.
var newerExamples = []example{
	{plain, "# TYPE \"gpu.température\" gauge\n{\"gpu.température\",\"k8s.pod\"=\"é\"} 1\n" +
		"{x=\"1\",\"a.b\"} 2\n", 2, ""},
	{plain, "{x=\"1\"} 1\n", 0, "does not begin with a metric's name"},
	{plain, "a{\"b\"} 1\n", 0, "not of the form"},
	{"text/html", "a 1\n", 1, ""},
	{"", "a 1 # {} 1\n# EOF\n", 1, ""},
}

var _ = Describe("the text of a page", func() {
	for _, e := range append(examples, newerExamples...) {
		It(fmt.Sprintf("is read as Prometheus reads it: %q", e.body), func() {
			page, err := Parse(Answer{Body: []byte(e.body), ContentType: e.contentType})
			if e.refusal != "" {
				Expect(err).To(MatchError(And(ContainSubstring("not Prometheus text"), ContainSubstring(e.refusal))))
				return
			}
			Expect(page.Series(), err).To(Equal(e.series))
		})
	}

	It("gives names and labels without their escapes, and keeps those that are unknown", func() {
		page, err := Parse(Answer{Body: []byte(`{"gpu.used","gpu.id"="\d\\\"\n"} 7 1700000000000`)})
		Expect(page.ByGPU("gpu.used", "gpu.id"), err).To(Equal(map[string]float64{"\\d\\\"\n": 7}))
	})

	It("is accepted or refused as a real Prometheus does", Label("slow"), func() {
		exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			i, _ := strconv.Atoi(filepath.Base(r.URL.Path)) // the paths are ours
			w.Header().Set("Content-Type", examples[i].contentType)
			_, _ = io.WriteString(w, examples[i].body) // Prometheus says if it is cut short
		}))
		DeferCleanup(exporter.Close)
		config := "scrape_configs:\n- job_name: examples\n  scrape_interval: 500ms\n  static_configs:\n"
		wanted := map[string]string{}
		for i, e := range examples {
			config += fmt.Sprintf("  - {targets: [%q], labels: {__metrics_path__: /%d, example: %q}}\n",
				exporter.Listener.Addr(), i, strconv.Quote(e.body))
			if e.refusal == "" {
				wanted[strconv.Quote(e.body)] = strconv.Itoa(e.series)
			}
		}
		server := startPrometheus(config)
		Eventually(queryByExample, time.Minute, 200*time.Millisecond).WithArguments(server, "up").
			Should(HaveLen(len(examples)))
		Eventually(queryByExample, 10*time.Second).WithArguments(server, "scrape_samples_scraped and up == 1").
			Should(Equal(wanted))
	})
})

// startPrometheus gives the URL of a server on loopback.
func startPrometheus(config string) string {
	if _, err := exec.LookPath("prometheus"); err != nil && os.Getenv("GPUSOAK_CI") != "1" {
		Skip("this machine lacks prometheus")
	}
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600)).To(Succeed())
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	Expect(free.Close()).To(Succeed())
	server := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address="+free.Addr().String())
	server.Dir = dir
	server.Stderr = GinkgoWriter
	Expect(server.Start()).To(Succeed())
	DeferCleanup(func() {
		Expect(server.Process.Kill()).To(Succeed())
		_ = server.Wait() // it was killed
	})
	return "http://" + free.Addr().String()
}

func queryByExample(server, query string) (map[string]string, error) {
	response, err := http.Get(server + "/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Result []struct {
				Metric struct{ Example string }
				Value  [2]json.Number
			}
		}
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	values := map[string]string{}
	for _, found := range answer.Data.Result {
		values[found.Metric.Example] = found.Value[1].String()
	}
	return values, err
}
