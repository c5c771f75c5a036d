package pattern

import (
	"regexp"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// A kind says what a token is. A mark of punctuation is its own kind.
type kind string

const (
	timeToken   kind = "T"
	sizeToken   kind = "S" // a number with a unit of memory
	numberToken kind = "N"
	wordToken   kind = "W"
	spaceToken  kind = " "
)

type token struct {
	kind kind
	text string
}

const (
	numberExpression = `\d+(?:\.\d+)?`
	// groupedExpression is for a size alone, where a comma cannot be the end of a cell.
	groupedExpression = `\d+(?:,\d{3})+(?:\.\d+)?|\d+,\d\d?`
	unitExpression    = ` ?(?:[kKMGT](?:i?[Bb]|i)?|[kmg]i?b|[Bb]ytes|B)\b`
)

var (
	groupedSize = text.Regexp(`^(?:` + groupedExpression + `)` + unitExpression)
	tokenKinds  = []struct {
		kind       kind
		expression *regexp.Regexp
	}{
		{sizeToken, regexp.MustCompile(`^` + numberExpression + unitExpression)},
		{numberToken, regexp.MustCompile(`^` + numberExpression)},
		{wordToken, regexp.MustCompile(`^[\pL_](?:[\pL\d_.-]*[\pL\d_])?`)},
		{spaceToken, regexp.MustCompile(`^\s+`)},
	}
)

// tokenize splits a line. Only its first time is a timeToken.
func tokenize(line string) []token {
	var tokens []token
	hasTime := false
	for line != "" {
		next, isTime := scanTime(line, len(tokens) <= 1)
		isTime = isTime && !isDuration(tokens, line[len(next.text):])
		if !isTime || hasTime {
			next = scanToken(line, len(tokens) > 0 && tokens[len(tokens)-1].kind != ",")
		}
		hasTime = hasTime || isTime
		tokens = append(tokens, next)
		line = line[len(next.text):]
	}
	return tokens
}

// isDuration finds "eta: 1:58:10" and a progress bar's 00:03<01:20, by what stands before and after such a time.
func isDuration(before []token, after string) bool {
	var text strings.Builder
	for _, t := range before[max(0, len(before)-wordsInALabel-2):] {
		text.WriteString(t.text)
	}
	return strings.HasPrefix(after, "<") || durationLabel().MatchString(text.String())
}

var durationLabel = text.Regexp(`(?i)(\b(eta|remaining|left)[:= ]+|<)(\d+:)?$`)

// scanTime takes an epoch only at the start of a line, since elsewhere it may be bytes.
func scanTime(rest string, atStart bool) (token, bool) {
	stamp, after, ok := times.Scan(rest)
	if ok && stamp.Kind != times.DateOnly {
		return token{timeToken, strings.TrimSuffix(rest, after)}, true
	}
	if !atStart {
		return token{}, false
	}
	number := scanToken(rest, false)
	_, _, isEpoch := times.CutLeading(number.text)
	return token{timeToken, number.text}, isEpoch && number.kind == numberToken
}

func scanToken(rest string, mayGroup bool) token {
	if found := groupedSize().FindString(rest); found != "" && mayGroup {
		return token{sizeToken, found}
	}
	for _, k := range tokenKinds {
		if found := k.expression.FindString(rest); found != "" {
			return token{k.kind, found}
		}
	}
	mark := string([]rune(rest[:min(len(rest), 4)])[0])
	return token{kind(mark), rest[:min(len(rest), len(mark))]}
}

// timeParts matches the parts of a time that differ from line to line.
var timeParts = text.Regexp(`\d+|\pL{2,}| +|.`)

// timeExpression matches the times that are written as this one is.
func timeExpression(written string) string {
	return timeParts().ReplaceAllStringFunc(written, func(part string) string {
		switch {
		case part[0] >= '0' && part[0] <= '9':
			return `\d+`
		case part[0] == ' ':
			return ` +`
		case len(part) > 1:
			return `\pL+`
		}
		return regexp.QuoteMeta(part)
	})
}
