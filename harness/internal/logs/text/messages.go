package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// Notes are the assumptions that were made in reading a log, in order.
type Notes []string

// Add appends a note, unless it is already there.
func (n *Notes) Add(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// NoLine stands for the line of a sample that came from no file.
const NoLine = -1

// LineError returns an error that starts with the line's number. Its format is that of fmt.Errorf.
func LineError(line int, format string, args ...any) error {
	if line == NoLine {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// Quote quotes as much of a user's text as fits in a message.
func Quote(s string) string {
	const most = 60
	return strconv.Quote(words.Cut(s, most))
}

// QuoteLine quotes a line, without the spaces that line its columns up.
func QuoteLine(line string) string {
	const most = 160
	return strconv.Quote(words.Cut(strings.Join(strings.Fields(line), " "), most))
}

// QuoteList quotes the first few texts, and counts the others.
func QuoteList(all []string) string {
	const most = 12
	var quoted []string
	for _, s := range all[:min(len(all), most)] {
		quoted = append(quoted, Quote(s))
	}
	list := strings.Join(quoted, ", ")
	if len(all) > most {
		return fmt.Sprintf("%s and %d more", list, len(all)-most)
	}
	return list
}

// Distinct removes repeated texts in place, and keeps the order.
func Distinct(all []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(s string) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}

// TooManyLeftOut reports whether so many rows were left out that the others would
// give a false picture. The log is then refused; fewer get only a note.
func TooManyLeftOut(leftOut, all int) bool {
	return leftOut > 2 && leftOut*5 > all
}
