package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// steadyLoad is a scenario of two workers that go on until the run is stopped.
const steadyLoad = `sample: 250ms
phases: [{name: load, duration: 10m, workers: [{memory: 64MiB, duty: 40}, {memory: 256MiB}]}]
`

// runProcesses runs the text of a scenario with workers that are plain processes.
func runProcesses(text string, args ...string) *invocation {
	GinkgoHelper()
	return simulate(scenario("%s", text), append([]string{"--runtime", "process"}, args...)...)
}

// firstExits waits for a run's first workers to end, and says how each was told to.
func firstExits(run *invocation, count int) []string {
	GinkgoHelper()
	exitsOf := func(rows []row) []string {
		exits := make([]string, count)
		for _, r := range rows {
			if r.Worker.Exit != "" && r.Worker.ID <= count {
				exits[r.Worker.ID-1] = r.Worker.Exit
			}
		}
		return exits
	}
	return exitsOf(run.untilRows(WithTransform(exitsOf, Not(ContainElement("")))))
}

var _ = Describe("workers", slow, func() {
	It("churn no faster than asked, and end as the seed says", func() {
		const paced = `checks: [memory-release]
phases: [{name: churn, duration: 10m, churn: {rate: 5/s, lifetime: 100ms, exits: [clean, sigterm, sigkill]}}]`
		first := runProcesses(paced, "--seed", "1")
		again := runProcesses(paced, "--seed", "1")
		other := runProcesses(paced, "--seed", "2")

		exits := firstExits(first, 12)
		Expect(exits).To(ContainElements("clean", "sigterm", "sigkill"))
		Expect(firstExits(again, 12)).To(Equal(exits))
		Expect(firstExits(other, 12)).NotTo(Equal(exits))
		Expect(first.stop().Phases[0].ChurnRate).To(And(BeNumerically(">", 0), BeNumerically("<", 6.5)))
	})

	It("run on every GPU, or on the chosen one by its UUID", func() {
		all := runProcesses(steadyLoad, "--sim-gpus", "3")
		byFlag := runProcesses(steadyLoad, "--sim-gpus", "3", "--gpu", "2")
		// The simulated CUDA numbers its devices in the opposite order to NVML.
		byCUDA := launch(withEnv("CUDA_VISIBLE_DEVICES=0"),
			"run", scenario(steadyLoad), "--driver", "sim", "--sim-gpus", "3", "--runtime", "process")

		perGPU := map[string]int{}
		for _, worker := range workersThat("started", all.untilRows(haveWorkers("ready", 6))) {
			perGPU[worker.GPU]++
		}
		Expect(perGPU).To(And(HaveLen(3), HaveEach(2)))

		for _, run := range []*invocation{byFlag, byCUDA} {
			listed := HaveField("ReportedBytes", Not(BeNil()))
			r := run.until(HaveField("Driver.Workers", And(HaveLen(2), HaveEach(listed))))
			Expect(r.Node.GPUs).To(ConsistOf(HaveField("Index", 2)))
			Expect(r.Driver.Workers).To(HaveEach(HaveField("GPU", r.Node.GPUs[0].UUID)))
		}
	})

	It("are listed by gpustat, run unchanged as an agent", func() {
		gpustat, err := exec.LookPath("gpustat")
		if err != nil {
			lacks("gpustat")
		}
		const loop = `while "$0" --show-pid; do sleep 0.3; done`
		run := runProcesses(steadyLoad, "--name", "gpustat", "--", "sh", "-c", loop, gpustat)
		path := filepath.Join(run.dir(), "logs", "gpustat.log")
		for _, worker := range workersThat("started", run.untilRows(haveWorkers("ready", 2))) {
			listed := MatchRegexp(`/%d\(%.0fM\)`, worker.PID, (worker.Bytes+contextBytes)/(1<<20))
			await(run, func() ([]byte, error) { return os.ReadFile(path) }, listed)
		}
	})
})

var _ = Describe("a run with a job, or with impossible load,", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		holders := func(args ...string) *invocation {
			return simulate("idle-holders", append([]string{"--runtime", "process", "--grace", "2s"}, args...)...)
		}
		runs["litter"] = holders("--", gpuJob, "litter")
		runs["ignored"] = holders("--ignore", "job litter$", "--", gpuJob, "litter")
		runs["pool"] = holders("--", gpuJob, "pool")
		runs["failing"] = holders("--", gpuJob, "fail")
		runs["no job"] = holders()
		runs["out of time"] = holders("--duration", "3s", "--", gpuJob, "busy")
		runs["too large"] = runProcesses("phases: [{name: load, duration: 3s, workers: [{memory: 900GiB}]}]")
		runs["too fast"] = runProcesses(`phases:
  - {name: churn, duration: 3s, churn: {rate: 20/s, parallel: 1, lifetime: 1s}}`)
	})

	DescribeTable("records what the job leaves idle, and then ends it", func(mode, event string) {
		Expect(runs[mode].code()).To(Equal(1))
		r := runs[mode].result()
		Expect(r).To(haveEvent(event, ""))
		Expect(r.Driver.Holders).To(ConsistOf(And(
			HaveField("Name", gpuJob+" "+mode),
			HaveField("Bytes", float64(300<<20+contextBytes)),
			HaveField("FromJob", true),
		)))
		Expect(fmt.Sprintf("/proc/%d", r.Driver.Holders[0].PID)).NotTo(BeADirectory())
	},
		Entry(nil, "litter", "job-succeeded"),
		Entry(nil, "pool", "job-quiet"),
	)

	It("records which holders to ignore", func() {
		Expect(runs["ignored"].result().Driver.Holders).To(ConsistOf(HaveField("Ignored", true)))
	})

	It("records a job that fails, and one that is stopped with its phase", func() {
		Expect(runs["failing"].result()).To(haveEvent("job-failed", "code 7"))
		Expect(runs["out of time"].result()).To(haveEvent("job-stopped", ""))
	})

	It("inspects the node as it is when there is no job", func() {
		Expect(runs["no job"].result().finding("idle-holder").Summary).To(ContainSubstring("No process kept"))
	})

	DescribeTable("records why the workers fell short", func(name, reason string) {
		Expect(runs[name].code()).To(Equal(3))
		Expect(runs[name].result()).To(haveFinding(result.Inconclusive, "run-valid", reason))
	},
		Entry(nil, "too large", "OUT_OF_MEMORY"),
		Entry(nil, "too fast", "of the 20 asked for"),
	)
})
