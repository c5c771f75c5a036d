package main_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

func simulate(name string, args ...string) *invocation {
	GinkgoHelper()
	return invoke(append([]string{"run", name, "--driver", "sim"}, args...)...)
}

// soakPlanted runs agent-leak on an agent with these leaks. Fitted to a minute,
// its rests would end about when NVML's utilization falls and the agent gives
// back what it held under load, so they are doubled.
func soakPlanted(seed string, leaks ...string) *invocation {
	GinkgoHelper()
	before, after, found := strings.Cut(must(gpusoak, "show", "agent-leak"), "rest: 4s")
	Expect(found).To(BeTrue())
	address := freeAddress()
	args := []string{"--runtime", "process", "--duration", "60s", "--seed", seed, "--scrape", "http://" + address + "/metrics",
		"--", gpusoak, "sim-agent", "--listen", address, "--seed", seed}
	for _, leak := range leaks {
		args = append(args, "--leak", leak)
	}
	return simulate(writeFile("agent-leak.yaml", before+"rest: 8s"+after), args...)
}

var _ = Describe("a soak on the simulated driver", alone, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		runs["demo"] = invoke("demo", "--driver", "sim", "--runtime", "process")
		runs["healthy"] = soakPlanted("1")
		runs["time"] = soakPlanted("2", "memory=400KiB/second")
		runs["load"] = soakPlanted("3", "memory=4MiB/busy-second")
		runs["process"] = soakPlanted("4", "memory=128KiB/process", "series=3/process")
		runs["scrape"] = soakPlanted("5", "memory=100KiB/scrape")
		runs["nvml"] = simulate("agent-leak", "--runtime", "process", "--duration", "55s", "--fault", "nvml-leak", "--", subject)
	})

	It("finds in the demo exactly what it planted, and exits 0", func() {
		Expect(runs["demo"].code()).To(Equal(0))
		r := runs["demo"].result()
		Expect(r.failures()).To(ConsistOf("leak memory"))
		Expect(r.finding("leak memory").Subject).To(Equal("leaky"))
		Expect(r.finding("leak memory").Trigger.PerEvent.Value).To(BeNumerically("~", 400<<10, 80<<10))
	})

	It("says in every output that it is simulated", func() {
		Expect(runs["demo"].stderr()).To(MatchRegexp(`\[simulated\] .* left \| \d+ processes \| leaky [\d.]+ MiB`))
		for _, format := range []string{"text", "json", "junit", "markdown", "html", "csv"} {
			Expect(invoke("report", runs["demo"].dir(), "--format", format).stdout()).To(MatchRegexp(`(?i)simulated`), format)
		}
	})

	It("passes an agent that warms up, fills a cache and holds memory under load", func() {
		Expect(runs["healthy"].code()).To(Equal(0))
		r := runs["healthy"].result()
		Expect(r.Counts.Processes).To(BeNumerically(">", 100))
		Expect(r.Counts.Scrapes).To(BeNumerically(">", 100))
		Expect(r.finding("leak memory").Summary).To(ContainSubstring("per GPU process"))
	})

	DescribeTable("names the trigger", func(trigger string, cost float64) {
		Expect(runs[trigger].code()).To(Equal(1))
		f := runs[trigger].result().finding("leak memory")
		Expect(f.Trigger).To(HaveField("Name", trigger))
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", cost, 0.35*cost))
	}, Entry(nil, "time", 400.0*1024), Entry(nil, "load", 4096.0*1024), Entry(nil, "process", 128.0*1024), Entry(nil, "scrape", 100.0*1024))

	It("counts series for each process, and holds a leak against a budget for each process", func() {
		Expect(runs["process"].result().finding("leak series").Trigger).To(And(HaveField("Name", "process"), HaveField("PerEvent.Value", BeNumerically("~", 3, 0.5))))
		verdict := func(budget string) result.Verdict {
			return invoke("report", runs["process"].dir(), "--budget", budget, "--format", "json").printed().finding("leak memory").Verdict
		}
		// On a busy machine the rests cannot clear the triggers that have no budget, which withholds the pass.
		Expect(verdict("1MiB/process")).To(BeElementOf(result.Pass, result.Inconclusive))
		Expect(verdict("16KiB/process")).To(Equal(result.Fail))
	})

	It("blames NVML, and not the agent, when the library leaks", func() {
		r := runs["nvml"].result()
		Expect(r.failures()).To(ConsistOf("leak memory"))
		Expect(r.finding("leak memory").Subject).To(ContainSubstring("NVML"))
	})
})

var _ = Describe("workers", alone, Ordered, ContinueOnFailure, func() {
	const paced = `phases: [{name: churn, duration: 4s, churn: {rate: 5/s, lifetime: 100ms, exits: [clean, sigterm, sigkill]}}]
checks: [memory-release]`
	const steady = "phases: [{name: load, duration: 4s, workers: [{memory: 64MiB, duty: 40}, {memory: 256MiB}]}]\n"
	runs := map[string]*invocation{}

	BeforeAll(func() {
		run := func(name, text string, args ...string) {
			runs[name] = simulate(scenario("%s", text), append([]string{"--runtime", "process"}, args...)...)
		}
		run("seed 1", paced, "--seed", "1")
		run("seed 1 again", paced, "--seed", "1")
		run("seed 2", paced, "--seed", "2")
		run("three GPUs", steady, "--sim-gpus", "3")
		run("one of three", steady, "--sim-gpus", "3", "--gpu", "2")
		runs["CUDA's first"] = launch(withEnv("CUDA_VISIBLE_DEVICES=0"), "run", scenario("%s", steady), "--driver", "sim", "--sim-gpus", "3", "--runtime", "process")
		run("too large", "phases: [{name: load, duration: 3s, workers: [{memory: 900GiB}]}]")
		run("too fast", "phases: [{name: churn, duration: 3s, churn: {rate: 20/s, parallel: 1, lifetime: 1s}}]")
		run("job", "phases: [{name: train, duration: 3s, job: {command: ["+gpuJob+", busy]}}]")
		run("job without GPU", "phases: [{name: train, duration: 2s, job: {command: [sleep, '60']}}]")
	})

	It("churn at the rate asked for, and end as the seed says", func() {
		Expect(runs["seed 1"].code()).To(Equal(0))
		Expect(runs["seed 1"].result().Phases[0].ChurnRate).To(BeNumerically("~", 5, 1.5))
		exits := func(name string) []string {
			runs[name].code()
			return exitsOf(runs[name].dir())[:12]
		}
		Expect(exits("seed 1")).To(And(Equal(exits("seed 1 again")), Not(Equal(exits("seed 2"))), ContainElements("clean", "sigterm", "sigkill")))
	})

	It("run on each GPU, or on the ones chosen, by UUID", func() {
		Expect(runs["three GPUs"].code()).To(Equal(0))
		Expect(runs["three GPUs"].result().Counts.Processes).To(Equal(6))
		// The simulated CUDA counts its devices the other way round from NVML.
		for _, name := range []string{"one of three", "CUDA's first"} {
			r := runs[name].result()
			Expect(r.Verdict).To(Equal(result.Pass))
			Expect(r.Node.GPUs).To(ConsistOf(HaveField("Index", 2)))
			Expect(r.Driver.Workers).To(HaveEach(HaveField("GPU", r.Node.GPUs[0].UUID)))
		}
	})

	DescribeTable("that did not run as asked make the run inconclusive", func(name, reason string) {
		Expect(runs[name].code()).To(Equal(3))
		Expect(told(runs[name].result().finding("run-valid"))).To(ContainSubstring(reason))
	}, Entry(nil, "too large", "OUT_OF_MEMORY"), Entry(nil, "too fast", "of the 20 asked for"), Entry(nil, "job without GPU", "never used a GPU"))

	It("can be the user's own job, which is stopped with its phase", func() {
		Expect(runs["job"].code()).To(Equal(0))
		Expect(runs["job"].result().Phases[0].Processes).To(Equal(1))
	})

	It("are listed by gpustat, run unchanged as an agent", func() {
		gpustat, err := exec.LookPath("gpustat")
		if err != nil {
			lacks("gpustat")
		}
		run := simulate(scenario("%s", steady), "--duration", "1h", "--runtime", "process", "--name", "gpustat", "--", "sh", "-c", `while "$0" --show-pid; do sleep 0.3; done`, gpustat)
		path := filepath.Join(run.dir(), "logs", "gpustat.log")
		// The log has a line for each look. The checks, which name the workers, need a few polls of them too.
		Eventually(func() ([]byte, error) { return os.ReadFile(path) }).Should(MatchRegexp(`(?s)(/\d+\((582|774)M\).*){10}`))
		run.Interrupt()
		r, log := run.result(), must("cat", path)
		Expect(r.Driver.Workers).To(HaveLen(2))
		for _, w := range r.Driver.Workers {
			Expect(log).To(MatchRegexp(`/%d\(%.0fM\)`, w.PID, w.AllocatedBytes/(1<<20)+518))
		}
	})
})

// exitsOf lists how a run's workers were told to end, in the order of their starts.
func exitsOf(dir string) []string {
	GinkgoHelper()
	packed, err := os.Open(filepath.Join(dir, "rows-000001.jsonl.zst"))
	Expect(err).NotTo(HaveOccurred())
	defer packed.Close()
	unpacker, err := zstd.NewReader(packed)
	Expect(err).NotTo(HaveOccurred())
	defer unpacker.Close()
	byID := map[int]string{}
	for rows := json.NewDecoder(unpacker); rows.More(); {
		var row struct {
			Worker struct {
				ID   int
				Exit string
			}
		}
		Expect(rows.Decode(&row)).To(Succeed())
		if row.Worker.Exit != "" {
			byID[row.Worker.ID] = row.Worker.Exit
		}
	}
	exits := make([]string, len(byID))
	for i := range exits {
		exits[i] = byID[i+1]
	}
	return exits
}
