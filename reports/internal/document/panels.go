package document

import (
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// mostFullSize is how many subjects of an analysis get a full-size chart
// without an open finding. With more, small charts are easier to compare.
const mostFullSize = 3

// seriesKey joins a series to its finding.
type seriesKey struct {
	source, subject string
	metric          result.Metric
}

func keyOf(s result.Series) seriesKey { return seriesKey{s.Source, s.Subject, s.Metric} }

func findingKey(f result.Finding) seriesKey { return seriesKey{f.Source, f.Subject, f.Metric} }

// charter makes charts of a result's series.
type charter struct {
	result *result.Result
	shaded bool            // the phases are drawn behind the full-size charts
	series []result.Series // those with samples, with as many times as values
	leaks  map[seriesKey]*result.Finding
	ids    map[seriesKey]string
	// timeRanges has the ends of the time axis that the charts of each source share.
	timeRanges map[string]Numbers
}

func newCharter(r *result.Result, shaded bool) *charter {
	c := &charter{
		result:     r,
		shaded:     shaded,
		leaks:      map[seriesKey]*result.Finding{},
		ids:        map[seriesKey]string{},
		timeRanges: map[string]Numbers{},
	}
	for i, f := range r.Findings {
		if f.Check == checkLeak {
			c.leaks[findingKey(f)] = &r.Findings[i]
		}
	}
	for _, s := range r.Series {
		samples := min(len(s.Seconds), len(s.Values))
		if samples > 0 {
			s.Seconds = s.Seconds[:samples]
			s.Values = s.Values[:samples]
			c.add(s)
		}
	}
	return c
}

func (c *charter) add(s result.Series) {
	c.series = append(c.series, s)
	c.ids[keyOf(s)] = "chart-" + strconv.Itoa(len(c.series))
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

// urgency is the status of a series' finding, or Pass when that needs no action.
func (c *charter) urgency(s result.Series) Status {
	f := c.leakOf(s)
	if f == nil || findingStatus(*f) == Advisory {
		return Pass
	}
	return findingStatus(*f)
}

// seriesCharts has a panel for each subject, the most urgent first. When there
// are many subjects, those with a single healthy series share a last panel.
func (r run) seriesCharts() Block {
	c := r.charts
	subjects := groupBy(c.byUrgency(), func(s result.Series) seriesKey {
		return seriesKey{source: s.Source, subject: s.Subject}
	})
	var panels Panels
	var shared []Chart
	for _, series := range subjects {
		first := series[0]
		name := join(" in ", first.Subject, fileLabel(r.Result, first.Source))
		if len(series) == 1 && c.urgency(first) == Pass && len(subjects) > mostFullSize {
			chart := c.small(first)
			chart.Title = name + ", " + metricName(first.Metric)
			shared = append(shared, chart)
		} else {
			panels = append(panels, Panel{Title: name, Note: r.agentNote(first.Subject), Rows: c.rows(series)})
		}
	}
	if len(shared) > 0 {
		panels = append(panels, Panel{Rows: [][]Chart{shared}})
	}
	return panels
}

// rows gives full-size charts to a subject's memory and to whatever has an open
// finding. Its other series share a last row of small charts.
func (c *charter) rows(series []result.Series) [][]Chart {
	var rows [][]Chart
	var small []Chart
	for _, s := range series {
		if s.Metric != result.Memory && c.urgency(s) == Pass && len(series) > 1 {
			small = append(small, c.small(s))
			continue
		}
		overTime := []Chart{c.overTime(s)}
		extra := slices.Concat(c.againstEvents(s), c.forecast(s))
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
