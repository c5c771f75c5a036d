package quantity

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// Day is 24 hours, whatever the calendar does.
const Day = 24 * time.Hour

// Duration reads one or more numbers with units, largest first.
func Duration(text string) (time.Duration, error) {
	length, err := duration(normalize(text))
	if strings.TrimLeft(strings.TrimSpace(text), "0123456789. ") == "M" {
		err = errors.New("its M could be minutes or months")
	}
	if err != nil {
		return 0, parseError(text, "a duration", err, "500ms, 90s, 1h30m or 3d")
	}
	return length, nil
}

func duration(text string) (time.Duration, error) {
	sum := new(big.Rat)
	var previous time.Duration
	for {
		number, rest, err := cutNumber(text)
		if err != nil {
			return 0, err
		}
		if rest == "" && previous == 0 && number.Sign() == 0 {
			return 0, nil
		}
		name := rest
		if end := strings.IndexFunc(rest, func(r rune) bool { return r == ' ' || unicode.IsDigit(r) }); end >= 0 {
			name = rest[:end]
		}
		unit, err := timeUnit(name)
		if err != nil {
			return 0, err
		}
		if previous != 0 && unit >= previous {
			return 0, errors.New("its units do not go from largest to smallest")
		}
		sum.Add(sum, times(number, int64(unit)))
		previous = unit
		text = strings.TrimSpace(rest[len(name):])
		if text == "" {
			nanoseconds, err := roundToInt(sum)
			return time.Duration(nanoseconds), err
		}
	}
}

func timeUnit(name string) (time.Duration, error) {
	switch name {
	case "":
		return 0, errNoUnit
	case "ns":
		return time.Nanosecond, nil
	case "us", "µs", "μs":
		return time.Microsecond, nil
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return time.Millisecond, nil
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, nil
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, nil
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, nil
	case "d", "day", "days":
		return Day, nil
	case "w", "wk", "week", "weeks":
		return 7 * Day, nil
	}
	return 0, fmt.Errorf("the unit %s is none of ms, s, m, h, d and w", wording.Quote(name))
}

// FormatDuration writes a duration with no zero parts: 3d, 1h30m, 1.5s, 250ms.
func FormatDuration(length time.Duration) string {
	if length < time.Minute {
		return length.String()
	}
	var text strings.Builder
	for _, name := range []string{"d", "h", "m"} {
		unit, _ := timeUnit(name)
		if length >= unit {
			text.WriteString(strconv.FormatInt(int64(length/unit), 10) + name)
			length %= unit
		}
	}
	if length > 0 {
		text.WriteString(formatExact(float64(length)/float64(time.Second)) + "s")
	}
	return text.String()
}
