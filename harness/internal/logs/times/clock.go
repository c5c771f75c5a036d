package times

import (
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// halfDays has the hour at which each half of the day starts.
var halfDays = map[string]int{"am": 0, "pm": 12}

// clock reads a time of day, and returns how long after midnight it is.
func (c *cursor) clock(s *Stamp) (time.Duration, bool) {
	try := *c
	hour, hasHour := try.integer(1, 2)
	hasColon := try.oneOf(":")
	minute, hasMinute := try.integer(2, 2)
	if !hasHour || !hasColon || !hasMinute {
		return 0, false
	}
	var second int
	var fraction time.Duration
	if try.at(":") && numbers.CountDigits(try.rest[1:]) == 2 {
		try.oneOf(":")
		second, _ = try.integer(2, 2)
		fraction = try.fraction()
	} else {
		s.flags |= noSeconds
	}
	if start, ok := try.halfDay(); ok && hour <= 12 {
		hour = start + hour%12
	}
	if hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	*c = try
	return time.Duration(hour*3600+minute*60+second)*time.Second + fraction, true
}

// fraction reads the fraction of a second, if there is one.
func (c *cursor) fraction() time.Duration {
	if !c.at(".,") {
		return 0
	}
	end := 1 + numbers.CountDigits(c.rest[1:])
	if end == 1 {
		return 0
	}
	if c.rest[0] == ',' && !c.wholeCell {
		// In a whole line, a comma more often starts the next cell.
		after := cursor{rest: c.rest[end:]}
		if !after.at(" ]+-") {
			return 0
		}
	}
	var sum time.Duration
	place := 100 * time.Millisecond
	for i := 1; i < end; i++ {
		sum += place * time.Duration(c.rest[i]-'0')
		place /= 10
	}
	c.rest = c.rest[end:]
	return sum
}

// halfDay reads AM or PM.
func (c *cursor) halfDay() (startHour int, ok bool) {
	try := *c
	try.spaces()
	if !try.at("aApP") {
		return 0, false
	}
	startHour, ok = try.wordIn(halfDays)
	if ok {
		*c = try
	}
	return startHour, ok
}

// zoneOffsets is in minutes. With it, a log that crosses a change of daylight saving keeps its gaps.
var zoneOffsets = map[string]int16{
	"UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180,
	"MSK": 180, "IDT": 180, "IST": 330, "HKT": 480, "SGT": 480, "JST": 540, "KST": 540,
	"AWST": 480, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	"AST": -240, "ADT": -180, "EST": -300, "EDT": -240, "CST": -360, "CDT": -300, "MST": -420, "MDT": -360,
	"PST": -480, "PDT": -420, "AKST": -540, "AKDT": -480, "HST": -600,
}

// sharedZones are abbreviations that several zones use.
var sharedZones = map[string]bool{"IST": true, "CST": true}

// zone reads Z, +01:00, UTC+8, CEST or +0000 UTC. An unknown abbreviation is
// taken only where date(1) puts it, before the year: elsewhere it may be data.
func (c *cursor) zone(s *Stamp, beforeYear bool) {
	if c.oneOf("Zz") {
		s.flags |= zoned
		return
	}
	hasOffset := c.zoneOffset(s)
	try := *c
	try.spaces()
	word := try.word()
	name := strings.ToUpper(word)
	offset, known := zoneOffsets[name]
	looksLikeZone := beforeYear && len(word) >= 3 && len(word) <= 5 && word == name && try.atYear()
	if !known && !looksLikeZone {
		return
	}
	*c = try
	if hasOffset {
		return
	}
	if known && offset == 0 && c.zoneOffset(s) {
		return // UTC+8
	}
	s.offset = offset
	s.flags |= zoned
	if !known || sharedZones[name] {
		s.flags |= vagueZone
	}
}

// zoneOffset reads +0100, +01:00 or +1.
func (c *cursor) zoneOffset(s *Stamp) bool {
	try := *c
	spaced := try.oneOf(" ")
	sign := 1
	if try.oneOf("-") {
		sign = -1
	} else if !try.oneOf("+") {
		return false
	}
	var hours, minutes int
	switch width := numbers.CountDigits(try.rest); {
	case width == 4:
		both, _ := try.integer(4, 4)
		hours = both / 100
		minutes = both % 100
	case width == 2, width == 1 && !spaced:
		hours, _ = try.integer(1, 2)
		if try.oneOf(":") {
			minutes, _ = try.integer(2, 2)
		}
	default:
		return false
	}
	if hours > 14 || minutes%15 != 0 || try.at(".") {
		return false
	}
	*c = try
	s.offset = int16(sign * (hours*60 + minutes))
	s.flags |= zoned
	return true
}
