package web

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/page"
)

// mostFeatured is how many subjects of an analysis get a full-size chart
// without an open finding. With more, small charts compare better.
const mostFeatured = 3

// charter arranges a result's series into charts.
type charter struct {
	r      *result.Result
	shaded bool
	series []result.Series // those with samples
	leaks  map[digest.Key]*result.Finding
	ids    map[digest.Key]string
	ranges map[string]page.Numbers // of time, for each source
}

func newCharter(r *result.Result, shaded bool) *charter {
	c := &charter{r: r, shaded: shaded, leaks: digest.Leaks(r), ids: map[digest.Key]string{}, ranges: map[string]page.Numbers{}}
	for _, s := range r.Series {
		n := min(len(s.Seconds), len(s.Values))
		if n == 0 {
			continue
		}
		s.Seconds, s.Values = s.Seconds[:n], s.Values[:n]
		c.series = append(c.series, s)
		c.ids[digest.KeyOf(s)] = "chart-" + strconv.Itoa(len(c.series))
		_, zero := c.clock(s)
		ends := append(page.Numbers{zero + s.Seconds[0], zero + s.Seconds[n-1]}, c.ranges[s.Source]...)
		if r.Run != nil {
			ends = append(ends, 0)
		}
		c.ranges[s.Source] = page.Numbers{slices.Min(ends), slices.Max(ends)}
	}
	return c
}

// urgency is the status of a series' finding, or Pass when it asks nothing of the reader.
func (c *charter) urgency(s result.Series) digest.Status {
	if f := c.leaks[digest.KeyOf(s)]; f != nil && digest.Of(*f) != digest.Advisory {
		return digest.Of(*f)
	}
	return digest.Pass
}

// subjects groups the series, with the most urgent first in each group and among them.
func (c *charter) subjects() [][]result.Series {
	sorted := slices.Clone(c.series)
	slices.SortStableFunc(sorted, func(a, b result.Series) int { return cmp.Compare(c.urgency(a), c.urgency(b)) })
	var groups [][]result.Series
	places := map[digest.Key]int{}
	for _, s := range sorted {
		key := digest.Key{Source: s.Source, Subject: s.Subject}
		if _, ok := places[key]; !ok {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], s)
	}
	return groups
}

func (c *charter) panels() []panel {
	var panels []panel
	var others []page.Chart
	subjects := c.subjects()
	for _, series := range subjects {
		first := series[0]
		name := digest.Join(" in ", first.Subject, digest.Origin(c.r, first.Source))
		if len(series) == 1 && c.urgency(first) == digest.Pass && len(subjects) > mostFeatured {
			chart := c.small(first)
			chart.Title = name + ", " + digest.MetricName(first.Metric)
			others = append(others, chart)
		} else {
			panels = append(panels, panel{Title: name, Note: c.about(first.Subject), Rows: c.rows(series)})
		}
	}
	if len(others) > 0 {
		panels = append(panels, panel{Rows: [][]page.Chart{others}})
	}
	return panels
}

// rows gives room to memory and to whatever has an open finding.
func (c *charter) rows(series []result.Series) [][]page.Chart {
	var rows [][]page.Chart
	var small []page.Chart
	for _, s := range series {
		if s.Metric != result.Memory && c.urgency(s) == digest.Pass && len(series) > 1 {
			small = append(small, c.small(s))
			continue
		}
		main, beside := []page.Chart{c.overTime(s)}, slices.Concat(c.againstEvents(s), c.forecast(s))
		if c.shaded || len(beside) > 1 { // the names of phases need the whole width
			rows = append(rows, main, beside)
		} else {
			rows = append(rows, append(main, beside...))
		}
	}
	return append(rows, small)
}

func (c *charter) about(subject string) string {
	for _, a := range c.r.Agents {
		if a.Name == subject {
			return digest.Join(" · ", a.Version, digest.Number(a.CPUPercent)+"% CPU", digest.Count(a.Restarts, "restart"))
		}
	}
	return ""
}
