package main_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// tear leaves the open segment as a power cut may: cut within a line, and perhaps with zeros after it.
func tear(dir string, random *rand.Rand) {
	GinkgoHelper()
	segments, _ := filepath.Glob(filepath.Join(dir, "rows-*.jsonl"))
	for _, path := range segments {
		rows, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		kept := max(0, len(rows)-random.IntN(60))
		zeros := make([]byte, 4096*random.IntN(2))
		Expect(os.WriteFile(path, append(rows[:kept], zeros...), 0o644)).To(Succeed())
	}
}

var _ = Describe("a run that is cut off", slow, Ordered, ContinueOnFailure, func() {
	leaking := haveFinding(result.Fail, "leak fds", "")
	var leakingDir string
	var killedReport, resumed *invocation

	BeforeAll(func() {
		run := watch("--duration", "20s", "--", subject, "fds")
		run.until(leaking)
		run.Kill().Wait(patience)
		leakingDir = run.dir()
		killedReport = invoke("report", leakingDir)
		killedReport.code()
		resumed = invoke("watch", "--resume", leakingDir, "--format", "json")
	})

	It("opens, loses at most five seconds and resumes, whichever stage it was in", func() {
		const (
			length   = 9 * time.Second
			mostLost = 5 * time.Second
		)
		file := scenario(`sample: 250ms
repeat: 2
rest: 500ms
agents: [{command: [%q]}]
phases:
  - {name: warm-up, duration: 1s, warmup: true}
  - {name: load, duration: 2s, workers: [{memory: 64MiB}]}
  - {name: idle, duration: 1s}
checks: [leak, agent-alive, pid-listed, memory-release, run-valid]`, subject)
		stagesBegun := func(rows []row) int {
			stages := 0
			for _, r := range rows {
				if r.Phase.Stage != "" {
					stages++
				}
			}
			return stages
		}

		// The last of these is seconds before the end, so that no run finishes before it is killed.
		var all sync.WaitGroup
		for stages := range 7 {
			run := taggedRun(file)
			all.Go(func() {
				defer GinkgoRecover()
				random := rand.New(rand.NewPCG(uint64(stages), 0))
				run.untilRows(WithTransform(stagesBegun, BeNumerically(">=", stages)))
				killedAt := time.Now()
				run.Kill()
				run.code()
				tear(run.dir(), random)

				before := report(run.dir())
				lost := killedAt.Sub(before.Run.Started).Seconds() - before.Run.Seconds
				Expect(lost).To(BeNumerically("<=", mostLost.Seconds()), "stage %d", stages)
				Expect(before.Complete).To(BeFalse(), "stage %d", stages)
				Expect(before.Findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)), "stage %d", stages)

				after := launch(withEnv("TMPDIR="+run.temp), "run", "--resume", run.dir(), "--format", "json").printed()
				Expect(after).To(And(
					HaveField("Complete", true),
					HaveField("Run.Seconds", BeNumerically(">=", length.Seconds())),
					haveFinding(result.Pass, "agent-alive", ""),
					haveEvent("resumed", ""),
					Not(haveEvent("damage", "")),
				), "stage %d", stages)
				Expect(after.failures()).To(BeEmpty(), "stage %d", stages)
				Expect(run.leftovers()).To(BeEmpty(), "stage %d", stages)
			})
		}
		all.Wait()
	})

	It("still fails what it proved, before and after it is resumed", func() {
		Expect(killedReport.code()).To(Equal(1))
		Expect(resumed.printed()).To(And(HaveField("Complete", true), leaking))
		Expect(invoke("watch", "--resume", leakingDir).stderr()).To(ContainSubstring("nothing to resume"))
	})

	It("is not resumed while it runs, nor with another driver or scenario", func() {
		run := runProcesses(steadyLoad)
		run.underWay()
		Expect(invoke("run", "--resume", run.dir()).stderr()).To(ContainSubstring("in use"))
		before := run.stop()

		upgraded := invoke("run", "--resume", run.dir(), "--driver", "sim:560.35.03")
		Expect(upgraded.code()).To(Equal(2))
		const change = "the driver changed from simulated 580.178.04 to simulated 560.35.03"
		Expect(upgraded.stderr()).To(ContainSubstring(change))
		another := simulate("driver-check", "--runtime", "process", "--resume", run.dir())
		Expect(another.stderr()).To(ContainSubstring("differ from the run's"))
		Expect(report(run.dir())).To(Equal(before))
	})
})
