package logs

import (
	"math"
	"strconv"
	"strings"
)

const digits = "0123456789"

// A mark is a decimal mark. The zero mark is none.
type mark byte

const (
	point mark = '.'
	comma mark = ','
)

func (m mark) other() mark {
	if m == point {
		return comma
	}
	return point
}

// A number is never negative: nothing that is read can be.
type number struct {
	value float64
	digit float64 // the worth of the last printed digit
	shows mark    // the decimal mark that this spelling proves
	// doubt is the mark in a spelling such as 1,234. The value takes it for
	// the decimal mark, and is 1000 times too small if it is not.
	doubt mark
}

func isDigit(b byte) bool { return b-'0' < 10 }

func countDigits(s string) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

func isInteger(s string) bool { return s != "" && countDigits(s) == len(s) }

func parseNumber(s string) (number, bool) {
	n, rest, ok := scanNumber(s)
	return n, ok && rest == ""
}

// scanNumber reads the number that s starts with, in any country's spelling.
func scanNumber(s string) (n number, rest string, ok bool) {
	lead := countDigits(s)
	if lead == 0 {
		return n, s, false
	}
	const exactDigits = 15
	if lead == len(s) && lead <= exactDigits { // nearly every cell of a long log
		whole, _ := strconv.ParseInt(s, 10, 64)
		return number{value: float64(whole), digit: 1}, "", true
	}
	end, marks, last := lead, 0, 0
	for end < len(s) && strings.IndexByte(".,' ", s[end]) >= 0 {
		run := countDigits(s[end+1:])
		if run == 0 || (s[end] == ' ' || s[end] == '\'') && run != 3 {
			break
		}
		last, end, marks = end, end+1+run, marks+1
	}
	exponent, rest := scanExponent(s[end:])
	text, decimals := s[:len(s)-len(rest)], 0
	mayGroup := lead <= 3 && s[0] != '0'
	switch m := mark(s[last]); {
	case marks == 0:
	case marks == 1 && (m == point || m == comma):
		decimals = end - last - 1
		if mayGroup && decimals == 3 && len(text) == end {
			n.doubt = m
		} else {
			n.shows = m
		}
		text = strings.Replace(text, ",", ".", 1)
	default:
		if text, decimals, n.shows, ok = ungroup(s[:end], lead, last); !ok || !mayGroup || exponent != 0 {
			return n, s, false
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	n.value, n.digit = value, math.Pow10(exponent-decimals)
	// The bound keeps a value finite in any unit; epoch nanoseconds are below it.
	return n, rest, err == nil && value < 1e19 && n.digit < 1e19
}

func scanExponent(s string) (int, string) {
	if len(s) < 2 || s[0] != 'e' && s[0] != 'E' {
		return 0, s
	}
	end := 1
	if s[1] == '+' || s[1] == '-' {
		end++
	}
	end += countDigits(s[end:])
	exponent, err := strconv.Atoi(s[1:end])
	if err != nil {
		return 0, s
	}
	return exponent, s[end:]
}

// ungroup removes the thousands separators of s, whose first and last marks
// are at the given offsets.
func ungroup(s string, first, last int) (plain string, decimals int, shows mark, ok bool) {
	separator, whole, fraction := mark(s[first]), s, ""
	if separator == point || separator == comma {
		shows = separator.other()
	}
	if m := mark(s[last]); m != separator {
		if m != point && m != comma {
			return "", 0, 0, false
		}
		whole, fraction, shows = s[:last], s[last+1:], m
	}
	groups := strings.Split(whole, string(rune(separator)))
	for _, group := range groups[1:] {
		if len(group) != 3 || !isInteger(group) {
			return "", 0, 0, false
		}
	}
	return strings.Join(groups, "") + "." + fraction, len(fraction), shows, true
}
