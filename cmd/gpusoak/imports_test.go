package main_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const module = "github.com/gpusoak/gpusoak/"

// mayImport is the table in docs/architecture.md. A package belongs to the
// longest folder that it is in.
var mayImport = map[string][]string{
	"scenarios":        {},
	"workloads":        {"workloads/sim"},
	"workloads/sim":    {},
	"harness":          {"scenarios", "workloads", "workloads/sim", "harness/result"},
	"harness/result":   {},
	"harness/matchers": {"harness/result"},
	"reports":          {"harness/result"},
	"cmd":              {"scenarios", "workloads", "workloads/sim", "harness", "harness/result", "reports"},
}

// soleUser names the one package that may, with those below it, import each heavy library.
var soleUser = map[string]string{
	"github.com/NVIDIA/go-nvml":                   "harness/internal/run/observer",
	"github.com/testcontainers/testcontainers-go": "workloads/internal/docker",
	"k8s.io/": "cmd/kubectl-gpusoak",
}

// pure packages compute, and have no way to read a file or the network.
var pure = []string{"harness/internal/judge/checks", "harness/internal/judge/trend", "harness/internal/judge/leak", "harness/internal/across/fleet", "harness/result"}

func folderOf(pkg string) (folder string) {
	for candidate := range mayImport {
		if strings.HasPrefix(pkg+"/", candidate+"/") && len(candidate) > len(folder) {
			folder = candidate
		}
	}
	return folder
}

var _ = Describe("the layout", Ordered, ContinueOnFailure, func() {
	imports := map[string][]string{}

	BeforeAll(func() {
		for line := range strings.Lines(must("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")) {
			if fields := strings.Fields(line); strings.HasPrefix(line, module) {
				imports[strings.TrimPrefix(fields[0], module)] = fields[1:]
			}
		}
		Expect(imports).To(HaveKeyWithValue("cmd/gpusoak", ContainElement(module+"harness")))
	})

	It("lets each folder import only what the table says", func() {
		for pkg, paths := range imports {
			folder := folderOf(pkg)
			Expect(folder).NotTo(BeEmpty(), "%s is in no folder of the table", pkg)
			for _, path := range paths {
				if ours, ok := strings.CutPrefix(path, module); ok {
					Expect(folderOf(ours)).To(BeElementOf(slices.Concat(mayImport[folder], []string{folder})), "%s imports %s", pkg, ours)
				}
			}
		}
	})

	It("keeps each heavy library in one package", func() {
		for pkg, paths := range imports {
			for library, user := range soleUser {
				if !strings.HasPrefix(pkg+"/", user+"/") {
					Expect(paths).NotTo(ContainElement(HavePrefix(library)), pkg)
				}
			}
		}
	})

	It("keeps Kubernetes out of the binary that runs on nodes", func() {
		Expect(must("go", "list", "-deps", module+"cmd/gpusoak")).To(And(ContainSubstring(module+"harness"), Not(ContainSubstring("k8s.io/"))))
	})

	It("keeps judging free of I/O", func() {
		for _, pkg := range pure {
			Expect(imports).To(HaveKeyWithValue(pkg, Not(ContainElement(MatchRegexp(`^(os|net|io|syscall)($|/)`)))))
		}
	})
})
