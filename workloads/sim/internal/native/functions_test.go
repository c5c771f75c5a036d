package native_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/native"
)

const generatedFile = "src/functions_generated.h"

// matches returns what the pattern's first group matches in a file, sorted and once each.
func matches(pattern, path string) []string {
	GinkgoHelper()
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// headerFunctions lists the functions of go-nvml's copy of nvml.h. Those that the header
// only maps to a newer name count too, since old programs still ask for them.
func headerFunctions() []string {
	GinkgoHelper()
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml").Output()
	Expect(err).NotTo(HaveOccurred())
	header := filepath.Join(strings.TrimSpace(string(module)), "pkg", "nvml", "nvml.h")
	names := slices.Concat(
		matches(`DECLDIR (?:char\* )?(nvml\w+) *\(`, header),
		matches(`(?m)^ +#define (nvml\w+) +nvml\w+$`, header),
	)
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_t") })
	slices.Sort(names)
	return slices.Compact(names)
}

var _ = Describe("the functions of nvml.h", func() {
	It("are in the generated list, but for those that the library answers itself", func() {
		own := matches(`(?m)^(?:int |const char \*)(nvml\w+)\(`, "src/nvml.c")
		var text strings.Builder
		text.WriteString("// Code generated from nvml.h by make update. DO NOT EDIT.\n")
		for _, name := range headerFunctions() {
			if !slices.Contains(own, name) {
				fmt.Fprintf(&text, "FUNCTION(%s)\n", name)
			}
		}
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile(generatedFile, []byte(text.String()), 0o644)).To(Succeed())
		}
		Expect(os.ReadFile(generatedFile)).To(BeEquivalentTo(text.String()), "run make update")
	})

	It("are all exported by the library", func() {
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Skip("this binary has the list as it was before the update")
		}
		dir := GinkgoT().TempDir()
		Expect(native.Install(dir)).To(Succeed())
		library, err := elf.Open(filepath.Join(dir, "libnvidia-ml.so.1"))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(library.Close)
		symbols, err := library.DynamicSymbols()
		Expect(err).NotTo(HaveOccurred())
		var exported []string
		for _, symbol := range symbols {
			if strings.HasPrefix(symbol.Name, "nvml") {
				exported = append(exported, symbol.Name)
			}
		}
		slices.Sort(exported)
		Expect(exported).To(Equal(headerFunctions()))
		Expect(exported).To(ContainElements("nvmlSystemGetProcessName", "nvmlGetBlacklistDeviceCount", "nvmlInit"))
	})
})
