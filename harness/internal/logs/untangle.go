package logs

import (
	"math"
	"strconv"
	"time"
)

// untangle splits a track that holds several processes or GPUs in turn, which
// would otherwise be judged as one wild series.
func (c *collector) untangle(t *track) ([]*track, error) {
	if t.id != "" || t.layout == nil {
		return []*track{t}, nil
	}
	if parts := c.splitByTag(t); parts != nil {
		return parts, nil
	}
	n := c.burstLength(t.samples)
	gpus := t.format == formatNvidiaSMI && t.name == ""
	if gpus && n > 1 {
		c.notes.add("no column tells the GPUs apart: the %d rows of each moment were taken for GPU 0 to %d", n, n-1)
		return t.split(func(i int) string { return gpuPrefix + strconv.Itoa(i%n) }), nil
	}
	const mostGPUs = 16
	for try := 2; gpus && c.timeline.spaced && n < 2 && try <= mostGPUs; try++ {
		if zigzags(t.samples, try) {
			n = try
		}
	}
	if n > 1 && zigzags(t.samples, n) || c.jumpsWithinMoments(t.samples) {
		return nil, lineError(c.timeline.line(t.samples[0]), "the rows look like several processes or GPUs in turn, and nothing tells them apart: name that column with --name-column")
	}
	return []*track{t}, nil
}

// splitByTag splits by an unexplained column of text, if its few values take
// turns or each runs through the times anew. One that marks phases does neither.
func (c *collector) splitByTag(t *track) []*track {
	seen, switches, turns := map[uint16]bool{}, 0, [2]int{}
	for i, s := range t.samples {
		if s.tag == 0 {
			return nil
		}
		if seen[s.tag] = true; i == 0 {
			continue
		}
		if s.tag != t.samples[i-1].tag {
			switches++
		}
		if step := c.timeline.at(s) - c.timeline.at(t.samples[i-1]); step > 0 {
			turns[0]++
		} else if step < 0 {
			turns[1]++
		}
	}
	if len(seen) == 1 && t.layout.guessed && t.name == "" {
		t.name = c.tags.texts[t.samples[0].tag-1]
	}
	inTurn := switches*3 > len(t.samples)*2 && len(seen)*2 <= len(t.samples)
	if anew := min(turns[0], turns[1]) == switches; len(seen) < 2 || !inTurn && !anew {
		return nil
	}
	c.notes.add("%s was taken to name the series; --name-column overrides that", excerpt(t.layout.columns[t.layout.tag].header))
	parts := t.split(func(i int) string { return c.tags.texts[t.samples[i].tag-1] })
	for _, part := range parts {
		// Each row had been taken for a round of its own.
		for i := 0; i < len(part.samples) && c.timeline.spaced; i++ {
			part.samples[i].tick = t.samples[i].tick
		}
	}
	return parts
}

func (t *track) split(nameOf func(i int) string) []*track {
	var parts []*track
	byName := map[string]*track{}
	for i, s := range t.samples {
		name := nameOf(i)
		part := byName[name]
		if part == nil {
			clone := *t
			clone.name, clone.samples = name, nil
			part, byName[name], parts = &clone, &clone, append(parts, &clone)
		}
		part.samples = append(part.samples, s)
	}
	return parts
}

// burstLength is n when the samples come n at a time, with each burst far
// shorter than the wait for the next; otherwise 1.
func (c *collector) burstLength(samples []sample) int {
	const contrast, longest = 5, 64
	gap := func(i int) float64 { return math.Abs(float64(c.timeline.at(samples[i]) - c.timeline.at(samples[i-1]))) }
	n, within := 1, 0.0
	for ; n < len(samples) && (n == 1 || gap(n) <= contrast*contrast*within); n++ {
		if within = max(within, gap(n)); n > longest {
			return 1
		}
	}
	if n*2 > len(samples) {
		return 1
	}
	between := math.Inf(1)
	for i := 1; i < len(samples); i++ {
		if i%n == 0 {
			between = min(between, gap(i))
		} else {
			within = max(within, gap(i))
		}
	}
	if between <= contrast*within {
		return 1
	}
	return n
}

// zigzags is true when each value is much more like the nth before it than
// like its neighbour, and the neighbours differ by more than noise.
func zigzags(samples []sample, n int) bool {
	var near, far, level float64
	for i := n; i < len(samples); i++ {
		near += math.Abs(samples[i].value - samples[i-1].value)
		far += math.Abs(samples[i].value - samples[i-n].value)
		level += samples[i].value
	}
	return len(samples) >= 2*n && near > 2*far && near > level/1000
}

// jumpsWithinMoments finds bursts of uneven length: values that often jump
// within an instant, in a log that is sampled far more slowly.
func (c *collector) jumpsWithinMoments(samples []sample) bool {
	span := math.Abs(float64(c.timeline.at(samples[len(samples)-1]) - c.timeline.at(samples[0])))
	instant, jumps := min(span/float64(len(samples))/10, float64(time.Second/2)), 0
	for i := 1; i < len(samples); i++ {
		gap := math.Abs(float64(c.timeline.at(samples[i]) - c.timeline.at(samples[i-1])))
		if gap > 0 && gap < instant && math.Abs(samples[i].value-samples[i-1].value) > samples[i].value/10 {
			jumps++
		}
	}
	return jumps > 1 && jumps*4 > len(samples)
}
