package quantity

import (
	"errors"
	"math/big"
	"strings"
	"time"
)

// ByteHours reads a size times a unit of time, such as 2GiB-h, 2 GiB hours or 90GiB-min.
func ByteHours(text string) (float64, error) {
	amount, err := byteHours(normalize(text))
	if err != nil {
		return 0, parseError(text, "an amount of memory times time", err, "2GiB-h or 30GiB-min")
	}
	return amount, nil
}

func byteHours(text string) (float64, error) {
	number, units, err := cutNumber(text)
	if err != nil {
		return 0, err
	}
	if number.Sign() == 0 {
		return 0, errors.New("it must be above zero")
	}
	names := strings.FieldsFunc(units, func(r rune) bool { return strings.ContainsRune("-*· ", r) })
	if len(names) != 2 {
		return 0, errors.New("it needs a unit of size and one of time, with - between them")
	}
	size, err := sizeUnit(names[0])
	if err != nil {
		return 0, err
	}
	length, err := timeUnit(names[1])
	if err != nil {
		return 0, err
	}
	return toFloat(new(big.Rat).Mul(times(number, size), big.NewRat(int64(length), int64(time.Hour))))
}

// FormatByteHours writes an amount that reads back exactly.
func FormatByteHours(amount float64) string {
	for _, period := range []string{"h", "min", "s"} {
		length, _ := timeUnit(period)
		text := formatQuotient(amount/length.Hours(), 1<<30) + "GiB-" + period
		if back, err := byteHours(normalize(text)); err == nil && back == amount {
			return text
		}
	}
	return formatExact(amount) + "B-h"
}
