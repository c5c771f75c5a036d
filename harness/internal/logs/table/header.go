package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// A header is one way to read a line as the names of columns. Prose can look like
// one, so it counts only once a row fits it.
type header struct {
	line      int
	dialect   *Dialect
	separator byte
	columns   []column.Column
	origin    origin
	// certain is set when the line is surely a header.
	certain bool
	// leadingGaps counts the rows with no values before the first with some, unless rows name their series.
	leadingGaps int
	// events saves reading what a column counts again for each layout that is tried.
	events map[string]column.Events
}

// origin is what names the columns, the surest first.
type origin uint8

const (
	fromHeader   origin = iota // a header line, or the look of a tool's row
	fromDialect                // the dialect's ReadLine
	fromLabels                 // each row, for its own values
	fromPosition               // nothing
)

func (h *header) names() []string {
	names := make([]string, len(h.columns))
	for i, col := range h.columns {
		names[i] = col.Header
	}
	return names
}

// newHeader makes a certain header of aligned columns, in the forced dialect if there is one.
func (r *reader) newHeader(recognised *Dialect, names []string) *header {
	h := &header{line: r.line, dialect: cmp.Or(r.Forced, recognised), separator: aligned, certain: true}
	h.events = map[string]column.Events{}
	for _, name := range names {
		h.columns = append(h.columns, h.dialect.describe(name))
	}
	return h
}

// parseHeader returns the ways to read a line as a header. They are all certain, or none is.
func (r *reader) parseHeader(line string) []*header {
	const mostWords = 100
	line = strings.TrimPrefix(strings.TrimLeft(line, " "), "#")
	_, afterTime, hasTime := times.CutLeading(line)
	words := strings.Fields(afterTime)
	mayBeAligned := len(words) > 0 && len(words) <= mostWords
	if mayBeAligned {
		if h := r.parseProcessHeader(words, hasTime); h != nil {
			return []*header{h}
		}
	}

	var found []*header
	try := func(names []string, separator byte) {
		if h := r.parseNames(names, separator); h != nil {
			found = append(found, h)
		}
	}
	for _, separator := range []byte(separators) {
		inside := strings.IndexByte(strings.TrimSpace(line), separator) >= 0
		if inside || strings.HasSuffix(line, string(separator)) {
			try(splitDelimited(nil, line, separator), separator)
		}
	}
	// Tabs may only be lining columns up.
	isDelimited := slices.ContainsFunc(found, func(h *header) bool { return h.separator != '\t' && h.certain })
	if mayBeAligned && !isDelimited {
		try(splitHeaderWords(afterTime), aligned)
		try(wideGap().Split(strings.TrimSpace(afterTime), -1), aligned)
	}
	if slices.ContainsFunc(found, func(h *header) bool { return h.certain }) {
		found = slices.DeleteFunc(found, func(h *header) bool { return !h.certain })
	}
	return found
}

var wideGap = text.Regexp(`\s{2,}|\t`)

// splitHeaderWords splits a header at spaces, but keeps "CPU %" and "Real (MB)" whole.
func splitHeaderWords(line string) []string {
	var names []string
	for word := range strings.FieldsSeq(line) {
		if last := len(names) - 1; last >= 0 && continuesName(names[last], word) {
			names[last] += " " + word
		} else {
			names = append(names, word)
		}
	}
	return names
}

func continuesName(name, word string) bool {
	switch {
	case word[0] == '(', word[0] == '[', word == "%", word == "/", strings.HasSuffix(name, "/"):
		return true
	case len(word) > 1 && numbers.IsUnit(word):
		return true
	}
	return column.IsTwoWordHeader(name, word)
}

// parseProcessHeader reads words as the header of a list of processes, or returns nil.
func (r *reader) parseProcessHeader(words []string, afterTime bool) *header {
	if r.Forced != nil && !r.Forced.listsProcesses() {
		return nil
	}
	d := r.bestDialect(func(d *Dialect) bool {
		return d.listsProcesses() && d.MatchProcessHeader(words, afterTime) != nil
	})
	if d == nil {
		return nil
	}
	return r.newHeader(d, d.MatchProcessHeader(words, afterTime))
}

// bestDialect returns the most specific dialect that matches, or nil.
func (r *reader) bestDialect(matches func(*Dialect) bool) *Dialect {
	var best *Dialect
	for _, d := range r.Dialects {
		if (best == nil || d.Specificity > best.Specificity) && matches(d) {
			best = d
		}
	}
	return best
}

// recognise returns the dialect that has these columns.
func (r *reader) recognise(names []string) *Dialect {
	d := r.bestDialect(func(d *Dialect) bool { return d.MatchHeader != nil && d.MatchHeader(names) })
	return cmp.Or(d, r.Dialects[0])
}

// parseNames reads cells as the names of columns, or returns nil.
func (r *reader) parseNames(names []string, separator byte) *header {
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	if len(names) == 0 {
		return nil
	}
	if len(names) > maxColumns {
		r.headerErr = text.LineError(r.line, "over the limit of %d columns", maxColumns)
		return nil
	}
	delimited := separator != aligned
	// After a time column, a dashboard may name a column by a label's value, which may be a number.
	startsWithTime := delimited && column.Describe(names[0]).Role == column.Time
	if !startsWithTime && slices.ContainsFunc(names, looksLikeData) {
		return nil
	}

	recognised := r.recognise(names)
	h := r.newHeader(recognised, names)
	h.separator = separator
	return r.weigh(h, !recognised.FreeForm)
}

// weigh decides whether the header is certain. It returns nil for words that only spaces part, unless they are
// a tool's, or one is a time, a measure or the user's choice.
func (r *reader) weigh(h *header, isTools bool) *header {
	delimited := h.separator != aligned
	understood, measures := 0, 0
	hasTime := false
	for i, col := range h.columns {
		// Among such words, "memory" and "at" may be those of a sentence.
		isMeasure := col.Unit.Known() || col.IsNamedValue() && (delimited || !strings.Contains(col.Subject, " "))
		if isMeasure {
			measures++
		}
		if col.Understood || col.Unit.Known() || delimited && (col.Header == "" || isMeasure) {
			understood++
		}
		hasTime = hasTime || col.Role == column.Time && (delimited || i == 0)
	}
	hasChosenName := slices.ContainsFunc(r.choices, func(c column.Choice) bool {
		return !numbers.IsInteger(c.Column) && c.Find(h.columns) >= 0
	})
	convincing := isTools || understood == len(h.columns) || delimited && (hasTime || hasChosenName)
	namesMeasure := measures > 0 && understood*4 >= len(h.columns)
	if !delimited && !convincing && !hasTime && !hasChosenName && !namesMeasure {
		return nil
	}
	h.certain = convincing && len(h.columns) > 1
	return h
}

func looksLikeData(cell string) bool {
	_, _, isSize := numbers.ParseUsage(cell)
	isPair := strings.Contains(cell, "=") && !strings.Contains(cell, "{")
	return isSize || isPair || mentionsSize().MatchString(cell) || times.LooksLikeTime(cell, true)
}
