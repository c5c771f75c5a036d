package document

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

// The units of the figures that are not a metric's, such as a GPU's memory.
const (
	bytesUnit    result.Unit = "bytes"
	countUnit    result.Unit = "count"
	gibHoursUnit result.Unit = "gib_hours"
)

// Spans of time, in seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	year   = 365 * day
)

// SeriesUnit is the unit that a series carries. Old and hand-built results carry
// none, and get their metric's.
func SeriesUnit(s result.Series) result.Unit { return cmp.Or(s.Unit, s.Metric.Unit()) }

func findingUnit(f result.Finding) result.Unit { return cmp.Or(f.Unit, f.Metric.Unit()) }

func trackUnit(t result.Track) result.Unit { return cmp.Or(t.Unit, t.Metric.Unit()) }

// size writes bytes, as in "1.5 MiB".
func size(bytes float64) string { return bytesUnit.Format(bytes) }

// number writes a measurement to about three digits.
func number(v float64) string { return countUnit.Format(v) }

// gibHours writes an amount of idling, as a bare number.
func gibHours(amount float64) string { return gibHoursUnit.Format(amount) }

// rate writes growth for each hour.
func rate(unit result.Unit, perHour float64) string { return unit.Format(perHour) + "/h" }

// bounds writes the ends of an interval, as in "1 MiB to 2 MiB".
func bounds(unit result.Unit, i result.Interval) string {
	return unit.Format(i.Low) + " to " + unit.Format(i.High)
}

// signed marks a rise with a plus, unless it is written as zero.
func signed(unit result.Unit, amount float64) string {
	text := unit.Format(amount)
	if amount > 0 && text != unit.Format(0) {
		return "+" + text
	}
	return text
}

// Whole writes a count with thousands separated.
func Whole(n int) string {
	s := strconv.Itoa(n)
	for at := len(s) - 3; at > 0 && s[at-1] != '-'; at -= 3 {
		s = s[:at] + "," + s[at:]
	}
	return s
}

// duration writes seconds in their two largest units, as in "3d 4h".
func duration(seconds float64) string {
	whole := int64(math.Round(seconds))
	switch {
	case seconds == 0:
		return "0s"
	case seconds < 0:
		return "-" + duration(-seconds)
	case seconds < 0.001:
		return number(seconds*1e6) + "µs"
	case seconds < 1:
		return number(seconds*1e3) + "ms"
	case seconds < 10:
		return number(math.Round(seconds*10)/10) + "s"
	case seconds >= 2*year:
		return number(seconds/year) + " years"
	case whole < minute:
		return fmt.Sprintf("%ds", whole)
	case whole < hour:
		return twoUnits(whole/minute, "m", whole%minute, "s")
	case whole < day:
		return twoUnits(whole/hour, "h", whole%hour/minute, "m")
	}
	return twoUnits(whole/day, "d", whole%day/hour, "h")
}

// roughDuration rounds an estimate up to whole minutes, hours or days, as --duration takes it.
func roughDuration(seconds float64) string {
	upTo := func(unit float64) string { return strconv.FormatFloat(math.Ceil(seconds/unit), 'f', 0, 64) }
	switch {
	case seconds < 2*hour:
		return upTo(minute) + "m"
	case seconds < 2*day:
		return upTo(hour) + "h"
	}
	return upTo(day) + "d"
}

func twoUnits(large int64, largeUnit string, small int64, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
}

// timestamp writes a time in UTC, so that a report reads the same everywhere.
func timestamp(t time.Time) string {
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}
