package logs

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// order sorts a track by time and leaves one sample for each moment.
func (c *collector) order(t *track) error {
	at := c.timeline.at
	forward, back, firstBack := 0, 0, 0
	for i := 1; i < len(t.samples); i++ {
		if step := at(t.samples[i]) - at(t.samples[i-1]); step > 0 {
			forward++
		} else if step < 0 {
			if back++; back == 1 {
				firstBack = i
			}
		}
	}
	switch {
	case back == 0:
	case forward == 0:
		slices.Reverse(t.samples)
		c.notes.add("the newest row comes first")
	default:
		if err := c.sort(t, firstBack, min(forward, back)); err != nil {
			return err
		}
	}
	return c.mergeMoments(t)
}

// sort orders rows that were shuffled, and refuses a clock that was set back:
// sorting would weave its two stretches together.
func (c *collector) sort(t *track, firstBack, turns int) error {
	at := c.timeline.at
	k := c.timeline.ticks.at(int(t.samples[firstBack].tick))
	step := time.Duration(at(t.samples[firstBack-1]) - k.nanos)
	// How many rows pass before the clock is again where it was.
	behind := slices.IndexFunc(t.samples[firstBack:], func(s sample) bool { return at(s) > at(t.samples[firstBack-1]) })
	when := time.Unix(0, k.nanos).UTC()
	summerEnds := !k.has(zoned) && turns == 1 && step <= time.Hour && behind != 1 && when.Hour() <= 3 && (k.kind == clockOnly || when.Weekday() == time.Sunday)
	switch {
	case c.timeline.relative && turns*10 < len(t.samples) && behind != 1, c.timeline.relative && turns == 1 && behind != 1:
		return lineError(int(k.line), "the elapsed time starts again, as if the log held several runs: split it, or tell them apart with --name-column")
	case !c.timeline.relative && summerEnds:
		return lineError(int(k.line), "the clock goes back by %s, as when daylight saving ends: add the time zone to the times, or split the log here", step)
	}
	slices.SortStableFunc(t.samples, func(a, b sample) int { return cmp.Compare(at(a), at(b)) })
	c.notes.add("rows were out of order, and were sorted by time")
	if zigzags(t.samples, 2) && turns == 1 {
		return lineError(int(k.line), "the times start again with other values, as if the log held two processes: split it, or tell them apart with --name-column")
	}
	return nil
}

// mergeMoments keeps the first of the samples that share a time. If they often
// disagree, they are not of one process.
func (c *collector) mergeMoments(t *track) error {
	const disagreement = 0.05
	kept, before := t.samples[:1], t.samples[0]
	var clash sample
	clashes, differing := 0, false
	for _, s := range t.samples[1:] {
		if c.timeline.at(s) != c.timeline.at(before) {
			kept = append(kept, s)
		} else if differing = differing || s.value != before.value; math.Abs(s.value-before.value) > disagreement*before.value {
			if clashes++; clashes == 1 {
				clash = s
			}
		}
		before = s
	}
	if t.id == "" && clashes > 1 && clashes*2 > len(kept) && clashes*8 > len(t.samples) {
		return lineError(c.timeline.line(clash), "rows with the same time have different values: name the column that tells them apart with --name-column, or one with finer times with --time-column")
	}
	if differing {
		c.notes.add("of the rows of a series that share a time, only the first was read; if they are of different processes, pass --name-column")
	}
	t.samples = kept
	return nil
}
