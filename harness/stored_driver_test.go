package harness_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = DescribeTableSubtree("a stored driver-check", func(runtime, group string) {
	DescribeTable("passes a good driver, and says whose PIDs it gives in a container", func(version, inside string) {
		const (
			listCall        = "nvmlDeviceGetComputeRunningProcesses"
			utilizationCall = "nvmlDeviceGetProcessUtilization"
		)
		r := judgeStored(group + version)
		r.expectPass()
		Expect(r.Run.Runtime).To(Equal(runtime))
		Expect(r.Driver.Behaviour).To(ContainElements(
			result.Behaviour{Call: listCall, Vantage: "inside", Namespace: inside},
			result.Behaviour{Call: utilizationCall, Vantage: "inside", Namespace: inside},
			result.Behaviour{Call: utilizationCall, Vantage: "host", Namespace: "host"},
		))

		warned := false
		for _, f := range r.findings() {
			warned = warned || strings.Contains(f.Text, "cannot resolve")
		}
		Expect(warned).To(Equal(inside == "host"), "a warning that a container cannot resolve host PIDs")
	},
		Entry(nil, "535.104.12", "host"),
		Entry(nil, "570.172.08", "container"),
		Entry(nil, "580.178.04", "container"),
	)

	DescribeTable("fails only what is wrong with a bad driver, and names the first good version",
		func(version, good string, failures ...string) {
			r := judgeStored(group + version)
			r.expectFailures(failures...)
			Expect(r.finding(failures[0], result.Fail).Next).To(ContainSubstring("good is " + good))
		},
		Entry(nil, "565.77", "570.86.15", "pid-namespace"),
		Entry(nil, "560.35.03", "565.57.01", "process-memory", "pid-namespace"),
		Entry(nil, "535.54.03", "535.104.12", "pid-listed"),
	)
},
	Entry("in PID namespaces", "namespace", "driver-"),
	Entry("under Docker", "docker", "driver-docker-"),
)

var _ = Describe("a stored driver-check of an H100", func() {
	It("passes with all of NVML called from the host and from a container", func() {
		r := judgeStored("h100-driver-check")
		r.expectPass()
		for _, vantage := range []string{"host", "inside"} {
			Expect(r.Findings).To(ContainElement(And(
				HaveField("Check", "nvml-calls"),
				HaveField("Subject", vantage),
				HaveField("Summary", ContainSubstring("235 of 337 calls work")),
			)))
		}
	})
})

var _ = Describe("a stored driver-check with a planted fault", func() {
	DescribeTable("fails the check that it should", func(fault, words string, failures ...string) {
		r := judgeStored("driver-" + fault)
		r.expectFailures(failures...)
		Expect(r.finding(failures[0], result.Fail).Summary).To(ContainSubstring(words))
		Expect(r.Complete).To(BeTrue())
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

	DescribeTable("is inconclusive, with the reason, where it cannot judge", func(name, check, reason string) {
		judgeStored("driver-"+name).expectInconclusive(check, reason)
	},
		Entry(nil, "mig", "utilization", "MIG is enabled"),
		Entry(nil, "mps", "process-memory", "MPS"),
		Entry(nil, "unsupported", "utilization", "not supported"),
		Entry(nil, "no-containers", "pid-namespace", "--runtime namespace"),
		Entry(nil, "tenant", "utilization", "another process was using"),
	)
})

var _ = DescribeTableSubtree("a stored run with a GPU-sharing library", func(group string) {
	It("blames a library that sums NVML's figures, inside and not on the host", func() {
		r := judgeStored(group + "summing")
		r.expectFailures("process-memory")
		f := r.finding("process-memory", result.Fail)
		Expect(f.Subject).To(Equal("inside"))
		Expect(f.Summary).To(ContainSubstring("summed"))
		Expect(r.finding("process-memory", result.Pass).Subject).To(Equal("host"))
	})

	It("passes a cap that holds", func() {
		r := judgeStored(group + "cap-holds")
		r.expectPass()
		Expect(r.Findings).To(ContainElement(HaveField("Summary", ContainSubstring("cap of 20% holds"))))
	})

	It("fails a cap that does not", func() {
		r := judgeStored(group + "cap-broken")
		r.expectFailures("utilization")
		Expect(r.finding("utilization", result.Fail).Summary).To(ContainSubstring("cap of 20% does not hold"))
	})
},
	Entry("in PID namespaces", "sharing-"),
	Entry("under Docker", "sharing-docker-"),
)

var _ = Describe("a stored run of idle-holders", func() {
	DescribeTable("names what a job leaves idle", func(name, command string, containerDigits int) {
		const jobAndContext = (300 + 518) << 20
		r := judgeStored(name)
		r.expectFailures("idle-holder")
		Expect(r.Driver.Holders).To(ConsistOf(And(
			HaveField("Name", HaveSuffix(command)),
			HaveField("Bytes", float64(jobAndContext)),
			HaveField("FromJob", true),
			HaveField("IdleSeconds", BeNumerically(">=", 2)),
			HaveField("Container", HaveLen(containerDigits)),
		)))
		Expect(r.finding("idle-holder", result.Fail).Summary).To(ContainSubstring("PID %d", r.Driver.Holders[0].PID))
	},
		Entry(nil, "holders-litter", "/job litter", 0),
		Entry(nil, "holders-pool", "/job pool", 0),
		Entry(nil, "docker-job", "/job pool", 12),
	)

	DescribeTable("passes", func(name, words string) {
		r := judgeStored(name)
		r.expectPass()
		Expect(r.finding("idle-holder", result.Pass).Text).To(ContainSubstring(words))
	},
		Entry(nil, "holders-tidy", "left no idle process"),
		Entry(nil, "holders-ignored", "left no idle process"),
		Entry(nil, "holders-no-job", "No process kept"),
	)

	DescribeTable("cannot judge a job that did not do its work", func(name, reason string) {
		judgeStored(name).expectInconclusive("idle-holder", reason)
	},
		Entry(nil, "holders-fail", "code 7"),
		Entry(nil, "holders-no-gpu", "never used a GPU"),
		Entry(nil, "holders-out-of-time", "still running"),
	)
})
