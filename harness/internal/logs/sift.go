package logs

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// keepBestLayouts drops what prose gave before the real rows were found: every
// guess but the best, and stray labelled values beside a table.
func (c *collector) keepBestLayouts() error {
	var best *layout
	for _, l := range c.layouts {
		if best == nil || l.trust() > best.trust() || l.trust() == best.trust() && l.rows > best.rows {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	lost := func(l *layout) bool { return l.trust() < best.trust() || l.guessed && l != best }
	lostRows, keptRows := 0, 0
	for _, l := range c.layouts {
		if lost(l) {
			lostRows += l.rows
		} else {
			keptRows += l.rows
		}
	}
	if i := slices.IndexFunc(c.layouts, lost); i >= 0 && lostRows > 5 && lostRows > keptRows {
		return lineError(c.layouts[i].line, "the rows here have no header and are unlike those from line %d: put a header above them, or split the log", best.line)
	}
	c.skipped += lostRows
	c.layouts = slices.DeleteFunc(c.layouts, lost)
	c.dropTracks(func(t *track) bool { return lost(t.layout) })
	if best.guessed && len(best.values) > 1 && len(c.opts.ValueColumns) == 0 {
		return lineError(best.line, "the table has no header, and %d of its columns could be memory: pick one by number with --column, and its times with --time-column", len(best.values))
	}
	if best.guessed {
		c.notes.add("the table has no header: %s was taken for memory", best.columns[best.values[0]].header)
	}
	return nil
}

func (l *layout) trust() int {
	switch {
	case l.guessed:
		return 0
	case l.labelled:
		return 1
	}
	return 2
}

// keepBestMeasures keeps one measure of each subject's memory, and refuses
// values whose unit nothing gives.
func (c *collector) keepBestMeasures() error {
	var outranked, passedOver, unitless []string
	for _, l := range c.layouts {
		outranked, passedOver = append(outranked, l.outranked...), append(passedOver, l.passedOver...)
	}
	best, measured := podium{}, false
	subject := func(t *track) string { return t.name + t.col.subject }
	for _, t := range c.tracks {
		best.enter(t.col.metric, subject(t), t.col.rank)
		measured = measured || inBytes(t.col.metric) && t.bare == 0
	}
	var err error
	c.dropTracks(func(t *track) bool {
		switch {
		case best.beats(t.col.metric, subject(t), t.col.rank):
			outranked = append(outranked, t.col.header)
		case t.bare == 0:
			return false
		case (t.col.rank == rankUnnamed || t.format == formatPrometheus) && measured && t.units == [powers]unit{}:
			unitless = append(unitless, t.col.header)
		case err == nil:
			err = lineError(t.bare, "%s under %s has no unit: pass --unit, such as --unit KiB, or pick other values with --column", excerpt(t.bareText), excerpt(t.col.header))
		}
		return true
	})
	if len(outranked) > 0 {
		c.notes.add("a better measure of memory was read in place of %s; --column overrides that", excerpts(distinct(outranked)))
	}
	if len(passedOver) > 0 && len(c.opts.ValueColumns) == 0 {
		c.notes.add("left out as not memory in use, going by the header: %s; --column reads them", excerpts(distinct(passedOver)))
	}
	if len(unitless) > 0 {
		c.notes.add("left out for want of a unit: %s; --column with --unit reads them", excerpts(distinct(unitless)))
	}
	return err
}

// distinct keeps the first of each text.
func distinct(all []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(s string) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}

func (c *collector) markUsedTicks() {
	for _, t := range c.tracks {
		for _, s := range t.samples {
			c.timeline.ticks.at(int(s.tick)).used = true
		}
	}
}

// cleanSamples applies the decimal mark, and drops the samples that have no
// time or that stand for a process that is gone: no live one has an RSS of zero.
func (c *collector) cleanSamples(grouping map[mark]bool) error {
	gone := 0
	for _, t := range c.tracks {
		t.applyGrouping(grouping)
		t.samples = slices.DeleteFunc(t.samples, func(s sample) bool {
			if !c.timeline.ticks.at(int(s.tick)).used {
				if t.layout != nil && (t.layout.metric >= 0 || t.col.key == t.layout.columns[t.layout.values[0]].key) {
					c.skipped++
				}
				return true
			}
			if s.value == 0 && t.col.metric == metricMemory && (t.format.zeroMeansGone() || t.col.rank == rankResident) {
				gone++
				return true
			}
			return false
		})
	}
	if gone > 0 {
		c.notes.add("samples of zero memory, as of kernel threads and of processes that had ended, were left out: %d", gone)
	}
	if c.dropTracks(func(t *track) bool { return len(t.samples) == 0 }); len(c.tracks) == 0 {
		return errors.New("the log has no sample with a time and memory above zero")
	}
	return nil
}

func (t *track) applyGrouping(grouping map[mark]bool) {
	grouped := false
	for i := range t.samples {
		if s := &t.samples[i]; s.doubt != 0 && grouping[s.doubt] {
			s.value, grouped = thousandfold(s.value), true
		}
	}
	if grouping[t.limit.doubt] {
		t.limit.value = thousandfold(t.limit.value)
	}
	for i, digit := range t.digits {
		if grouped && digit == 0.001 {
			t.digits[i] = 1
		}
	}
}

// dropThreadTwins keeps, of top -H's rows, each process's first thread: the
// others show the same memory at the same moments.
func (c *collector) dropThreadTwins() {
	pid := func(t *track) int {
		n, _ := strconv.Atoi(strings.TrimPrefix(t.id, "pid "))
		return n
	}
	slices.SortStableFunc(c.tracks, func(a, b *track) int { return cmp.Compare(pid(a), pid(b)) })
	seen := map[sample]bool{}
	c.dropTracks(func(t *track) bool {
		twins := 0
		for _, s := range t.samples {
			if seen[s] && t.col.metric == metricMemory {
				twins++
			}
			seen[s] = true
		}
		return twins*2 > len(t.samples)
	})
	c.notes.add("top listed threads: those with the same memory were taken for one process")
}
