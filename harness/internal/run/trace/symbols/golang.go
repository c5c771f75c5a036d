package symbols

import (
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"debug/gosym"
	"io"
	"strings"
)

// loadGo reads the table that a Go program keeps for its own tracebacks, even when it is stripped.
func (m *Module) loadGo(file io.ReaderAt, binary *elf.File) {
	if binary.Section(".go.buildinfo") == nil {
		return
	}
	// A file that patchelf has changed may have lost this. Only package main is then known to be its own.
	if info, err := buildinfo.Read(file); err == nil {
		// Without modules, a repository is mostly a host, an owner and a name.
		parts := strings.Split(info.Path, "/")
		m.goOwn = cmp.Or(info.Main.Path, strings.Join(parts[:min(len(parts), 3)], "/"))
	}
	table := findGoTable(binary)
	if table != nil {
		m.goTable, _ = gosym.NewTable(nil, gosym.NewLineTable(table.data, goTextStart(binary, table)))
	}
}

type goTable struct {
	address uint64
	data    []byte
}

// findGoTable is nil if there is none. In a position-independent program it may lie within another section.
func findGoTable(binary *elf.File) *goTable {
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		if data := sectionData(binary, name); data != nil {
			return &goTable{address: binary.Section(name).Addr, data: data}
		}
	}
	// Its header is one of these, two zeros, the size of an instruction's unit, and that of a pointer.
	data := sectionData(binary, ".data.rel.ro")
	for _, magic := range []string{"\xf1\xff\xff\xff", "\xf0\xff\xff\xff"} {
		if at := strings.Index(string(data), magic+"\x00\x00\x01\x08"); at >= 0 {
			return &goTable{address: binary.Section(".data.rel.ro").Addr + uint64(at), data: data[at:]}
		}
	}
	return nil
}

// goTextStart gives the address from which the table counts. With cgo, that is not the start of .text. The runtime's
// description of the module has it, and begins with the addresses of the table and of that table's function names.
func goTextStart(binary *elf.File, table *goTable) uint64 {
	const (
		word            = 8
		namesOffsetWord = 4  // in the table's header
		textWord        = 22 // in runtime.moduledata, from Go 1.16
	)
	order := binary.ByteOrder
	names := table.address + order.Uint64(table.data[namesOffsetWord*word:])
	for _, section := range []string{".go.module", ".noptrdata"} {
		data := relocated(binary, section)
		for at := 0; at+(textWord+1)*word <= len(data); at += word {
			if order.Uint64(data[at:]) == table.address && order.Uint64(data[at+word:]) == names {
				return order.Uint64(data[at+textWord*word:])
			}
		}
	}
	return binary.Section(".text").Addr
}

// relocated gives a section with the addresses that the loader would fill in, for a base of zero.
func relocated(binary *elf.File, name string) []byte {
	const entrySize = 24
	data := sectionData(binary, name)
	if len(data) < entrySize {
		return nil
	}
	order := binary.ByteOrder
	start := binary.Section(name).Addr
	var entries []byte
	for _, section := range binary.Sections {
		if section.Type == elf.SHT_RELA { //nolint:misspell // ELF's own name
			entries = append(entries, sectionData(binary, section.Name)...)
		}
	}
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		at := order.Uint64(entries) - start
		if elf.R_X86_64(order.Uint64(entries[8:])) == elf.R_X86_64_RELATIVE && at <= uint64(len(data)-8) {
			copy(data[at:], entries[16:entrySize])
		}
	}
	return data
}

// IsGo reports whether the module is a Go program whose functions are known.
func (m *Module) IsGo() bool { return m.goTable != nil }

// GoFunction gives the addresses of a Go function's code. They are zero if it has none of that name.
func (m *Module) GoFunction(name string) (start, end uint64) {
	if m.goTable == nil {
		return 0, 0
	}
	if function := m.goTable.LookupFunc(name); function != nil {
		return function.Entry, function.End
	}
	return 0, 0
}

// IsOwnGo reports whether a Go function belongs to the program, and not to a library or the runtime.
func (m *Module) IsOwnGo(function string) bool {
	if strings.HasPrefix(function, "main.") {
		return true
	}
	rest, has := strings.CutPrefix(function, m.goOwn)
	isInModule := has && m.goOwn != "" && strings.IndexAny(rest, "./") == 0
	return isInModule && !strings.Contains(rest, "/vendor/")
}
