// Package words phrases spans, counts and lists for findings.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Bytes writes a size.
func Bytes[N int64 | uint64 | float64](n N) string { return catalog.Bytes.Format(float64(n)) }

// Hours writes a span to about two digits, in the unit that suits it.
func Hours(hours float64) string {
	value, unit := hours*3600, "s"
	switch {
	case hours >= 2*365*24:
		value, unit = hours/365/24, "years"
	case hours >= 48:
		value, unit = hours/24, "days"
	case hours >= 2:
		value, unit = hours, "h"
	case hours >= 2.0/60:
		value, unit = hours*60, "min"
	}
	if value >= 10 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + unit
}

// Seconds writes a span as Hours does.
func Seconds(seconds float64) string { return Hours(seconds / 3600) }

// Count writes a number with its noun.
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List joins items with commas, and the last with a conjunction.
func List(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

// Some lists the first few items, and counts the rest.
func Some(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return List(items, "and")
}

// Sentence makes a sentence of a clause.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(clause[size:], ".") + "."
}

// Shell writes a command so that a POSIX shell reads the same words back.
func Shell(command []string) string {
	quoted := make([]string, len(command))
	for i, word := range command {
		plain := word != "" && !strings.ContainsFunc(word, func(r rune) bool {
			safe := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./:=,@%+", r)
			return r > unicode.MaxASCII || !safe
		})
		// A bare first word with an equals sign would be read as an assignment.
		quoted[i] = word
		if !plain || i == 0 && strings.Contains(word, "=") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Cut shortens text to so many characters, and marks the cut.
func Cut(text string, longest int) string {
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}
