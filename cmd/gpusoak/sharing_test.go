package main_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// sizedLoad has workers of different sizes, which show figures that were summed.
const sizedLoad = `sample: 250ms
phases: [{name: load, duration: 10m, workers: [{memory: 128MiB, duty: 50}, {memory: 256MiB}, {memory: 512MiB}]}]
`

var _ = Describe("a GPU-sharing library is preloaded", slow, Ordered, ContinueOnFailure, func() {
	summing := map[string]*invocation{}
	capped := map[string]*invocation{}

	BeforeAll(func() {
		needsNamespaces()
		runtimes := []string{"namespace"}
		if hasDocker() {
			runtimes = append(runtimes, "docker")
		}
		for _, runtime := range runtimes {
			summing[runtime] = simulate(scenario(sizedLoad+`vantages: [inside]
inject: {preload: %q, env: {SHIM_SUM: '1'}}`, shim), "--runtime", runtime)
			capped[runtime] = simulate(scenario(`phases: [{name: limited, duration: 6s, utilization_cap: 20}]
checks: [utilization]
inject: {preload: %q, env: {SHIM_CAP: '20'}}`, shim), "--runtime", runtime)
		}
	})

	DescribeTableSubtree("by the runtime", func(runtime string) {
		BeforeEach(func() {
			if runtime == "docker" {
				needsDocker()
			}
		})

		It("into the observer inside, and not into the host's", func() {
			r := summing[runtime].until(haveFinding(result.Fail, "process-memory", "summed"))
			hostFails := And(HaveField("Subject", "host"), HaveField("Verdict", result.Fail))
			Expect(r.Findings).NotTo(ContainElement(hostFails))
		})

		It("into the worker under a cap, and not into that of the trial before it", func() {
			rows := capped[runtime].untilRows(haveWorkers("ended", 2))
			Expect(rows).To(ContainElement(HaveField("Phase.Stage", "uncapped")))
			busy := map[int]float64{} // by worker, as a share of its time
			for _, r := range rows {
				if r.Worker.Elapsed > 0 {
					busy[r.Worker.ID] = r.Worker.Spun / r.Worker.Elapsed
				}
			}
			Expect(busy[2]).To(And(BeNumerically(">", 0), BeNumerically("<", 0.25)))
			Expect(busy[1]).To(BeNumerically(">", 1.5*busy[2]))
		})
	},
		Entry(nil, "namespace"),
		Entry(nil, "docker"),
	)
})

var _ = It("records an agent's per-process figures from its log, its page and a command", slow, func() {
	// The command prints a greeting, and then a line for each of the three workers in any order.
	run := simulate(scenario(sizedLoad+`checks: [agent-accuracy]
agents:
  - name: log
    command: [%[1]q, sim-agent, --log-memory, "true"]
    accuracy: {memory: {pattern: &line 'pid=(?P<pid>\d+) used_mib=(?P<value>\d+)', unit: MiB}}
  - name: page
    command: [%[1]q, sim-agent, --listen, %[2]q]
    scrape: http://%[2]s/metrics
    accuracy:
      memory: {metric: sim_process_gpu_memory_bytes, unit: B}
      utilization: {metric: sim_process_gpu_utilization_percent, unit: percent}
  - name: command
    command: [%[3]q]
    accuracy:
      memory:
        command: [sh, -c, '"$0" sim-agent --log-memory true | head -n 4', %[1]q]
        pattern: *line
        unit: MiB`, gpusoak, freeAddress(), subject), "--runtime", "process")

	var busy []workerRow
	started := workersThat("started", run.untilRows(haveWorkers("ready", 3)))
	Expect(started).To(ContainElement(HaveField("Bytes", float64(128<<20)), &busy))
	haveFigure := func(agent int, utilization bool, value OmegaMatcher) OmegaMatcher {
		return ContainElement(HaveField("Figures", And(
			HaveField("Agent", agent),
			HaveField("Utilization", utilization),
			HaveField("Values", ContainElement(And(HaveField("PID", busy[0].PID), HaveField("Value", value)))),
		)))
	}
	memory := Equal(busy[0].Bytes + contextBytes)
	run.untilRows(
		haveFigure(0, false, memory),
		haveFigure(1, false, memory),
		haveFigure(1, true, BeNumerically("~", 50, 25)),
		haveFigure(2, false, memory),
	)
})
