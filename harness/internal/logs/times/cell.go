package times

import (
	"math"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// maxElapsed keeps every sum and difference of times within an int64.
const maxElapsed = 50 * 365 * Day

var units = func() map[string]time.Duration {
	all := map[string]time.Duration{}
	for length, names := range map[time.Duration]string{
		time.Nanosecond:  "ns nanos nanoseconds",
		time.Microsecond: "us μs micros microseconds",
		time.Millisecond: "ms msec millis milliseconds",
		time.Second:      "s sec secs second seconds",
		time.Minute:      "m min mins minute minutes",
		time.Hour:        "h hr hrs hour hours",
		Day:              "d day days",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = length
		}
	}
	return all
}()

// Unit returns the length of the unit of time that has this lower-case name, or zero if none has.
func Unit(name string) time.Duration {
	return units[name]
}

// Hint is what a column's header says about the times under it.
type Hint struct {
	// Unit is that of bare numbers. Zero is unknown.
	Unit time.Duration
	// Elapsed is set when the times count from a start, so that 05:30 is not a time of day.
	Elapsed bool
}

// ParseCell reads a cell of a time column. When the cell is a number, that is
// returned too, for what it shows about the decimal mark.
func ParseCell(cell string, hint Hint) (Stamp, numbers.Number, bool) {
	var noNumber numbers.Number
	if hint.Elapsed && strings.Contains(cell, ":") {
		if s, ok := parseStopwatch(cell, hint.Unit); ok {
			return s, noNumber, true
		}
	}
	if s, ok := Parse(cell); ok {
		return s, noNumber, !hint.Elapsed || s.Kind != TimeOfDay
	}
	if s, ok := parseCompactDate(cell); ok && hint == (Hint{}) {
		return s, noNumber, true
	}
	bare, hasPlus := cutPlus(cell)
	n, isNumber := numbers.Parse(bare)
	if !isNumber {
		s, ok := ParseDuration(bare)
		return s, noNumber, ok
	}
	s, ok := fromNumber(n, hint, hasPlus)
	return s, n, ok
}

func fromNumber(n numbers.Number, hint Hint, hasPlus bool) (s Stamp, ok bool) {
	// 2e9 under the header time_ns is two seconds, and not an epoch.
	fitsEpoch := hint.Unit == 0 || n.Value*hint.Unit.Seconds() >= firstEpoch
	if epoch, isEpoch := FromEpoch(n.Value); isEpoch && fitsEpoch && !hint.Elapsed && !hasPlus {
		return epoch, true
	}
	if hint.Unit == 0 {
		s = Stamp{Kind: Unitless, nanos: int64(math.Float64bits(n.Value))}
		ok = true
	} else {
		s, ok = fromElapsed(n.Value, hint.Unit)
	}
	if hasPlus {
		s.flags |= plusForm
	}
	switch n.Ambiguous {
	case numbers.Point:
		s.flags |= ambiguousPoint
	case numbers.Comma:
		s.flags |= ambiguousComma
	}
	return s, ok
}

// number returns the value of a Unitless stamp.
func (s Stamp) number() float64 {
	return math.Float64frombits(uint64(s.nanos))
}

// LooksLikeTime reports whether a cell is a time whatever its header says. Elapsed
// times and epochs count only in the first column, since they could be something else.
func LooksLikeTime(cell string, firstColumn bool) bool {
	if _, ok := Parse(cell); ok {
		return true
	}
	if !firstColumn {
		return false
	}
	s, _, ok := ParseCell(cell, Hint{})
	if !ok {
		return false
	}
	// Of bare numbers, t+60 is a time, and +60 may be a difference.
	return s.Kind != Unitless || s.has(plusForm) && cell[0] != '+'
}

// cutPlus cuts off the t+, t= or + before an elapsed time.
func cutPlus(cell string) (rest string, found bool) {
	c := cursor{rest: cell}
	if c.oneOf("tT") {
		c.spaces()
		if c.oneOf("+=") {
			c.spaces()
			return c.rest, true
		}
	}
	return strings.CutPrefix(cell, "+")
}

func fromElapsed(count float64, unit time.Duration) (Stamp, bool) {
	nanos := math.Round(count * float64(unit))
	return Stamp{Kind: Elapsed, nanos: int64(nanos)}, nanos < float64(maxElapsed)
}

// A number is taken for seconds since 1970 when it falls between 2001 and 2096.
const (
	firstEpoch = 1e9
	lastEpoch  = 4e9
	// EpochDigits is the length of such a number.
	EpochDigits = 10
)

// FromEpoch reads seconds, milliseconds, microseconds or nanoseconds since 1970,
// whose ranges do not overlap.
func FromEpoch(value float64) (Stamp, bool) {
	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		seconds := value / perSecond
		if seconds >= firstEpoch && seconds < lastEpoch {
			micros := int64(math.Round(seconds * 1e6))
			return Stamp{Kind: DateTime, flags: zoned, nanos: micros * 1000}, true
		}
	}
	return Stamp{}, false
}

var compactLayouts = []string{
	"20060102150405", "20060102T150405", "20060102T150405Z", "20060102-150405", "20060102_150405",
}

func parseCompactDate(cell string) (Stamp, bool) {
	if len(cell) < 14 || len(cell) > 16 || !strings.HasPrefix(cell, "20") {
		return Stamp{}, false
	}
	for _, layout := range compactLayouts {
		if t, err := time.Parse(layout, cell); err == nil {
			return Stamp{Kind: DateTime, nanos: t.UnixNano()}, true
		}
	}
	return Stamp{}, false
}

// ParseDuration reads 90min, 1h30m or 2 days.
func ParseDuration(s string) (Stamp, bool) {
	nanos := 0.0
	for {
		n, rest, isNumber := numbers.Scan(s)
		c := cursor{rest: strings.TrimLeft(rest, " ")}
		name := c.word()
		unit := Unit(strings.ToLower(name))
		// 5M is a size.
		if !isNumber || unit == 0 || name == "M" || n.Ambiguous == numbers.Comma {
			return Stamp{}, false
		}
		nanos += n.Value * float64(unit)
		s = strings.TrimLeft(c.rest, ", ")
		if s == "" {
			return fromElapsed(nanos, time.Nanosecond)
		}
	}
}

// parseStopwatch reads [days-]h:mm:ss. A time with two parts, such as 05:30, is
// read only when lastUnit says whether it ends in minutes or in seconds.
func parseStopwatch(cell string, lastUnit time.Duration) (Stamp, bool) {
	seconds := 0.0
	c := cursor{rest: cell}
	days, hasNumber := c.integer(1, 4)
	if hasNumber && (c.oneOf("-") || c.literal(" days, ") || c.literal(" day, ") || c.literal(" days ")) {
		seconds = float64(days) * Day.Seconds()
		cell = c.rest
	}
	parts := strings.Split(cell, ":")
	if len(parts) == 3 {
		lastUnit = time.Second
	}
	if len(parts) > 3 || lastUnit != time.Second && lastUnit != time.Minute {
		return Stamp{}, false
	}
	for i, part := range parts {
		n, ok := numbers.Parse(part)
		if !ok {
			return Stamp{}, false
		}
		seconds += n.Value * lastUnit.Seconds() * math.Pow(60, float64(len(parts)-1-i))
	}
	return fromElapsed(seconds, time.Second)
}
