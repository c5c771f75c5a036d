package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
)

// writeLibrary writes the ELF header of a shared library, and then some text.
func writeLibrary(path, text string) {
	header := make([]byte, 64)
	copy(header, "\x7fELF\x02\x01\x01")
	header[16] = 3 // a shared object
	header[20] = 1 // the format's version
	ExpectWithOffset(1, os.WriteFile(path, append(header, text...), 0o644)).To(Succeed())
}

var _ = Describe("a preloaded library", func() {
	var dir, library string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		library = filepath.Join(dir, "libvgpu.so")
	})
	twoGPUs := func() *node {
		const text = "inject: {preload: %q, env: {CUDA_VISIBLE_DEVICES: '7'}}\n" +
			"phases: [{name: load, duration: 10s, workers: [{memory: 1MiB}]}]"
		n := newNode(fmt.Sprintf(text, library))
		n.addGPU()
		return n
	}
	envOn := func(gpu string, env ...string) OmegaMatcher {
		return And(HaveField("GPU", gpu), HaveField("Env", env))
	}

	bubble.It("is found by its name with a version, however many links lead there", func() {
		writeLibrary(library+".v2.8.0", "")
		Expect(os.Symlink("libvgpu.so.v2.8.0", library+".v2.9-link")).To(Succeed())
		n := twoGPUs()
		n.run()
		Expect(n.notices).To(ContainElement(HaveSuffix("libvgpu.so.v2.8.0 is used")))
		Expect(n.pool.workers).To(HaveEach(HaveField("Env", ConsistOf("LD_PRELOAD="+library+".v2.8.0"))))
	})

	DescribeTable("is an error that says what is there", func(files, phrase string) {
		for name := range strings.FieldsSeq(files) {
			writeLibrary(filepath.Join(dir, name), "")
		}
		bubble.Run(func() { Expect(twoGPUs().try(context.Background())).To(MatchError(ContainSubstring(phrase))) })
	},
		Entry(nil, "libvgpu.so.v1 libvgpu.so.v2", "several versions of it (libvgpu.so.v1 and libvgpu.so.v2)"),
		Entry(nil, "libother.so", "its directory has libother.so"),
		Entry(nil, "", "no such file"),
	)

	Context("that is HAMi-core", func() {
		BeforeEach(func() { writeLibrary(library, hamiSignature) })

		bubble.It("sees each worker's GPU under NVML's number", func() {
			n := twoGPUs()
			n.run()
			preload := "LD_PRELOAD=" + library
			redirect := "CUDA_REDIRECT=" + library
			Expect(n.pool.workers).To(HaveExactElements(
				envOn("GPU-a", preload, redirect),
				envOn("GPU-b", preload, redirect, "CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES=0,1"),
			))
			Expect(n.notices).NotTo(ContainElement(ContainSubstring("opens GPU 0")))
		})

		bubble.It("is said to open a GPU that the run leaves out", func() {
			n := twoGPUs()
			n.config.GPUs = []string{"1"}
			n.run()
			Expect(n.notices).To(ContainElement(ContainSubstring("opens GPU 0")))
		})

		bubble.It("is not shown a GPU that the user has hidden", func() {
			n := twoGPUs()
			n.pool.gpus = []string{"GPU-b"}
			Expect(n.try(context.Background())).To(MatchError(ContainSubstring("GPU 0 is hidden")))
		})
	})
})

var _ = Describe("a memory limit", func() {
	limited := func(limit string) *node {
		return newNode("inject: {env: {LIMIT: '8'}}\n" +
			"phases: [{name: limit, duration: 5s, memory_limit: " + limit + "}]")
	}
	asks := func(mebibytes int64, env OmegaMatcher) OmegaMatcher {
		return And(HaveField("Bytes", mebibytes<<20), HaveField("Env", env))
	}
	injected := ConsistOf("LIMIT=8")

	bubble.It("is tried without the limiter, over, under, and over together", func() {
		n := limited("8GiB")
		n.run()
		Expect(n.pool.workers).To(HaveExactElements(
			asks(9248, BeEmpty()), asks(8224, injected), asks(7168, injected), asks(1056, injected)))
		Expect(n.stages()).To(HaveExactElements("1 active limit 1", "6 settle", "8.5 end"))
		Expect(fake.All[record.Phase](n.record)[0].MemoryLimit).To(BeEquivalentTo(8 << 30))
		Expect(fake.All[record.Worker](n.record)).To(ContainElement(HaveField("Trial", record.TogetherOver)))
	})

	bubble.It("is not tried with a second worker that would be over it alone", func() {
		n := limited("1GiB")
		n.run()
		Expect(n.pool.workers).To(HaveExactElements(asks(2080, BeEmpty()), asks(1056, injected), asks(128, injected)))
	})

	DescribeTable("records a refusal apart from a failure", func(err string, ended record.Worker) {
		bubble.Run(func() {
			n := limited("8GiB")
			n.pool.exitErr = errors.New(err)
			n.run()
			Expect(fake.All[record.Worker](n.record)).To(ContainElement(ended))
		})
	},
		Entry(nil, "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY", record.Worker{ID: 2, State: record.Ended, Refused: true}),
		Entry(nil, "ended by SIGKILL", record.Worker{ID: 2, State: record.Ended, Error: "ended by SIGKILL"}),
	)
})
