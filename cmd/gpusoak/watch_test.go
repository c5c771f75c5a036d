package main_test

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

func watch(args ...string) *invocation {
	GinkgoHelper()
	return invoke(append([]string{"watch", "--duration", "14s", "--sample", "100ms"}, args...)...)
}

var _ = Describe("watch", Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}
	var liveAddress string

	BeforeAll(func() {
		for name, modes := range map[string][]string{
			"steady": {}, "sawtooth": {"sawtooth"}, "memory": {"memory"}, "fds": {"fds"}, "threads": {"threads"}, "zombies": {"zombies"},
			"forked memory": {"fork", "memory"}, "forked fds": {"fork", "fds"}, "forked threads": {"fork", "threads"},
			"daemon": {"daemon", "memory"}, "no terminal": {"terminal"},
		} {
			runs[name] = watch(append([]string{"--limit", "1Gi", "--", subject}, modes...)...)
		}
		runs["terminal"] = watch("--tty", "--", subject, "terminal")
		runs["accepted"] = invoke("run", scenario(`sample: 100ms
agents: [{name: known, command: [%q, memory]}]
phases: [{name: rest, duration: 14s}]
accept: [{check: leak, metric: memory, reason: reported upstream}]`, subject))

		runs["other checks"] = invoke("run", scenario("sample: 100ms\nphases: [{name: rest, duration: 14s}]\nchecks: [run-valid]"), "--", subject, "memory")

		address := freeAddress()
		runs["go heap"] = watch("--scrape", "http://"+address+"/metrics", "--pprof", "http://"+address+"/debug/pprof",
			"--", gpusoak, "sim-agent", "--warmup", "1s", "--listen", address, "--leak", "heap=2MiB/second", "--leak", "series=5/second")
		runs["wrong page"] = watch("--scrape", "http://"+freeAddress()+"/metrics", "--", subject)

		var answered atomic.Int32
		failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if answered.Add(1) > 10 {
				<-r.Context().Done()
				return
			}
			_, _ = io.WriteString(w, "up 1\n")
		}))
		DeferCleanup(failing.Close)
		runs["hung page"] = watch("--duration", "18s", "--scrape", failing.URL, "--", subject)

		runs["secret"] = launch(withEnv("CLOUD_API_TOKEN=inherited-sesame"), "run", scenario(`sample: 100ms
agents:
  - command: [sh, -c, 'echo "$DATABASE $CLOUD_API_TOKEN"; exec %s "$DATABASE" "$CLOUD_API_TOKEN"']
    env: {DATABASE: declared-sesame}
phases: [{name: rest, duration: 2s}]`, subject))

		liveAddress = freeAddress()
		runs["live"] = watch("--listen", liveAddress, "--name", `a "live" one`, "--", subject)
	})

	It("serves metrics and a provisional report while it runs, and keeps its directory to itself", func() {
		live := runs["live"]
		live.underWay()
		get := func(path string) string {
			response, err := http.Get("http://" + liveAddress + path)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			Expect(err).NotTo(HaveOccurred())
			return string(body)
		}
		Expect(get("/metrics")).To(MatchRegexp(`gpusoak_agent_memory_bytes\{agent="a \\"live\\" one"\} [1-9]`))
		Expect(get("/")).To(MatchRegexp(`(?i)provisional`))
		soFar := decode([]byte(get("/result.json")))
		Expect(soFar.Provisional).To(BeTrue())
		Expect(soFar.Verdict).To(Equal(result.Inconclusive))
		Expect(invoke("report", live.dir(), "--format", "json").printed().Provisional).To(BeTrue())
		Expect(invoke("watch", "--out", live.dir(), "--", subject).stderr()).To(ContainSubstring("in use by another run"))
		Expect(live.code()).To(Equal(0))
	})

	DescribeTable("passes, and says what that rules out", func(name string) {
		Expect(runs[name].code()).To(Equal(0))
		Expect(runs[name].result().finding("leak memory").RulesOut).To(BeNumerically(">", 0))
		Expect(runs[name].stdout()).To(ContainSubstring("no leak faster than"))
	}, Entry(nil, "steady"), Entry(nil, "sawtooth"), Entry(nil, "terminal"))

	DescribeTable("fails, and says where it grows", func(name, failure, where string) {
		Expect(runs[name].code()).To(Equal(1))
		Expect(runs[name].result().failures()).To(ContainElement(failure))
		Expect(runs[name].result().failures()).NotTo(ContainElement("agent-alive"))
		Expect(told(runs[name].result().finding(failure))).To(MatchRegexp(where))
	},
		Entry(nil, "memory", "leak memory", `the heap \(malloc\)`),
		Entry(nil, "fds", "leak fds", `/dev/null \+\d+`),
		Entry(nil, "threads", "leak threads", `leaks threads`),
		Entry(nil, "zombies", "leak children", `\d+ zombies`),
		Entry(nil, "forked memory", "leak memory", `processes that grew: PID \d+`),
		Entry(nil, "forked fds", "leak fds", `processes that grew: PID \d+`),
		Entry(nil, "forked threads", "leak threads", `processes that grew: PID \d+`),
		Entry(nil, "other checks", "leak memory", `the heap \(malloc\)`),
		Entry(nil, "daemon", "leak memory", `the heap \(malloc\)`),
		Entry(nil, "go heap", "leak memory", `in the Go heap.*functions whose Go heap grew most.*agent`),
		Entry(nil, "go heap", "leak series", `families that grew: sim_\w+ \+\d+.*labels that gained`),
	)

	It("measures the rate, and forecasts the limit from it", func() {
		const planted = 64 << 10 * 10 * 3600
		f := runs["memory"].result().finding("leak memory")
		Expect(f.PerHour.Value).To(BeNumerically("~", planted, 0.2*planted))
		Expect(f.Limit.Hours).To(BeNumerically("~", (1<<30-f.Level)/f.PerHour.Value, 0.01))
	})

	It("keeps two heap profiles", func() {
		runs["go heap"].code()
		Expect(os.ReadDir(filepath.Join(runs["go heap"].dir(), "profiles"))).To(HaveLen(2))
	})

	It("judges a stored run to the same result, and again under another budget", func() {
		stored := runs["memory"].result()
		again := invoke("report", runs["memory"].dir(), "--format", "json")
		Expect(again.printed()).To(Equal(stored))
		Expect(again.code()).To(Equal(1))
		Expect(invoke("report", runs["memory"].dir(), "--budget", "100GiB/h").code()).To(Equal(0))
	})

	It("stops early when the agent exits, and quotes its last words", func() {
		r := runs["no terminal"].result()
		Expect(r.failures()).To(ConsistOf("agent-alive"))
		Expect(r.finding("agent-alive").Summary).To(And(ContainSubstring("code 9"), ContainSubstring("this needs a terminal")))
		Expect(r.Run.Seconds).To(BeNumerically("<", 10))
	})

	It("fails a page that stops answering, and cannot judge one that never did", func() {
		Expect(runs["hung page"].result().finding("agent-alive")).To(HaveField("Summary", ContainSubstring("stopped answering")))
		Expect(runs["hung page"].code()).To(Equal(1))
		Expect(runs["wrong page"].result().finding("agent-alive")).To(HaveField("Summary", ContainSubstring("never answered")))
		Expect(runs["wrong page"].code()).To(Equal(3))
	})

	It("lets a flag say what inconclusive does to a build", func() {
		runs["wrong page"].code()
		Expect(invoke("report", runs["wrong page"].dir(), "--inconclusive", "fail").code()).To(Equal(1))
		Expect(invoke("report", runs["wrong page"].dir(), "--inconclusive", "pass").code()).To(Equal(0))
		Expect(invoke("report", runs["memory"].dir(), "--inconclusive", "pass").code()).To(Equal(1))
	})

	It("shows an accepted finding without failing", func() {
		Expect(runs["accepted"].code()).To(Equal(0))
		Expect(runs["accepted"].result().finding("leak memory")).To(And(HaveField("Verdict", result.Fail), HaveField("Accepted", "reported upstream")))
	})

	It("keeps the environment's secrets out of every file", func() {
		runs["secret"].code()
		dir := os.DirFS(runs["secret"].dir())
		var all string
		Expect(fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, _ error) error {
			data, _ := fs.ReadFile(dir, path)
			if filepath.Ext(entry.Name()) == ".zst" {
				unpacker, err := zstd.NewReader(nil)
				Expect(err).NotTo(HaveOccurred())
				data, err = unpacker.DecodeAll(data, nil)
				Expect(err).NotTo(HaveOccurred())
			}
			all += string(data)
			return nil
		})).To(Succeed())
		Expect(all).To(And(ContainSubstring("*** ***\n"), ContainSubstring(`subject *** ***"`), Not(ContainSubstring("sesame"))))
	})
})

var _ = Describe("watch, attached", Ordered, ContinueOnFailure, func() {
	var byPID, byPattern, restartedByPID, restartedByPattern *invocation

	BeforeAll(func() {
		tag := filepath.Base(scratch)
		byPID = watch("--pid", strconv.Itoa(background(subject, "memory").Command.Process.Pid))
		background(subject, "fds", "pair-"+tag)
		background(subject, "pair-"+tag)
		byPattern = watch("--match", "pair-"+tag)

		mortal := background(subject, "mortal-"+tag)
		restartedByPID = watch("--pid", strconv.Itoa(mortal.Command.Process.Pid))
		restartedByPattern = watch("--match", "mortal-"+tag)
		restartedByPID.underWay()
		restartedByPattern.underWay()
		Eventually(mortal.Kill().Exited).Should(BeClosed())
		successor := background(subject, "mortal-"+tag)
		DeferCleanup(func() { Expect(successor.Exited).NotTo(BeClosed(), "gpusoak ended a process that it did not start") })
	})

	It("watches a PID", func() {
		Expect(byPID.result().failures()).To(ConsistOf("leak memory"))
		Expect(byPID.result().Agents).To(ConsistOf(HaveField("Name", "subject")))
	})

	It("makes an agent of each match, and none of itself", func() {
		r := byPattern.result()
		Expect(r.Agents).To(HaveLen(2))
		Expect(r.failures()).To(ConsistOf("leak fds"))
		Expect(r.Agents).To(ContainElement(And(HaveField("Name", r.finding("leak fds").Subject), HaveField("Command", ContainSubstring("fds")))))
	})

	It("follows an agent across a restart, which fails agent-alive", func() {
		for _, run := range []*invocation{restartedByPID, restartedByPattern} {
			r := run.result()
			Expect(r.failures()).To(ConsistOf("agent-alive"))
			Expect(r.Complete).To(BeTrue())
			Expect(r.Agents).To(ConsistOf(HaveField("Restarts", 1)))
			Expect(r.finding("leak memory").Samples).To(BeNumerically(">", 80))
		}
	})
})
