package agent

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxAmount is beyond any useful leak, and keeps sums of amounts exact. As a size it is 64 GiB.
const maxAmount = 1 << 36

// parseSize reads a number of bytes with an optional unit.
func parseSize(text string) (float64, error) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, known := unitBytes(text[len(digits):])
	bytes, ok := parseAmount(strings.TrimSpace(digits), unit)
	if !known || !ok {
		return 0, fmt.Errorf("bad size %q: use one such as 512, 64KiB or 1.5MiB, up to 64GiB", text)
	}
	return bytes, nil
}

// unitBytes returns the size of a unit, in any case. KiB, Ki and K are binary,
// and kB is decimal. Units that are larger than maxAmount are not known.
func unitBytes(unit string) (float64, bool) {
	unit = strings.ToLower(unit)
	for _, prefix := range sizePrefixes {
		if prefix.binaryBytes > maxAmount {
			break
		}
		binary := strings.ToLower(prefix.binary)
		switch unit {
		case binary, strings.TrimSuffix(binary, "b"), strings.TrimSuffix(binary, "ib"):
			return float64(prefix.binaryBytes), true
		case strings.ToLower(prefix.decimal):
			return float64(prefix.decimalBytes), true
		}
	}
	return 0, false
}

func parseCount(text string) (float64, error) {
	count, ok := parseAmount(text, 1)
	if !ok {
		return 0, fmt.Errorf("bad count %q: use a number such as 2 or 0.5", text)
	}
	return count, nil
}

// parseAmount returns a number times unit, or false unless that is from 0 to maxAmount.
func parseAmount(text string, unit float64) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	amount := number * unit
	inRange := amount >= 0 && amount <= maxAmount // false for NaN
	return amount, err == nil && inRange
}
