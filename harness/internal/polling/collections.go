package polling

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// mostGaps bounds what is remembered, and rhythmGaps show a rhythm.
	mostGaps   = 256
	rhythmGaps = 6
	// leastSamples must fit in a period. A page that is made for each scrape moves at every one.
	leastSamples = 2.5
	// singleShare of the gaps must be one period long. The others span collections that found nothing new.
	singleShare = 0.5
)

// Collections times an exporter that renews its page by a timer, from the scrapes at which the page moves.
// Unlike Page, it needs no load, and it gives a period that is exact enough to count by, or none.
type Collections struct {
	// movedAt is zero when the next move begins no gap.
	movedAt record.Millis
	gaps    []record.Millis
	scrapes int
}

// Break is called when the load changes, which would move even a page that has no timer.
func (c *Collections) Break() { c.movedAt = 0 }

// Add takes a scrape.
func (c *Collections) Add(now record.Millis, scrape *record.Scrape) {
	c.scrapes++
	switch {
	case scrape.Page == nil || scrape.Page.GPU.All == 0:
		c.Break()
	case scrape.Page.Moved:
		if c.movedAt > 0 {
			c.gaps = append(c.gaps[max(0, len(c.gaps)-mostGaps+1):], now-c.movedAt)
		}
		c.movedAt = now
	}
}

// Scrapes is how many it was given.
func (c *Collections) Scrapes() int { return c.scrapes }

// Period takes the time between samples. It is zero if the page shows none.
func (c *Collections) Period(sample record.Millis) record.Millis {
	if len(c.gaps) < rhythmGaps {
		return 0
	}
	sorted := slices.Sorted(slices.Values(c.gaps))
	usual := sorted[len(sorted)/4]
	var total record.Millis
	singles := 0
	for _, gap := range sorted {
		// A collection shows at the next scrape, so a gap is off by up to a sample,
		// and a little for the scrape's own time.
		if max(gap-usual, usual-gap) <= sample+sample/4 {
			total += gap
			singles++
		}
	}
	period := float64(total) / float64(singles)
	if period < leastSamples*float64(sample) || float64(singles) < singleShare*float64(len(sorted)) {
		return 0
	}
	return record.Millis(math.Round(period))
}
