package logs

import (
	"math"
	"strings"
	"time"
)

const day = 24 * time.Hour

// maxElapsed keeps every sum and difference of times within an int64.
const maxElapsed = 50 * 365 * day

var timeUnits = func() map[string]time.Duration {
	all := map[string]time.Duration{}
	for length, names := range map[time.Duration]string{
		time.Nanosecond:  "ns nanos nanoseconds",
		time.Microsecond: "us μs micros microseconds",
		time.Millisecond: "ms msec millis milliseconds",
		time.Second:      "s sec secs second seconds",
		time.Minute:      "m min mins minute minutes",
		time.Hour:        "h hr hrs hour hours",
		day:              "d day days",
	} {
		for _, name := range strings.Fields(names) {
			all[name] = length
		}
	}
	return all
}()

// parseTimeCell reads a cell of a time column. The number is set when the
// cell is one, for what it shows about the decimal mark.
func parseTimeCell(cell string, col *column) (stamp, number, bool) {
	if col.elapsed && strings.Contains(cell, ":") {
		if s, ok := parseStopwatch(cell, col.timeUnit); ok {
			return s, number{}, true
		}
	}
	if s, ok := parseStamp(cell); ok {
		return s, number{}, !col.elapsed || s.kind != clockOnly
	}
	if s, ok := parseCompactDate(cell); ok && !col.elapsed && col.timeUnit == 0 {
		return s, number{}, true
	}
	bare, plus := cutPlus(cell)
	n, ok := parseNumber(bare)
	if !ok {
		s, ok := parseDuration(bare)
		return s, number{}, ok
	}
	if s, ok := epochStamp(n.value); ok && !col.elapsed && !plus && epochUnitFits(n.value, col.timeUnit) {
		return s, n, true
	}
	s := stamp{kind: counted, nanos: int64(math.Float64bits(n.value))}
	if col.timeUnit != 0 {
		s, ok = elapsedStamp(n.value, col.timeUnit)
	}
	if plus {
		s.traits |= plusForm
	}
	switch n.doubt {
	case point:
		s.traits |= doubtPoint
	case comma:
		s.traits |= doubtComma
	}
	return s, n, ok
}

// looksLikeTime is true of a cell that is a time whatever its header says.
// Elapsed times and epochs could be something else, except in the first column.
func looksLikeTime(cell string, first bool) bool {
	if _, ok := parseStamp(cell); ok || !first {
		return ok
	}
	s, _, ok := parseTimeCell(cell, &column{})
	return ok && (s.kind != counted || s.has(plusForm) && cell[0] != '+')
}

func cutPlus(cell string) (string, bool) {
	if len(cell) > 1 && (cell[0] == 't' || cell[0] == 'T') {
		if rest := strings.TrimLeft(cell[1:], " "); rest != "" && (rest[0] == '+' || rest[0] == '=') {
			return strings.TrimLeft(rest[1:], " "), true
		}
	}
	return strings.CutPrefix(cell, "+")
}

func elapsedStamp(count float64, of time.Duration) (stamp, bool) {
	nanos := math.Round(count * float64(of))
	return stamp{kind: elapsed, nanos: int64(nanos)}, nanos < float64(maxElapsed)
}

// Epoch seconds are believed from 2001 to 2096.
const firstEpoch, lastEpoch = 1e9, 4e9

// epochStamp reads seconds, milliseconds, microseconds or nanoseconds since
// 1970, whose ranges do not overlap.
func epochStamp(value float64) (stamp, bool) {
	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		if seconds := value / perSecond; seconds >= firstEpoch && seconds < lastEpoch {
			return stamp{kind: dated, traits: zoned, nanos: int64(math.Round(seconds*1e6)) * 1000}, true
		}
	}
	return stamp{}, false
}

// epochUnitFits is false for 2e9 under time_ns, which is two seconds.
func epochUnitFits(value float64, of time.Duration) bool {
	return of == 0 || value*of.Seconds() >= firstEpoch
}

// parseCompactDate reads 20261225041745 and its kin.
func parseCompactDate(cell string) (stamp, bool) {
	if len(cell) < 14 || len(cell) > 16 || !strings.HasPrefix(cell, "20") {
		return stamp{}, false
	}
	for _, layout := range [...]string{"20060102150405", "20060102T150405", "20060102T150405Z", "20060102-150405", "20060102_150405"} {
		if t, err := time.Parse(layout, cell); err == nil {
			return stamp{kind: dated, nanos: t.UnixNano()}, true
		}
	}
	return stamp{}, false
}

// parseDuration reads 90min, 1h30m or 2 days.
func parseDuration(s string) (stamp, bool) {
	total, c := 0.0, cursor{rest: s}
	for ok := true; ok; ok = c.rest != "" {
		n, rest, isNumber := scanNumber(c.rest)
		c.rest = strings.TrimLeft(rest, " ")
		name := c.word()
		of, isUnit := timeUnits[strings.ToLower(name)]
		if !isNumber || !isUnit || name == "M" || n.doubt == comma {
			return stamp{}, false
		}
		total += n.value * float64(of)
		c.rest = strings.TrimLeft(c.rest, ", ")
	}
	return elapsedStamp(total, time.Nanosecond)
}

// parseStopwatch reads [days-]h:mm:ss. With two parts, last is the unit of the
// second, and without it 05:30 is refused.
func parseStopwatch(cell string, last time.Duration) (stamp, bool) {
	total, c := 0.0, cursor{rest: cell}
	if days, ok := c.integer(1, 4); ok && (c.oneOf("-") || c.literal(" days, ") || c.literal(" day, ") || c.literal(" days ")) {
		total, cell = float64(days)*day.Seconds(), c.rest
	}
	parts := strings.Split(cell, ":")
	if len(parts) == 3 {
		last = time.Second
	}
	if len(parts) > 3 || last != time.Second && last != time.Minute {
		return stamp{}, false
	}
	for i, part := range parts {
		n, ok := parseNumber(part)
		if !ok {
			return stamp{}, false
		}
		total += n.value * last.Seconds() * math.Pow(60, float64(len(parts)-1-i))
	}
	return elapsedStamp(total, time.Second)
}
