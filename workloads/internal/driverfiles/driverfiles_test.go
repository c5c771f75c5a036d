package driverfiles_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/driverfiles"
)

var _ = Describe("a driver under another root", func() {
	It("is linked without that root's own libc", func() {
		root := GinkgoT().TempDir()
		links := filepath.Join(GinkgoT().TempDir(), "driver")
		dir := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
		Expect(os.MkdirAll(dir, 0o755)).To(Succeed())
		for _, name := range []string{"libc.so.6", "libcuda.so.1", "libnvidia-ml.so.1"} {
			Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o644)).To(Succeed())
		}
		Expect(driverfiles.Under(root)).To(Equal(dir))
		Expect(driverfiles.Link(dir, links)).To(Succeed())
		Expect(filepath.Glob(links + "/*")).To(ConsistOf(links+"/libcuda.so.1", links+"/libnvidia-ml.so.1"))
		Expect(links + "/libcuda.so.1").To(BeARegularFile())
	})
})
