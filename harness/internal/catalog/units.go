package catalog

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Unit is what a metric's values are in.
type Unit string

// The units of metrics.
const (
	Bytes Unit = "bytes"
	Count Unit = "count"
	// Percent is of one core.
	Percent Unit = "percent"
	Seconds Unit = "seconds"
	// GiBHours are memory times the time for which it is held. A short run has only thousandths.
	GiBHours Unit = "gib_hours"
)

// The binary multiples of a byte.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
	TiB = 1 << 40
	PiB = 1 << 50
)

// SizePrefix is one power of a byte, in its binary and its decimal form.
type SizePrefix struct {
	Word         string // as in kilobytes
	Binary       string
	BinaryBytes  int64
	Decimal      string
	DecimalBytes int64
}

// SizePrefixes is the one table of sizes, indexed by power. What a loose spelling
// such as "m" or "KB" means depends on who wrote it, so each reader decides that.
var SizePrefixes = []SizePrefix{
	{"", "B", 1, "B", 1},
	{"kilo", "KiB", KiB, "kB", 1e3},
	{"mega", "MiB", MiB, "MB", 1e6},
	{"giga", "GiB", GiB, "GB", 1e9},
	{"tera", "TiB", TiB, "TB", 1e12},
	{"peta", "PiB", PiB, "PB", 1e15},
}

// SizeOf gives the bytes in a unit that is spelled exactly as in SizePrefixes.
func SizeOf(symbol string) (bytes int64, known bool) {
	for _, prefix := range SizePrefixes {
		switch symbol {
		case prefix.Binary:
			return prefix.BinaryBytes, true
		case prefix.Decimal:
			return prefix.DecimalBytes, true
		}
	}
	return 0, false
}

// Format writes an amount for people, to about three digits: "1.5 MiB" for
// bytes, "12%", "40 ms" or "1.2 s", and a bare number for anything else.
func (u Unit) Format(amount float64) string {
	switch {
	case u == Bytes:
		return formatBytes(amount)
	case u == Percent:
		return threeDigits(amount) + "%"
	case u == Seconds && math.Abs(amount) < 1:
		return threeDigits(1e3*amount) + " ms"
	case u == Seconds:
		return threeDigits(amount) + " s"
	case u == GiBHours && amount > 0 && amount < 1:
		// It keeps three digits however small it is.
		scale := math.Pow(10, 2-math.Floor(math.Log10(amount)))
		return strconv.FormatFloat(math.Round(amount*scale)/scale, 'f', -1, 64)
	}
	return threeDigits(amount)
}

func formatBytes(amount float64) string {
	largest := slices.IndexFunc(SizePrefixes, func(p SizePrefix) bool { return p.BinaryBytes == TiB })
	power := 0
	// What would round to 1024 of one unit is 1 of the next.
	for math.Round(math.Abs(amount)) >= KiB && power < largest {
		amount /= KiB
		power++
	}
	return threeDigits(amount) + " " + SizePrefixes[power].Binary
}

func threeDigits(amount float64) string {
	places := 0
	switch size := math.Abs(amount); {
	case size < 0.0005:
		return "0"
	case size < 1:
		places = 3
	case size < 10:
		places = 2
	case size < 100:
		places = 1
	}
	text := strconv.FormatFloat(amount, 'f', places, 64)
	if places > 0 {
		text = strings.TrimRight(strings.TrimRight(text, "0"), ".")
	}
	return text
}
