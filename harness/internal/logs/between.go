package logs

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// This file reads the lines between the rows: banners and dates.

var (
	topBanner     = regexp.MustCompile(`(?i)^top - +(\d\d:\d\d:\d\d) +up +(?:(\d{1,4}) days?, *)?(?:(\d\d?):(\d\d)|(\d\d?) min)?`)
	topSummary    = regexp.MustCompile(`(?i)^(tasks:|threads: +\d+ total|%?cpu[(\d]\S* *:|([KMGT]iB )?(mem|swap) *: .*total)`)
	pidstatBanner = regexp.MustCompile(`(?i)^Linux \S+ \(.*?\)\s+(.*)`)
	decoration    = regexp.MustCompile("(?i)^(sep=.|```\\w*|[-=+|:_~*─━┼┬┴├┤┌┐└┘ \t]{3,})$")
)

func (r *textReader) readBanner(text string) bool {
	text = strings.TrimSpace(text)
	if m := topBanner.FindStringSubmatch(text); m != nil {
		r.readTopBanner(m)
		return true
	}
	if m := pidstatBanner.FindStringSubmatch(text); m != nil {
		if s, _, ok := scanStamp(m[1]); ok {
			r.setNow(s, fromDateLine)
		}
		r.banner = formatPidstat
		return true
	}
	if topSummary.MatchString(text) {
		r.listsThreads = r.listsThreads || strings.HasPrefix(strings.ToLower(text), "threads")
		return true
	}
	if strings.HasPrefix(text, "| NVIDIA-SMI ") && r.forced == "" && r.samples == 0 {
		r.problem = lineError(r.line, "this is nvidia-smi's screen: log with nvidia-smi --query-gpu=timestamp,index,memory.used --format=csv -l 10")
		r.sawHeader = true
	}
	return decoration.MatchString(strings.Trim(text, `"`))
}

func (r *textReader) readTopBanner(m []string) {
	s, ok := parseStamp(m[1])
	if !ok {
		return
	}
	r.setNow(s, fromDateLine)
	var uptime time.Duration
	for i, of := range []time.Duration{day, time.Hour, time.Minute, time.Minute} {
		count, _ := strconv.Atoi(m[2+i]) // a part that is absent counts as 0
		uptime += time.Duration(count) * of
	}
	r.timeline.uptimes[r.now] = uptime
}

func (r *textReader) setNow(s stamp, from tickSource) {
	r.now = r.timeline.add(s, r.line, from)
	r.dateLines = r.dateLines || from == fromDateLine && s.kind != dayOnly
}

const ornaments = " \t-=#*[]()<>|:;,_~`\"'"

var dateLabel = regexp.MustCompile(`(?i)^(date|time|timestamp|at)\b[ :=]*`)

// readDateLine reads a line that is a date and nothing else.
func (r *textReader) readDateLine(text string) bool {
	text = strings.Trim(text, ornaments)
	if m := dateLabel.FindString(text); m != "" {
		text = text[len(m):]
	}
	s, rest, ok := cutLeadingStamp(text)
	// With --interval, a lone ten-digit number is bytes and not an epoch.
	if !ok || rest != "" || isInteger(text) && r.opts.Interval > 0 && r.current == nil || r.awaitsLoneValue(text) {
		return false
	}
	r.setNow(s, fromDateLine)
	return true
}

func (r *textReader) awaitsLoneValue(text string) bool {
	if !isInteger(text) {
		return false
	}
	if len(r.pending) > 0 {
		columns := r.pending[0].columns
		return len(columns) == 1 && columns[0].unit == plainBytes
	}
	return r.current != nil && r.current.guessed && r.opts.Interval > 0
}

var elapsedProse = regexp.MustCompile(`(?i)^(?:after|at|t ?[+=]) ?(\d[\w. ]*?)(?: *[:,].*)?$`)

// readProseDate takes a time from a line with other words in it, as in the
// title of watch(1). It gives way to real date lines, since prose may speak of
// any time.
func (r *textReader) readProseDate(text string) {
	const longest = 300
	if r.dateLines || len(text) > longest {
		return
	}
	text = strings.Trim(text, ornaments)
	if m := elapsedProse.FindStringSubmatch(text); m != nil {
		if s, ok := parseDuration(m[1]); ok {
			r.setNow(s, fromProse)
			return
		}
	}
	for i := range len(text) {
		if i > 0 && strings.IndexByte(ornaments, text[i-1]) < 0 || i > 0 && text[i-1] == ':' {
			continue
		}
		// Other digits beside a bare time of day may be a date in an unknown language.
		s, rest, ok := scanStamp(text[i:])
		if ok && (s.kind == dated || s.kind == clockOnly && i == 0 && !strings.ContainsAny(rest, digits)) {
			r.setNow(s, fromProse)
			return
		}
	}
}
