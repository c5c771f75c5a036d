package samples

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// timeSteps counts the steps from each sample to the next by their direction.
type timeSteps struct {
	forward, back int
	// firstBack is the index of the first sample that is earlier than the one before it.
	firstBack int
}

// reversals is the number of steps against the usual direction.
func (s timeSteps) reversals() int {
	return min(s.forward, s.back)
}

func (c *Collector) countSteps(samples []sample) timeSteps {
	var steps timeSteps
	for i := 1; i < len(samples); i++ {
		switch step := c.nanos(samples[i]) - c.nanos(samples[i-1]); {
		case step > 0:
			steps.forward++
		case step < 0:
			if steps.back == 0 {
				steps.firstBack = i
			}
			steps.back++
		}
	}
	return steps
}

// spreadListings gives times of their own to the listings of a loop that runs faster than its clock is printed.
func (c *Collector) spreadListings() {
	repeats := map[int]bool{}
	for _, t := range c.tracks {
		for i, s := range t.samples[1:] {
			if c.moment(s).StartsListing && c.nanos(s) == c.nanos(t.samples[i]) {
				repeats[int(s.moment)] = true
			}
		}
	}
	if len(repeats) > 0 && c.Timeline.Spread(repeats) {
		c.Notes.Add("listings that carry the same second were spread evenly within it")
	}
}

// putInOrder sorts a track by time, and leaves one sample for each time.
func (c *Collector) putInOrder(t *Track) error {
	switch steps := c.countSteps(t.samples); {
	case steps.back == 0:
	case steps.forward == 0:
		slices.Reverse(t.samples)
		c.Notes.Add("the newest row comes first")
	default:
		if err := c.sortShuffled(t, steps); err != nil {
			return err
		}
	}
	return c.dropRepeatedTimes(t)
}

// sortShuffled sorts rows that are out of order. It refuses a clock that was set
// back, since sorting would mix the samples from before and after.
func (c *Collector) sortShuffled(t *Track, steps timeSteps) error {
	const splitIt = "split it, or tell them apart with --name-column"
	earlier := c.moment(t.samples[steps.firstBack])
	before := c.nanos(t.samples[steps.firstBack-1])
	stepBack := time.Duration(before - earlier.Nanos())
	rowsToCatchUp := slices.IndexFunc(t.samples[steps.firstBack:], func(s sample) bool { return c.nanos(s) > before })
	oneStrayRow := rowsToCatchUp == 1
	once := steps.reversals() == 1
	seldom := once || steps.reversals()*10 < len(t.samples)
	switch {
	case oneStrayRow:
	case c.axis.Relative && seldom:
		return text.LineError(earlier.Line(),
			"the elapsed time starts again, as if the log held several runs: "+splitIt)
	case !c.axis.Relative && once && stepBack <= time.Hour && earlier.MayEndDaylightSaving():
		return text.LineError(earlier.Line(), "the clock goes back by %s, as when daylight saving ends: "+
			"add the time zone to the times, or split the log here", stepBack)
	}

	slices.SortStableFunc(t.samples, func(a, b sample) int { return cmp.Compare(c.nanos(a), c.nanos(b)) })
	c.Notes.Add("rows were out of order, and were sorted by time")
	if once && alternates(t.samples, 2) {
		return text.LineError(earlier.Line(),
			"the times start again with other values, as if the log held two processes: "+splitIt)
	}
	return nil
}

// dropRepeatedTimes keeps the first of the samples that share a time. If they often
// disagree, they are not of one process, and the log is refused.
func (c *Collector) dropRepeatedTimes(t *Track) error {
	const tolerance = 0.05 // of the value
	kept := t.samples[:1]
	previous := t.samples[0]
	var firstConflict sample
	conflicts := 0
	anyDiffer := false
	for _, s := range t.samples[1:] {
		switch {
		case c.nanos(s) != c.nanos(previous):
			kept = append(kept, s)
		case math.Abs(s.value-previous.value) > tolerance*previous.value:
			if conflicts == 0 {
				firstConflict = s
			}
			conflicts++
			anyDiffer = true
		case s.value != previous.value:
			anyDiffer = true
		}
		previous = s
	}

	oftenDisagree := conflicts > 1 && conflicts*2 > len(kept) && conflicts*8 > len(t.samples)
	if t.ID == "" && oftenDisagree {
		return text.LineError(c.moment(firstConflict).Line(), "rows with the same time have different values: "+
			"name the column that tells them apart with --name-column, or one with finer times with --time-column")
	}
	if anyDiffer {
		c.Notes.Add("of the rows of a series that share a time, only the first was read; " +
			"if they are of different processes, pass --name-column")
	} else if len(kept) < len(t.samples) {
		c.Notes.Add("rows that repeat the time and the value of the one before were left out")
	}
	if t.Table != nil && t.Table.CountsRows {
		c.LeaveOut(len(t.samples) - len(kept))
	}
	t.samples = kept
	return nil
}
