package logs

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A tick is one moment of the log, which the samples taken then share.
type tick struct {
	stamp
	line int32
	from tickSource
	used bool // some sample has it
	gap  bool // a row with no values had it
}

type tickSource uint8

const (
	fromRow tickSource = iota
	fromDateLine
	fromProse
)

// A timeline holds the ticks in the order of the file. After resolve, each
// tick's nanos are on one axis, and a tick that has no place on it is unused.
type timeline struct {
	ticks   tickList
	uptimes map[int]time.Duration // by tick, from top's first line
	// dated is set when the axis is real time since 1970.
	dated bool
	// relative is set when the axis starts at a zero that the log chose.
	relative bool
	// spaced is set when the axis comes from --interval.
	spaced bool
}

func (t *timeline) add(s stamp, line int, from tickSource) int {
	return t.ticks.add(tick{stamp: s, line: int32(line), from: from})
}

func (t *timeline) at(s sample) int64 { return t.ticks.at(int(s.tick)).nanos }

func (t *timeline) line(s sample) int { return int(t.ticks.at(int(s.tick)).line) }

// census counts the used ticks by what kind of time they have.
type census struct {
	untimed, wall, elapsed int
	prose                  int
	varied                 bool // the timed ones are not all the same
	firstLine              int
}

func (t *timeline) census() census {
	var n census
	var first stamp
	for _, k := range t.ticks.all() {
		if !k.used {
			continue
		}
		if n.firstLine == 0 {
			n.firstLine = int(k.line)
		}
		switch k.kind {
		case untimed:
			n.untimed++
			continue
		case elapsed, counted:
			n.elapsed++
		default:
			n.wall++
		}
		if k.from == fromProse {
			n.prose++
		}
		if first.kind == untimed {
			first = k.stamp
		}
		n.varied = n.varied || k.stamp != first
	}
	return n
}

func (c *collector) resolveTimes(grouping map[mark]bool) error {
	c.shiftTrailingDates()
	t := &c.timeline
	n := t.census()
	timed := n.wall + n.elapsed
	if timed == 0 || !n.varied && timed+n.untimed > 1 && (c.repeats > 0 || n.untimed > 0) || n.prose == timed && c.opts.Interval > 0 {
		return c.spaceEvenly(n.firstLine)
	}
	if c.opts.Interval > 0 {
		c.notes.add("--interval was not used, since the log has times")
	}
	if n.prose > 0 {
		c.notes.add("times were taken from the text between the rows; --interval overrides that")
	}
	t.relative = n.elapsed > n.wall
	if err := c.dropStrays(timed+n.untimed, max(n.wall, n.elapsed)); err != nil {
		return err
	}
	if t.relative {
		return c.resolveElapsed(grouping)
	}
	return c.resolveCalendar()
}

// shiftTrailingDates serves a loop that prints the date after its rows: the
// log then opens with rows that have no date and ends with a date that has none.
func (c *collector) shiftTrailingDates() {
	ticks := &c.timeline.ticks
	if ticks.len() < 3 {
		return
	}
	last := ticks.at(ticks.len() - 1)
	if ticks.at(0).kind != untimed || ticks.at(1).from != fromDateLine || last.from != fromDateLine || last.used {
		return
	}
	for i := range ticks.len() - 1 {
		k, next := ticks.at(i), ticks.at(i+1)
		k.stamp, k.from = next.stamp, next.from
	}
	c.notes.add("each date was taken to follow its rows, since the log starts with rows and ends with a date")
}

func (c *collector) spaceEvenly(firstLine int) error {
	if c.opts.Interval == 0 {
		return lineError(firstLine, "the log has no times: give the time between its samples with --interval, such as --interval 15s, or name their column with --time-column")
	}
	var now time.Duration
	for _, k := range c.timeline.ticks.all() {
		if !k.used && !k.gap {
			continue
		}
		if now > maxElapsed || c.opts.Interval > maxElapsed {
			return lineError(int(k.line), "--interval %s makes the log longer than 50 years", c.opts.Interval)
		}
		k.stamp = stamp{kind: elapsed, nanos: int64(now)}
		now += c.opts.Interval
	}
	c.timeline.relative, c.timeline.spaced = true, true
	c.notes.add("the log has no times: its samples were taken to be %s apart, oldest first", c.opts.Interval)
	return nil
}

// dropStrays leaves out the few rows whose time is missing or of another kind.
func (c *collector) dropStrays(all, kept int) error {
	t := &c.timeline
	for _, k := range t.ticks.all() {
		if !k.used || k.kind != untimed && (k.kind == elapsed || k.kind == counted) == t.relative {
			continue
		}
		if tooMany(all-kept, all) {
			return lineError(int(k.line), "%d of %d samples have no time, or another kind of time than the rest: split the log, or name its times with --time-column", all-kept, all)
		}
		if k.used = false; !slices.ContainsFunc(c.notes, func(s string) bool { return strings.HasPrefix(s, "rows with no time") }) {
			c.notes.add("rows with no time were left out, the first on line %d", k.line)
		}
	}
	return nil
}

// tooMany is true when the rows that could not be read are no longer
// exceptions, so that the rest would give a false picture.
func tooMany(bad, all int) bool { return bad > 2 && bad*5 > all }

func (c *collector) resolveElapsed(grouping map[mark]bool) error {
	t := &c.timeline
	of := timeUnits[strings.ToLower(c.opts.TimeUnit)]
	for _, k := range t.ticks.all() {
		if !k.used {
			continue
		}
		count, per := float64(k.nanos), time.Nanosecond
		if k.kind == counted {
			count = math.Float64frombits(uint64(k.nanos))
			if of == 0 && c.serialDates() {
				return nil
			}
			if of == 0 && !k.has(plusForm) {
				return lineError(int(k.line), "the time %g has no unit: pass --time-unit, such as --time-unit s", count)
			}
			if of == 0 {
				of = time.Minute
				c.notes.add("times such as t+60 have no unit and were taken for minutes; rates are wrong unless they are, and --time-unit overrides that")
			}
			per = of
		}
		if k.has(doubtPoint) && grouping[point] || k.has(doubtComma) && grouping[comma] {
			count *= 1000
		}
		s, ok := elapsedStamp(count, per)
		if !ok {
			return lineError(int(k.line), "the elapsed time is over 50 years: check --time-unit and --time-column")
		}
		k.stamp = s
	}
	return nil
}

// serialDates converts a spreadsheet's day numbers, if every time is one:
// between the years 2009 and 2064, and with a time of day.
func (c *collector) serialDates() bool {
	const first, last, unixDay = 40_000, 60_000, 25_569
	t, precise := &c.timeline, false
	for _, k := range t.ticks.all() {
		days := math.Float64frombits(uint64(k.nanos))
		if k.used && (k.kind != counted || days < first || days > last) {
			return false
		}
		// Seconds of uptime fall in this range too, but are not given to five decimals.
		precise = precise || k.used && math.Abs(days*1e4-math.Round(days*1e4)) > 1e-3
	}
	if !precise {
		return false
	}
	for _, k := range t.ticks.all() {
		millis := (math.Float64frombits(uint64(k.nanos)) - unixDay) * float64(day.Milliseconds())
		k.stamp = stamp{kind: dated, nanos: int64(math.Round(millis)) * 1e6}
	}
	t.relative, t.dated = false, true
	c.notes.add("the times were taken for a spreadsheet's day numbers; --time-unit overrides that")
	return true
}
