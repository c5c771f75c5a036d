package samples

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

const (
	// risesPerReset is the fewest rises for each fall in a total that starts again.
	// A level that goes up and down has about one.
	risesPerReset = 4
	// fewestRises is what a column with an unknown name needs. With fewer it may be a setting that was changed.
	fewestRises = 3
	// fallsToGiveUp is how often such a column goes each way before its values are no longer kept.
	fallsToGiveUp = 50
)

// Counter is the values of a column that may be a running total, in the rows of one subject.
type Counter struct {
	column *column.Column
	// row is the Track.Row of the subject.
	row     string
	samples []sample
	// rises and falls are counted in the order of the file.
	rises, falls int
	// flaw is a clause on why it is no running total, or empty.
	flaw string
}

type counterKey struct{ row, column string }

// Counter returns the counter of a column in a subject's rows. It is nil once there are too many.
func (c *Collector) Counter(row string, col *column.Column) *Counter {
	key := counterKey{row, col.Key}
	if counter := c.countersByKey[key]; counter != nil {
		return counter
	}
	if len(c.counters) >= maxTracks {
		c.Notes.Add("only the first %d running totals were read; --trigger picks among them", maxTracks)
		return nil
	}
	counter := &Counter{column: col, row: row}
	c.counters = append(c.counters, counter)
	c.countersByKey[key] = counter
	return counter
}

// AddCell adds a cell to a counter. One that is not a number is a gap. The tag is as in a Reading.
func (c *Collector) AddCell(counter *Counter, moment int, tag, cell string) {
	if counter == nil || counter.flaw != "" {
		return
	}
	n, isNumber := numbers.Parse(cell)
	if !isNumber {
		return
	}
	mayBeFraction := n.Ambiguous == numbers.Point && counter.isGuess() && !c.Marks.Semicolons
	if n.Ambiguous != 0 && !mayBeFraction {
		n.Value = math.Round(numbers.AsThousands(n.Value))
	}
	c.AddTotal(counter, moment, tag, n.Value)
}

// AddTotal adds a value to a counter.
func (c *Collector) AddTotal(counter *Counter, moment int, tag string, value float64) {
	switch {
	case counter == nil || counter.flaw != "":
		return
	case value != math.Trunc(value):
		counter.reject(fmt.Sprintf("has %g, which is not a whole number", value))
		return
	case c.counted >= maxSamples:
		counter.reject(fmt.Sprintf("is over the limit of %d values in a log's totals", maxSamples))
		return
	}
	c.counted++
	s := sample{value: value, moment: int32(moment), tag: c.tags.number(tag)}
	if n := len(counter.samples); n > 0 && counter.samples[n-1].tag == s.tag {
		switch previous := counter.samples[n-1].value; {
		case value > previous:
			counter.rises++
		case value < previous:
			counter.falls++
		}
	}
	counter.samples = append(counter.samples, s)
	if counter.isGuess() && min(counter.rises, counter.falls) >= fallsToGiveUp && counter.wanders() {
		counter.reject("falls")
	}
}

// DropCounters removes the counters of the columns for which drop returns true.
func (c *Collector) DropCounters(drop func(*column.Column) bool) {
	c.counters = slices.DeleteFunc(c.counters, func(counter *Counter) bool { return drop(counter.column) })
}

// Counted returns the number of values that were added to counters.
func (c *Collector) Counted() int {
	return c.counted
}

func (counter *Counter) isGuess() bool {
	return counter.column.Events.Certainty == column.MaybeEvents
}

// wanders reports values that go up and down, whichever end of the log is the newest.
func (counter *Counter) wanders() bool {
	return min(counter.rises, counter.falls)*risesPerReset > max(counter.rises, counter.falls)
}

func (counter *Counter) reject(flaw string) {
	counter.flaw = flaw
	counter.samples = nil
}

// splitCounterByTag does to a counter what splitByTag did to the tracks of its rows.
func (c *Collector) splitCounterByTag(whole *Counter) []*Counter {
	var parts []*Counter
	byTag := map[uint16]*Counter{}
	for _, s := range whole.samples {
		part := byTag[s.tag]
		if part == nil {
			part = &Counter{column: whole.column, row: rowWithTag(whole.row, s.tag)}
			byTag[s.tag] = part
			parts = append(parts, part)
		}
		if c.axis.FromInterval {
			s.moment = whole.samples[len(part.samples)].moment
		}
		part.samples = append(part.samples, s)
	}
	return parts
}

func rowWithTag(row string, tag uint16) string {
	return fmt.Sprintf("%s\x00tag %d", row, tag)
}

// checkCounter puts a counter's values in order of time, and rejects it if they are no running total.
func (c *Collector) checkCounter(counter *Counter) {
	if counter.flaw != "" {
		return
	}
	all := slices.DeleteFunc(counter.samples, func(s sample) bool { return !c.moment(s).Used })
	slices.SortStableFunc(all, func(a, b sample) int { return cmp.Compare(c.nanos(a), c.nanos(b)) })
	all = slices.CompactFunc(all, func(a, b sample) bool { return c.nanos(a) == c.nanos(b) })
	counter.samples = all
	if len(all) == 0 || counter.column.Events.OnlyResets {
		return
	}
	switch fall := counter.firstTrueFall(); {
	case fall > 0:
		counter.reject(fmt.Sprintf("falls from %.0f to %.0f on line %d",
			all[fall-1].value, all[fall].value, c.moment(all[fall]).Line()))
	case counter.isGuess() && (c.numbersRows(all) || c.isClock(all)):
		counter.reject("is the number or the time of each row")
	}
}

// firstTrueFall returns the index of the first value that is a fall and not a new start, or 0.
// A total starts again seldom, and from below half or from about what one step adds.
func (counter *Counter) firstTrueFall() int {
	var falls []int
	rises := 0
	largestRise := 0.0
	for i := 1; i < len(counter.samples); i++ {
		switch step := counter.samples[i].value - counter.samples[i-1].value; {
		case step > 0:
			rises++
			largestRise = max(largestRise, step)
		case step < 0:
			falls = append(falls, i)
		}
	}
	if len(falls)*risesPerReset > rises {
		return falls[0]
	}
	for _, i := range falls {
		if counter.samples[i].value > max(counter.samples[i-1].value/2, largestRise) {
			return i
		}
	}
	return 0
}

// numbersRows reports values that go up by one with each row, of the subject or of the file.
func (c *Collector) numbersRows(all []sample) bool {
	for i := 1; i < len(all); i++ {
		step := all[i].value - all[i-1].value
		lines := c.moment(all[i]).Line() - c.moment(all[i-1]).Line()
		if step != 1 && (lines == 0 || step != float64(lines)) {
			return false
		}
	}
	return len(all) > 1
}

// isClock reports values that are the time since 1970, in seconds or a finer unit.
func (c *Collector) isClock(all []sample) bool {
	const (
		year2001  = 1e9 // seconds
		tolerance = 0.01
	)
	first, last := all[0], all[len(all)-1]
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		pace := (last.value - first.value) * float64(unit) / c.gap(first, last)
		if first.value*unit.Seconds() >= year2001 && math.Abs(pace-1) < tolerance {
			return true
		}
	}
	return false
}
