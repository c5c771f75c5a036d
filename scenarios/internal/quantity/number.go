// Package quantity reads sizes, durations, rates and budgets as people type
// them, and writes them so that they read back exactly. It never guesses a unit.
package quantity

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// longestNumber holds any float64 written without an exponent, and bounds the
// cost of exact arithmetic.
const longestNumber = 400

var (
	errEmpty    = errors.New("it is empty")
	errNoUnit   = errors.New("it has no unit")
	errNegative = errors.New("it is negative")
	errTooLarge = errors.New("it is too large")
	errTooSmall = errors.New("it is too small")
	errComma    = errors.New("a comma in a number is ambiguous, so use a point for decimals and nothing for thousands")
)

func parseError(text, kind string, cause error, examples string) error {
	return fmt.Errorf("%s is not %s: %w; write it like %s", wording.Quote(text), kind, cause, examples)
}

// normalize lowers text and turns each run of spaces, no-break ones included, into one plain space.
func normalize(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func hasCommaInNumber(text string) bool {
	for i := 1; i+1 < len(text); i++ {
		if text[i] == ',' && isDigit(text[i-1]) && isDigit(text[i+1]) {
			return true
		}
	}
	return false
}

// cutNumber takes a decimal number off the front of normalized text. It is exact,
// so that 0.1h is six minutes to the nanosecond.
func cutNumber(text string) (number *big.Rat, rest string, err error) {
	rest = strings.TrimLeft(text, "0123456789.")
	digits := text[:len(text)-len(rest)]
	switch {
	case text == "":
		return nil, "", errEmpty
	case strings.HasPrefix(text, "-"), strings.HasPrefix(text, "−"):
		return nil, "", errNegative
	case digits == "":
		return nil, "", errors.New("it does not start with a number")
	case len(digits) > longestNumber:
		return nil, "", errors.New("it has too many digits")
	case len(rest) > 1 && rest[0] == ',' && isDigit(rest[1]):
		return nil, "", errComma
	}
	number, ok := new(big.Rat).SetString(digits)
	if !ok {
		return nil, "", fmt.Errorf("%s is not a number", wording.Quote(digits))
	}
	return number, strings.TrimSpace(rest), nil
}

func times(number *big.Rat, factor int64) *big.Rat {
	return new(big.Rat).Mul(number, big.NewRat(factor, 1))
}

// roundToInt rounds to the nearest integer. It refuses a number above zero that would round to zero.
func roundToInt(number *big.Rat) (int64, error) {
	up := new(big.Rat).Add(number, big.NewRat(1, 2))
	rounded := new(big.Int).Quo(up.Num(), up.Denom())
	switch {
	case !rounded.IsInt64():
		return 0, errTooLarge
	case rounded.Sign() == 0 && number.Sign() != 0:
		return 0, errTooSmall
	}
	return rounded.Int64(), nil
}

// toFloat converts a number. It refuses what would not fit an int64; no real quantity comes near that.
func toFloat(number *big.Rat) (float64, error) {
	value, _ := number.Float64()
	switch {
	case value >= 1<<63:
		return 0, errTooLarge
	case value == 0 && number.Sign() != 0:
		return 0, errTooSmall
	}
	return value, nil
}

// formatQuotient writes value/factor to twelve digits, which hides the error of the
// division. The caller checks that it reads back.
func formatQuotient(value, factor float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value/factor, 'g', 12, 64), 64)
	return formatExact(rounded)
}

func formatExact(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// Integer reads a whole decimal number. A leading zero does not make it octal.
func Integer(text string) (int, error) {
	value, err := strconv.Atoi(strings.TrimSpace(text))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large", wording.Quote(text))
	case err != nil:
		return 0, fmt.Errorf("%s is not a whole number", wording.Quote(text))
	}
	return value, nil
}

// Percent reads a whole percentage, with or without its sign.
func Percent(text string) (int, error) {
	value, err := Integer(strings.TrimSuffix(normalize(text), "%"))
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole percentage; write it like 30 or 30%%", wording.Quote(text))
	}
	return value, nil
}
