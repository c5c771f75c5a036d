// Package numbers reads the numbers and sizes in a log, in any country's spelling.
package numbers

import (
	"math"
	"strconv"
	"strings"
)

// Digits is the set of digits, for functions such as strings.ContainsAny.
const Digits = "0123456789"

// Largest bounds the numbers that are read, so that they stay finite in any unit.
// Nanoseconds since 1970 are below it.
const Largest = 1e19

// Mark is a point or a comma within a number. Zero is none.
type Mark byte

// Either mark can be the decimal one, or separate thousands.
const (
	Point Mark = '.'
	Comma Mark = ','
)

func (m Mark) isPointOrComma() bool {
	return m == Point || m == Comma
}

func (m Mark) other() Mark {
	if m == Point {
		return Comma
	}
	return Point
}

// Number is a number and what its spelling shows. It is never negative, since
// no time, size or count can be.
type Number struct {
	Value float64
	// LastDigit is the place value of the last printed digit: 0.01 for 1.25.
	LastDigit float64
	// Ambiguous is the mark in a spelling such as 1,234. Value takes it for the
	// decimal mark, and is 1000 times too small if it separates thousands.
	Ambiguous Mark
	// proves is the decimal mark, when the spelling allows only one.
	proves Mark
}

// IsDigit reports whether b is an ASCII digit.
func IsDigit(b byte) bool {
	return b-'0' < 10
}

// CountDigits returns the number of digits that s starts with.
func CountDigits(s string) int {
	n := 0
	for n < len(s) && IsDigit(s[n]) {
		n++
	}
	return n
}

// IsInteger reports whether s is one or more digits and nothing else.
func IsInteger(s string) bool {
	return s != "" && CountDigits(s) == len(s)
}

// Parse reads a text that is a number and nothing else.
func Parse(s string) (Number, bool) {
	n, rest, ok := Scan(s)
	return n, ok && rest == ""
}

// Scan reads the number that s starts with.
func Scan(s string) (n Number, rest string, ok bool) {
	leading := CountDigits(s)
	if leading == 0 {
		return n, s, false
	}
	const exactDigits = 15 // that a float64 always holds
	if leading == len(s) && leading <= exactDigits {
		// This is nearly every cell of a long log.
		whole, _ := strconv.ParseInt(s, 10, 64)
		return Number{Value: float64(whole), LastDigit: 1}, "", true
	}

	end, marks, lastMark := scanMarks(s, leading)
	exponent, rest := scanExponent(s[end:])
	plain := s[:len(s)-len(rest)]
	decimals := 0
	mayGroup := leading <= 3 && s[0] != '0'
	switch mark := Mark(s[lastMark]); {
	case marks == 0:
	case marks == 1 && mark.isPointOrComma():
		decimals = end - lastMark - 1
		if mayGroup && decimals == 3 && len(plain) == end {
			n.Ambiguous = mark
		} else {
			n.proves = mark
		}
		plain = strings.Replace(plain, ",", ".", 1)
	default:
		plain, decimals, n.proves, ok = removeSeparators(s[:end], leading, lastMark)
		if !ok || !mayGroup || exponent != 0 {
			return n, s, false
		}
	}

	value, err := strconv.ParseFloat(plain, 64)
	n.Value = value
	n.LastDigit = math.Pow10(exponent - decimals)
	return n, rest, err == nil && n.Value < Largest && n.LastDigit < Largest
}

// scanMarks passes over the marks and digits that follow a number's first digits.
// It returns where they end, how many marks there are, and the offset of the last.
func scanMarks(s string, from int) (end, marks, lastMark int) {
	end = from
	for end < len(s) && strings.IndexByte(".,' ", s[end]) >= 0 {
		digits := CountDigits(s[end+1:])
		onlyGroups := s[end] == ' ' || s[end] == '\''
		if digits == 0 || onlyGroups && digits != 3 {
			break
		}
		marks++
		lastMark = end
		end += 1 + digits
	}
	return end, marks, lastMark
}

func scanExponent(s string) (exponent int, rest string) {
	if len(s) < 2 || s[0] != 'e' && s[0] != 'E' {
		return 0, s
	}
	end := 1
	if s[1] == '+' || s[1] == '-' {
		end++
	}
	end += CountDigits(s[end:])
	exponent, err := strconv.Atoi(s[1:end])
	if err != nil {
		return 0, s
	}
	return exponent, s[end:]
}

// removeSeparators respells a number without its thousands separators. Its first
// and last marks are at the given offsets.
func removeSeparators(s string, firstMark, lastMark int) (plain string, decimals int, proves Mark, ok bool) {
	separator := Mark(s[firstMark])
	if separator.isPointOrComma() {
		proves = separator.other()
	}
	whole := s
	fraction := ""
	if mark := Mark(s[lastMark]); mark != separator {
		if !mark.isPointOrComma() {
			return "", 0, 0, false
		}
		whole = s[:lastMark]
		fraction = s[lastMark+1:]
		proves = mark
	}
	groups := strings.Split(whole, string(rune(separator)))
	for _, group := range groups[1:] {
		if len(group) != 3 || !IsInteger(group) {
			return "", 0, 0, false
		}
	}
	return strings.Join(groups, "") + "." + fraction, len(fraction), proves, true
}

// IsMissing reports whether a cell is one of the ways that tools and spreadsheets say "no value".
func IsMissing(cell string) bool {
	if strings.Trim(cell, "-–—/?. ") == "" {
		return true
	}
	// As in #DIV/0! and [Not Supported].
	if cell[0] == '#' || cell[0] == '[' && !strings.ContainsAny(cell, Digits) {
		return true
	}
	switch strings.ToLower(cell) {
	case "n/a", "na", "nan", "null", "nil", "none", "undefined", "no data", "<unknown>",
		"inf", "+inf", "-inf", "infinity", "-1":
		return true
	}
	return false
}
