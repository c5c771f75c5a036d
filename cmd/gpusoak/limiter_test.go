package main_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a limiter that keeps state as HAMi-core does", slow, Ordered, ContinueOnFailure, func() {
	const lockDir = "/tmp/vgpulock"
	runs := map[string]*invocation{}
	var hadLockDir bool

	BeforeAll(func() {
		needsNamespaces()
		_, err := os.Stat(lockDir)
		hadLockDir = err == nil
		library := filepath.Join(newDir(), "libvgpu.so")
		must("cc", "-shared", "-fPIC", "-o", library+".v1", "testdata/limiter.c", "-ldl")
		// The limits differ, so that a run which got another's cache file would fail.
		limit := func(runtime string, declared, enforced int) *invocation {
			const text = `inject: {preload: %q, env: {LIMIT_MIB: %d, LIMITER_TOKEN: open-sesame}}
checks: [memory-limit]
phases: [{name: memory, duration: 1s, memory_limit: %dMiB}]`
			return simulate(scenario(text, library, enforced, declared), "--runtime", runtime, "--sim-gpus", "2")
		}
		runs["process"] = limit("process", 4096, 4096)
		runs["namespace"] = limit("namespace", 8192, 8192)
		runs["too high"] = limit("process", 4096, 6144)
		if hasDocker() {
			runs["docker"] = limit("docker", 3072, 3072)
		}
	})

	DescribeTable("holds on each GPU, and has its output kept", func(runtime string) {
		if runtime == "docker" {
			needsDocker()
		}
		r := runs[runtime].result()
		Expect(r).To(haveFinding(result.Pass, "memory-limit", "On GPU 0 and GPU 1, .* holds"))
		Expect(r).To(haveFinding(result.Pass, "memory-limit", "On GPU 0 and GPU 1, .* is shared"))
		Expect(r.finding("run-valid").Summary).NotTo(ContainSubstring("failed"))
		Expect(os.ReadFile(filepath.Join(runs[runtime].dir(), "logs", "workers.log"))).To(And(
			ContainSubstring("limiter loaded with ***\n"), ContainSubstring("limiter ERROR 2 on device 1\n")))
	},
		Entry(nil, "process"),
		Entry(nil, "namespace"),
		Entry(nil, "docker"),
	)

	It("fails when it is set higher than declared", func() {
		Expect(runs["too high"].result()).To(haveFinding(result.Fail, "memory-limit", "does not hold"))
	})

	It("leaves the node's lock directory as it found it", func() {
		for _, run := range runs {
			run.code()
		}
		_, err := os.Stat(lockDir)
		Expect(err == nil).To(Equal(hadLockDir))
	})
})
