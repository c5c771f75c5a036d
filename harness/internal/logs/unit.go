package logs

import "strings"

// A unit is a unit of memory as it was spelled. The zero unit is none.
type unit struct {
	power    int // of 1024 or 1000
	spelling spelling
}

type spelling uint8

const (
	spelledBinary spelling = iota + 1 // MiB, Mi; also plain bytes
	spelledMetric                     // MB
	spelledLetter                     // m
)

const powers = 6 // bytes to petabytes

var (
	plainBytes = unit{0, spelledBinary}
	kibibytes  = unit{1, spelledBinary}
	mebibytes  = unit{2, spelledBinary}
)

var unitsByName = func() map[string]unit {
	all := map[string]unit{"b": plainBytes, "byte": plainBytes, "bytes": plainBytes}
	for i, prefix := range []string{"kilo", "mega", "giga", "tera", "peta"} {
		letter := prefix[:1]
		all[letter] = unit{i + 1, spelledLetter}
		for _, name := range []string{letter + "i", letter + "ib", prefix[:2] + "bibytes"} {
			all[name] = unit{i + 1, spelledBinary}
		}
		for _, name := range []string{letter + "b", letter + "bytes", prefix + "bytes"} {
			all[name] = unit{i + 1, spelledMetric}
		}
	}
	return all
}()

func parseUnit(s string) (unit, bool) {
	u, ok := unitsByName[strings.ToLower(s)]
	return u, ok
}

func (u unit) known() bool { return u.spelling != 0 }

// as settles whether the unit counts in 1024s or 1000s when a format writes it.
func (u unit) as(f format) unit {
	switch {
	case u.spelling == spelledLetter && f == formatKubectl:
		u.spelling = spelledMetric
	case u.spelling == spelledLetter,
		u.spelling == spelledMetric && f == formatPsrecord,
		// The kernel, and so nearly every script, writes kB for 1024 bytes.
		u.spelling == spelledMetric && u.power == 1 && f != formatDocker && f != formatGrafana:
		u.spelling = spelledBinary
	}
	return u
}

func (u unit) bytes() float64 {
	base, size := 1024.0, 1.0
	if u.spelling == spelledMetric {
		base = 1000
	}
	for range u.power {
		size *= base
	}
	return size
}

func (u unit) String() string {
	if u.spelling == spelledMetric {
		return [powers]string{"B", "kB", "MB", "GB", "TB", "PB"}[u.power]
	}
	return [powers]string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}[u.power]
}

// A size is a cell such as 155Mi, 31736 or 47.43MiB.
type size struct {
	number
	unit unit
}

func parseSize(cell string) (size, bool) {
	n, rest, ok := scanNumber(strings.TrimLeft(cell, "~≈ "))
	if !ok || rest == "" {
		return size{number: n}, ok
	}
	u, ok := parseUnit(strings.TrimSpace(rest))
	return size{n, u}, ok
}

// parseUsage reads a size that may be followed by its limit, as in
// 47.43MiB / 15.58GiB.
func parseUsage(cell string) (used, limit size, ok bool) {
	first, second, paired := strings.Cut(cell, "/")
	if !paired {
		used, ok = parseSize(cell)
		return used, size{}, ok
	}
	used, usedOK := parseSize(strings.TrimSpace(first))
	limit, limitOK := parseSize(strings.TrimSpace(second))
	if !used.unit.known() {
		used.unit = limit.unit
	}
	return used, limit, usedOK && limitOK && limit.unit.known()
}

// isMissing is true of the ways that tools and spreadsheets say "no value".
func isMissing(cell string) bool {
	if strings.Trim(cell, "-–—/?. ") == "" || cell[0] == '#' || cell[0] == '[' && !strings.ContainsAny(cell, digits) {
		return true
	}
	switch strings.ToLower(cell) {
	case "n/a", "na", "nan", "null", "nil", "none", "undefined", "no data", "inf", "+inf", "-inf", "infinity", "<unknown>", "-1":
		return true
	}
	return false
}
