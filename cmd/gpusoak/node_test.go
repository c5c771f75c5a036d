package main_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a node", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}
	var crashed *invocation

	BeforeAll(func() {
		library := filepath.Join(newDir(), "node.so")
		must("cc", "-shared", "-fPIC", "-o", library, "testdata/node.c", "-ldl")
		file := scenario(`sample: 250ms
phases: [{name: load, duration: 10m, workers: [{memory: 64MiB}, {memory: 64MiB}]}]
checks: [driver-health]`)
		for _, fault := range []string{"all-lost", "second-lost", "second-forbidden", "deaf", "exclusive", "no-jit"} {
			runs[fault] = launch(withEnv("LD_PRELOAD="+library, "NODE_FAULT="+fault),
				"run", file, "--driver", "sim", "--sim-gpus", "2", "--runtime", "process")
		}
		crashed = invoke("watch", "--duration", untilStopped, "--", "sh", "-c",
			// The dump is larger than all that the log keeps.
			`sleep 1; echo "panic: no GPU"; seq -f ' %0100g' 100000; exit 2`)
	})

	It("fails driver-health when no GPU is left to run on", func() {
		Expect(runs["all-lost"].code()).To(Equal(1))
		Expect(runs["all-lost"].result()).To(haveFinding(result.Fail, "driver-health", "GPU 0 is lost"))
	})

	DescribeTable("is judged while the run goes on", func(fault string, want OmegaMatcher) {
		runs[fault].until(want)
		runs[fault].stop()
	},
		Entry(nil, "second-lost", haveFinding(result.Fail, "driver-health", "GPU 1 is lost")),
		Entry(nil, "second-forbidden", haveFinding(result.Inconclusive, "driver-health", "So far: In")),
		Entry(nil, "deaf", haveFinding(result.Fail, "driver-health", "nvmlEventSetWait")),
	)

	DescribeTable("is refused before the run, by name", func(fault, cause string) {
		Expect(runs[fault].code()).To(Equal(2))
		Expect(runs[fault].stderr()).To(ContainSubstring(cause))
	},
		Entry(nil, "exclusive", "exclusive compute mode"),
		Entry(nil, "no-jit", "libnvidia-ptxjitcompiler"),
	)

	It("has a crash quoted by its cause", func() {
		Expect(crashed.code()).To(Equal(1))
		Expect(crashed.result()).To(haveFinding(result.Fail, "agent-alive", "panic: no GPU"))
	})
})
