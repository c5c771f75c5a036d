package main_test

import (
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

func driverCheck(runtime string, args ...string) *invocation {
	GinkgoHelper()
	return simulate("driver-check", append([]string{"--duration", "24s", "--runtime", runtime}, args...)...)
}

var _ = Describe("driver-check", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		needsNamespaces()
		runs["namespace"] = driverCheck("namespace")
		runs["summed"] = driverCheck("namespace", "--fault", "summed-memory")
		runs["hang"] = driverCheck("namespace", "--fault", "hang")
		runs["lost-call"] = driverCheck("namespace", "--fault", "lost-call")
		runs["matrix"] = invoke("run", scenario(`sample: 250ms
vantages: [inside]
phases: [{name: load, duration: 6s, workers: [{memory: 64MiB, duty: 40}]}]
checks: [pid-namespace]`), "--runtime", "namespace", "--driver", "sim:565.77,570.172.08")
		if hasDocker() {
			runs["docker"] = driverCheck("docker")
		}
	})

	DescribeTable("passes a healthy driver", func(runtime string) {
		if runtime == "docker" {
			needsDocker()
		}
		Expect(runs[runtime].code()).To(Equal(0))
		r := runs[runtime].result()
		Expect(r.Run.Runtime).To(Equal(runtime))
		Expect(r.Driver.Behaviour).To(ContainElements(
			And(HaveField("Vantage", "host"), HaveField("Namespace", "host")),
			And(HaveField("Vantage", "inside"), HaveField("Namespace", "container")),
			HaveField("Vantage", "neighbour"),
		))
	},
		Entry("in PID namespaces", "namespace"),
		Entry("under Docker", "docker"),
	)

	It("fails a faulty driver for its fault alone", func() {
		Expect(runs["summed"].code()).To(Equal(1))
		Expect(runs["summed"].result().failures()).To(ConsistOf("process-memory"))
	})

	It("passes a driver that has lost a call, which compare then finds worse", func() {
		Expect(runs["lost-call"].code()).To(Equal(0))
		Expect(runs["namespace"].code()).To(Equal(0))
		compared := invoke("compare", runs["namespace"].dir(), runs["lost-call"].dir())
		Expect(compared.code()).To(Equal(1))
		Expect(compared.stdout()).To(ContainSubstring("nvmlDeviceGetPowerUsage stopped working"))
	})

	It("goes on to its end when NVML hangs, with a new observer", func() {
		Expect(runs["hang"].code()).To(Equal(1))
		r := runs["hang"].result()
		Expect(r.Complete).To(BeTrue())
		Expect(r.failures()).To(ContainElement("driver-health"))
		Expect(r.failures()).To(HaveEach(BeElementOf("driver-health", "nvml-calls")))
		Expect(r).To(haveFinding(result.Fail, "nvml-calls", "nvmlDeviceGetComputeRunningProcesses_v3 hung"))
		Expect(r).To(haveFinding(result.Pass, "nvml-calls", "None but the 4 calls"))
		Expect(r).To(haveEvent("nvml-hang", "nvmlDeviceGetComputeRunningProcesses"))
		runs["hang"].untilRows(ContainElement(HaveField("Observer.Life", 2)))
	})

	It("runs a scenario on several drivers, and prints the matrix", func() {
		matrix := runs["matrix"]
		Expect(matrix.code()).To(Equal(1))
		Expect(matrix.stdout()).To(MatchRegexp(`(?i)565\.77 570\.172\.08.* pid-namespace fail pass`))
		good, _ := filepath.Glob(filepath.Join(matrix.home, "gpusoak-runs", "*", "570.172.08"))
		Expect(good).To(HaveLen(1))
		Expect(invoke("report", good[0]).code()).To(Equal(0))
	})
})

const goodDriver = "580.178.04"

// observed is what a run on one simulated driver must come to show.
type observed struct {
	version string
	flags   string // more flags of gpusoak run, with spaces between them
	want    OmegaMatcher
}

// observedSpecs is the body of an ordered container. It starts the runs together, and has a spec for each.
func observedSpecs(cases ...observed) func() {
	return func() {
		runs := make([]*invocation, len(cases))

		BeforeAll(func() {
			needsNamespaces()
			file := scenario(steadyLoad + "vantages: [inside]")
			for i, c := range cases {
				args := []string{"run", file, "--runtime", "namespace", "--driver", "sim:" + c.version}
				runs[i] = invoke(append(args, strings.Fields(c.flags)...)...)
			}
		})

		for i, c := range cases {
			It(c.version+" "+c.flags, func() {
				runs[i].until(c.want)
				Expect(runs[i].stop().Complete).To(BeFalse())
			})
		}
	}
}

// The specs of workloads/sim show what the libraries answer under each fault and version.
// These are the ones that also take the observers down a path of their own.
var _ = Describe("the observers record the trouble of driver", slow, Ordered, ContinueOnFailure, observedSpecs(
	observed{goodDriver, "--fault crash", haveEvent("nvml-crash", "SIGSEGV")},
	observed{goodDriver, "--fault xid", haveFinding(result.Fail, "driver-health", "Xid 79")},
	observed{goodDriver, "--fault lost-gpu", haveFinding(result.Fail, "driver-health", "is lost")},
	observed{goodDriver, "--fault unknown-error", haveFinding(result.Fail, "driver-health", "A running container")},
	observed{goodDriver, "--fault nvml-leak", haveFinding(result.Fail, "leak memory", "NVML")},
	observed{goodDriver, "--fault garbage-samples", haveFinding(result.Fail, "utilization", "garbage")},
	observed{goodDriver, "--fault mig", haveFinding(result.Inconclusive, "utilization", "MIG is enabled")},
	observed{goodDriver, "--fault mps", haveFinding(result.Inconclusive, "process-memory", "MPS")},
))

var _ = Describe("the observers record the quirks of driver", slow, Ordered, ContinueOnFailure, observedSpecs(
	observed{goodDriver, "--fault unsupported", haveFinding(result.Inconclusive, "utilization", "not supported")},
	observed{"535.54.03", "", haveFinding(result.Fail, "pid-listed", "no process can have")},
	observed{"535.104.12", "", HaveField("Driver.Behaviour", ContainElement(result.Behaviour{
		Call: "nvmlDeviceGetComputeRunningProcesses", Vantage: "inside", Namespace: "host",
	}))},
	observed{"560.35.03", "", haveFinding(result.Fail, "process-memory", "gives zero")},
	observed{goodDriver, "--runtime process", haveFinding(result.Inconclusive, "pid-namespace", "--runtime namespace")},
))

var _ = It("records a tenant of the GPU", slow, func() {
	run := runProcesses(steadyLoad, "--", gpuJob, "busy")
	run.until(haveFinding(result.Inconclusive, "utilization", "another process was using"))
})
