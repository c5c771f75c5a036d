package quantity

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// leastBareSize separates a byte count copied from a cgroup file from a number
// whose unit was forgotten: nobody means 512 bytes by "limit: 512".
const leastBareSize = 1 << 20

// Powers of a byte, as indexes of sizePrefixes.
const (
	// Giga is that of GiB and GB.
	Giga = 3
	// largestPower is that of TiB and TB, the largest units that a scenario may use.
	largestPower = 4
)

// SizeUnits names the units up to a power: B, then the binary ones, then the decimal ones.
func SizeUnits(power int) []string {
	var binary, decimal []string
	for _, prefix := range sizePrefixes[1 : power+1] {
		binary = append(binary, prefix.binary)
		decimal = append(decimal, prefix.decimal)
	}
	return slices.Concat([]string{sizePrefixes[0].binary}, binary, decimal)
}

// Size reads a number of bytes. KiB, Ki and a bare k are binary; kB is decimal.
func Size(text string) (int64, error) {
	bytes, err := size(normalize(text))
	if err != nil {
		return 0, parseError(text, "a size", err, "512MiB, 1.5GiB or 500MB")
	}
	return bytes, nil
}

func size(text string) (int64, error) {
	number, unit, err := cutNumber(text)
	if err != nil {
		return 0, err
	}
	isByteCount := number.IsInt() && number.Cmp(big.NewRat(leastBareSize, 1)) >= 0
	if unit == "" && (number.Sign() == 0 || isByteCount) {
		return roundToInt(number)
	}
	factor, err := sizeUnit(unit)
	if err != nil {
		return 0, err
	}
	return roundToInt(times(number, factor))
}

// sizeUnit returns the bytes in a unit, which must be in lower case.
func sizeUnit(unit string) (int64, error) {
	switch unit {
	case "":
		return 0, errNoUnit
	case "b", "byte", "bytes":
		return 1, nil
	}
	for _, prefix := range sizePrefixes[1 : largestPower+1] {
		binary := strings.ToLower(prefix.binary)
		switch unit {
		case binary, binary[:2], binary[:1]: // kib, Kubernetes' ki and Docker's k
			return prefix.binaryBytes, nil
		case strings.ToLower(prefix.decimal):
			return prefix.decimalBytes, nil
		}
	}
	return 0, fmt.Errorf("the unit %s is none of %s", wording.Quote(unit), wording.And(SizeUnits(largestPower)))
}

type writtenUnit struct {
	name  string
	bytes int64
}

// writtenSizeUnits is in the order of preference when two spellings are as
// short: binary before decimal, and large before small.
func writtenSizeUnits() []writtenUnit {
	var binary, decimal []writtenUnit
	for _, prefix := range slices.Backward(sizePrefixes[1 : largestPower+1]) {
		binary = append(binary, writtenUnit{prefix.binary, prefix.binaryBytes})
		decimal = append(decimal, writtenUnit{prefix.decimal, prefix.decimalBytes})
	}
	return slices.Concat(binary, decimal, []writtenUnit{{sizePrefixes[0].binary, 1}})
}

// FormatSize writes bytes as the smallest whole number of any unit.
func FormatSize(bytes int64) string {
	best := writtenUnit{sizePrefixes[0].binary, 1}
	for _, unit := range writtenSizeUnits() {
		if bytes%unit.bytes == 0 && bytes/unit.bytes < bytes/best.bytes {
			best = unit
		}
	}
	return strconv.FormatInt(bytes/best.bytes, 10) + best.name
}
