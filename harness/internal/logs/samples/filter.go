package samples

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

func (c *Collector) dropEmptyTracks() {
	c.DropTracks(func(t *Track) bool { return len(t.samples) == 0 })
}

// keepBestMeasures keeps one measure of each subject's memory, and refuses values
// whose unit nothing gives.
func (c *Collector) keepBestMeasures() error {
	subject := func(t *Track) string { return t.Name + t.Column.Subject }
	best := column.BestRanks{}
	// withUnit finds rss_mb beside rss.
	withUnit := column.BestRanks{}
	hasMemoryWithUnit := false
	for _, t := range c.tracks {
		best.Add(subject(t), t.Column)
		if t.Column.InBytes() && t.unitlessLine == 0 {
			hasMemoryWithUnit = true
			withUnit.Add(subject(t), t.Column)
		}
	}

	outranked := c.Headers.Outranked
	var unitless []string
	var kept []*Track
	for _, t := range c.tracks {
		hasTwin := t.Column.Rank != column.Chosen && withUnit.Has(subject(t), t.Column)
		maySkip := t.Column.Rank == column.Unnamed || t.Conventions.SkipsUnitless || hasTwin
		neverHadUnit := len(t.precisions) == 0
		switch {
		case best.HasBetter(subject(t), t.Column):
			outranked = append(outranked, t.Column.Header)
		case t.unitlessLine == 0:
			kept = append(kept, t)
		case maySkip && neverHadUnit && hasMemoryWithUnit:
			unitless = append(unitless, t.Column.Header)
		default:
			return t.whyNoUnit()
		}
	}
	c.tracks = kept

	c.noteHeaders("a better measure of memory was read in place of %s; --column overrides that",
		c.withoutTotals(outranked))
	if len(c.Options.ValueColumns) == 0 {
		c.noteHeaders("left out as not memory in use, going by the header: %s; --column reads them",
			c.Headers.Unrelated)
	}
	c.noteHeaders("left out for want of a unit: %s; --column with --unit reads them", c.withoutTotals(unitless))
	return nil
}

// whyNoUnit proposes no unit, since nothing in the log says which is right.
func (t *Track) whyNoUnit() error {
	const units = "--unit and the one that it was written in: B, KiB, MiB or GiB"
	value := text.Quote(t.unitlessText)
	header := text.Quote(t.Column.Header)
	if t.Table != nil && t.Column.Rank == column.Unnamed {
		return text.LineError(t.unitlessLine, "%s under %s has no unit, and the header does not call it memory: "+
			"name the columns of memory with --column, and give the unit with %s", value, header, units)
	}
	return text.LineError(t.unitlessLine, "%s under %s has no unit: pass %s", value, header, units)
}

func (c *Collector) noteHeaders(format string, headers []string) {
	if len(headers) > 0 {
		c.Notes.Add(format, text.QuoteList(text.Distinct(headers)))
	}
}

// dropUnusableSamples drops the samples that have no time, and those that stand
// for a process that is gone: no live one has an RSS of zero.
func (c *Collector) dropUnusableSamples() error {
	gone := 0
	for _, t := range c.tracks {
		zeroMeansGone := t.Column.Metric == catalog.Memory &&
			(t.Conventions.ZeroMeansGone || t.Column.Rank == column.Resident)
		t.samples = slices.DeleteFunc(t.samples, func(s sample) bool {
			switch {
			case !c.moment(s).Used:
				if t.Table != nil && t.Table.CountsRows {
					c.LeaveOut(1)
				}
				return true
			case s.value == 0 && zeroMeansGone:
				gone++
				return true
			}
			return false
		})
	}
	if gone > 0 {
		c.Notes.Add("samples of zero memory, as of kernel threads and of processes that had ended, were left out: %d",
			gone)
	}
	c.dropEmptyTracks()
	if len(c.tracks) == 0 {
		return errors.New("the log has no sample with a time and memory above zero")
	}
	return nil
}

// dropExtraThreads keeps the first thread of each process. The others are known by
// showing the same memory at the same moments.
func (c *Collector) dropExtraThreads() {
	id := func(t *Track) int {
		n, _ := strconv.Atoi(strings.TrimPrefix(t.ID, column.PIDPrefix))
		return n
	}
	slices.SortStableFunc(c.tracks, func(a, b *Track) int { return cmp.Compare(id(a), id(b)) })
	seen := map[sample]bool{}
	c.DropTracks(func(t *Track) bool {
		repeated := 0
		for _, s := range t.samples {
			if seen[s] && t.Column.Metric == catalog.Memory {
				repeated++
			}
			seen[s] = true
		}
		return repeated*2 > len(t.samples)
	})
	c.Notes.Add("%s listed threads: those with the same memory were taken for one process", c.threadLister)
}
