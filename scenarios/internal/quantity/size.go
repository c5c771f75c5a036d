package quantity

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// leastBareSize separates a byte count copied from a cgroup file from a number
// whose unit was forgotten: nobody means 512 bytes by "limit: 512".
const leastBareSize = 1 << 20

// Size reads a number of bytes. KiB, Ki and a bare k are binary; kB is decimal.
func Size(text string) (int64, error) {
	bytes, err := size(tidy(text))
	if err != nil {
		return 0, explain(text, "a size", err, "512MiB, 1.5GiB or 500MB")
	}
	return bytes, nil
}

func size(text string) (int64, error) {
	number, unit, err := cutNumber(text)
	if err != nil {
		return 0, err
	}
	if unit == "" && (number.Sign() == 0 || number.IsInt() && number.Cmp(big.NewRat(leastBareSize, 1)) >= 0) {
		return whole(number)
	}
	factor, err := sizeUnit(unit)
	if err != nil {
		return 0, err
	}
	return whole(times(number, factor))
}

func sizeUnit(unit string) (int64, error) {
	switch unit {
	case "":
		return 0, errNoUnit
	case "b", "byte", "bytes":
		return 1, nil
	}
	binary, decimal := int64(1), int64(1)
	for _, prefix := range []string{"k", "m", "g", "t"} {
		binary, decimal = binary*1024, decimal*1000
		switch unit {
		case prefix, prefix + "i", prefix + "ib":
			return binary, nil
		case prefix + "b":
			return decimal, nil
		}
	}
	return 0, fmt.Errorf("the unit %s is none of B, KiB, MiB, GiB, TiB, kB, MB, GB and TB", wording.Quote(unit))
}

// writtenSizeUnits is in the order of preference when two spellings are as short.
func writtenSizeUnits() []string {
	return []string{"TiB", "GiB", "MiB", "KiB", "TB", "GB", "MB", "kB", "B"}
}

// FormatSize writes bytes as the smallest whole number of any unit.
func FormatSize(bytes int64) string {
	count, name := bytes, "B"
	for _, unit := range writtenSizeUnits() {
		factor, _ := sizeUnit(strings.ToLower(unit))
		if bytes%factor == 0 && bytes/factor < count {
			count, name = bytes/factor, unit
		}
	}
	return strconv.FormatInt(count, 10) + name
}
