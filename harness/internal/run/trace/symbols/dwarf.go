package symbols

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// debugInfo reads DWARF one compilation unit at a time, as addresses in them are asked for.
type debugInfo struct {
	data  *dwarf.Data
	units []*unit
}

type unit struct {
	entry  *dwarf.Entry
	ranges addressRanges

	// These are nil until the unit is needed.
	lines []dwarf.LineEntry // by address
	files []*dwarf.LineFile
	// functions has each before those that were inlined into it.
	functions []function
}

type function struct {
	entry  *dwarf.Entry
	ranges addressRanges
}

type addressRanges [][2]uint64

// contains passes over a range from zero, which is that of code that the linker dropped.
func (r addressRanges) contains(address uint64) bool {
	return slices.ContainsFunc(r, func(span [2]uint64) bool {
		return span[0] > 0 && span[0] <= address && address < span[1]
	})
}

func newDebugInfo(data *dwarf.Data) *debugInfo {
	info := &debugInfo{data: data}
	reader := data.Reader()
	for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
		ranges, _ := data.Ranges(entry) // without any, the unit is never used
		info.units = append(info.units, &unit{entry: entry, ranges: ranges})
		reader.SkipChildren()
	}
	return info
}

func (d *debugInfo) frames(address uint64) []record.Frame {
	at := slices.IndexFunc(d.units, func(u *unit) bool { return u.ranges.contains(address) })
	if at < 0 {
		return nil
	}
	u := d.units[at]
	if u.lines == nil {
		d.readLines(u)
		d.readFunctions(u)
	}
	var frames []record.Frame
	next := u.lineAt(address)
	for _, f := range slices.Backward(u.functions) {
		if !f.ranges.contains(address) {
			continue
		}
		next.Function = d.nameOf(f.entry)
		frames = append(frames, next)
		if f.entry.Tag != dwarf.TagInlinedSubroutine {
			return frames
		}
		next = u.callOf(f.entry)
	}
	if next.File != "" {
		frames = append(frames, next)
	}
	return frames
}

func (d *debugInfo) readLines(u *unit) {
	u.lines = []dwarf.LineEntry{}
	reader, _ := d.data.LineReader(u.entry)
	if reader == nil {
		return
	}
	var line dwarf.LineEntry
	for reader.Next(&line) == nil {
		u.lines = append(u.lines, line)
	}
	u.files = reader.Files()
	// A sequence may begin where another ends.
	rank := func(line dwarf.LineEntry) int {
		if line.EndSequence {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(u.lines, func(a, b dwarf.LineEntry) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), rank(a)-rank(b))
	})
}

func (d *debugInfo) readFunctions(u *unit) {
	reader := d.data.Reader()
	reader.Seek(u.entry.Offset)
	_, _ = reader.Next() // the unit's own entry
	for entry, _ := reader.Next(); entry != nil && entry.Tag != dwarf.TagCompileUnit; entry, _ = reader.Next() {
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		if ranges, _ := d.data.Ranges(entry); len(ranges) > 0 {
			u.functions = append(u.functions, function{entry: entry, ranges: ranges})
		}
	}
}

func (u *unit) lineAt(address uint64) record.Frame {
	after := sort.Search(len(u.lines), func(i int) bool { return u.lines[i].Address > address })
	if after == 0 || u.lines[after-1].EndSequence || u.lines[after-1].File == nil {
		return record.Frame{}
	}
	return record.Frame{File: u.lines[after-1].File.Name, Line: u.lines[after-1].Line}
}

// callOf gives the place from which an inlined function was called.
func (u *unit) callOf(inlined *dwarf.Entry) record.Frame {
	file, _ := inlined.Val(dwarf.AttrCallFile).(int64)
	line, _ := inlined.Val(dwarf.AttrCallLine).(int64)
	if file < 0 || file >= int64(len(u.files)) || u.files[file] == nil {
		return record.Frame{}
	}
	return record.Frame{File: u.files[file].Name, Line: int(line)}
}

// nameOf follows an entry to its declaration. It prefers the mangled name, which has the namespace and class.
func (d *debugInfo) nameOf(entry *dwarf.Entry) (name string) {
	const mostLinks = 4
	reader := d.data.Reader()
	for links := 0; entry != nil && links < mostLinks; links++ {
		if mangled, has := entry.Val(dwarf.AttrLinkageName).(string); has && isMangled(mangled) {
			return mangled
		}
		plain, _ := entry.Val(dwarf.AttrName).(string)
		name = cmp.Or(name, plain)
		origin, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		declaration, _ := entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		if origin == 0 && declaration == 0 {
			break
		}
		reader.Seek(cmp.Or(origin, declaration))
		entry, _ = reader.Next()
	}
	return name
}
