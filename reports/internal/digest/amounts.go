package digest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Bytes writes a size, as in "1.5 MiB".
func Bytes(v float64) string { return result.Memory.Format(v) }

// Number writes a measurement to about three digits.
func Number(v float64) string { return result.SeriesCount.Format(v) }

// Whole writes a count with thousands separated.
func Whole(n int) string {
	s := strconv.Itoa(n)
	for at := len(s) - 3; at > 0 && s[at-1] != '-'; at -= 3 {
		s = s[:at] + "," + s[at:]
	}
	return s
}

// Count writes n with its noun, as in "1 scrape" and "2 processes".
func Count(n int, noun string) string {
	if n != 1 {
		noun = Plural(noun)
	}
	return Whole(n) + " " + noun
}

// Plural is for the regular nouns of a report.
func Plural(noun string) string {
	return noun + when(strings.HasSuffix(noun, "s"), "e") + "s"
}

// Duration writes seconds in their two largest units, as in "3d 4h".
func Duration(seconds float64) string {
	const minute, hour, day, year = 60, 3600, 86400, 365 * 86400
	s := int64(math.Round(seconds))
	switch {
	case seconds == 0:
		return "0s"
	case seconds < 0:
		return "-" + Duration(-seconds)
	case seconds < 0.001:
		return Number(seconds*1e6) + "µs"
	case seconds < 1:
		return Number(seconds*1e3) + "ms"
	case seconds < 10:
		return Number(math.Round(seconds*10)/10) + "s"
	case seconds >= 2*year:
		return Number(seconds/year) + " years"
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return twoUnits(s/minute, "m", s%minute, "s")
	case s < day:
		return twoUnits(s/hour, "h", s%hour/minute, "m")
	}
	return twoUnits(s/day, "d", s%day/hour, "h")
}

func twoUnits(large int64, largeUnit string, small int64, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
}

// Moment writes a time in UTC, so that a report reads the same everywhere.
func Moment(t time.Time) string {
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

// MetricName is what people call a metric.
func MetricName(m result.Metric) string {
	switch m {
	case result.Descriptors:
		return "descriptors"
	case result.GPUMemory:
		return "GPU memory"
	}
	return string(m)
}

// Unit is "bytes" or "count".
func Unit(m result.Metric) string {
	if m == result.Memory || m == result.GPUMemory {
		return "bytes"
	}
	return "count"
}

// Join puts a separator between the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// around is for optional facts: it gives nothing when value is empty.
func around(before, value, after string) string {
	if value == "" {
		return ""
	}
	return before + value + after
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
