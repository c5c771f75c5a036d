package spawner_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

var _ = Describe("Override", func() {
	It("replaces and adds, but puts a library path before the old one", func() {
		base := []string{"A=1", "AB=2", "LD_LIBRARY_PATH=/old"}
		env := spawner.Override(base, []string{"A=3", "C=4", "LD_LIBRARY_PATH=/new"})
		Expect(env).To(Equal([]string{"A=3", "AB=2", "LD_LIBRARY_PATH=/new:/old", "C=4"}))
	})

	It("adds no empty entry to a library path, which would mean the working directory", func() {
		env := spawner.Override([]string{"LD_LIBRARY_PATH="}, []string{"LD_LIBRARY_PATH=/new"})
		Expect(env).To(Equal([]string{"LD_LIBRARY_PATH=/new"}))
	})
})
