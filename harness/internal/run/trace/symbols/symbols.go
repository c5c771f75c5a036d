// Package symbols turns addresses into functions, files and lines, from a program's own files.
package symbols

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
	"os"
	"slices"
	"sort"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Opener opens a file by the path that the agent knows it by.
type Opener func(path string) (*os.File, error)

// Files is the files of one agent. Each is read when it is first needed, and then kept.
type Files struct {
	open    Opener
	modules map[string]*Module
	sources map[string][]string
}

// New makes a Files that has read nothing yet.
func New(open Opener) *Files {
	return &Files{open: open, modules: map[string]*Module{}, sources: map[string][]string{}}
}

// Module is an executable or a library. One that cannot be read knows no symbols.
type Module struct {
	path      string
	functions []elf.Symbol // by address
	imports   []string
	debug     *debugInfo   // nil without DWARF
	goTable   *gosym.Table // nil unless it is written in Go
	goOwn     string       // what the import paths of its own packages begin with
	known     map[uint64][]record.Frame
}

// Module reads a module.
func (f *Files) Module(path string) *Module {
	if f.modules[path] == nil {
		f.modules[path] = &Module{path: path, known: map[uint64][]record.Frame{}}
		f.modules[path].load(f.open)
	}
	return f.modules[path]
}

// ignorePanic is deferred around the packages under debug, which may panic on a damaged file.
func ignorePanic() { _ = recover() }

func (m *Module) load(open Opener) {
	defer ignorePanic()
	file, err := open(m.path)
	if err != nil {
		return
	}
	defer file.Close()
	binary, err := elf.NewFile(file)
	if err != nil {
		return
	}
	exported, _ := binary.DynamicSymbols()
	m.addFunctions(exported)
	for _, symbol := range exported {
		if symbol.Section == elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_WEAK {
			m.imports = append(m.imports, symbol.Name)
		}
	}
	m.loadGo(file, binary)
	m.loadDebugging(binary)
	if m.debug == nil {
		m.loadDebugFile(binary, open)
	}
}

// loadDebugging takes whichever of the full symbol table and DWARF the file has.
func (m *Module) loadDebugging(binary *elf.File) {
	all, _ := binary.Symbols()
	m.addFunctions(all)
	if data, err := binary.DWARF(); err == nil {
		m.debug = newDebugInfo(data)
	}
}

func (m *Module) addFunctions(symbols []elf.Symbol) {
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF && symbol.Size > 0 {
			m.functions = append(m.functions, symbol)
		}
	}
	// Of several names for one function, the last is used. The shortest is mostly the public one.
	slices.SortFunc(m.functions, func(a, b elf.Symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(len(b.Name), len(a.Name)))
	})
}

// Defines reports whether the module has a function of that name.
func (m *Module) Defines(name string) bool {
	return slices.ContainsFunc(m.functions, func(symbol elf.Symbol) bool { return symbol.Name == name })
}

// ImportsAny reports whether it needs one of these functions from another module.
func (m *Module) ImportsAny(names []string) bool {
	return slices.ContainsFunc(m.imports, func(name string) bool { return slices.Contains(names, name) })
}

// HasDWARF reports whether it knows the functions that were inlined.
func (m *Module) HasDWARF() bool { return m.debug != nil }

// Frames gives the calls that lead to a return address, the innermost first. There are several
// where functions were inlined, and always at least one. The caller must not change them.
func (m *Module) Frames(returnAddress uint64) []record.Frame {
	if frames, known := m.known[returnAddress]; known {
		return frames
	}
	// The return address may be that of the next line, or of the next function.
	address := max(returnAddress, 1) - 1
	frames := m.describe(address)
	if len(frames) == 0 {
		frames = []record.Frame{{}}
	}
	outermost := &frames[len(frames)-1]
	// A symbol has the namespace and class, which DWARF's name may lack.
	if name := m.functionAt(address); outermost.Function == "" || isMangled(name) {
		outermost.Function = name
	}
	isGo := m.goTable != nil && m.goTable.PCToFunc(address) != nil
	for i := range frames {
		frame := &frames[i]
		frame.Function = demangle.Filter(frame.Function,
			demangle.NoParams, demangle.NoClones, demangle.NoTemplateParams)
		frame.Module = m.path
		frame.Offset = address
		frame.Library = isGo && !m.IsOwnGo(frame.Function)
	}
	m.known[returnAddress] = frames
	return frames
}

func isMangled(name string) bool { return demangle.Filter(name) != name }

func (m *Module) describe(address uint64) (frames []record.Frame) {
	defer ignorePanic()
	if m.debug != nil {
		frames = m.debug.frames(address)
	}
	if len(frames) == 0 && m.goTable != nil {
		if file, line, function := m.goTable.PCToLine(address); function != nil {
			frames = []record.Frame{{Function: function.Name, File: file, Line: line}}
		}
	}
	return frames
}

// functionAt is empty for an address that no symbol covers. The nearest one before it would be a wrong name.
func (m *Module) functionAt(address uint64) string {
	after := sort.Search(len(m.functions), func(i int) bool { return m.functions[i].Value > address })
	if after == 0 || address-m.functions[after-1].Value >= m.functions[after-1].Size {
		return ""
	}
	return m.functions[after-1].Name
}
