package times

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// leapYear stands in for a missing year, so that 29 February is a date.
const leapYear = 2000

// These are the names that date(1) prints in English, German, French and Spanish.
var (
	months = numbered(
		"jan january januar jän janv janvier ene enero",
		"feb february februar févr février febrero",
		"mar march mär märz mrz mars marzo",
		"apr april avr avril abr abril",
		"may mai mayo",
		"jun june juni juin junio",
		"jul july juli juil juillet julio",
		"aug august août ago agosto",
		"sep sept september septembre septiembre",
		"oct october okt oktober octobre octubre",
		"nov november novembre noviembre",
		"dec december dez dezember déc décembre dic diciembre",
	)
	weekdays = numbered(`mon tue tues wed thu thur thurs fri sat sun
		monday tuesday wednesday thursday friday saturday sunday
		mo di mi do fr sa so lun mar mer jeu ven sam dim mié jue vie sáb dom`)
	// connectives stand between a date and its time, as Chinese and Japanese weekdays do.
	connectives = numbered(`at um à 星期一 星期二 星期三 星期四 星期五 星期六 星期日
		月曜日 火曜日 水曜日 木曜日 金曜日 土曜日 日曜日`)
	ordinals = numbered("st nd rd th")
)

// numbered maps each space-separated word to the position of its group, from 1.
func numbered(groups ...string) map[string]int {
	table := map[string]int{}
	for i, group := range groups {
		for word := range strings.FieldsSeq(group) {
			table[word] = i + 1
		}
	}
	return table
}

// IsMonth reports whether the word names a month.
func IsMonth(word string) bool {
	return months[strings.ToLower(word)] > 0
}

type date struct {
	year       int // 0 while unknown
	month      int
	day        int
	hasWeekday bool
	flags      flags
}

func (c *cursor) date() (date, bool) {
	try := *c
	if d, ok := try.numericDate(); ok {
		*c = try
		return d, true
	}
	// "mar" is both a Tuesday and March, so try with a weekday and then without.
	if d, ok := c.dateAfterWeekday(); ok {
		return d, true
	}
	try = *c
	if d, ok := try.namedDate(); ok {
		*c = try
		return d, true
	}
	return date{}, false
}

func (c *cursor) dateAfterWeekday() (date, bool) {
	try := *c
	if _, ok := try.wordIn(weekdays); !ok {
		return date{}, false
	}
	try.oneOf(",")
	try.spaces()
	afterWeekday := try
	d, ok := try.namedDate()
	if !ok {
		try = afterWeekday
		d, ok = try.numericDate()
	}
	if ok {
		*c = try
		d.hasWeekday = true
	}
	return d, ok
}

// numericDate reads 2026-12-25, 25.12.2026, 12/25/26 or 2026年 12月 25日.
func (c *cursor) numericDate() (date, bool) {
	yearFirst := numbers.CountDigits(c.rest) == 4
	first, ok := c.integer(1, 4)
	if !ok || c.rest == "" {
		return date{}, false
	}
	if c.literal("年") {
		return c.eastAsianDate(first)
	}
	separator := c.rest[:1]
	if !c.oneOf("-/.") {
		return date{}, false
	}
	second, ok := c.integer(1, 2)
	if !ok || !c.literal(separator) {
		return date{}, false
	}
	if yearFirst {
		day, ok := c.integer(1, 2)
		return date{year: first, month: second, day: day}, ok
	}

	var d date
	switch {
	case first > 12:
		d = date{day: first, month: second, flags: dayFirst}
	case second > 12:
		d = date{month: first, day: second, flags: monthFirst}
	default:
		d = date{month: first, day: second, flags: eitherOrder}
	}
	if separator == "." {
		d.flags |= dotted
	}
	ok = c.year(&d)
	return d, ok
}

// eastAsianDate reads the 12月 25日 that follows a year.
func (c *cursor) eastAsianDate(year int) (date, bool) {
	d := date{year: year}
	c.spaces()
	d.month, _ = c.integer(1, 2)
	hasMonth := c.literal("月")
	c.spaces()
	d.day, _ = c.integer(1, 2)
	return d, hasMonth && c.literal("日")
}

func (c *cursor) year(d *date) bool {
	if year, ok := c.integer(4, 4); ok {
		d.year = year
		return true
	}
	year, ok := c.integer(2, 2)
	if ok {
		d.year = 2000 + year
		d.flags |= shortYear
	}
	return ok
}

// namedDate reads Dec 25, December 25th, 2026, 25 Dec 2026 or 25-Dec-26.
func (c *cursor) namedDate() (d date, ok bool) {
	d.month, ok = c.wordIn(months)
	if ok {
		c.spaces()
		d.day, ok = c.integer(1, 2)
		c.wordIn(ordinals)
		c.optionalYear(&d)
		return d, ok
	}
	d.day, ok = c.integer(1, 2)
	if !ok {
		return d, false
	}
	c.wordIn(ordinals)
	joined := c.oneOf("-/")
	c.oneOf(".")
	c.spaces()
	d.month, ok = c.wordIn(months)
	if ok && joined {
		ok = c.oneOf("-/") && c.year(&d)
		return d, ok
	}
	c.optionalYear(&d)
	return d, ok
}

func (c *cursor) optionalYear(d *date) {
	try := *c
	try.oneOf(",")
	if try.atYear() {
		try.spaces()
		try.year(d)
		*c = try
	}
}

func (c *cursor) atYear() bool {
	rest := strings.TrimLeft(c.rest, " ")
	return numbers.CountDigits(rest) == 4 && (rest[:2] == "19" || rest[:2] == "20")
}

// trailingYear reads the year that date(1) prints last. After a syslog time,
// which has no weekday, the same digits would be a PID or a value.
func (c *cursor) trailingYear(d *date) {
	if d.year == 0 && c.atYear() && (d.hasWeekday || c.wholeCell) {
		c.spaces()
		c.year(d)
	}
}
