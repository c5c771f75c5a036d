package document

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// mostFullSize is how many subjects of an analysis get a full-size chart
// without an open finding. With more, small charts are easier to compare.
const mostFullSize = 3

// mostUnfolded is how many subjects a page shows the charts of, when all is routine. Each takes about a screen.
const mostUnfolded = 8

// subjectKey is an agent, an observer, or what a log has series of.
type subjectKey struct{ source, subject string }

// seriesKey joins a series to its finding.
type seriesKey struct {
	subjectKey
	metric result.Metric
}

func keyOf(s result.Series) seriesKey { return seriesKey{subjectKey{s.Source, s.Subject}, s.Metric} }

func findingKey(f result.Finding) seriesKey {
	return seriesKey{subjectKey{f.Source, f.Subject}, f.Metric}
}

// charter makes charts of a result's series.
type charter struct {
	result *result.Result
	shaded bool            // the phases are drawn behind the full-size charts
	series []result.Series // those with samples, with as many times as values
	// tenants has the series of tenants' memory, which no leak finding judges. They are not among the others.
	tenants []result.Series
	// caps has the series of utilization under a cap, which are not among the others either.
	caps   []result.Series
	leaks  map[seriesKey]*result.Finding
	ids    map[seriesKey]string
	places map[seriesKey]int // in series
	// timeRanges has the ends of the time axis that the charts of each source share.
	timeRanges map[string]Numbers
}

func newCharter(r *result.Result, shaded bool) *charter {
	c := &charter{
		result:     r,
		shaded:     shaded,
		leaks:      map[seriesKey]*result.Finding{},
		ids:        map[seriesKey]string{},
		places:     map[seriesKey]int{},
		timeRanges: map[string]Numbers{},
	}
	for i, f := range r.Findings {
		if f.Check == checkLeak {
			c.leaks[findingKey(f)] = &r.Findings[i]
		}
	}
	for _, s := range r.Series {
		even := Evened(s)
		switch {
		case len(even.Values) == 0:
		case s.Metric == result.TenantMemory:
			c.addTenants(even)
		case s.Cap != nil:
			c.addCap(even)
		default:
			c.add(even)
		}
	}
	return c
}

// Evened gives a series as many values as times. A part or a held memory that has too few is left out.
func Evened(s result.Series) result.Series {
	samples := min(len(s.Seconds), len(s.Values))
	even := s
	even.Seconds = s.Seconds[:samples]
	even.Values = s.Values[:samples]
	even.Held = nil
	even.Parts = nil
	if len(s.Held) >= samples {
		even.Held = s.Held[:samples]
	}
	for _, part := range s.Parts {
		if len(part.Values) >= samples {
			even.Parts = append(even.Parts, result.Part{Name: part.Name, Values: part.Values[:samples]})
		}
	}
	return even
}

func (c *charter) add(s result.Series) {
	c.places[keyOf(s)] = len(c.series)
	c.series = append(c.series, s)
	c.ids[keyOf(s)] = "chart-" + strconv.Itoa(len(c.series))
	c.widenTimeRange(s)
}

func (c *charter) widenTimeRange(s result.Series) {
	_, zero := c.timeAxis(s)
	ends := append(Numbers{zero + s.Seconds[0], zero + last(s.Seconds)}, c.timeRanges[s.Source]...)
	if c.result.Run != nil {
		ends = append(ends, 0)
	}
	c.timeRanges[s.Source] = extent(ends)
}

// extent is the lowest and the highest of at least one value.
func extent(values Numbers) Numbers {
	return Numbers{slices.Min(values), slices.Max(values)}
}

// leakOf is the leak finding that judges a series, or nil.
func (c *charter) leakOf(s result.Series) *result.Finding { return c.leaks[keyOf(s)] }

// seriesOf is the series that a leak finding judges, if it has one.
func (c *charter) seriesOf(f result.Finding) (s result.Series, found bool) {
	at, found := c.places[findingKey(f)]
	if !found {
		return result.Series{}, false
	}
	return c.series[at], true
}

// attention is that of a series' finding. A working set has none, and goes with its subject's memory or heap.
func (c *charter) attention(s result.Series) attention {
	f := c.leakOf(s)
	if s.Metric == result.WorkingSet {
		subject := keyOf(s).subjectKey
		f = cmp.Or(c.leaks[seriesKey{subject, result.Memory}], c.leaks[seriesKey{subject, result.Heap}])
	}
	if f == nil {
		return routine
	}
	return attentionOf(*f)
}

// byAttention returns the series with the most urgent first.
func (c *charter) byAttention() []result.Series {
	return slices.SortedStableFunc(slices.Values(c.series), func(a, b result.Series) int {
		return compareAttention(c.attention(a), c.attention(b))
	})
}

// seriesCharts has a panel for each subject, the most urgent first. Routine ones are folded
// if they are observers or are many, and those with a single series then share a last panel.
func (r run) seriesCharts() Block {
	c := r.charts
	needs := map[subjectKey]attention{}
	for _, a := range r.byAgent {
		needs[findingKey(a[0]).subjectKey] = a.attention()
	}
	subjects := groupBy(c.byAttention(), func(s result.Series) subjectKey { return keyOf(s).subjectKey })
	attentionTo := func(series []result.Series) attention {
		if need, isAgent := needs[keyOf(series[0]).subjectKey]; isAgent {
			return need
		}
		return c.attention(series[0])
	}
	slices.SortStableFunc(subjects, func(a, b []result.Series) int {
		return compareAttention(attentionTo(a), attentionTo(b))
	})

	agents := agentNames(r.Result)
	var panels Panels
	var shared []Chart
	for _, series := range subjects {
		first := series[0]
		name := join(" in ", first.Subject, fileLabel(r.Result, first.Source))
		isRoutine := attentionTo(series) == routine
		isObserver := r.Run != nil && !agents[first.Subject]
		if len(series) == 1 && isRoutine && !isObserver && len(subjects) > mostFullSize {
			chart := c.small(first)
			chart.Title = name + ", " + metricName(first.Metric)
			shared = append(shared, chart)
			continue
		}
		panels = append(panels, Panel{
			Title:  name,
			Note:   r.agentNote(first.Subject),
			Folded: isRoutine && !r.verbose && (isObserver || len(r.byAgent) > mostUnfolded),
			Rows:   c.rows(series),
		})
	}
	if len(shared) > 0 {
		panels = append(panels, Panel{Rows: [][]Chart{shared}})
	}
	return panels
}

// rows gives full-size charts to a subject's memory, heap and working set, and to whatever has
// an open finding or a note. Its other series share a last row of small charts.
func (c *charter) rows(series []result.Series) [][]Chart {
	var rows [][]Chart
	var small []Chart
	for _, s := range series {
		if s.Metric == result.WorkingSet {
			rows = append(rows, []Chart{c.workingSet(s)})
			continue
		}
		isMain := s.Metric == result.Memory || s.Metric == result.Heap
		if !isMain && c.attention(s) == routine && len(series) > 1 {
			small = append(small, c.small(s))
			continue
		}
		overTime := []Chart{c.overTime(s)}
		extra := slices.Concat(c.againstEvents(s), c.forecast(s))
		switch {
		case len(s.Parts) < 2:
		case s.Fit == nil:
			overTime[0] = stacked(overTime[0], s)
		default: // a stack starts at zero, which could flatten the trend
			extra = slices.Insert(extra, 0, c.byPart(s))
		}
		if c.shaded || len(extra) > 1 { // the names of phases need the whole width
			rows = append(rows, overTime, extra)
		} else {
			rows = append(rows, append(overTime, extra...))
		}
	}
	return append(rows, small)
}

// agentNote describes the agent of that name, if there is one.
func (r run) agentNote(name string) string {
	for _, a := range r.Agents {
		if a.Name == name {
			return join(" · ", a.Version, number(a.CPUPercent)+"% CPU", count(a.Restarts, "restart"))
		}
	}
	return ""
}
