package main_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const module = "github.com/gpusoak/gpusoak/"

// mayImport lists the folders that each folder may import. A package belongs to
// the longest folder that it is in.
var mayImport = map[string][]string{
	"scenarios":                {},
	"workloads":                {"workloads/sim", "workloads/internal/clib", "workloads/internal/cause"},
	"workloads/sim":            {"workloads/internal/clib"},
	"workloads/internal/clib":  {},
	"workloads/internal/cause": {},
	"harness":                  {"scenarios", "workloads", "workloads/sim", "harness/result"},
	"harness/result":           {},
	"harness/matchers":         {"harness/result"},
	"reports":                  {"harness/result"},
	"cmd":                      {"scenarios", "workloads", "workloads/sim", "harness", "harness/result", "reports"},
}

// soleUser names the one package that may, with those below it, import each heavy library.
var soleUser = map[string]string{
	"github.com/NVIDIA/go-nvml":                   "harness/internal/run/observer",
	"github.com/testcontainers/testcontainers-go": "workloads/internal/docker",
	"k8s.io/": "cmd/kubectl-gpusoak",
}

// pure packages only compute. They, and the packages below them, import nothing that reads a file or the network.
var pure = []string{
	"harness/internal/judge", "harness/internal/across", "harness/internal/catalog", "harness/internal/series",
	"harness/result",
}

// mayNotImport keeps the stages of the harness apart: each maps to the stages that it must not use.
var mayNotImport = map[string][]string{
	"harness/internal/catalog":         {"harness"},
	"harness/internal/record":          {"harness/internal/judge", "harness/internal/across"},
	"harness/internal/judge":           {"harness/internal/run", "harness/internal/logs", "workloads", "scenarios"},
	"harness/internal/judge/trend":     {"harness/result", "harness/internal/record", "harness/internal/words"},
	"harness/internal/judge/trend/fit": {"harness"},
	"harness/internal/logs":            {"harness/internal/run", "harness/internal/judge", "harness/internal/record"},
	"harness/internal/run":             {"harness/internal/judge/checks", "harness/internal/across"},
}

// within reports whether a package is that folder or is below it.
func within(pkg, folder string) bool {
	return strings.HasPrefix(pkg+"/", folder+"/")
}

func folderOf(pkg string) (folder string) {
	for candidate := range mayImport {
		if within(pkg, candidate) && len(candidate) > len(folder) {
			folder = candidate
		}
	}
	return folder
}

var _ = Describe("the layout", Ordered, ContinueOnFailure, func() {
	imports := map[string][]string{}

	BeforeAll(func() {
		listing := must("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")
		for line := range strings.Lines(listing) {
			if strings.HasPrefix(line, module) {
				fields := strings.Fields(line)
				imports[strings.TrimPrefix(fields[0], module)] = fields[1:]
			}
		}
		Expect(imports).To(HaveKeyWithValue("cmd/gpusoak", ContainElement(module+"harness")))
	})

	It("lets each folder import only what the table says", func() {
		for pkg, paths := range imports {
			folder := folderOf(pkg)
			Expect(folder).NotTo(BeEmpty(), "%s is in no folder of the table", pkg)
			allowed := slices.Concat(mayImport[folder], []string{folder})
			// The two small public packages share the harness's tables.
			if folder == "harness/result" || folder == "harness/matchers" {
				paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
					return path == module+"harness/internal/catalog" || path == module+"harness/internal/words"
				})
			}
			for _, path := range paths {
				if ours, ok := strings.CutPrefix(path, module); ok {
					Expect(folderOf(ours)).To(BeElementOf(allowed), "%s imports %s", pkg, ours)
				}
			}
		}
	})

	It("keeps each heavy library in one package", func() {
		for pkg, paths := range imports {
			for library, user := range soleUser {
				if !within(pkg, user) {
					Expect(paths).NotTo(ContainElement(HavePrefix(library)), pkg)
				}
			}
		}
	})

	It("keeps Kubernetes out of the binary that runs on nodes", func() {
		linked := must("go", "list", "-deps", module+"cmd/gpusoak")
		Expect(linked).To(And(ContainSubstring(module+"harness"), Not(ContainSubstring("k8s.io/"))))
	})

	It("keeps judging free of I/O", func() {
		for _, folder := range pure {
			Expect(imports).To(HaveKey(HavePrefix(folder)))
			for pkg, paths := range imports {
				if within(pkg, folder) {
					Expect(paths).NotTo(ContainElement(MatchRegexp(`^(os|net|io|syscall)($|/)`)), pkg)
				}
			}
		}
	})

	It("keeps the stages of the harness apart", func() {
		for stage, others := range mayNotImport {
			Expect(imports).To(HaveKey(HavePrefix(stage)))
			for pkg, paths := range imports {
				if !within(pkg, stage) {
					continue
				}
				for _, other := range others {
					Expect(paths).NotTo(ContainElement(MatchRegexp("^"+module+other+"($|/)")), pkg)
				}
			}
		}
	})
})
