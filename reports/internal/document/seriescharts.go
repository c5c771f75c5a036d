package document

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

// A forecast chart ends a little after the latest time at which the limit may be
// reached. A far upper bound would squeeze the samples out of sight, so it never
// runs longer than a multiple of the expected time, and the band may be cut off.
const (
	pastLatest   = 1.05
	pastExpected = 1.5
)

// timeAxis is the time axis of a series, and where its second zero falls on it. A
// run is shown in elapsed time, and a log by its dates if it has any.
func (c *charter) timeAxis(s result.Series) (axis Axis, zero float64) {
	if c.result.Run != nil || s.Start.IsZero() {
		return Axis{Unit: elapsedAxis, Label: "time since the start"}, 0
	}
	return Axis{Unit: dateAxis, Label: "date and time (UTC)"}, unixSeconds(s.Start)
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func shifted(seconds []float64, by float64) Numbers {
	moved := make(Numbers, len(seconds))
	for i, at := range seconds {
		moved[i] = at + by
	}
	return moved
}

// The two lines of a memory series that has its held memory too.
const (
	residentLabel = "resident memory"
	heldLabel     = "cannot be reclaimed"
)

// judgedValues are those that the series' finding and its fit are about.
func judgedValues(s result.Series) []float64 {
	if s.Held != nil {
		return s.Held
	}
	return s.Values
}

// samples is a chart of what was judged of the series, and nothing else.
func (c *charter) samples(s result.Series) Chart {
	name := metricName(s.Metric)
	label := name
	switch {
	case s.Held != nil:
		label = heldLabel
	case len(s.Parts) == 1:
		label = s.Parts[0].Name
	}
	x, zero := c.timeAxis(s)
	return Chart{
		Title:  capitalized(name) + textIf(s.Metric == result.CPU, ", of one core"),
		X:      x,
		Y:      Axis{Unit: AxisUnit(SeriesUnit(s)), Label: name},
		At:     shifted(s.Seconds, zero),
		Traces: []Trace{{Label: label, Values: judgedValues(s)}},
	}
}

// timeline is the series with its restarts, on the time axis that its source's charts share.
func (c *charter) timeline(s result.Series) Chart {
	chart := c.samples(s)
	if s.Held != nil {
		chart.Traces = append(chart.Traces, Trace{Label: residentLabel, Values: s.Values, Faint: true})
	}
	chart.ID = c.ids[keyOf(s)]
	chart.Group = "time " + s.Source
	chart.X.Include = c.timeRanges[s.Source]
	if len(s.Restarts) > 0 {
		_, zero := c.timeAxis(s)
		chart.Marks = []Marks{{Label: "restart", At: shifted(s.Restarts, zero)}}
	}
	if f := c.leakOf(s); f != nil {
		chart.Status = new(findingStatus(*f))
	}
	return chart
}

func (c *charter) small(s result.Series) Chart {
	chart := stacked(c.timeline(s), s)
	chart.Small = true
	return chart
}

// overTime is the full-size chart of a series, with its finding's trend.
func (c *charter) overTime(s result.Series) Chart {
	chart := c.timeline(s)
	chart.Shaded = c.shaded
	f := c.leakOf(s)
	if f == nil {
		return chart
	}
	if c.attention(s).status == Pass { // an open finding is written out above the charts
		chart.Caption = f.Summary
	}
	_, zero := c.timeAxis(s)
	if f.Job != nil {
		chart.Marks = append(chart.Marks,
			Marks{Label: "job starts", At: Numbers{zero + f.Job.From}},
			Marks{Label: "job ends", At: Numbers{zero + f.Job.To}})
	}
	if s.Fit != nil && f.PerHour != nil {
		line, band := trend(SeriesUnit(s), *s.Fit, *f.PerHour, zero)
		chart.Guides = []Guide{line, band}
		chart.Y.Include = line.Y
	}
	return chart
}

// trend is the line that the detector fitted, and the band that the rate's bounds
// sweep when they pivot on its middle.
func trend(unit result.Unit, fit result.Fit, perHour result.Interval, zero float64) (line, band Guide) {
	from := zero + fit.From
	to := zero + fit.To
	halfHours := (fit.To - fit.From) / 2 / hour * cmp.Or(fit.Speed, 1)
	middle := fit.Value + perHour.Value*halfHours
	line = Guide{
		Kind:  trendLine,
		Label: "trend, " + rate(unit, perHour.Value) + textIf(fit.Speed > 1, ownTime),
		X:     Numbers{from, to},
		Y:     Numbers{fit.Value, middle + perHour.Value*halfHours},
	}
	low := perHour.Low * halfHours
	high := perHour.High * halfHours
	band = intervalBand(Numbers{from, to, to, from}, Numbers{middle - low, middle + low, middle + high, middle - high})
	return line, band
}

// againstEvents is the series against the running total of its trigger, if it has one.
func (c *charter) againstEvents(s result.Series) []Chart {
	if len(s.Events) < len(s.Values) || !slices.IsSorted(s.Events) {
		return nil
	}
	chart := c.samples(s)
	chart.At = s.Events[:len(s.Values)]
	chart.Traces[0].Points = true
	chart.X = Axis{Unit: countAxis, Label: "events"}
	if f := c.leakOf(s); f != nil && f.Trigger != nil {
		unit := SeriesUnit(s)
		chart.X.Label = plural(eventName(f.Trigger.Name))
		chart.Caption = cost(unit, *f.Trigger) + " (95% interval " + bounds(unit, f.Trigger.PerEvent) + ")."
	}
	chart.Title += " against " + chart.X.Label
	return []Chart{chart}
}

// forecast joins the last sample to the limit, if the finding says when they meet.
func (c *charter) forecast(s result.Series) []Chart {
	f := c.leakOf(s)
	if f == nil || f.Limit == nil || f.Verdict == result.Pass {
		return nil
	}
	limit := *f.Limit
	level := last(judgedValues(s))
	if limit.Hours <= 0 || level >= limit.Bytes {
		return nil
	}

	chart := c.samples(s)
	now := last(chart.At)
	speed := speedOf(c.result, s.Subject)
	after := func(hours float64) float64 { return now + hours*hour/speed }
	end := after(limit.Hours * pastExpected)
	band := intervalBand(
		Numbers{now, after(limit.HoursLow), end, end},
		Numbers{level, limit.Bytes, limit.Bytes, level})
	if limit.HoursHigh > 0 {
		end = min(end, after(limit.HoursHigh*pastLatest))
		band = intervalBand(
			Numbers{now, after(limit.HoursLow), after(limit.HoursHigh)},
			Numbers{level, limit.Bytes, limit.Bytes})
	}
	expected := Guide{
		Kind:  forecastLine,
		Label: "reached in " + duration(limit.Hours*hour) + textIf(speed > 1, ownTime),
		X:     Numbers{now, after(limit.Hours)},
		Y:     Numbers{level, limit.Bytes},
	}
	ceiling := Guide{
		Kind:  limitLine,
		Label: "limit, " + join(", ", SeriesUnit(s).Format(limit.Bytes), limitOrigin(limit.From)),
		X:     Numbers{chart.At[0], end},
		Y:     Numbers{limit.Bytes, limit.Bytes},
	}
	chart.Title = "Forecast to the limit"
	chart.X.Include = Numbers{end}
	chart.Y.Include = Numbers{limit.Bytes}
	chart.Guides = []Guide{expected, band, ceiling}
	return []Chart{chart}
}

// limitOrigin is empty for a limit that the user gave.
func limitOrigin(from string) string {
	return textIf(from == "cgroup" || from == "log", "from the "+from)
}
