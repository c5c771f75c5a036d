package workloads

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the documentation", func() {
	It("marks every exported name as not for outside use, but for Clean and its error", func() {
		var unmarked []string
		for name, comment := range exportedNames() {
			if !strings.Contains(comment, "Not for outside use.") {
				unmarked = append(unmarked, name)
			}
		}
		Expect(unmarked).To(ConsistOf("Clean", "ErrNoEngine"))
	})
})

// exportedNames gives the doc comment of each exported name in this package.
func exportedNames() map[string]string {
	GinkgoHelper()
	paths, err := filepath.Glob("*.go")
	Expect(err).NotTo(HaveOccurred())
	positions := token.NewFileSet()
	files := each(paths, func(path string) *ast.File {
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
		Expect(err).NotTo(HaveOccurred())
		return file
	})
	pkg, err := doc.NewFromFiles(positions, files, "workloads")
	Expect(err).NotTo(HaveOccurred())

	comments := map[string]string{}
	add := func(functions []*doc.Func, values []*doc.Value) {
		for _, function := range functions {
			comments[function.Recv+function.Name] = function.Doc
		}
		for _, value := range values {
			comments[strings.Join(value.Names, ", ")] = value.Doc
		}
	}
	add(pkg.Funcs, pkg.Vars)
	add(nil, pkg.Consts)
	for _, t := range pkg.Types {
		comments[t.Name] = t.Doc
		add(t.Funcs, t.Vars)
		add(t.Methods, t.Consts)
	}
	return comments
}
