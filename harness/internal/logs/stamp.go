package logs

import (
	"strings"
	"time"
)

// A stamp is a time as one line gives it. What only the whole log can settle,
// such as the order of day and month, is left to the timeline.
type stamp struct {
	nanos  int64 // since 1970 on the writer's clock, since midnight, or elapsed
	offset int16 // of the zone, in minutes
	kind   stampKind
	traits trait
}

type stampKind uint8

const (
	untimed stampKind = iota
	dated
	dayOnly
	clockOnly
	elapsed
	counted // a number with no unit, held as float64 bits
)

type trait uint16

const (
	eitherOrder trait = 1 << iota // held month first
	dayFirst
	monthFirst
	dotted
	shortYear
	noYear
	noSeconds
	zoned
	vagueZone // an abbreviation that several zones share, or none that is known
	plusForm  // t+60
	doubtPoint
	doubtComma
)

func (s stamp) has(t trait) bool { return s.traits&t != 0 }

// parseStamp reads a cell that is a date, a time of day or both.
func parseStamp(cell string) (stamp, bool) {
	c := cursor{rest: cell, wholeCell: true}
	s, ok := c.stamp()
	return s, ok && c.rest == ""
}

// scanStamp reads the date or time of day that a line starts with.
func scanStamp(line string) (s stamp, rest string, ok bool) {
	c := cursor{rest: line}
	s, ok = c.stamp()
	if !ok || c.rest != "" && strings.IndexByte(" \t,;:|])=*#'\"`", c.rest[0]) < 0 {
		return stamp{}, line, false
	}
	return s, c.rest, true
}

func (c *cursor) stamp() (stamp, bool) {
	var s stamp
	d, hasDate := c.date()
	afterDate := *c
	if hasDate {
		c.dateClockGap()
	}
	clock, hasClock := c.clock(&s)
	switch {
	case hasClock && hasDate:
		s.kind = dated
		c.zone(&s, d.year == 0)
		c.trailingYear(&d)
	case hasClock:
		s.kind, s.nanos = clockOnly, int64(clock)
		c.zone(&s, false)
		return s, true
	case hasDate && d.year != 0:
		*c, s.kind = afterDate, dayOnly
	default:
		return s, false
	}
	if d.year == 0 {
		d.year, d.traits = leapYear, d.traits|noYear
	}
	midnight := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	s.nanos, s.traits = midnight.UnixNano()+int64(clock), s.traits|d.traits
	// time.Date carries the 31st of a short month into the next.
	return s, d.month >= 1 && d.month <= 12 && midnight.Day() == d.day && d.year >= 1970 && d.year < 2200
}

func (c *cursor) dateClockGap() {
	if c.oneOf("Tt_:-") {
		return
	}
	c.oneOf(",")
	c.spaces()
	if _, ok := c.wordIn(fillers); ok || c.oneOf("-@") {
		c.spaces()
	}
}

func (c *cursor) clock(s *stamp) (time.Duration, bool) {
	try := *c
	hour, hourOK := try.integer(1, 2)
	colon := try.oneOf(":")
	minute, minuteOK := try.integer(2, 2)
	if !hourOK || !colon || !minuteOK {
		return 0, false
	}
	second, fraction := 0, time.Duration(0)
	if next := try; next.oneOf(":") && countDigits(next.rest) == 2 {
		second, _ = next.integer(2, 2)
		fraction, try = next.fraction(), next
	} else {
		s.traits |= noSeconds
	}
	if half, ok := try.meridiem(); ok && hour <= 12 {
		hour = hour%12 + half
	}
	if hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	*c = try
	return time.Duration(hour*3600+minute*60+second)*time.Second + fraction, true
}

func (c *cursor) fraction() time.Duration {
	if c.rest == "" || c.rest[0] != '.' && c.rest[0] != ',' {
		return 0
	}
	end := 1 + countDigits(c.rest[1:])
	// In a whole line, a comma more often starts the next cell.
	if end == 1 || c.rest[0] == ',' && !c.wholeCell && (end == len(c.rest) || strings.IndexByte(" ]+-", c.rest[end]) < 0) {
		return 0
	}
	var sum time.Duration
	for i, worth := 1, 100*time.Millisecond; i < end; i, worth = i+1, worth/10 {
		sum += worth * time.Duration(c.rest[i]-'0')
	}
	c.rest = c.rest[end:]
	return sum
}

func (c *cursor) meridiem() (int, bool) {
	try := *c
	try.spaces()
	if try.rest == "" || strings.IndexByte("aApP", try.rest[0]) < 0 {
		return 0, false
	}
	half, ok := try.wordIn(meridiems)
	if ok {
		*c = try
	}
	return half, ok
}

// zone reads Z, +01:00, UTC+8, CEST or +0000 UTC. An unknown abbreviation is
// taken only where date(1) puts it, before the year: elsewhere it may be data.
func (c *cursor) zone(s *stamp, beforeYear bool) {
	if c.oneOf("Zz") {
		s.traits |= zoned
		return
	}
	hasOffset := c.zoneOffset(s)
	try := *c
	try.spaces()
	name := try.word()
	z, known := zones[strings.ToUpper(name)]
	if !known && (!beforeYear || len(name) < 3 || len(name) > 5 || name != strings.ToUpper(name) || !try.atYear()) {
		return
	}
	if *c = try; hasOffset || known && z.minutes == 0 && c.zoneOffset(s) {
		return
	}
	s.offset, s.traits = z.minutes, s.traits|zoned
	if !known || z.shared {
		s.traits |= vagueZone
	}
}

func (c *cursor) zoneOffset(s *stamp) bool {
	try, sign := *c, 1
	spaced := try.oneOf(" ")
	if try.oneOf("-") {
		sign = -1
	} else if !try.oneOf("+") {
		return false
	}
	hours, minutes := 0, 0
	switch width := countDigits(try.rest); {
	case width == 4:
		both, _ := try.integer(4, 4)
		hours, minutes = both/100, both%100
	case width == 2, width == 1 && !spaced:
		if hours, _ = try.integer(1, 2); try.oneOf(":") {
			minutes, _ = try.integer(2, 2)
		}
	default:
		return false
	}
	if hours > 14 || minutes%15 != 0 || strings.HasPrefix(try.rest, ".") {
		return false
	}
	*c, s.offset, s.traits = try, int16(sign*(hours*60+minutes)), s.traits|zoned
	return true
}
