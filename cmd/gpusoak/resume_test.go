package main_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// begun waits until a run has a record.
func (i *invocation) begun() {
	GinkgoHelper()
	header := filepath.Join(i.dir(), "header.json")
	Eventually(func() string { return header }).Should(BeARegularFile())
}

func kindOf(kind string) OmegaMatcher { return HaveField("Kind", kind) }

// tear leaves the open segment as a power cut may: cut in a line, and then zeros.
func tear(dir string, random *rand.Rand) {
	GinkgoHelper()
	segments, _ := filepath.Glob(filepath.Join(dir, "rows-*.jsonl"))
	for _, path := range segments {
		rows, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		rows = append(rows[:max(0, len(rows)-random.IntN(60))], make([]byte, random.IntN(2)*4096)...)
		Expect(os.WriteFile(path, rows, 0o644)).To(Succeed())
	}
}

var _ = Describe("a run that is cut off", alone, Ordered, ContinueOnFailure, func() {
	const (
		phases = `sample: 250ms
repeat: 3
rest: 500ms
phases:
  - {name: warm-up, duration: 1s, warmup: true}
  - {name: load, duration: 1500ms, workers: [{memory: 64MiB}]}
  - {name: idle, duration: 1s}
`
		length   = 12 * time.Second
		promised = 5 * time.Second
		pause    = time.Minute
	)
	var stopped *invocation

	BeforeAll(func() {
		stopped = simulate(scenario(`sample: 250ms
agents: [{command: [%q, sim-agent, --warmup, 1s, --listen, %[2]q], scrape: "http://%[2]s/metrics"}]
repeat: 5
phases: [{name: load, duration: 3s, workers: [{memory: 64MiB, duty: 30}]}]`, gpusoak, freeAddress()), "--runtime", "process")
		stopped.underWay()
		time.Sleep(time.Second) // into a phase, with its worker on the GPU
		stopped.Signal(syscall.SIGSTOP)
		time.AfterFunc(pause, func() { _ = stopped.Command.Process.Signal(syscall.SIGCONT) })
	})

	It("opens, loses at most five seconds and resumes, at 50 seeded moments", func() {
		file := scenario(phases+"agents: [{command: [%q]}]\nchecks: [leak, agent-alive, pid-listed, memory-release, run-valid]", subject)
		var all sync.WaitGroup
		for seed := range uint64(50) {
			time.Sleep(400 * time.Millisecond) // so that they do not all start at once
			all.Go(func() {
				defer GinkgoRecover()
				random := rand.New(rand.NewPCG(seed, 0))
				run := markedRun(file)
				run.begun()
				time.Sleep(time.Duration(random.Int64N(int64(length))))
				run.Kill()
				killedAt := time.Now()
				run.code()
				tear(run.dir(), random)

				before := invoke("report", run.dir(), "--format", "json").printed()
				Expect(killedAt.Sub(before.Run.Started).Seconds()-before.Run.Seconds).To(BeNumerically("<=", promised.Seconds()), "seed %d", seed)
				Expect(before.Complete).To(BeFalse(), "seed %d", seed)
				Expect(before.Findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)), "seed %d", seed)

				after := launch(withEnv("TMPDIR="+run.temp), "run", "--resume", run.dir(), "--format", "json").printed()
				Expect(after.Complete).To(BeTrue(), "seed %d", seed)
				Expect(after.failures()).To(BeEmpty(), "seed %d", seed)
				Expect(after.finding("agent-alive").Verdict).To(Equal(result.Pass), "seed %d", seed)
				Expect(after.Events).To(And(ContainElement(kindOf("resumed")), Not(ContainElement(kindOf("damage")))), "seed %d", seed)
				Expect(after.Run.Seconds).To(BeNumerically(">=", length.Seconds()), "seed %d", seed)
				Expect(run.leftovers()).To(BeEmpty(), "seed %d", seed)
			})
		}
		all.Wait()
	})

	It("still fails what it proved, before and after it is resumed", func() {
		run := watch("--", subject, "fds")
		run.begun()
		Eventually(func() []string { return invoke("report", run.dir(), "--format", "json").printed().failures() }, patience, "1s").Should(ConsistOf("leak fds"))
		run.Kill().Wait(patience)
		Expect(invoke("report", run.dir()).code()).To(Equal(1))
		Expect(invoke("watch", "--resume", run.dir(), "--format", "json").printed().failures()).To(ConsistOf("leak fds"))
		Expect(invoke("watch", "--resume", run.dir()).stderr()).To(ContainSubstring("nothing to resume"))
	})

	It("is not mixed with another driver or scenario", func() {
		run := markedRun("churn-storm")
		run.underWay()
		Expect(invoke("run", "--resume", run.dir()).stderr()).To(ContainSubstring("in use"))
		run.Interrupt().Wait(patience)
		before := run.result()
		upgraded := invoke("run", "--resume", run.dir(), "--driver", "sim:560.35.03")
		Expect(upgraded.stderr()).To(ContainSubstring("the driver changed from simulated 580.178.04 to simulated 560.35.03"))
		Expect(upgraded.code()).To(Equal(2))
		Expect(simulate("driver-check", "--runtime", "process", "--resume", run.dir()).stderr()).To(ContainSubstring("differ from the run's"))
		Expect(invoke("report", run.dir(), "--format", "json").printed()).To(Equal(before))
	})

	It("blames nobody for a minute in which gpusoak itself was stopped, and does not pass", func() {
		Expect(stopped.code()).To(Equal(3))
		Expect(stopped.result().Complete).To(BeTrue())
		Expect(told(stopped.result().finding("run-valid"))).To(ContainSubstring("samples of the agents are missing"))
	})
})
