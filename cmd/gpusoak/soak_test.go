package main_test

import (
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// soakSimAgent runs agent-leak for a minute on a sim-agent with these flags. At that
// length its rests would end about when NVML's utilization falls and the agent gives
// back what it held under load, so they are doubled.
func soakSimAgent(seed string, agentFlags ...string) *invocation {
	GinkgoHelper()
	before, after, found := strings.Cut(must(gpusoak, "show", "agent-leak"), "rest: 4s")
	Expect(found).To(BeTrue())
	address := freeAddress()
	args := []string{
		"--runtime", "process", "--duration", "60s", "--seed", seed, "--scrape", "http://" + address + "/metrics",
		"--", gpusoak, "sim-agent", "--listen", address, "--seed", seed,
	}
	return simulate(writeFile("agent-leak.yaml", before+"rest: 8s"+after), append(args, agentFlags...)...)
}

// These go the whole way, from real processes to the exit code. The two that only
// wait, and use no CPU, are here so that they take no time of their own.
var _ = Describe("a soak of a minute", slow, Ordered, ContinueOnFailure, func() {
	var demo, healthy, leaking, paused *invocation
	var abandoned tagged

	BeforeAll(func() {
		paused = simulate(scenario(`sample: 250ms
agents: [{command: [%q, sim-agent, --warmup, 1s, --listen, %[2]q], scrape: "http://%[2]s/metrics"}]
repeat: 3
phases: [{name: load, duration: 3s, workers: [{memory: 64MiB, duty: 30}]}]`, gpusoak, freeAddress()),
			"--runtime", "process")
		abandoned = taggedRun(scenario(steadyLoad), "--", subject, "stubborn")

		paused.untilRows(haveWorkers("ready", 1))
		paused.Signal(syscall.SIGSTOP)
		time.AfterFunc(time.Minute, func() { paused.Signal(syscall.SIGCONT) })

		demo = invoke("demo", "--driver", "sim", "--runtime", "process")
		healthy = soakSimAgent("1")
		leaking = soakSimAgent("5", "--leak", "memory=100KiB/scrape")
	})

	It("exits at once at a second Ctrl-C, and its keeper still kills an agent that ignores SIGTERM", func() {
		abandoned.untilRows(haveWorkers("ready", 1))
		abandoned.Interrupt()
		Eventually(abandoned.stderrSoFar).Should(ContainSubstring("Ctrl-C again"))
		abandoned.Interrupt()
		Expect(abandoned.code()).To(Equal(3))
		Expect(abandoned.leftovers()).NotTo(BeEmpty())
		Eventually(abandoned.leftovers, patience, time.Second).Should(BeEmpty())
	})

	It("finds in the demo what it planted, and exits 0", func() {
		Expect(demo.code()).To(Equal(0))
		Expect(demo.stderr()).To(MatchRegexp(`\[simulated\] .* left \| \d+ processes \| leaky [\d.]+ MiB`))
		f := demo.result().finding("leak memory")
		Expect(f.Subject).To(Equal("leaky"))
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", 400<<10, 80<<10))
		Expect(demo.result()).To(haveFinding(result.Fail, "leak heap",
			`^traced leaks .* at leak\.go:\d+ \(.*leakOnHeap`))
	})

	It("passes an agent that warms up, fills a cache and holds memory under load", func() {
		Expect(healthy.code()).To(Equal(0))
		Expect(healthy.result()).To(haveFinding(result.Pass, "leak memory", "per GPU process"))
	})

	It("fails an agent that leaks, and names the trigger", func() {
		Expect(leaking.code()).To(Equal(1))
		f := leaking.result().finding("leak memory")
		Expect(f.Trigger).To(HaveField("Name", "scrape"))
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", 100<<10, 35<<10))
	})

	It("blames nobody for a minute in which gpusoak itself was stopped, and does not pass", func() {
		Expect(paused.code()).To(Equal(3))
		r := paused.result()
		Expect(r.Complete).To(BeTrue())
		Expect(r).To(haveFinding(result.Inconclusive, "run-valid", "samples of the agents are missing"))
	})
})
