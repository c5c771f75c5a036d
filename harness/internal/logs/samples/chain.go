package samples

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// A chain is the lives of one subject, in order: tracks of one name, each of which
// began after the one before it ended. It becomes one series.
type chain []*Track

func (lives chain) last() *Track {
	return lives[len(lives)-1]
}

// chains puts each track's samples in order, and links the tracks into chains.
func (c *Collector) chains() ([]chain, error) {
	var keys []string
	tracksByKey := map[string][]*Track{}
	for _, whole := range c.tracks {
		parts, err := c.splitInterleaved(whole)
		if err != nil {
			return nil, err
		}
		for _, t := range parts {
			if err := c.putInOrder(t); err != nil {
				return nil, err
			}
			key := t.seriesKey()
			if tracksByKey[key] == nil {
				keys = append(keys, key)
			}
			tracksByKey[key] = append(tracksByKey[key], t)
		}
	}
	var all []chain
	for _, key := range keys {
		all = append(all, c.link(tracksByKey[key])...)
		if len(all) > MaxSeries {
			firstExtra := all[MaxSeries][0]
			return nil, tooManySeries(c.moment(firstExtra.samples[0]).Line())
		}
	}
	return all, nil
}

// link makes chains of tracks that share a name.
func (c *Collector) link(tracks []*Track) []chain {
	start := func(t *Track) int64 { return c.nanos(t.samples[0]) }
	slices.SortStableFunc(tracks, func(a, b *Track) int { return cmp.Compare(start(a), start(b)) })
	var chains []chain
	var ends []int64 // of each chain
	for _, t := range tracks {
		i := predecessor(chains, ends, t.Command, start(t))
		if i < 0 {
			i = len(chains)
			chains = append(chains, nil)
			ends = append(ends, 0)
		}
		chains[i] = append(chains[i], t)
		ends[i] = c.nanos(t.samples[len(t.samples)-1])
		if len(chains) > MaxSeries {
			break
		}
	}
	return chains
}

// predecessor returns the index of the chain that a new track continues, or -1. Of
// those that have ended, it prefers the same command line, and then the latest end.
func predecessor(chains []chain, ends []int64, command string, start int64) int {
	best := -1
	bestMatches := false
	for i, end := range ends {
		if end >= start {
			continue
		}
		matches := chains[i].last().Command == command
		switch {
		case best < 0, matches && !bestMatches, matches == bestMatches && end > ends[best]:
			best = i
			bestMatches = matches
		}
	}
	return best
}

func (c *Collector) series(name string, lives chain) series.Series {
	count := 0
	for _, t := range lives {
		count += len(t.samples)
	}
	s := series.Series{
		Subject:   name,
		Metric:    lives[0].Column.Metric,
		Hours:     make([]float64, 0, count),
		Values:    make([]float64, 0, count),
		Quantum:   lives.quantum(),
		Limit:     math.Round(lives.last().limit.value),
		Anonymous: !strings.HasPrefix(lives.last().ID, column.PIDPrefix),
		Heap:      lives[0].Column.IsHeap(),
	}
	var zero int64
	if !c.axis.Relative {
		zero = c.nanos(lives[0].samples[0])
	}
	if c.axis.Dated {
		s.Start = time.Unix(0, zero).UTC()
	}
	for i, t := range lives {
		first := len(s.Hours)
		for _, p := range t.samples {
			seconds := float64(c.nanos(p)-zero) / float64(time.Second)
			s.Hours = append(s.Hours, seconds/3600)
			s.Values = append(s.Values, math.Round(p.value))
		}
		if i > 0 {
			s.Restarts = append(s.Restarts, s.Hours[first])
		}
	}
	s.Missing = max(lives.emptyShare(), holeShare(s))
	return s
}

// quantum is the last digit of the largest unit, since that is the least change
// that the log is sure to show. It is zero for whole bytes or counts.
func (lives chain) quantum() float64 {
	quantum := 0.0
	for power := range catalog.SizePrefixes {
		var unit numbers.Unit
		lastDigit := math.Inf(1)
		for _, t := range lives {
			if power < len(t.precisions) && t.precisions[power].unit.Known() {
				unit = t.precisions[power].unit
				lastDigit = min(lastDigit, t.precisions[power].lastDigit)
			}
		}
		onlyLostZeros := quantum != 0 && lastDigit >= 1 && !lives[0].Conventions.RoundsLargeValues
		if unit.Known() && !onlyLostZeros {
			quantum = lastDigit * unit.Bytes()
		}
	}
	if quantum <= 1 {
		return 0
	}
	return quantum
}
