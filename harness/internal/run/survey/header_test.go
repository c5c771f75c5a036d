package survey

import (
	"debug/dwarf"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// header is go-nvml's copy of nvml.h. The names come from its text, and the types from the compiler.
type header struct {
	text       string // without comments
	prototypes []prototype
	typedefs   map[string]dwarf.Type
}

type prototype struct {
	name   string
	params []parameter
}

type parameter struct {
	name string
	typ  dwarf.Type
}

var (
	commentPattern   = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*`)
	prototypePattern = regexp.MustCompile(`nvmlReturn_t\s+DECLDIR\s+(nvml\w+)\s*\(([^)]*)\)`)
	lastWordPattern  = regexp.MustCompile(`\w+$`)
)

func readHeader() header {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml").Output()
	Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(strings.TrimSpace(string(module)), "pkg/nvml/nvml.h")
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	h := header{text: commentPattern.ReplaceAllString(string(text), "")}

	// A typedef of each function makes the compiler describe its parameters.
	declared := prototypePattern.FindAllStringSubmatch(h.text, -1)
	source := []string{"#define NVML_NO_UNVERSIONED_FUNC_DEFS", `#include "` + path + `"`}
	for _, match := range declared {
		source = append(source, "typedef nvmlReturn_t type_of_"+match[1]+"("+match[2]+");")
	}
	h.typedefs = compileTypedefs(strings.Join(source, "\n"))
	for _, match := range declared {
		p := prototype{name: match[1]}
		declarations := strings.Split(match[2], ",")
		for i, typ := range underlying(h.typedefs["type_of_"+p.name]).(*dwarf.FuncType).ParamType {
			name := lastWordPattern.FindString(strings.TrimSpace(declarations[i]))
			p.params = append(p.params, parameter{name, typ})
		}
		h.prototypes = append(h.prototypes, p)
	}
	return h
}

func compileTypedefs(source string) map[string]dwarf.Type {
	object := filepath.Join(GinkgoT().TempDir(), "types.o")
	compiler := exec.Command("cc", "-w", "-g", "-fno-eliminate-unused-debug-types", "-c", "-xc", "-", "-o", object)
	compiler.Stdin = strings.NewReader(source)
	printed, err := compiler.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", printed)
	file, err := elf.Open(object)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	data, err := file.DWARF()
	Expect(err).NotTo(HaveOccurred())

	typedefs := map[string]dwarf.Type{}
	for entries := data.Reader(); ; {
		entry, err := entries.Next()
		Expect(err).NotTo(HaveOccurred())
		if entry == nil {
			return typedefs
		}
		if entry.Tag == dwarf.TagTypedef {
			typ, err := data.Type(entry.Offset)
			Expect(err).NotTo(HaveOccurred())
			typedefs[typ.Common().Name] = typ
		}
	}
}

// constant is the value of a macro that stands for a number.
func (h header) constant(name string) int {
	match := regexp.MustCompile(`#define\s+` + name + `\s+(\d+)`).FindStringSubmatch(h.text)
	Expect(match).NotTo(BeNil(), name)
	value, err := strconv.Atoi(match[1])
	Expect(err).NotTo(HaveOccurred())
	return value
}

// underlying strips typedefs and qualifiers.
func underlying(typ dwarf.Type) dwarf.Type {
	for {
		switch t := typ.(type) {
		case *dwarf.TypedefType:
			typ = t.Type
		case *dwarf.QualType:
			typ = t.Type
		default:
			return typ
		}
	}
}

// typeNames lists the typedefs that lead from a type to its definition.
func typeNames(typ dwarf.Type) (names []string) {
	switch t := typ.(type) {
	case *dwarf.TypedefType:
		return append([]string{t.Name}, typeNames(t.Type)...)
	case *dwarf.QualType:
		return typeNames(t.Type)
	}
	return nil
}
