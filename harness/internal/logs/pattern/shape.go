package pattern

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// A shape stands for the lines that have the same kinds of token in the same order.
type shape struct {
	// number, line and tokens are those of the first such line.
	number int
	line   string
	tokens []token
	count  int
	// texts has the first few different texts of each token.
	texts [][]string
}

const mostTexts = 64

func (s *shape) add(tokens []token) {
	s.count++
	for i, t := range tokens {
		if len(s.texts[i]) < mostTexts && !slices.Contains(s.texts[i], t.text) {
			s.texts[i] = append(s.texts[i], t.text)
		}
	}
}

// How well a token would do as the value, the best last.
const (
	noValue       = iota
	peak          // it is called the most memory so far
	otherSize     // a word of its label is against it
	unnamedSize   // it has no label that is understood
	namedNumber   // it is called memory, and has no unit
	namedSize     // it is called memory
	wordsInALabel = 3
)

// values returns the tokens that are likeliest to be the memory, and how likely that is.
func (s *shape) values() (best []int, merit int) {
	for i := range s.tokens {
		switch m := s.merit(i); {
		case m > merit:
			best = []int{i}
			merit = m
		case m == merit && m > noValue:
			best = append(best, i)
		}
	}
	return best, merit
}

func (s *shape) merit(i int) int {
	isSize := s.tokens[i].kind == sizeToken
	isRateOrShare := i+1 < len(s.tokens) && (s.tokens[i+1].kind == "%" || s.text(i+1, i+3) == "/s")
	if !isSize && s.tokens[i].kind != numberToken || isRateOrShare || s.isIndex(i) || s.isCapacity(i) {
		return noValue
	}
	// In "Heap: 900 10 890" the word is the label of each figure.
	if i >= 2 && s.tokens[i-1].kind == spaceToken && s.tokens[i-2].kind == s.tokens[i].kind {
		return s.merit(i - 2)
	}
	label := s.label(i)
	col := column.Describe(label)
	isMemory := column.NamesMemory(label) && col.IsNamedValue() && col.InBytes()
	switch {
	case isMemory && isSize:
		return namedSize
	case isMemory:
		return namedNumber
	case column.NamesMemory(label) && peakWord().MatchString(label):
		return peak
	case !isSize, col.Understood && (col.Role == column.Ignored || col.Role == column.Limit):
		return noValue
	case label != "" && col.Role != column.Value:
		return otherSize
	}
	return unnamedSize
}

// isCapacity finds the 8 GiB of "1 GiB / 8 GiB" and of "8 GiB free".
func (s *shape) isCapacity(i int) bool {
	followsSize := func(n int) bool { return i >= n && s.tokens[i-n].kind == sizeToken }
	isAfterSlash := followsSize(2) && s.text(i-1, i) == "/" || followsSize(4) && s.text(i-3, i) == " / "
	return isAfterSlash || capacityWord().MatchString(s.text(i+1, i+5))
}

// label returns the words between a token and the number before it, or if there are none, the word after it.
func (s *shape) label(i int) string {
	var words []string
	for j := i - 1; j >= 0 && len(words) < wordsInALabel; j-- {
		t := s.tokens[j]
		if t.kind == timeToken || t.kind == sizeToken || t.kind == "," || t.kind == numberToken && !s.isIndex(j) {
			break
		}
		if t.kind == wordToken {
			words = slices.Insert(words, 0, t.text)
		}
	}
	after := s.text(i+2, i+3)
	endsClause := i+3 >= len(s.tokens) || s.tokens[i+3].kind == "," || s.tokens[i+3].kind == ")"
	if s.text(i+1, i+2) == " " && endsClause && s.tokens[i].kind == sizeToken && column.NamesMemory(after) {
		return after
	}
	return strings.Join(words, " ")
}

func (s *shape) text(from, to int) string {
	var text strings.Builder
	for _, t := range s.tokens[min(from, len(s.tokens)):min(to, len(s.tokens))] {
		text.WriteString(t.text)
	}
	return text.String()
}

var (
	indexLabel = text.Regexp(`(?i)^(gpu|cuda|device|rank|worker|pid|process|node)$`)
	gpuWord    = text.Regexp(`(?i)gpu|cuda|vram`)
	peakWord   = text.Regexp(`(?i)max|peak`)
	// capacityWord does not match the label of the next figure.
	capacityWord = text.Regexp(`(?i)^ (free|total|available)($|[,;.)]| \pL)`)
	logLevel     = text.Regexp(`(?i)^(trace|debug|info|notice|warn|warning|error)$`)
)

// isIndex finds the 0 of "GPU 0" and of "rank=0".
func (s *shape) isIndex(i int) bool {
	return s.tokens[i].kind == numberToken && i >= 2 && indexLabel().MatchString(s.tokens[i-2].text)
}

// name returns the token that says whose the value is, or -1. It has a few texts, which each come again.
func (s *shape) name() int {
	for i, t := range s.tokens {
		texts := len(s.texts[i])
		mayName := s.isIndex(i) || t.kind == wordToken && !logLevel().MatchString(t.text)
		if mayName && texts > 1 && texts < mostTexts && texts*2 <= s.count {
			return i
		}
	}
	return -1
}

// expression returns a pattern that reads a token as the value. It is the shortest that finds the token by a word.
func (s *shape) expression(value int) string {
	name := s.name()
	timeAt := slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == timeToken })
	end := max(value, name, timeAt) + 1
	for start := value - 1; start > 0 && name < 0 && timeAt < value; start-- {
		if s.tokens[start].kind != wordToken || len(s.texts[start]) > 1 || start > value-3 && s.hasWordAt(start-2) {
			continue
		}
		short := s.span(start, end, value, name)
		if timeAt >= 0 && timeAt < start {
			short = s.span(timeAt, timeAt+1, value, name) + ".*?" + short
		}
		if s.finds(short, value) {
			return short
		}
	}
	return `^\s*` + s.span(0, end, value, name)
}

func (s *shape) hasWordAt(i int) bool {
	return i >= 0 && s.tokens[i].kind == wordToken && len(s.texts[i]) == 1
}

// finds reports whether an expression takes that very token from the line.
func (s *shape) finds(expression string, value int) bool {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return false
	}
	match := compiled.FindStringSubmatchIndex(s.line)
	return match != nil && match[2*compiled.SubexpIndex(Value)] == len(s.text(0, value))
}

// span returns an expression for some of the tokens.
func (s *shape) span(from, to, value, name int) string {
	var expression strings.Builder
	group := func(name, content string) { expression.WriteString("(?P<" + name + ">" + content + ")") }
	isGPUs := gpuWord().MatchString(s.label(value))
	for i := from; i < to; i++ {
		t := s.tokens[i]
		switch {
		case i == value:
			if isGPUs && (name < 0 || !s.isIndex(name)) {
				group(GPU, "")
			}
			group(Value, s.figure(i))
		case i == name && isGPUs && s.isIndex(i):
			group(GPU, `\d+`)
		case i == name:
			group(Name, `[\pL\d_.-]+`)
		case t.kind == timeToken:
			group(Time, timeExpression(t.text))
		case t.kind == sizeToken, t.kind == numberToken:
			expression.WriteString(s.figure(i))
		case t.kind == spaceToken:
			expression.WriteString(`\s+`)
		case len(s.texts[i]) > 1:
			expression.WriteString(`[\pL\d_.-]+`)
		default:
			expression.WriteString(regexp.QuoteMeta(t.text))
		}
	}
	return expression.String()
}

// figure matches a number or a size. A size may have any unit, since a growing one changes it.
func (s *shape) figure(i int) string {
	if s.tokens[i].kind == numberToken {
		return `[\d.]+`
	}
	if i > 0 && s.tokens[i-1].kind == "," {
		return `[\d.]+ ?[A-Za-z]+`
	}
	return `\d[\d.,]* ?[A-Za-z]+`
}
