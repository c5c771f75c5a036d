package logs

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// finish settles what was in doubt and builds the series.
func (c *collector) finish() (*Log, error) {
	c.dropTracks(func(t *track) bool { return len(t.samples) == 0 })
	if err := c.keepBestLayouts(); err != nil {
		return nil, err
	}
	if err := c.keepBestMeasures(); err != nil {
		return nil, err
	}
	grouping, err := c.groupingMarks()
	if err != nil {
		return nil, err
	}
	c.markUsedTicks()
	if err := c.resolveTimes(grouping); err != nil {
		return nil, err
	}
	if err := c.cleanSamples(grouping); err != nil {
		return nil, err
	}
	if c.listsThreads {
		c.dropThreadTwins()
	}
	lives, err := c.lives()
	if err != nil {
		return nil, err
	}
	log := c.describeLog()
	for i, name := range nameLives(lives) {
		s := c.series(lives[i])
		s.Name = name
		log.Series, log.Samples = append(log.Series, s), log.Samples+len(s.Values)
	}
	log.Notes = c.notes
	return log, nil
}

// A life is the tracks that follow one another under one name.
type life []*track

func (l life) last() *track { return l[len(l)-1] }

func (c *collector) lives() ([]life, error) {
	var keys []string
	namesakes := map[string][]*track{}
	for _, whole := range c.tracks {
		parts, err := c.untangle(whole)
		if err != nil {
			return nil, err
		}
		for _, t := range parts {
			if err := c.order(t); err != nil {
				return nil, err
			}
			key := strings.Join(append([]string{t.name, t.col.key}, t.labels...), "\x00")
			if namesakes[key] == nil {
				keys = append(keys, key)
			}
			namesakes[key] = append(namesakes[key], t)
		}
	}
	var all []life
	for _, key := range keys {
		if all = append(all, c.chain(namesakes[key])...); len(all) > maxSeries {
			return nil, errTooManySeries(c.timeline.line(all[maxSeries][0].samples[0]))
		}
	}
	return all, nil
}

// chain makes each track the successor of one that ended before it began: of
// those, one with the same command line, and then the one that ended last.
func (c *collector) chain(tracks []*track) []life {
	start := func(t *track) int64 { return c.timeline.at(t.samples[0]) }
	slices.SortStableFunc(tracks, func(a, b *track) int { return cmp.Compare(start(a), start(b)) })
	var lives []life
	var ends []int64
	for _, t := range tracks {
		best, bestSame, begins := -1, false, start(t)
		for i, end := range ends {
			if end >= begins {
				continue
			}
			if same := lives[i].last().command == t.command; best < 0 || same && !bestSame || same == bestSame && end > ends[best] {
				best, bestSame = i, same
			}
		}
		if best < 0 {
			best, lives, ends = len(lives), append(lives, nil), append(ends, 0)
		}
		lives[best], ends[best] = append(lives[best], t), c.timeline.at(t.samples[len(t.samples)-1])
		if len(lives) > maxSeries {
			break
		}
	}
	return lives
}

func (c *collector) series(l life) Series {
	first := l[0]
	s := Series{Metric: first.col.metric, Identified: l.last().id != "", Limit: math.Round(l.last().limit.value), Quantum: l.quantum()}
	zero, count := int64(0), 0
	if !c.timeline.relative {
		zero = c.timeline.at(first.samples[0])
	}
	if c.timeline.dated {
		s.Start = time.Unix(0, zero).UTC()
	}
	for _, t := range l {
		count += len(t.samples)
	}
	s.Seconds, s.Values = make([]float64, 0, count), make([]float64, 0, count)
	for i, t := range l {
		for _, p := range t.samples {
			s.Seconds = append(s.Seconds, float64(c.timeline.at(p)-zero)/1e9)
			s.Values = append(s.Values, math.Round(p.value))
		}
		if i > 0 {
			s.Restarts = append(s.Restarts, s.Seconds[len(s.Seconds)-len(t.samples)])
		}
	}
	s.Processes, s.Scrapes = c.runningTotal(l, 0, "processes"), c.runningTotal(l, 1, "scrapes")
	return s
}

// runningTotal is nil unless the column has a value at the first sample and
// never falls. A later gap keeps the value before it.
func (c *collector) runningTotal(l life, which int, of string) []float64 {
	var totals []float64
	last := float64(noTotal)
	for _, t := range l {
		for _, s := range t.samples {
			if int(s.tick) < len(c.totals) && c.totals[s.tick][which] != noTotal {
				if c.totals[s.tick][which] < last {
					c.notes.add("the count of %s falls, so it is no running total and was left out", of)
					return nil
				}
				last = c.totals[s.tick][which]
			}
			if last == noTotal {
				return nil
			}
			totals = append(totals, last)
		}
	}
	return totals
}

// quantum is the last digit of the coarsest unit, since that is how little of
// a change the log is sure to show.
func (l life) quantum() float64 {
	quantum := 0.0
	for power := range powers {
		digit, u := math.Inf(1), unit{}
		for _, t := range l {
			if t.units[power].known() {
				digit, u = min(digit, t.digits[power]), t.units[power]
			}
		}
		// Outside top, "1 GiB" after "998 MiB" has only lost its zeros.
		if u.known() && (quantum == 0 || digit < 1 || l[0].format == formatTop) {
			quantum = digit * u.bytes()
		}
	}
	if quantum <= 1 {
		return 0
	}
	return quantum
}
