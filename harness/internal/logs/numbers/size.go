package numbers

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Unit is a unit of memory as it was spelled. The zero value is no unit.
type Unit struct {
	// Power indexes catalog.SizePrefixes.
	Power    int
	Spelling Spelling
}

// Spelling is how a unit was written, which says whether it counts in 1024s or 1000s.
type Spelling uint8

// The ways to write a unit of size.
const (
	Binary  Spelling = iota + 1 // MiB or Mi; also plain bytes
	Decimal                     // MB
	Letter                      // m, which does not say
)

// The units that tools print without naming them.
var (
	Bytes = Unit{0, Binary}
	KiB   = Unit{1, Binary}
	MiB   = Unit{2, Binary}
)

// unitsByName is keyed in lower case.
var unitsByName = func() map[string]Unit {
	all := map[string]Unit{"b": Bytes, "byte": Bytes, "bytes": Bytes}
	for power, prefix := range catalog.SizePrefixes {
		if prefix.Word == "" {
			continue
		}
		letter := prefix.Word[:1]
		all[letter] = Unit{power, Letter}
		for _, name := range []string{letter + "i", strings.ToLower(prefix.Binary), prefix.Word[:2] + "bibytes"} {
			all[name] = Unit{power, Binary}
		}
		for _, name := range []string{strings.ToLower(prefix.Decimal), letter + "bytes", prefix.Word + "bytes"} {
			all[name] = Unit{power, Decimal}
		}
	}
	return all
}()

// ParseUnit reads a unit in any letter case.
func ParseUnit(s string) (Unit, bool) {
	u, ok := unitsByName[strings.ToLower(s)]
	return u, ok
}

// IsUnit reports whether s is a unit of memory.
func IsUnit(s string) bool {
	_, ok := ParseUnit(s)
	return ok
}

// Known reports whether there is a unit.
func (u Unit) Known() bool {
	return u.Spelling != 0
}

// Bytes returns the size of the unit. It is 1 when there is no unit.
func (u Unit) Bytes() float64 {
	if u.Spelling == Decimal {
		return float64(catalog.SizePrefixes[u.Power].DecimalBytes)
	}
	return float64(catalog.SizePrefixes[u.Power].BinaryBytes)
}

func (u Unit) String() string {
	if u.Spelling == Decimal {
		return catalog.SizePrefixes[u.Power].Decimal
	}
	return catalog.SizePrefixes[u.Power].Binary
}

// UnitMeanings says what a tool means by the loose spellings. In the zero value a
// lone letter counts in 1024s, and so does kB, as it does for the kernel and nearly
// every script; MB and the larger units count in 1000s.
type UnitMeanings struct {
	// LettersAreDecimal makes 5M five million bytes.
	LettersAreDecimal bool
	// KBIsDecimal makes kB 1000 bytes.
	KBIsDecimal bool
	// MBIsBinary makes MB a MiB, GB a GiB, and so on.
	MBIsBinary bool
}

// Resolve returns the unit that is meant.
func (m UnitMeanings) Resolve(u Unit) Unit {
	switch {
	case u.Spelling == Letter && m.LettersAreDecimal:
		u.Spelling = Decimal
	case u.Spelling == Letter,
		u.Spelling == Decimal && m.MBIsBinary,
		u.Spelling == Decimal && u.Power == KiB.Power && !m.KBIsDecimal:
		u.Spelling = Binary
	}
	return u
}

// Size is a cell such as 155Mi, 31736 or 47.43MiB.
type Size struct {
	Number
	Unit Unit
}

// ParseSize reads a number that may have a unit of memory.
func ParseSize(cell string) (Size, bool) {
	n, rest, ok := Scan(strings.TrimLeft(cell, "~≈ "))
	if !ok || rest == "" {
		return Size{Number: n}, ok
	}
	unit, ok := ParseUnit(strings.TrimSpace(rest))
	return Size{n, unit}, ok
}

// IsSize reports whether a cell is a number with a unit of memory. 8m is not, since it may be minutes or millicores.
func IsSize(cell string) bool {
	used, _, ok := ParseUsage(cell)
	return ok && used.Unit.Known() && !strings.HasSuffix(cell, "m")
}

// ParseUsage reads a size that may be followed by its limit, as in 47.43MiB / 15.58GiB.
func ParseUsage(cell string) (used, limit Size, ok bool) {
	first, second, hasLimit := strings.Cut(cell, "/")
	if !hasLimit {
		used, ok = ParseSize(cell)
		return used, Size{}, ok
	}
	used, usedOK := ParseSize(strings.TrimSpace(first))
	limit, limitOK := ParseSize(strings.TrimSpace(second))
	if !used.Unit.Known() {
		used.Unit = limit.Unit
	}
	return used, limit, usedOK && limitOK && limit.Unit.Known()
}
