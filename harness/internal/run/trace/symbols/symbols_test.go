package symbols_test

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
)

func TestSymbols(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "symbols")
}

func must(command ...string) {
	GinkgoHelper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

var _ = Describe("a library", Label("slow"), func() {
	var library string
	var collect, hidden elf.Symbol

	BeforeEach(func() {
		library = filepath.Join(GinkgoT().TempDir(), "libmonitor.so")
		must("g++", "-O2", "-g", "-shared", "-fPIC", "-o", library, "testdata/library.cc")
		file, err := elf.Open(library)
		Expect(err).NotTo(HaveOccurred())
		defer file.Close()
		all, err := file.Symbols()
		Expect(err).NotTo(HaveOccurred())
		named := func(part string) elf.Symbol {
			return all[slices.IndexFunc(all, func(s elf.Symbol) bool { return strings.Contains(s.Name, part) })]
		}
		collect = named("collect")
		hidden = named("hidden")
	})

	// stacksIn gives the frames at each address of a function.
	stacksIn := func(function elf.Symbol) (stacks [][]record.Frame) {
		module := symbols.New(os.Open).Module(library)
		for offset := range function.Size {
			stacks = append(stacks, module.Frames(function.Value+offset+1))
		}
		return stacks
	}
	frame := func(function string, line int) OmegaMatcher {
		return And(HaveField("Function", HaveSuffix(function)), HaveField("Line", line))
	}
	inlinedCall := ContainElement(HaveExactElements(frame("inlined", 4), frame("monitor::collect", 7)))

	It("gives lines and inlined calls from DWARF", func() { Expect(stacksIn(collect)).To(inlinedCall) })

	It("gives them from a separate file, unless that is of another build", func() {
		must("objcopy", "--only-keep-debug", library, library+".debug")
		must("objcopy", "--strip-all", "--add-gnu-debuglink="+library+".debug", library)
		Expect(stacksIn(collect)).To(inlinedCall)
		must("objcopy", "--remove-section=.comment", library+".debug")
		Expect(stacksIn(collect)).NotTo(inlinedCall)
	})

	It("gives exported names when it is stripped, and otherwise an offset and no neighbour's name", func() {
		must("strip", library)
		Expect(stacksIn(collect)).To(HaveEach(HaveExactElements(frame("monitor::collect", 0))))
		Expect(stacksIn(hidden)[0][0].Name()).To(MatchRegexp(`^libmonitor.so\+0x[0-9a-f]+$`))
	})

	It("gives a frame for each address however it is damaged", func() {
		whole, err := os.ReadFile(library)
		Expect(err).NotTo(HaveOccurred())
		random := rand.New(rand.NewPCG(1, 1))
		for range 100 {
			damaged := slices.Clone(whole)
			for range 30 {
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			Expect(os.WriteFile(library, damaged, 0o644)).To(Succeed())
			Expect(stacksIn(collect)).To(HaveEach(Not(BeEmpty())))
		}
	})
})

var _ = DescribeTable("a Python line's function", func(line int, want string) {
	Expect(symbols.New(os.Open).PythonFunction("testdata/source.py", line)).To(Equal(want))
},
	Entry(nil, 1, "<module>"),
	Entry(nil, 12, "Exporter.update"),
	Entry(nil, 14, "Exporter"),
	Entry(nil, 99, ""),
)
