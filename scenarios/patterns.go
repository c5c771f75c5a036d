package scenarios

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

const (
	// largestPatterns bounds the PatternSize of all of a scenario's regular expressions
	// together. That many compile in a tenth of a second, and real ones are a few hundred.
	largestPatterns = 100_000
	// unicodeClassSize is what a class such as \pL counts for, as it is a table of hundreds of ranges.
	unicodeClassSize = 500
	// foldedRangeSize is what a range that ends beyond ASCII counts for where letter case may be
	// ignored. The parser then visits each character in it, which takes milliseconds.
	foldedRangeSize = 5000
)

// PatternSize measures what a regular expression costs to compile and to match, without
// compiling it: about its length in characters, with repeats such as {100} written out.
// It stops early, with some larger number, once the size is known to be above limit.
func PatternSize(pattern string, limit int) int {
	size := 1 + len(pattern) + unicodeClassSize*(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
	if strings.Contains(pattern, "(?") {
		size += foldedRangeSize * wideRanges(pattern)
	}
	if size > limit {
		return size
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return size
	}
	return max(size, writtenOut(parsed))
}

// wideRanges counts the hyphens that a character beyond ASCII follows.
func wideRanges(pattern string) int {
	count := strings.Count(pattern, `-\x{`)
	for i := 1; i < len(pattern); i++ {
		if pattern[i-1] == '-' && pattern[i] >= utf8.RuneSelf {
			count++
		}
	}
	return count
}

func writtenOut(expression *syntax.Regexp) int {
	if expression.Op == syntax.OpLiteral {
		return len(expression.Rune)
	}
	// A class is a list of ranges, and each copy of a long one is kept apart for matching.
	const runesPerUnit = 16
	size := 1 + len(expression.Rune)/runesPerUnit
	for _, part := range expression.Sub {
		size += writtenOut(part)
	}
	if expression.Op == syntax.OpRepeat {
		size *= max(1, expression.Min, expression.Max)
	}
	return size
}

// pattern returns the compiled expression, or nil after reporting why not.
func (v validator) pattern(at yamlstruct.Path, text string) *regexp.Regexp {
	if text == "" {
		v.fail(at, "an empty regular expression matches everything; write .* if that is meant")
		return nil
	}
	if *v.patternRoom < 0 {
		return nil // an earlier one has been reported
	}
	*v.patternRoom -= PatternSize(text, *v.patternRoom)
	if *v.patternRoom < 0 {
		v.fail(at, "the regular expressions up to here are too large; "+
			"together they may have %d characters, with repeats such as {100} written out", largestPatterns)
		return nil
	}
	compiled, err := regexp.Compile(text)
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		v.fail(at, "%s is not a regular expression: %s in %s; "+
			"the syntax is RE2's, where a backslash makes a character literal",
			wording.Quote(text), failure.Code, wording.Quote(failure.Expr))
	}
	return compiled
}
