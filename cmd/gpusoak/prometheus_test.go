package main_test

import (
	"encoding/pem"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// about gives the findings on one subject.
func (r judged) about(subject string) judged {
	isOther := func(f result.Finding) bool { return f.Subject != subject }
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), isOther)
	return r
}

// subjects are in the order of the findings.
func (r judged) subjects() (names []string) {
	for _, f := range r.Findings {
		names = append(names, f.Subject)
	}
	return slices.Compact(names)
}

func passesAlone() OmegaMatcher {
	return HaveField("Findings", ConsistOf(HaveField("Verdict", result.Pass)))
}

// loweredLimit is 2 GiB on the first day, and 512 MiB after it.
func loweredLimit(hour float64) float64 {
	if hour < 24 {
		return 2048
	}
	return 512
}

// writeCluster gives a server two days of a small cluster. Namespace prod has kube-state-metrics, and
// namespace bare has only cAdvisor.
func writeCluster(server *promServer, end time.Time) {
	GinkgoHelper()
	h := podHistory{end: end, step: time.Minute, points: 2*24*60 + 1, random: rand.New(rand.NewPCG(1, 2))}
	fellOnDayTwo := func(age float64) float64 { return loweredLimit(age) * 0.6 }
	for _, c := range []podContainer{
		{namespace: "prod", pod: "steady", name: "app", memory: level(300), limit: level(512)},
		{namespace: "prod", pod: "steady", name: "sidecar", memory: level(600)},
		{namespace: "prod", pod: "slow", name: "app", memory: growing(200, 2), limit: level(512)},
		{namespace: "prod", pod: "fast", name: "app", memory: growing(200, 20)},
		{namespace: "prod", pod: "looping", name: "app", memory: growing(400, 5), limit: level(1024), lifeHours: 7},
		{namespace: "prod", pod: "bursting", name: "app", memory: level(90), lifeHours: 20, killed: true},
		{namespace: "prod", pod: "resized", name: "app", memory: fellOnDayTwo, limit: loweredLimit},
		{namespace: "bare", pod: "steady", name: "app", memory: level(255), limit: level(256)},
		{namespace: "bare", pod: "looping", name: "app", memory: growing(400, 5), lifeHours: 7},
	} {
		more := h.kubeState(c)
		if c.namespace == "bare" {
			more = h.cadvisorSpecs(c)
		}
		Expect(server.write(slices.Concat(h.cadvisor(c), more)...)).To(Succeed())
	}
	wholePod := promLabels{"namespace": "prod", "pod": "slow", "id": "/kubepods/burstable/slow"}
	target := promLabels{"job": "api", "instance": "10.0.0.7:8000"}
	Expect(server.write(
		h.series(wholePod, "container_memory_working_set_bytes", growing(200*mebibyte, 2*mebibyte)),
		h.series(target, "process_resident_memory_bytes", growing(200*mebibyte, 3*mebibyte)),
		h.series(target.with("instance", "10.0.0.8:8000"), "process_resident_memory_bytes", level(200*mebibyte)),
		h.series(target, "up", level(1)),
		h.series(promLabels{"Hostname": "n1", "gpu": "0"}, "DCGM_FI_DEV_FB_USED", level(9000)),
		h.series(promLabels{"Hostname": "n2", "gpu": "0"}, "DCGM_FI_DEV_FB_USED", level(0)),
	)).To(Succeed())
}

var _ = Describe("analyze --prometheus", slow, Ordered, ContinueOnFailure, func() {
	var server *promServer
	analyzeAt := func(address string, args ...string) *invocation {
		GinkgoHelper()
		return invoke(append([]string{"analyze", "--prometheus", address, "--since", "2d"}, args...)...)
	}
	analyze := func(args ...string) judged {
		GinkgoHelper()
		return analyzeAt(server.url(), append(args, "--format", "json")...).printed()
	}

	BeforeAll(func() {
		if _, err := exec.LookPath("prometheus"); err != nil {
			lacks("prometheus, 2.33 or later")
		}
		var err error
		// So few samples are allowed that most requests must be split.
		server, err = startPrometheus(newDir(), freeAddress(), "--query.max-samples", "4000")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.stop)
		writeCluster(server, time.Now().Add(-time.Minute))
	})

	DescribeTable("says which pods leak, worst first, with their limits and restarts", func(args ...string) {
		r := analyze(args...)
		Expect(r.subjects()[:6]).To(Equal([]string{
			"bare/steady/app", "prod/bursting/app", "prod/slow/app", "prod/looping/app", "prod/fast/app",
			"bare/looping/app",
		}), r.GomegaString())
		Expect(r.about("bare/steady/app")).To(haveFinding(result.Fail, "agent-limit memory", "256 MiB limit"))
		Expect(r.about("prod/bursting/app")).To(haveFinding(result.Fail, "agent-limit memory", "of memory 2 times"))
		Expect(r.about("prod/slow/app").finding("leak memory").Limit.Hours).To(BeNumerically("~", 108, 2))
		for _, subject := range []string{"prod/looping/app", "bare/looping/app"} {
			Expect(r.about(subject).finding("leak memory").PerHour.Value).To(BeNumerically("~", 5<<20, 1<<18))
			Expect(r.Series).To(ContainElement(And(HaveField("Subject", subject), HaveField("Restarts", HaveLen(6)))))
		}
		for _, subject := range []string{"prod/steady/app", "prod/steady/sidecar", "prod/resized/app"} {
			Expect(r.about(subject)).To(passesAlone())
		}
		Expect(r.subjects()).To(HaveLen(9))
	},
		Entry("with no query"),
		Entry("beside the series of whole pods", "--query", "container_memory_working_set_bytes"),
		Entry("when the query drops the containers' IDs", "--query",
			`sum by (namespace, pod, container) (container_memory_working_set_bytes{container!=""})`),
	)

	It("gives a whole pod a limit only if all its containers have one", func() {
		r := analyze("--query", `sum by (pod) (container_memory_working_set_bytes{container!="",namespace="prod"})`)
		Expect(r.about("slow").finding("leak memory").Limit.Bytes).To(BeEquivalentTo(512 << 20))
		r = analyze("--query", `sum by (namespace, pod) (container_memory_working_set_bytes{container!=""})`)
		Expect(r.about("prod/steady")).To(passesAlone())
	})

	It("gets every point of more than the server gives at once, outside Kubernetes too", func() {
		const steps = 47 * 3600 / 10
		r := analyze("--query", "process_resident_memory_bytes", "--since", "47h", "--step", "10s")
		Expect(r.Sources[0].Samples).To(Equal(2 * (steps + 1)))
		Expect(r.subjects()).To(Equal([]string{"api (instance=10.0.0.7:8000)", "api (instance=10.0.0.8:8000)"}))
		Expect(r.Findings).To(HaveExactElements(HaveField("Verdict", result.Fail), HaveField("Verdict", result.Pass)))
	})

	It("passes a fleet's busy GPU beside a spare one, and no spare one alone", func() {
		r := analyze("--query", "max by (Hostname,gpu) (DCGM_FI_DEV_FB_USED)")
		Expect(r.Verdict).To(Equal(result.Pass))
		Expect(r.finding("leak gpu_memory").Level).To(BeEquivalentTo(9000 << 20))
		Expect(analyze("--query", `DCGM_FI_DEV_FB_USED{Hostname="n2"}`).Verdict).To(Equal(result.Inconclusive))
	})

	It("says how little of the time the server has", func() {
		r := analyze("--query", "process_resident_memory_bytes", "--since", "30d")
		Expect(r.Sources[0].Notes).To(ContainElement(MatchRegexp("has only (48 h|2 days) of that")))
	})

	DescribeTable("names the cause of an error", func(path, query, want string) {
		run := analyzeAt(server.url()+path, "--query", query)
		Expect(run.code()).To(Equal(2))
		Expect(run.stderr()).To(MatchRegexp(want))
	},
		Entry(nil, "", "no_such_bytes", "matches nothing.*no such metric"),
		Entry(nil, "", `process_resident_memory_bytes{job="apo"}`, "matches nothing.*has 2 series.*check the labels"),
		Entry(nil, "", "sum(", "refused the query.*parse error"),
		Entry(nil, "", "up", `no series to read among "up".*--column`),
		Entry(nil, "", "process_resident_memory_bytes / 1024", "has no unit: pass --unit"),
		Entry(nil, "/grafana", "up", "not Prometheus's API.*404"),
	)

	Describe("behind TLS and a login", func() {
		const secret = "s3cr3t-Value"
		var proxy *httptest.Server
		var authority string

		BeforeAll(func() {
			forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.address})
			proxy = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				user, password, _ := r.BasicAuth()
				known := r.Header.Get("Authorization") == "Bearer "+secret || user == "ada" && password == secret
				if !known || r.Header.Get("X-Scope-OrgID") != "team" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				http.StripPrefix("/prom", forward).ServeHTTP(w, r)
			}))
			proxy.Config.ErrorLog = log.New(GinkgoWriter, "", 0)
			proxy.StartTLS()
			DeferCleanup(proxy.Close)
			certificate := &pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}
			authority = writeFile("ca.pem", string(pem.EncodeToMemory(certificate)))
		})

		It("logs in with a token or a password, and prints neither", func() {
			file := writeFile("secret", secret+"\n")
			address := proxy.URL + "/prom/"
			common := []string{"--ca-file", authority, "--header", "X-Scope-OrgID: team", "--format", "json",
				"--query", "process_resident_memory_bytes"}
			for _, run := range []*invocation{
				analyzeAt(address, append(common, "--bearer-token-file", file)...),
				analyzeAt(address, append(common, "--username", "ada", "--password-file", file)...),
				analyzeAt(strings.Replace(address, "//", "//ada:"+secret+"@", 1), common...),
			} {
				Expect(run.code()).To(Equal(1))
				Expect(run.stdout() + run.stderr()).NotTo(ContainSubstring(secret))
			}
		})

		It("names the flag that is missing", func() {
			Expect(analyzeAt(proxy.URL).stderr()).To(ContainSubstring("--ca-file"))
			Expect(analyzeAt(proxy.URL, "--ca-file", authority).stderr()).To(MatchRegexp("401.*--bearer-token-file"))
		})
	})
})

var _ = DescribeTable("analyze --prometheus is refused", func(want string, args ...string) {
	run := invoke(append([]string{"analyze"}, args...)...)
	Expect(run.code()).To(Equal(2))
	Expect(run.stderr()).To(MatchRegexp(want))
},
	Entry(nil, "such as http://", "--prometheus", "localhost:9090"),
	Entry(nil, "takes no files", "--prometheus", "http://127.0.0.1:1", "up"),
	Entry(nil, "--interval is for files", "--prometheus", "http://127.0.0.1:1", "--interval", "1m"),
	Entry(nil, "--since needs --prometheus", "--since", "1d", "log.txt"),
	Entry(nil, "shorter than one step", "--prometheus", "http://127.0.0.1:1", "--since", "10s"),
	Entry(nil, "limit of 1000000 steps", "--prometheus", "http://127.0.0.1:1", "--since", "30d", "--step", "1s"),
)

var _ = It("says that a Prometheus server is down", func() {
	run := invoke("analyze", "--prometheus", "http://"+freeAddress())
	Expect(run.code()).To(Equal(2))
	Expect(run.stderr()).To(MatchRegexp("cannot reach the server.*connection refused"))
})
