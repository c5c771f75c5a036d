package goheap

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
)

func TestGoHeap(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "goheap")
}

var _ = It("finds the runtime's variables where the symbols say they are", Label("slow"), func() {
	program := filepath.Join(GinkgoT().TempDir(), "gofmt")
	output, err := exec.Command("go", "build", "-o", program, "cmd/gofmt").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	file, err := elf.Open(program)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	all, err := file.Symbols()
	Expect(err).NotTo(HaveOccurred())
	named := func(name string) elf.Symbol {
		return all[slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == "runtime."+name })]
	}

	found, err := findVariables(file, symbols.New(os.Open).Module(program))
	Expect(err).NotTo(HaveOccurred())
	Expect(found.profileRate).To(Equal(named("MemProfileRate").Value))
	Expect(found.gcPeriod).To(Equal(named("forcegcperiod").Value))
	Expect(found.lists).To(ContainElement(named("mbuckets").Value))
	Expect(found.lastGC - named("memstats").Value).To(BeNumerically("<", named("memstats").Size))
})
