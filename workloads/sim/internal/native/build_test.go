package native_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/native"
)

func TestNative(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Simulated libraries")
}

var _ = Describe("building the libraries", func() {
	var cache string
	BeforeEach(func() {
		cache = GinkgoT().TempDir()
		GinkgoT().Setenv("XDG_CACHE_HOME", cache)
	})

	It("works twice at once without a warning, and then needs no compiler", func() {
		wrapper := filepath.Join(GinkgoT().TempDir(), "strict-cc")
		Expect(os.WriteFile(wrapper, []byte("#!/bin/sh\nexec cc -Wall -Werror \"$@\"\n"), 0o755)).To(Succeed())
		GinkgoT().Setenv("CC", wrapper)
		results := make(chan error)
		for range 2 {
			go func() { results <- native.Check() }()
		}
		Expect([]error{<-results, <-results}).To(HaveEach(Succeed()))
		Expect(os.ReadDir(filepath.Join(cache, "gpusoak", "sim"))).To(HaveLen(2))

		Expect(os.Remove(wrapper)).To(Succeed())
		Expect(native.Install(GinkgoT().TempDir())).To(Succeed())
	})

	It("works without a cache, and links only the C library", func() {
		GinkgoT().Setenv("XDG_CACHE_HOME", "")
		GinkgoT().Setenv("HOME", "")
		dir := GinkgoT().TempDir()
		Expect(native.Install(dir)).To(Succeed())
		for _, name := range []string{"libcuda.so", "libcuda.so.1", "libnvidia-ml.so", "libnvidia-ml.so.1"} {
			library, err := elf.Open(filepath.Join(dir, name))
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(library.Close)
			Expect(library.ImportedLibraries()).To(HaveEach(MatchRegexp(`^(libc\.|libdl\.|libpthread\.|ld-)`)))
		}
	})

	DescribeTable("says what is wrong with the compiler", func(cc, message string) {
		GinkgoT().Setenv("CC", cc)
		Expect(native.Check()).To(MatchError(ContainSubstring(message)))
	},
		Entry("when it is missing", "no-such-compiler", "install gcc or clang"),
		Entry("when it fails", "cc --no-such-option", "no-such-option"),
	)
})
