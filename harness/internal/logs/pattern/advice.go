package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// These bound the work that is spent on a log which may well be read in the end.
const (
	mostLines   = 5000
	longestLine = 600
	mostOffered = 3
)

// Advice looks at the lines that nothing read, so that a refusal can show one with the flag that would read it.
type Advice struct {
	options samples.Options

	lines []numberedLine
	// record is the first JSON record, and keys are its keys.
	record numberedLine
	keys   []string
}

type numberedLine struct {
	number int
	text   string
}

// NewAdvice takes the options, so as not to propose one that was given.
func NewAdvice(options samples.Options) *Advice {
	return &Advice{options: options}
}

// See takes a line that was not read.
func (a *Advice) See(number int, line string) {
	if len(a.lines) == 0 || len(a.lines) < mostLines && strings.ContainsAny(line, numbers.Digits) {
		a.lines = append(a.lines, numberedLine{number, words.Cut(strings.TrimSpace(line), longestLine)})
	}
}

// SeeRecord takes a JSON record that had no sample, and those of its keys that --column can name.
func (a *Advice) SeeRecord(number int, record string, keys []string) {
	if a.keys == nil {
		a.record = numberedLine{number, record}
		a.keys = keys
	}
	if len(record) <= longestLine || len(keys) == 0 {
		a.See(number, record)
	}
}

// Candidates counts the lines that a proposed pattern would read.
func (a *Advice) Candidates() int {
	s := a.likeliestShape()
	if s == nil {
		return 0
	}
	if _, merit := s.values(); merit == peak {
		return 0
	}
	return s.count
}

// NoSamples is the error about a log that gave none. It must know whether there are dates on lines of their own.
func (a *Advice) NoSamples(hasDateLines bool) error {
	if len(a.lines) == 0 && a.keys == nil {
		return errors.New("the log is empty, or has no row with a value")
	}
	shown := a.record
	if len(a.lines) > 0 {
		shown = a.lines[min(1, len(a.lines)-1)]
	}
	quoted := text.QuoteLine(shown.text)
	proposal := a.Pattern(hasDateLines)
	switch {
	case a.options.Format != "":
		return text.LineError(shown.number, "found no %s samples in text such as %s: check --input-format",
			a.options.Format, quoted)
	case a.options.Pattern != "" && proposal != nil:
		return fmt.Errorf("--pattern matches no line; %w", proposal)
	case a.options.Pattern != "":
		return text.LineError(shown.number, "--pattern matches no line, such as %s", quoted)
	case a.keys != nil && (proposal == nil || a.likeliestShape().line == a.record.text):
		return text.LineError(a.record.number, "no key of %s names memory: pick one of %s with --column",
			text.QuoteLine(a.record.text), text.QuoteList(a.keys))
	case proposal != nil:
		return proposal
	}
	return text.LineError(shown.number, "found no samples, since nothing in text such as %s is called memory: "+
		"give a cell's number with --column and its unit with --unit, or point at the figure with "+
		"--pattern and a group (?P<value>…); --help lists the formats that need no flag", quoted)
}

// Pattern returns an error that proposes a --pattern, or nil if no line has a figure that may be memory.
func (a *Advice) Pattern(hasDateLines bool) error {
	s := a.likeliestShape()
	if s == nil {
		return nil
	}
	values, merit := s.values()
	var offers []string
	for _, i := range values[:min(len(values), mostOffered)] {
		offers = append(offers, fmt.Sprintf("if %s is the memory in use, pass %s",
			text.Quote(s.tokens[i].text), words.Shell([]string{"--pattern", s.expression(i)})))
	}
	if merit == peak {
		offers = append(offers, "its label calls it a peak, though, which rises without a leak and never falls")
	}
	if s.tokens[values[0]].kind == numberToken && a.options.Unit == "" {
		offers = append(offers, "add --unit and the one that it was written in: B, KiB, MiB or GiB")
	}
	hasTime := slices.ContainsFunc(s.tokens, func(t token) bool { return t.kind == timeToken })
	if !hasTime && !hasDateLines && a.options.Interval == 0 {
		offers = append(offers, "add --interval and the time between the samples")
	}
	return text.LineError(s.number, "found no samples in text such as %s: %s",
		text.QuoteLine(s.line), strings.Join(offers, " ; "))
}

// likeliestShape returns that of the lines which are likeliest to be the samples, or nil.
// Lines that come again count before one that does not, and then the better figure does.
func (a *Advice) likeliestShape() *shape {
	var best *shape
	var bestScore []int
	for _, s := range a.shapes() {
		_, merit := s.values()
		score := []int{min(s.count, 3), merit, s.count}
		if merit > noValue && slices.Compare(score, bestScore) > 0 {
			best = s
			bestScore = score
		}
	}
	return best
}

var measureWord = text.Regexp(`(?i)^(mem|vm|rss|heap|peak|max|min|free|total|used|swap|cache|limit)`)

func (a *Advice) shapes() []*shape {
	var all []*shape
	byKey := map[string]*shape{}
	for _, line := range a.lines {
		tokens := tokenize(line.text)
		var key strings.Builder
		for _, t := range tokens {
			key.WriteString(string(t.kind))
			if t.kind == wordToken && measureWord().MatchString(t.text) {
				key.WriteString(t.text) // the lines of MemTotal and MemFree are not those of two names
			}
		}
		s := byKey[key.String()]
		if s == nil {
			s = &shape{number: line.number, line: line.text, tokens: tokens, texts: make([][]string, len(tokens))}
			byKey[key.String()] = s
			all = append(all, s)
		}
		s.add(tokens)
	}
	return all
}
