package driverfiles_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/driverfiles"
)

var _ = Describe("a driver under another root", func() {
	const (
		shared  = "/usr/lib/x86_64-linux-gnu/"
		current = shared + "nvidia/current/"
		nvml    = "libnvidia-ml.so.1"
	)
	var root string
	BeforeEach(func() { root = GinkgoT().TempDir() })

	// file makes one that holds its own path below the root.
	file := func(path string) {
		Expect(os.MkdirAll(filepath.Dir(root+path), 0o755)).To(Succeed())
		Expect(os.WriteFile(root+path, []byte(path), 0o644)).To(Succeed())
	}
	link := func(path, target string) {
		Expect(os.MkdirAll(filepath.Dir(root+path), 0o755)).To(Succeed())
		Expect(os.Symlink(target, root+path)).To(Succeed())
	}
	// linked gives the file that each library's name leads to.
	linked := func() map[string]string {
		installed, err := driverfiles.Under(root)
		Expect(err).NotTo(HaveOccurred())
		links := filepath.Join(GinkgoT().TempDir(), "driver")
		Expect(driverfiles.Link(installed, links)).To(Succeed())
		files := map[string]string{}
		for _, path := range driverfiles.Libraries(links) {
			content, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			files[filepath.Base(path)] = string(content)
		}
		Expect(os.ReadDir(links)).To(HaveLen(len(files)))
		return files
	}

	It("is linked without that root's own libc", func() {
		for _, name := range []string{"libc.so.6", "libcuda.so.1", nvml} {
			file(shared + name)
		}
		Expect(linked()).To(Equal(map[string]string{"libcuda.so.1": shared + "libcuda.so.1", nvml: shared + nvml}))
	})

	It("is found in Debian's directory, with the libraries that lie above it", func() {
		file(current + "libnvidia-ml.so.535")
		link(current+nvml, "libnvidia-ml.so.535")
		file(current + "libcuda.so.535")
		link(current+"libcuda.so.1", current+"libcuda.so.535")
		file(shared + "libnvidia-gpucomp.so.535")
		Expect(linked()).To(Equal(map[string]string{
			nvml:                       current + "libnvidia-ml.so.535",
			"libcuda.so.1":             current + "libcuda.so.535",
			"libnvidia-gpucomp.so.535": shared + "libnvidia-gpucomp.so.535",
		}))
		Expect(driverfiles.Libraries(root + filepath.Clean(current))).To(ContainElement(HaveSuffix("gpucomp.so.535")))
	})

	It("is the one that the root's alternatives choose", func() {
		const tesla = shared + "nvidia/tesla-470/"
		file(current + nvml)
		file(tesla + nvml)
		file(tesla + "libcuda.so.1")
		link("/etc/alternatives/nvidia--ml", tesla+nvml)
		link(shared+nvml, "/etc/alternatives/nvidia--ml")
		Expect(linked()).To(Equal(map[string]string{nvml: tesla + nvml, "libcuda.so.1": tesla + "libcuda.so.1"}))
	})

	It("may be a directory of links to files elsewhere", func() {
		file("/elsewhere/" + nvml)
		link("/links/"+nvml, root+"/elsewhere/"+nvml)
		root += "/links"
		Expect(linked()).To(Equal(map[string]string{nvml: "/elsewhere/" + nvml}))
	})

	It("is not there if its link goes round in a circle", func() {
		link(shared+nvml, shared+nvml)
		Expect(driverfiles.Under(root)).Error().To(MatchError(ContainSubstring("no NVIDIA driver under")))
	})
})
