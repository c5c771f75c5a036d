// Package times reads the dates, times of day and elapsed times in a log, and puts
// them on one axis when the whole log has been seen.
package times

import (
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// Stamp is a time as one line gives it. What only the whole log can decide, such as
// the order of day and month, is left to the Timeline. The zero value is no time.
type Stamp struct {
	// nanos counts from 1970 on the writer's clock, from midnight, or from the log's zero.
	nanos int64
	// offset is the time zone's, in minutes.
	offset int16
	Kind   Kind
	flags  flags
}

// Kind says which parts of a time a stamp has.
type Kind uint8

// The kinds of stamp.
const (
	None      Kind = iota
	DateTime       // a date with a time of day
	DateOnly       // 2026-01-31
	TimeOfDay      // 14:05:00
	Elapsed        // 90min
	Unitless       // a bare number, whose float64 bits are held in nanos
)

// flags record how a stamp was spelled.
type flags uint16

const (
	eitherOrder flags = 1 << iota // 01/02/2026, which is held as month first
	dayFirst                      // 13/02/2026
	monthFirst                    // 02/13/2026
	dotted                        // 01.02.2026
	shortYear
	noYear
	noSeconds
	zoned
	vagueZone      // an abbreviation that several zones share, or an unknown one
	plusForm       // t+60
	ambiguousPoint // 1.234
	ambiguousComma // 1,234
)

func (s Stamp) has(f flags) bool {
	return s.flags&f != 0
}

// Known reports whether there is a time.
func (s Stamp) Known() bool {
	return s.Kind != None
}

func (s Stamp) hasDate() bool {
	return s.Kind == DateTime || s.Kind == DateOnly
}

func (s Stamp) isRelative() bool {
	return s.Kind == Elapsed || s.Kind == Unitless
}

// HasYear reports whether the stamp has a date, and the date a year.
func (s Stamp) HasYear() bool {
	return s.hasDate() && !s.has(noYear)
}

// HasAmbiguousMark reports whether the stamp is a number such as 1,234.
func (s Stamp) HasAmbiguousMark() bool {
	return s.has(ambiguousPoint | ambiguousComma)
}

// WithDecimalMark returns the stamp with its ambiguous mark taken for the decimal mark.
func (s Stamp) WithDecimalMark() Stamp {
	s.flags &^= ambiguousPoint | ambiguousComma
	return s
}

// On returns a time of day on the given date.
func (s Stamp) On(date Stamp) Stamp {
	return Stamp{nanos: date.nanos + s.nanos, offset: s.offset, Kind: DateTime, flags: date.flags | s.flags}
}

// BetterThan reports whether s is the one to use, in a row that has both times.
func (s Stamp) BetterThan(other Stamp) bool {
	return s.Kind.preference() > other.Kind.preference()
}

func (k Kind) preference() int {
	switch k {
	case DateTime:
		return 3
	case Elapsed:
		return 2
	case TimeOfDay:
		return 1
	default:
		return 0
	}
}

// Parse reads a text that is a date, a time of day or both, and nothing else.
func Parse(cell string) (Stamp, bool) {
	c := cursor{rest: cell, wholeCell: true}
	s, ok := c.stamp()
	return s, ok && c.rest == ""
}

// Scan reads the date or time of day that a line starts with.
func Scan(line string) (s Stamp, rest string, ok bool) {
	const mayFollow = " \t,;:|])=*#'\"`"
	c := cursor{rest: line}
	s, ok = c.stamp()
	if !ok || c.rest != "" && !c.at(mayFollow) {
		return Stamp{}, line, false
	}
	return s, c.rest, true
}

// CutLeading cuts off the date, time of day or epoch that a shell loop put before
// a tool's output. Without one, rest is the whole line.
func CutLeading(line string) (s Stamp, rest string, ok bool) {
	trimmed := strings.TrimLeft(line, " \t[")
	s, rest, ok = Scan(trimmed)
	if !ok {
		var field string
		field, rest = text.CutField(trimmed)
		s, ok = parseDigits(strings.TrimRight(field, "]:,"))
	}
	if !ok {
		return Stamp{}, line, false
	}
	rest = strings.TrimLeft(rest, " \t]:,;|")
	return s, strings.TrimPrefix(rest, "- "), true
}

// parseDigits reads a date without separators, or an epoch.
func parseDigits(field string) (Stamp, bool) {
	if s, ok := parseCompactDate(field); ok {
		return s, true
	}
	if numbers.CountDigits(field) < EpochDigits {
		return Stamp{}, false
	}
	n, ok := numbers.Parse(field)
	if !ok {
		return Stamp{}, false
	}
	return FromEpoch(n.Value)
}

func (c *cursor) stamp() (Stamp, bool) {
	var s Stamp
	d, hasDate := c.date()
	afterDate := *c
	if hasDate {
		c.skipToClock()
	}
	clock, hasClock := c.clock(&s)
	switch {
	case hasClock && hasDate:
		s.Kind = DateTime
		c.zone(&s, d.year == 0)
		c.trailingYear(&d)
	case hasClock:
		s.Kind = TimeOfDay
		s.nanos = int64(clock)
		c.zone(&s, false)
		return s, true
	case hasDate && d.year != 0:
		*c = afterDate
		s.Kind = DateOnly
	default:
		return s, false
	}
	if d.year == 0 {
		d.year = leapYear
		d.flags |= noYear
	}
	midnight := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	s.nanos = midnight.UnixNano() + int64(clock)
	s.flags |= d.flags

	// time.Date carries the 31st of a short month into the next.
	exists := d.month >= 1 && d.month <= 12 && midnight.Day() == d.day
	return s, exists && d.year >= 1970 && d.year < 2200
}

// skipToClock passes over what stands between a date and its time of day.
func (c *cursor) skipToClock() {
	if c.oneOf("Tt_:-") {
		return
	}
	c.oneOf(",")
	c.spaces()
	_, isConnective := c.wordIn(connectives)
	if isConnective || c.oneOf("-@") {
		c.spaces()
	}
}
