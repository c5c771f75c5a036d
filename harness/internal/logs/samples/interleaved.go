package samples

import (
	"math"
	"strconv"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// splitInterleaved splits a track whose rows are of several processes or GPUs in
// turn, or refuses it. Judged as one series, it would only seem to jump about.
func (c *Collector) splitInterleaved(t *Track) ([]*Track, error) {
	if t.ID != "" || t.Table == nil {
		return []*Track{t}, nil
	}
	if parts := c.splitByTag(t); parts != nil {
		return parts, nil
	}
	burst := c.burstLength(t.samples)
	unnamedGPUs := t.Conventions.PerGPU && t.Name == ""
	if unnamedGPUs && burst > 1 {
		c.Notes.Add("no column tells the GPUs apart: the %d rows of each moment were taken for GPU 0 to %d",
			burst, burst-1)
		return t.split(func(i int) string { return column.GPUPrefix + strconv.Itoa(i%burst) }), nil
	}
	switch {
	case burst > 1 && alternates(t.samples, burst),
		unnamedGPUs && c.axis.FromInterval && alternatesAmongGPUs(t.samples),
		c.jumpsWithinInstants(t.samples):
		return nil, text.LineError(c.moment(t.samples[0]).Line(), "the rows look like several processes or GPUs "+
			"in turn, and nothing tells them apart: "+
			"name that column with --name-column, or use --pattern with a group (?P<name>…)")
	}
	return []*Track{t}, nil
}

// splitByTag splits a track by an unexplained column of text, if its few values take
// turns, or if the times start again with each. A column that marks phases does neither.
func (c *Collector) splitByTag(t *Track) []*Track {
	tags := map[uint16]bool{}
	changes := 0
	for i, s := range t.samples {
		if s.tag == 0 {
			return nil
		}
		tags[s.tag] = true
		if i > 0 && s.tag != t.samples[i-1].tag {
			changes++
		}
	}
	if len(tags) == 1 {
		if t.Table.Headerless && t.Name == "" {
			t.Name = c.tags.text(t.samples[0].tag)
		}
		return nil
	}
	takeTurns := changes*3 > len(t.samples)*2 && len(tags)*2 <= len(t.samples)
	timesStartAgain := c.countSteps(t.samples).reversals() == changes
	if !takeTurns && !timesStartAgain {
		return nil
	}

	c.Notes.Add("%s was taken to name the series; --name-column overrides that", text.Quote(t.Table.TagHeader))
	parts := t.split(func(i int) string { return c.tags.text(t.samples[i].tag) })
	c.rowsSplitByTag[t.Row] = true
	for _, part := range parts {
		part.Row = rowWithTag(t.Row, part.samples[0].tag)
	}
	if c.axis.FromInterval {
		// Each row was given an interval of its own, so each part's samples move up to be one interval apart.
		for _, part := range parts {
			for i := range part.samples {
				part.samples[i].moment = t.samples[i].moment
			}
		}
	}
	return parts
}

// split makes a track for each name that nameOf gives to the index of a sample.
func (t *Track) split(nameOf func(i int) string) []*Track {
	var parts []*Track
	byName := map[string]*Track{}
	for i, s := range t.samples {
		name := nameOf(i)
		part := byName[name]
		if part == nil {
			part = new(*t)
			part.Name = name
			part.samples = nil
			byName[name] = part
			parts = append(parts, part)
		}
		part.samples = append(part.samples, s)
	}
	// Nothing says which part a gap was of, so they share them.
	for _, part := range parts {
		part.gaps.unread /= len(parts)
		part.gaps.absent /= len(parts)
	}
	return parts
}

// gap returns the nanoseconds between two samples, in either order.
func (c *Collector) gap(a, b sample) float64 {
	return math.Abs(float64(c.nanos(a) - c.nanos(b)))
}

// burstLength returns n when the samples come n at a time, with each burst far
// shorter than the wait for the next. Otherwise it returns 1.
func (c *Collector) burstLength(samples []sample) int {
	const (
		contrast     = 5 // the least ratio of a gap between bursts to one within a burst
		longestBurst = 64
	)
	gapBefore := func(i int) float64 { return c.gap(samples[i], samples[i-1]) }
	length := 1
	longestWithin := 0.0
	for length < len(samples) && (length == 1 || gapBefore(length) <= contrast*contrast*longestWithin) {
		if length > longestBurst {
			return 1
		}
		longestWithin = max(longestWithin, gapBefore(length))
		length++
	}
	if length*2 > len(samples) {
		return 1
	}
	shortestBetween := math.Inf(1)
	for i := 1; i < len(samples); i++ {
		if i%length == 0 {
			shortestBetween = min(shortestBetween, gapBefore(i))
		} else {
			longestWithin = max(longestWithin, gapBefore(i))
		}
	}
	if shortestBetween <= contrast*longestWithin {
		return 1
	}
	return length
}

// alternates reports whether the values look like those of n subjects in turn: each is
// much closer to the nth before it than to its neighbour, and by more than noise.
func alternates(samples []sample, n int) bool {
	var fromNeighbour, fromNth, level float64
	for i := n; i < len(samples); i++ {
		fromNeighbour += math.Abs(samples[i].value - samples[i-1].value)
		fromNth += math.Abs(samples[i].value - samples[i-n].value)
		level += samples[i].value
	}
	return len(samples) >= 2*n && fromNeighbour > 2*fromNth && fromNeighbour > level/1000
}

func alternatesAmongGPUs(samples []sample) bool {
	const mostGPUs = 16
	for gpus := 2; gpus <= mostGPUs; gpus++ {
		if alternates(samples, gpus) {
			return true
		}
	}
	return false
}

// jumpsWithinInstants finds bursts of uneven length: values that often jump within
// an instant, in a log that is sampled far more slowly.
func (c *Collector) jumpsWithinInstants(samples []sample) bool {
	usualGap := c.gap(samples[len(samples)-1], samples[0]) / float64(len(samples))
	instant := min(usualGap/10, float64(time.Second/2))
	jumps := 0
	for i := 1; i < len(samples); i++ {
		gap := c.gap(samples[i], samples[i-1])
		change := math.Abs(samples[i].value - samples[i-1].value)
		if gap > 0 && gap < instant && change > samples[i].value/10 {
			jumps++
		}
	}
	return jumps > 1 && jumps*4 > len(samples)
}
