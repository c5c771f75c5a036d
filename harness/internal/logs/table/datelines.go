package table

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// ornaments are the characters that people put around a date.
const ornaments = " \t-=#*[]()<>|:;,_~`\"'"

var (
	// decoration matches a ruled line, a code fence, and the line in which Excel names its separator.
	decoration = text.Regexp("(?i)^(sep=.|```\\w*|[-=+|:_~*─━┼┬┴├┤┌┐└┘ \t]{3,})$")
	dateLabel  = text.Regexp(`(?i)^(date|time|timestamp|at)\b[ :=]*`)
	// elapsedPhrase matches "After 2 hours:" and "t+5min".
	elapsedPhrase = text.Regexp(`(?i)^(?:after|at|t ?[+=]) ?(\d[\w. ]*?)(?: *[:,].*)?$`)
)

// readBanner takes a tool's banner, which often has the time, or a line of decoration.
func (r *reader) readBanner(line string) bool {
	line = strings.TrimSpace(line)
	for _, d := range r.Dialects {
		if d.ReadBanner != nil && d.ReadBanner(Line{Collector: r.Collector, Text: line, reader: r, dialect: d}) {
			return true
		}
	}
	return decoration().MatchString(strings.Trim(line, `"`))
}

// setTime gives a time to the rows below that have none of their own.
func (r *reader) setTime(stamp times.Stamp, source times.Source) {
	r.moment = r.Timeline.Add(stamp, r.line, source)
	if source == times.FromDateLine && stamp.Kind != times.DateOnly {
		r.sawDateLine = true
		r.Timeline.At(r.moment).StartsListing = true
	}
}

// readDateLine takes a line that is a time and nothing else.
func (r *reader) readDateLine(line string) bool {
	line = strings.Trim(line, ornaments)
	line = strings.TrimPrefix(line, dateLabel().FindString(line))
	stamp, rest, ok := times.CutLeading(line)
	if !ok || rest != "" {
		return false
	}
	// In a log that is said to have no times, ten digits on their own are bytes and not an epoch.
	if numbers.IsInteger(line) && r.Options.Interval > 0 && (r.current == nil || r.current.origin == fromPosition) {
		return false
	}
	r.setTime(stamp, times.FromDateLine)
	return true
}

// readTimeInProse takes a time from a line with other words in it, such as the title
// of watch(1). It stops once there are date lines, since prose may speak of any time.
func (r *reader) readTimeInProse(line string) {
	const longest = 300
	if r.sawDateLine || len(line) > longest {
		return
	}
	if stamp, ok := findTime(strings.Trim(line, ornaments)); ok {
		r.setTime(stamp, times.FromProse)
	}
}

func findTime(line string) (times.Stamp, bool) {
	if match := elapsedPhrase().FindStringSubmatch(line); match != nil {
		if stamp, ok := times.ParseDuration(match[1]); ok {
			return stamp, true
		}
	}
	for i := range len(line) {
		startsWord := i == 0 || strings.IndexByte(ornaments, line[i-1]) >= 0
		if !startsWord || i > 1 && line[i-1] == ':' && numbers.IsDigit(line[i-2]) {
			continue
		}
		stamp, rest, _ := times.Scan(line[i:])
		// Other digits beside a bare time of day may be a date in an unknown language.
		isLoneTimeOfDay := stamp.Kind == times.TimeOfDay && i == 0 && !strings.ContainsAny(rest, numbers.Digits)
		if stamp.Kind == times.DateTime || isLoneTimeOfDay {
			return stamp, true
		}
	}
	return times.Stamp{}, false
}
