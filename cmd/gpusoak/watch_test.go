package main_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a watch of a program that it launches", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		runs["alone"] = watch("--name", hostileName, "--agent-version", "1.1", "--limit", "1Gi",
			"--", subject, "memory", "fds", "threads", "zombies")
		runs["mappings"] = watch("--", subject, "mappings")
		runs["forked"] = watch("--", subject, "fork", "memory", "fds", "threads")
		runs["daemon"] = watch("--", subject, "daemon", "memory")
		runs["terminal"] = watch("--tty", "--", subject, "terminal")
		runs["accepted"] = invoke("run", scenario(`sample: 100ms
phases: [{name: rest, duration: 10s}]
checks: [run-valid]
accept: [{check: leak, metric: memory, reason: reported upstream}]`), "--", subject, "memory")

		address := freeAddress()
		runs["go heap"] = watch("--scrape", "http://"+address+"/metrics", "--pprof", "http://"+address+"/debug/pprof",
			"--", gpusoak, "sim-agent", "--warmup", "1s", "--listen", address,
			"--leak", "heap=2MiB/second", "--leak", "series=5/second")
	})

	const inAChild = `processes that grew: PID \d+`
	DescribeTable("records what grows, and where", func(name, failure, where string) {
		Expect(runs[name].code()).To(Equal(1))
		r := runs[name].result()
		Expect(r).To(haveFinding(result.Fail, failure, where))
		Expect(r.failedChecks()).To(ConsistOf("leak"))
	},
		Entry(nil, "alone", "leak memory", `the heap \(malloc\)`),
		Entry(nil, "alone", "leak fds", `/dev/null \+\d+`),
		Entry(nil, "alone", "leak threads", `leaks threads`),
		Entry(nil, "alone", "leak children", `\d+ zombies`),
		Entry(nil, "mappings", "leak mappings", `leaks mappings`),
		Entry(nil, "forked", "leak memory", inAChild),
		Entry(nil, "forked", "leak fds", inAChild),
		Entry(nil, "forked", "leak threads", inAChild),
		Entry(nil, "daemon", "leak memory", `the heap \(malloc\)`),
		Entry(nil, "go heap", "leak memory", `in the Go heap.*functions whose Go heap grew most.*agent`),
		Entry(nil, "go heap", "leak series", `families that grew: sim_\w+ \+\d+.*labels that gained`),
	)

	It("keeps two heap profiles", func() {
		runs["go heap"].code()
		Expect(os.ReadDir(filepath.Join(runs["go heap"].dir(), "profiles"))).To(HaveLen(2))
	})

	It("saves the result that its record gives again", func() {
		saved := runs["alone"].result()
		Expect(report(runs["alone"].dir())).To(Equal(saved))
	})

	It("records the agent's name, version and limit, and keeps the name out of the terminal and of paths", func() {
		r := runs["alone"].result()
		Expect(r.Agents).To(ConsistOf(And(HaveField("Name", hostileName), HaveField("Version", "1.1"))))
		Expect(r.finding("leak memory").Limit).To(HaveField("Bytes", float64(1<<30)))
		Expect(runs["alone"].stderr()).NotTo(ContainSubstring("\x1b"))
		Expect(os.ReadDir(filepath.Join(runs["alone"].dir(), "logs"))).To(HaveLen(1))
	})

	It("gives it a terminal on request", func() {
		Expect(runs["terminal"].code()).To(Equal(0))
	})

	It("judges it though the scenario lists other checks, and records what the scenario accepts", func() {
		Expect(runs["accepted"].code()).To(Equal(0))
		f := runs["accepted"].result().finding("leak memory")
		Expect(f).To(And(HaveField("Verdict", result.Fail), HaveField("Accepted", "reported upstream")))
	})
})

var _ = Describe("a watch", slow, func() {
	It("stops early when the agent exits, and records its last output", func() {
		run := keepWatching("--", subject, "terminal")
		Expect(run.code()).To(Equal(1))
		Expect(run.result()).To(haveFinding(result.Fail, "agent-alive", "code 9.*this needs a terminal"))
	})

	It("serves metrics and a provisional report while it runs, and keeps its directory to itself", func() {
		address := freeAddress()
		run := keepWatching("--listen", address, "--name", `a "live" one`, "--", subject)
		run.underWay()
		get := func(path string) string {
			response, err := http.Get("http://" + address + path)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			Expect(err).NotTo(HaveOccurred())
			return string(body)
		}
		const memory = `gpusoak_agent_memory_bytes\{agent="a \\"live\\" one"\} [1-9]`
		Eventually(get).WithArguments("/metrics").Should(MatchRegexp(memory))
		parser := expfmt.NewTextParser(model.LegacyValidation)
		Expect(parser.TextToMetricFamilies(strings.NewReader(get("/metrics")))).To(HaveKey("gpusoak_run_info"))
		Expect(get("/")).To(MatchRegexp(`(?i)provisional`))
		soFar := decode([]byte(get("/result.json")))
		Expect(soFar.Provisional).To(BeTrue())
		Expect(soFar.Verdict).To(Equal(result.Inconclusive))

		Expect(report(run.dir()).Provisional).To(BeTrue())
		second := invoke("watch", "--out", run.dir(), "--", subject)
		Expect(second.stderr()).To(ContainSubstring("in use by another run"))
		Expect(run.stop().Provisional).To(BeFalse())
	})

	It("keeps the environment's secrets out of every file", func() {
		run := launch(withEnv("CLOUD_API_TOKEN=inherited-sesame"), "run", scenario(`sample: 100ms
agents:
  - command: [sh, -c, 'echo "$DATABASE $CLOUD_API_TOKEN"; exec %s "$DATABASE" "$CLOUD_API_TOKEN"']
    env: {DATABASE: declared-sesame}
phases: [{name: rest, duration: 10m}]`, subject))
		dir := run.dir()
		readAll := func() (string, error) {
			var all strings.Builder
			err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := readPlain(path)
				all.Write(data)
				return err
			})
			return all.String(), err
		}
		await(run, readAll, And(ContainSubstring("*** ***\n"), ContainSubstring(`subject *** ***"`)))
		run.stop()
		Expect(readAll()).NotTo(ContainSubstring("sesame"))
	})
})

var _ = Describe("a watch of a program that is running", slow, Ordered, ContinueOnFailure, func() {
	var byPID, byPattern, restartedByPID, restartedByPattern *invocation
	var mortal *gexec.Session
	var mortalTag string

	BeforeAll(func() {
		// No other process has these in its command line.
		pairTag := "pair-" + filepath.Base(scratch)
		mortalTag = "mortal-" + filepath.Base(scratch)

		byPID = keepWatching("--pid", pidOf(background(subject, "memory")))
		background(subject, "fds", pairTag)
		background(subject, pairTag)
		byPattern = keepWatching("--match", pairTag)
		mortal = background(subject, mortalTag)
		restartedByPID = keepWatching("--pid", pidOf(mortal))
		restartedByPattern = keepWatching("--match", mortalTag)
	})

	It("follows it across a restart, and leaves it running", func() {
		runs := []*invocation{restartedByPID, restartedByPattern}
		for _, run := range runs {
			run.underWay()
		}
		Eventually(mortal.Kill().Exited).Should(BeClosed())
		successor := background(subject, mortalTag)
		for _, run := range runs {
			run.until(haveEvent("agent-restarted", "PID "+pidOf(successor)))
			r := run.stop()
			Expect(r.failedChecks()).To(ConsistOf("agent-alive"))
			Expect(r.Agents).To(ConsistOf(HaveField("Restarts", 1)))
		}
		Expect(successor.Exited).NotTo(BeClosed())
	})

	It("samples a PID", func() {
		r := byPID.until(haveFinding(result.Fail, "leak memory", ""))
		Expect(r.Agents).To(ConsistOf(HaveField("Name", "subject")))
	})

	It("makes an agent of each match, and none of itself", func() {
		r := byPattern.until(haveFinding(result.Fail, "leak fds", ""))
		Expect(r.Agents).To(HaveLen(2))
		Expect(r.Agents).To(ContainElement(And(
			HaveField("Name", r.finding("leak fds").Subject),
			HaveField("Command", ContainSubstring("fds")),
		)))
	})
})
