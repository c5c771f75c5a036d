package samples

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

const (
	// MaxTotals bounds the triggers of one series, since the detector fits sets of them.
	MaxTotals = 8
	// maxTried bounds the columns that are summed for one series in the search for those.
	maxTried = 4 * MaxTotals
	// leastCover is the share of a series' time that a total must span. Growth outside it has no events to show.
	leastCover = 0.8
)

// noNumbers is the flaw of a column of text.
const noNumbers = "has no numbers"

// A total is a column's counters for one series, summed over their labels and the series' lives.
type total struct {
	column   *column.Column
	counters []*Counter
	// values has one for each sample of the series.
	values []float64
}

// totalsReport gathers what became of each column that may be a total.
type totalsReport struct {
	// read has each column with its trigger, and headers the columns alone.
	read, headers []string
	// flawed are the columns that were left out, and flaws says why by header.
	flawed []*column.Column
	flaws  map[string]string
	// owned has the columns that belong to some series.
	owned  map[string]bool
	capped bool
}

func (r *totalsReport) addFlaw(col *column.Column, flaw string) {
	if r.flaws[col.Header] == "" {
		r.flaws[col.Header] = flaw
		r.flawed = append(r.flawed, col)
	}
}

// addTotals gives each of the log's series, which are those of the chains, its running totals.
func (c *Collector) addTotals(log *Log, chains []chain) error {
	report := &totalsReport{flaws: map[string]string{}, owned: map[string]bool{}}
	counters := c.checkedCounters()
	if len(counters) > 0 {
		owners := newOwners(counters, chains)
		for i, lives := range chains {
			nameTotals(&log.Series[i], c.totalsOf(lives, owners.of(lives), report), report)
		}
	}
	report.headers = text.Distinct(report.headers)
	if err := c.checkAsked(report); err != nil {
		return err
	}
	log.Columns = text.Distinct(append(log.Columns, report.headers...))
	c.noteTotals(report)
	return nil
}

// checkedCounters returns the counters, each of one subject and in order of time.
func (c *Collector) checkedCounters() []*Counter {
	judged := map[string]bool{}
	for _, t := range c.tracks {
		judged[t.Column.Key] = true
	}
	var checked []*Counter
	for _, whole := range c.counters {
		if judged[whole.column.Key] {
			continue
		}
		parts := []*Counter{whole}
		if c.rowsSplitByTag[whole.row] && len(whole.samples) > 0 {
			parts = c.splitCounterByTag(whole)
		}
		for _, counter := range parts {
			c.checkCounter(counter)
			checked = append(checked, counter)
		}
	}
	return checked
}

// totalsOf sums the counters of a series by column, and keeps the surest of those that are running totals.
func (c *Collector) totalsOf(lives chain, counters []*Counter, report *totalsReport) []*total {
	var kept []*total
	var times []int64
	tried := 0
	for _, t := range byColumn(counters) {
		report.owned[t.column.TotalName()] = true
		if flaw := t.flawInCounters(); flaw != "" {
			report.addFlaw(t.column, flaw)
			continue
		}
		if len(kept) == MaxTotals || tried == maxTried {
			report.capped = true
			continue
		}
		tried++
		if times == nil {
			times = c.timesOf(lives)
		}
		t.values = c.sum(t.counters, times)
		if flaw := c.flawOf(t, times); flaw != "" {
			report.addFlaw(t.column, flaw)
			continue
		}
		kept = append(kept, t)
	}
	return kept
}

// byColumn groups counters by their column, the surest first.
func byColumn(counters []*Counter) []*total {
	var totals []*total
	byName := map[string]*total{}
	for _, counter := range counters {
		name := counter.column.TotalName()
		if byName[name] == nil {
			byName[name] = &total{column: counter.column}
			totals = append(totals, byName[name])
		}
		byName[name].counters = append(byName[name].counters, counter)
	}
	slices.SortStableFunc(totals, func(a, b *total) int {
		return cmp.Compare(b.column.Events.Certainty, a.column.Events.Certainty)
	})
	return totals
}

// flawInCounters says why the counters make no running total, or is empty.
func (t *total) flawInCounters() string {
	hasNumbers := false
	for _, counter := range t.counters {
		if counter.flaw != "" {
			return counter.flaw
		}
		hasNumbers = hasNumbers || len(counter.samples) > 0
	}
	switch {
	case !hasNumbers:
		return noNumbers
	case t.column.Events.Certainty != column.BuiltIn && !slices.ContainsFunc(t.counters, (*Counter).changes):
		return "never rises"
	}
	return ""
}

func (counter *Counter) changes() bool {
	return slices.ContainsFunc(counter.samples, func(s sample) bool { return s.value != counter.samples[0].value })
}

func (c *Collector) timesOf(lives chain) []int64 {
	var times []int64
	for _, t := range lives {
		for _, s := range t.samples {
			times = append(times, c.nanos(s))
		}
	}
	return times
}

// sum adds up some counters at each of a series' times. A value that fell has counted from zero again.
// The first value of a counter that begins later is left out, since its events have no known time.
func (c *Collector) sum(counters []*Counter, times []int64) []float64 {
	values := make([]float64, len(times))
	for _, counter := range counters {
		for i, s := range counter.samples {
			at := nearest(times, c.nanos(s))
			events := s.value
			if i > 0 && s.value >= counter.samples[i-1].value {
				events -= counter.samples[i-1].value
			}
			if at < len(times) && (i > 0 || at == 0) {
				values[at] += events
			}
		}
	}
	for i := 1; i < len(values); i++ {
		values[i] += values[i-1]
	}
	return values
}

// nearest returns the index of the time that is nearest to t. It is len(times) if t is well after the last.
func nearest(times []int64, t int64) int {
	i, _ := slices.BinarySearch(times, t)
	switch {
	case i == 0:
	case i < len(times) && t-times[i-1] < times[i]-t:
		return i - 1
	case i == len(times) && i > 1 && t-times[i-1] < (times[i-1]-times[i-2])/2:
		return i - 1
	}
	return i
}

// flawOf says why a sum of sound counters is of no use to a series, or is empty.
func (c *Collector) flawOf(t *total, times []int64) string {
	var from, to int64 = math.MaxInt64, math.MinInt64
	for _, counter := range t.counters {
		if len(counter.samples) == 0 {
			continue
		}
		from = min(from, c.nanos(counter.samples[0]))
		to = max(to, c.nanos(counter.samples[len(counter.samples)-1]))
	}
	start, end := times[0], times[len(times)-1]
	rises := len(slices.Compact(slices.Clone(t.values))) - 1
	switch {
	case float64(min(to, end)-max(from, start)) < leastCover*float64(end-start):
		return "is missing from the start or the end of the log"
	case t.column.Events.Certainty == column.MaybeEvents && rises < fewestRises:
		return "hardly rises"
	}
	return ""
}

// nameTotals gives a series its totals. Those that would share a trigger get their long names.
func nameTotals(s *series.Series, totals []*total, report *totalsReport) {
	uses := map[catalog.TriggerName]int{}
	for _, t := range totals {
		uses[t.column.Events.Name]++
	}
	for _, t := range totals {
		name := t.column.Events.Name
		if uses[name] > 1 {
			name = t.column.Events.LongName
		}
		// The same words, as in "requests" and "requests_total", may still be two counts.
		if s.Totals[name] != nil {
			name = catalog.TriggerName(column.Normalize(t.column.TotalName()))
		}
		if s.Totals == nil {
			s.Totals = map[catalog.TriggerName][]float64{}
		}
		s.Totals[name] = t.values
		report.headers = append(report.headers, t.column.TotalName())
		report.read = append(report.read, fmt.Sprintf("%s (per %s)", text.Quote(t.column.TotalName()), name))
	}
}

// checkAsked refuses a --trigger that gave no series a total.
func (c *Collector) checkAsked(report *totalsReport) error {
	for _, asked := range c.Options.Triggers {
		i := slices.IndexFunc(c.counters, func(counter *Counter) bool { return counter.column.Events.AskedAs == asked })
		if i < 0 {
			return fmt.Errorf("--trigger %s is none of the columns, which are %s",
				text.Quote(asked), text.QuoteList(text.Distinct(c.Headers.All)))
		}
		col := c.counters[i].column
		if slices.Contains(report.headers, col.TotalName()) {
			continue
		}
		if flaw := report.flaws[col.Header]; flaw != "" {
			return fmt.Errorf("--trigger %s is no running total, since it %s: "+
				"name a column that counts all events so far", text.Quote(asked), flaw)
		}
		return fmt.Errorf("--trigger %s is of none of the series: "+
			"it must be in their rows, or have their pod or instance", text.Quote(asked))
	}
	return nil
}

func (c *Collector) noteTotals(report *totalsReport) {
	const mostListed = 12
	if read := text.Distinct(report.read); len(read) > mostListed {
		c.Notes.Add("running totals: %s and %d more", strings.Join(read[:mostListed], ", "), len(read)-mostListed)
	} else if len(read) > 0 {
		c.Notes.Add("running totals: %s", strings.Join(read, ", "))
	}
	var strays []string
	for _, counter := range c.counters {
		if col := counter.column; !counter.isGuess() && counter.changes() && !report.owned[col.TotalName()] {
			strays = append(strays, col.TotalName())
		}
	}
	c.noteHeaders("left out as the totals of no series, going by their names and labels: %s", strays)
	if report.capped {
		c.Notes.Add("at most %d running totals were read for a series; --trigger picks among them", MaxTotals)
	}
	// Most columns with an unknown name or with text are no totals, which is no news.
	flawed := slices.DeleteFunc(report.flawed, func(col *column.Column) bool {
		return col.Events.Certainty == column.MaybeEvents || report.flaws[col.Header] == noNumbers
	})
	for _, col := range flawed[:min(len(flawed), mostListed)] {
		c.Notes.Add("%s %s, so it was not taken for a running total", text.Quote(col.Header), report.flaws[col.Header])
	}
}

// withoutTotals removes the headers of columns that look like running totals so far.
func (c *Collector) withoutTotals(headers []string) []string {
	rising := map[string]bool{}
	for _, counter := range c.counters {
		if counter.flaw == "" && counter.rises+counter.falls >= fewestRises && !counter.wanders() {
			rising[counter.column.Header] = true
		}
	}
	return slices.DeleteFunc(headers, func(header string) bool { return rising[header] })
}

// adviseOnSteps adds to the error about a log with no times, if the log counts events.
func (c *Collector) adviseOnSteps(err error) error {
	for _, counter := range c.counters {
		if counter.flaw == "" && !counter.isGuess() && counter.changes() {
			return fmt.Errorf("%w; %s counts events and not time, but a rough --interval is enough, "+
				"since the cost per %s does not depend on it",
				err, text.Quote(counter.column.Header), counter.column.Events.Name)
		}
	}
	return err
}
