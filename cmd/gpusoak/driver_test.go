package main_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

func driverCheck(runtime, version string, args ...string) *invocation {
	GinkgoHelper()
	return invoke(append([]string{"run", "driver-check", "--duration", "24s", "--runtime", runtime, "--driver", "sim:" + version}, args...)...)
}

const healthy = "580.178.04"

// describeProfiles holds each simulated driver against what is known of it.
func describeProfiles(runtime string, require func()) {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		require()
		for _, version := range []string{"535.54.03", "535.104.12", "560.35.03", "565.77", "570.172.08", healthy} {
			runs[version] = driverCheck(runtime, version)
		}
	})

	DescribeTable("passes", func(version, inside string) {
		Expect(runs[version].code()).To(Equal(0))
		Expect(strings.Contains(runs[version].stdout(), "cannot resolve")).To(Equal(inside == "host"))
		r := runs[version].result()
		Expect(r.Run.Runtime).To(Equal(runtime))
		Expect(r.Driver.Behaviour).To(ContainElements(
			result.Behaviour{Call: "nvmlDeviceGetComputeRunningProcesses", Vantage: "inside", Namespace: inside},
			result.Behaviour{Call: "nvmlDeviceGetProcessUtilization", Vantage: "inside", Namespace: inside},
			result.Behaviour{Call: "nvmlDeviceGetProcessUtilization", Vantage: "host", Namespace: "host"}))
	}, Entry(nil, "535.104.12", "host"), Entry(nil, "570.172.08", "container"), Entry(nil, healthy, "container"))

	DescribeTable("fails only what is wrong, and names the first good version", func(version, good string, failures ...string) {
		Expect(runs[version].code()).To(Equal(1))
		Expect(runs[version].result().failures()).To(ConsistOf(failures))
		Expect(runs[version].result().finding(failures[0]).Next).To(ContainSubstring("good is " + good))
	},
		Entry(nil, "565.77", "570.86.15", "pid-namespace"),
		Entry(nil, "560.35.03", "565.57.01", "process-memory", "pid-namespace"),
		Entry(nil, "535.54.03", "535.104.12", "pid-listed"),
	)

	DescribeTable("gates an upgrade with compare", func(before, after string, code int) {
		runs[before].code()
		runs[after].code()
		Expect(invoke("compare", runs[before].dir(), runs[after].dir()).code()).To(Equal(code))
	}, Entry(nil, "570.172.08", "560.35.03", 1), Entry(nil, "560.35.03", "570.172.08", 0), Entry(nil, "570.172.08", healthy, 0))
}

var _ = Describe("driver-check in PID namespaces", alone, Ordered, ContinueOnFailure, func() { describeProfiles("namespace", needsNamespaces) })

var _ = Describe("driver-check under Docker", alone, Ordered, ContinueOnFailure, func() { describeProfiles("docker", needsDocker) })

var _ = Describe("driver-check on a faulty driver", alone, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		needsNamespaces()
		for _, fault := range []string{"summed-memory", "swapped-memory", "stale-pid", "ghost-memory", "zero-utilization", "garbage-samples",
			"hang", "crash", "xid", "nvml-leak", "mig", "mps", "unsupported"} {
			runs[fault] = driverCheck("namespace", healthy, "--fault", fault)
		}
		runs["no containers"] = driverCheck("process", healthy)
		runs["tenant"] = driverCheck("namespace", healthy, "--", gpuJob, "busy")
	})

	DescribeTable("fails the check that it should, and ends on time", func(fault, words string, failures ...string) {
		Expect(runs[fault].code()).To(Equal(1))
		r := runs[fault].result()
		Expect(r.failures()).To(ConsistOf(failures))
		Expect(r.finding(failures[0]).Summary).To(ContainSubstring(words))
		Expect(r.Complete).To(BeTrue())
		Expect(r.Run.Seconds).To(BeNumerically("<", 40))
	},
		Entry(nil, "summed-memory", "summed", "process-memory"),
		Entry(nil, "swapped-memory", "swapped", "process-memory"),
		Entry(nil, "stale-pid", "still lists", "pid-listed"),
		Entry(nil, "ghost-memory", "no listed process", "device-memory", "memory-release"),
		Entry(nil, "zero-utilization", "zero", "utilization"),
		Entry(nil, "garbage-samples", "garbage", "utilization"),
		Entry(nil, "hang", "hung", "driver-health"),
		Entry(nil, "crash", "SIGSEGV", "driver-health"),
		Entry(nil, "xid", "Xid 79", "driver-health"),
		Entry(nil, "nvml-leak", "NVML", "leak memory"),
	)

	DescribeTable("is inconclusive, with the reason, where it cannot judge", func(name, reason string) {
		Expect(runs[name].code()).To(Equal(3))
		Expect(runs[name].stdout()).To(ContainSubstring(reason))
	},
		Entry(nil, "mig", "MIG is enabled"), Entry(nil, "mps", "MPS"), Entry(nil, "unsupported", "not supported"),
		Entry(nil, "no containers", "--runtime namespace"), Entry(nil, "tenant", "another process was using"),
	)
})

// describeSharingLayer tests what is preloaded into workers, and what agents say of them.
func describeSharingLayer(runtime string, require func()) {
	const sized = "phases: [{name: load, duration: 6s, workers: [{memory: 128MiB, duty: 50}, {memory: 256MiB}, {memory: 512MiB}]}]\n"
	runs := map[string]*invocation{}

	BeforeAll(func() {
		require()
		run := func(name, text string) { runs[name] = simulate(scenario("%s", text), "--runtime", runtime) }
		run("summing", sized+fmt.Sprintf("vantages: [inside]\ninject: {preload: %q, env: {SHIM_SUM: '1'}}", shim))
		for name, limit := range map[string]int{"cap holds": 20, "cap broken": 100} {
			run(name, fmt.Sprintf("phases: [{name: limited, duration: 12s, utilization_cap: 20}]\nchecks: [utilization]\ninject: {preload: %q, env: {SHIM_CAP: '%d'}}", shim, limit))
		}
		for _, mode := range []string{"true", "summed"} {
			run("log "+mode, sized+fmt.Sprintf(`checks: [agent-accuracy]
agents:
  - command: [%q, sim-agent, --log-memory, %q]
    accuracy: {memory: {pattern: 'pid=(?P<pid>\d+) used_mib=(?P<value>\d+)', unit: MiB}}`, gpusoak, mode))
		}
		for _, unit := range []string{"B", "KiB"} {
			run("page in "+unit, sized+fmt.Sprintf(`checks: [agent-accuracy]
sample: 250ms
agents:
  - command: [%q, sim-agent, --listen, %[2]q]
    scrape: http://%[2]s/metrics
    accuracy:
      memory: {metric: sim_process_gpu_memory_bytes, unit: %s}
      utilization: {metric: sim_process_gpu_utilization_percent, unit: percent}`, gpusoak, freeAddress(), unit))
		}
		run("command", sized+fmt.Sprintf(`checks: [agent-accuracy]
agents:
  - command: [%q]
    accuracy:
      memory:
        command: [sh, -c, 'timeout 1.5 "$0" sim-agent --log-memory summed; true', %q]
        pattern: 'pid=(?P<pid>\d+) used_mib=(?P<value>\d+)'
        unit: MiB`, subject, gpusoak))
	})

	It("blames a library that sums NVML's figures, inside and not on the host", func() {
		r := runs["summing"].result()
		Expect(r.failures()).To(ConsistOf("process-memory"))
		Expect(r.finding("process-memory")).To(And(HaveField("Subject", "inside"), HaveField("Summary", ContainSubstring("summed"))))
		Expect(r.Findings).To(ContainElement(And(HaveField("Check", "process-memory"), HaveField("Subject", "host"), HaveField("Verdict", result.Pass))))
	})

	DescribeTable("judges", func(name string, code int, words string) {
		Expect(runs[name].code()).To(Equal(code))
		Expect(runs[name].stdout()).To(ContainSubstring(words))
	},
		Entry(nil, "cap holds", 0, "cap of 20% holds"),
		Entry(nil, "cap broken", 1, "cap of 20% does not hold"),
		Entry(nil, "log true", 0, "matched the workers' allocations"),
		Entry(nil, "log summed", 1, "summed"),
		Entry(nil, "command", 1, "summed"),
		Entry(nil, "page in B", 0, "matched a lone worker's duty"),
		Entry(nil, "page in KiB", 1, "agent-accuracy"),
	)
}

var _ = Describe("a sharing layer in PID namespaces", alone, Ordered, ContinueOnFailure, func() { describeSharingLayer("namespace", needsNamespaces) })

var _ = Describe("a sharing layer under Docker", alone, Ordered, ContinueOnFailure, func() { describeSharingLayer("docker", needsDocker) })

var _ = Describe("idle-holders", Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		for _, mode := range []string{"tidy", "litter", "pool", "fail"} {
			runs[mode] = simulate("idle-holders", "--grace", "2s", "--", gpuJob, mode)
		}
		runs["ignored"] = simulate("idle-holders", "--grace", "2s", "--ignore", "job litter$", "--", gpuJob, "litter")
		runs["no GPU"] = simulate("idle-holders", "--grace", "2s", "--", "true")
		runs["no job"] = simulate("idle-holders", "--grace", "2s")
		runs["out of time"] = simulate("idle-holders", "--duration", "3s", "--", gpuJob, "busy")
	})

	DescribeTable("names what a job leaves idle", func(name string) {
		Expect(runs[name].code()).To(Equal(1))
		holders := runs[name].result().Driver.Holders
		Expect(holders).To(ConsistOf(And(
			HaveField("Name", gpuJob+" "+name), HaveField("Bytes", float64((300+518)<<20)), HaveField("FromJob", true), HaveField("IdleSeconds", BeNumerically(">=", 2)))))
		Expect(runs[name].result().finding("idle-holder").Summary).To(ContainSubstring("PID %d", holders[0].PID))
		Expect(fmt.Sprintf("/proc/%d", holders[0].PID)).NotTo(BeADirectory(), "the job's own leftovers end with the run")
	}, Entry(nil, "litter"), Entry(nil, "pool"))

	DescribeTable("judges", func(name string, code int, words string) {
		Expect(runs[name].code()).To(Equal(code))
		Expect(told(runs[name].result().finding("idle-holder"))).To(ContainSubstring(words))
	},
		Entry(nil, "tidy", 0, "left no idle process"),
		Entry(nil, "ignored", 0, "left no idle process"),
		Entry(nil, "no job", 0, "No process kept"),
		Entry(nil, "fail", 3, "code 7"),
		Entry(nil, "no GPU", 3, "never used a GPU"),
		Entry(nil, "out of time", 3, "still running"),
	)
})
