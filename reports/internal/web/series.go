package web

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/page"
)

const secondsPerHour = 3600

// clock is the time axis of a series, and where its second zero falls on it. A
// run is read by its phases, and a log by the calendar.
func (c *charter) clock(s result.Series) (page.Axis, float64) {
	if c.r.Run != nil || s.Start.IsZero() {
		return page.Axis{Unit: page.Elapsed, Label: "time since the start"}, 0
	}
	return page.Axis{Unit: page.Date, Label: "date and time (UTC)"}, float64(s.Start.UnixMilli()) / 1000
}

func shifted(seconds []float64, by float64) page.Numbers {
	moved := make(page.Numbers, len(seconds))
	for i, at := range seconds {
		moved[i] = at + by
	}
	return moved
}

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// samples is a chart of the series and nothing else.
func (c *charter) samples(s result.Series) page.Chart {
	name := digest.MetricName(s.Metric)
	x, zero := c.clock(s)
	return page.Chart{
		Title: capital(name), X: x, Y: page.Axis{Unit: page.Unit(digest.Unit(s.Metric)), Label: name},
		At: shifted(s.Seconds, zero), Traces: []page.Trace{{Label: name, Values: s.Values}},
	}
}

// timeline is the series with its restarts, in step with the others of its source.
func (c *charter) timeline(s result.Series) page.Chart {
	chart := c.samples(s)
	chart.ID, chart.Group, chart.X.Include = c.ids[digest.KeyOf(s)], "time "+s.Source, c.ranges[s.Source]
	if _, zero := c.clock(s); len(s.Restarts) > 0 {
		chart.Marks = []page.Marks{{Label: "restart", At: shifted(s.Restarts, zero)}}
	}
	if f := c.leaks[digest.KeyOf(s)]; f != nil {
		chart.Status = new(digest.Of(*f))
	}
	return chart
}

func (c *charter) small(s result.Series) page.Chart {
	chart := c.timeline(s)
	chart.Small = true
	return chart
}

func (c *charter) overTime(s result.Series) page.Chart {
	chart := c.timeline(s)
	chart.Shaded = c.shaded
	f := c.leaks[digest.KeyOf(s)]
	if f == nil {
		return chart
	}
	if c.urgency(s) == digest.Pass { // an open finding is spelled out above
		chart.Caption = f.Summary
	}
	if s.Fit != nil && f.PerHour != nil {
		_, zero := c.clock(s)
		chart.Guides = trend(s.Metric, *s.Fit, *f.PerHour, zero)
		chart.Y.Include = chart.Guides[0].Y
	}
	return chart
}

// trend is the fitted line, and the rate's bounds as a bow tie about its middle.
func trend(m result.Metric, fit result.Fit, rate result.Interval, zero float64) []page.Guide {
	from, to, half := zero+fit.From, zero+fit.To, (fit.To-fit.From)/2/secondsPerHour
	middle := fit.Value + rate.Value*half
	return []page.Guide{
		{Kind: page.Trend, Label: "trend, " + digest.Rate(m, rate.Value), X: page.Numbers{from, to}, Y: page.Numbers{fit.Value, middle + rate.Value*half}},
		{
			Kind: page.Band, Label: "95% interval", X: page.Numbers{from, to, to, from},
			Y: page.Numbers{middle - rate.Low*half, middle + rate.Low*half, middle + rate.High*half, middle - rate.High*half},
		},
	}
}

// againstEvents is the series against the running total of its trigger, if it has one.
func (c *charter) againstEvents(s result.Series) []page.Chart {
	if len(s.Events) < len(s.Values) || !slices.IsSorted(s.Events) {
		return nil
	}
	chart := c.samples(s)
	chart.At, chart.Traces[0].Points = s.Events[:len(s.Values)], true
	chart.X = page.Axis{Unit: page.Count, Label: "events"}
	if f := c.leaks[digest.KeyOf(s)]; f != nil && f.Trigger != nil {
		chart.X.Label = digest.Plural(digest.EventName(f.Trigger.Name))
		each := f.Trigger.PerEvent
		chart.Caption = digest.Cost(s.Metric, *f.Trigger) + " (95% interval " + s.Metric.Format(each.Low) + " to " + s.Metric.Format(each.High) + ")."
	}
	chart.Title += " against " + chart.X.Label
	return []page.Chart{chart}
}

// forecast joins the last sample to the limit, if the finding says when they meet.
func (c *charter) forecast(s result.Series) []page.Chart {
	f := c.leaks[digest.KeyOf(s)]
	if f == nil || f.Limit == nil || f.Verdict == result.Pass || f.Limit.Hours <= 0 || s.Values[len(s.Values)-1] >= f.Limit.Bytes {
		return nil
	}
	chart, limit := c.samples(s), *f.Limit
	now, level := chart.At[len(chart.At)-1], s.Values[len(s.Values)-1]
	after := func(hours float64) float64 { return now + hours*secondsPerHour }
	// A far upper bound would squeeze the samples out of sight, so the band may run off the edge.
	edge := limit.Hours * 1.5
	band := page.Guide{
		Kind: page.Band, Label: "95% interval",
		X: page.Numbers{now, after(limit.HoursLow), after(edge), after(edge)}, Y: page.Numbers{level, limit.Bytes, limit.Bytes, level},
	}
	if limit.HoursHigh > 0 {
		edge = min(edge, limit.HoursHigh*1.05)
		band.X, band.Y = page.Numbers{now, after(limit.HoursLow), after(limit.HoursHigh)}, band.Y[:3]
	}
	chart.Title = "Forecast to the limit"
	chart.X.Include, chart.Y.Include = page.Numbers{after(edge)}, page.Numbers{limit.Bytes}
	chart.Guides = []page.Guide{
		{Kind: page.Forecast, Label: "reached in " + digest.Duration(limit.Hours*secondsPerHour), X: page.Numbers{now, after(limit.Hours)}, Y: page.Numbers{level, limit.Bytes}},
		band,
		{Kind: page.Limit, Label: "limit, " + digest.Join(", ", s.Metric.Format(limit.Bytes), limitOrigin(limit.From)), X: page.Numbers{chart.At[0], after(edge)}, Y: page.Numbers{limit.Bytes, limit.Bytes}},
	}
	return []page.Chart{chart}
}

func limitOrigin(from string) string {
	if from == "cgroup" || from == "log" {
		return "from the " + from
	}
	return ""
}
