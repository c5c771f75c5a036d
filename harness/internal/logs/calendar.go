package logs

import "strings"

// leapYear stands in for a missing year, so that 29 February is a date.
const leapYear = 2000

// Names as date(1) prints them in English, German, French and Spanish.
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
	fillers = numbered(`at um à 星期一 星期二 星期三 星期四 星期五 星期六 星期日
		月曜日 火曜日 水曜日 木曜日 金曜日 土曜日 日曜日`)
	ordinals  = numbered("st nd rd th")
	meridiems = map[string]int{"am": 0, "pm": 12}
)

type zone struct {
	minutes int16
	shared  bool // other zones go by the same letters
}

// zones lets a log that crosses a change of daylight saving keep its gaps.
var zones = map[string]zone{
	"UTC": {}, "GMT": {}, "WET": {}, "WEST": {minutes: 60}, "BST": {minutes: 60},
	"CET": {minutes: 60}, "CEST": {minutes: 120}, "EET": {minutes: 120}, "EEST": {minutes: 180},
	"MSK": {minutes: 180}, "IDT": {minutes: 180}, "IST": {330, true}, "HKT": {minutes: 480}, "SGT": {minutes: 480},
	"JST": {minutes: 540}, "KST": {minutes: 540}, "AWST": {minutes: 480}, "ACST": {minutes: 570}, "ACDT": {minutes: 630},
	"AEST": {minutes: 600}, "AEDT": {minutes: 660}, "NZST": {minutes: 720}, "NZDT": {minutes: 780},
	"AST": {minutes: -240}, "ADT": {minutes: -180}, "EST": {minutes: -300}, "EDT": {minutes: -240},
	"CST": {-360, true}, "CDT": {minutes: -300}, "MST": {minutes: -420}, "MDT": {minutes: -360},
	"PST": {minutes: -480}, "PDT": {minutes: -420}, "AKST": {minutes: -540}, "AKDT": {minutes: -480}, "HST": {minutes: -600},
}

// A date has year 0 while its year is unknown.
type date struct {
	year, month, day int
	weekday          bool
	traits           trait
}

func (c *cursor) date() (date, bool) {
	try := *c
	if d, ok := try.numericDate(); ok {
		*c = try
		return d, true
	}
	// "mar" is both a Tuesday and March, so try with a weekday and without.
	for _, weekday := range [...]bool{true, false} {
		try = *c
		if weekday {
			if _, ok := try.wordIn(weekdays); !ok {
				continue
			}
			try.oneOf(",")
			try.spaces()
		}
		start := try
		d, ok := try.namedDate()
		if !ok && weekday {
			try = start
			d, ok = try.numericDate()
		}
		if ok {
			*c, d.weekday = try, weekday
			return d, true
		}
	}
	return date{}, false
}

// numericDate reads 2026-12-25, 25.12.2026, 12/25/26 or 2026年 12月 25日.
func (c *cursor) numericDate() (date, bool) {
	width := countDigits(c.rest)
	first, ok := c.integer(1, 4)
	if !ok || c.rest == "" {
		return date{}, false
	}
	if c.literal("年") {
		c.spaces()
		month, _ := c.integer(1, 2)
		ok = c.literal("月")
		c.spaces()
		day, _ := c.integer(1, 2)
		return date{year: first, month: month, day: day}, ok && c.literal("日")
	}
	separator := c.rest[:1]
	ok = c.oneOf("-/.")
	second, secondOK := c.integer(1, 2)
	if !ok || !secondOK || !c.literal(separator) {
		return date{}, false
	}
	if width == 4 {
		day, ok := c.integer(1, 2)
		return date{year: first, month: second, day: day}, ok
	}
	d := date{month: first, day: second}
	if separator == "." {
		d.traits = dotted
	}
	switch {
	case first > 12:
		d.month, d.day, d.traits = second, first, d.traits|dayFirst
	case second > 12:
		d.traits |= monthFirst
	default:
		d.traits |= eitherOrder
	}
	return d, c.year(&d)
}

func (c *cursor) year(d *date) (ok bool) {
	if d.year, ok = c.integer(4, 4); ok {
		return true
	}
	if d.year, ok = c.integer(2, 2); ok {
		d.year, d.traits = d.year+2000, d.traits|shortYear
	}
	return ok
}

// namedDate reads Dec 25, December 25th, 2026, 25 Dec 2026 or 25-Dec-26.
func (c *cursor) namedDate() (d date, ok bool) {
	if d.month, ok = c.wordIn(months); ok {
		c.spaces()
		d.day, ok = c.integer(1, 2)
		c.wordIn(ordinals)
	} else if d.day, ok = c.integer(1, 2); ok {
		c.wordIn(ordinals)
		joined := c.oneOf("-/")
		c.oneOf(".")
		c.spaces()
		if d.month, ok = c.wordIn(months); ok && joined {
			return d, c.oneOf("-/") && c.year(&d)
		}
	}
	try := *c
	if try.oneOf(","); try.atYear() {
		try.spaces()
		try.year(&d)
		*c = try
	}
	return d, ok
}

func (c *cursor) atYear() bool {
	rest := strings.TrimLeft(c.rest, " ")
	return countDigits(rest) == 4 && (rest[:2] == "19" || rest[:2] == "20")
}

// trailingYear reads the year that date(1) prints last. After a syslog time,
// which has no weekday, the same digits would be a PID or a value.
func (c *cursor) trailingYear(d *date) {
	if d.year == 0 && c.atYear() && (d.weekday || c.wholeCell) {
		c.spaces()
		c.year(d)
	}
}
