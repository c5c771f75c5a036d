package formats

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

var prometheusConventions = samples.Conventions{Format: "prometheus", NeverGroups: true, SkipsUnitless: true}

// ErrNothingToJudge is wrapped by the error about metrics of which none is memory or a count that is judged.
var ErrNothingToJudge = errors.New("no series to read")

// Metric is one series of Prometheus, from a server or from a saved answer.
type Metric struct {
	Labels  column.Labels
	Samples []Sample
	// Subject, if set, names the series in place of its labels.
	Subject string
	// line is where its first answer starts in a file, or zero.
	line int
}

// Sample is a value at a time in seconds since 1970. The value is NaN when there is none.
type Sample struct {
	Seconds float64
	Value   float64
}

func (s *Sample) usable() bool {
	return s.Value >= 0 && s.Value < numbers.Largest // which NaN is not
}

type metricReader struct {
	*samples.Collector
	// line is that of the current metric.
	line   int
	tracks []*samples.Track
	// ignored names the metrics that were not read.
	ignored []string
	// totals names those that may be running totals.
	totals []string
	// unusable counts the samples of the series that have no usable one.
	unusable int
	// limits is in bytes, by subjectKey.
	limits map[string]float64
}

// ReadMetrics takes each metric for what its name says: a series to judge, a limit, a running total, or none.
// It changes their samples.
func ReadMetrics(metrics []Metric, c *samples.Collector) error {
	cutStaleContainers(metrics)
	r := metricReader{Collector: c, limits: map[string]float64{}}
	for _, m := range metrics {
		if err := r.read(m); err != nil {
			return err
		}
	}
	return r.finish()
}

// cutStaleContainers ends each container's series where that of its successor begins. A pod runs one
// container of a name at a time, but cAdvisor's series linger for five minutes, as their samples carry times.
func cutStaleContainers(metrics []Metric) {
	lives := map[string][]*Metric{}
	for i, m := range metrics {
		if m.Labels.NamesContainerLife() && len(m.Samples) > 0 {
			col, _ := m.Labels.Describe()
			key := seriesKey(col, "")
			lives[key] = append(lives[key], &metrics[i])
		}
	}
	first := func(m *Metric) float64 { return m.Samples[0].Seconds }
	last := func(m *Metric) float64 { return m.Samples[len(m.Samples)-1].Seconds }
	for _, same := range lives {
		slices.SortStableFunc(same, func(a, b *Metric) int {
			return cmp.Or(cmp.Compare(first(a), first(b)), cmp.Compare(last(a), last(b)))
		})
		for i, m := range same[:len(same)-1] {
			replaced := first(same[i+1])
			m.Samples = slices.DeleteFunc(m.Samples, func(s Sample) bool { return s.Seconds >= replaced })
		}
	}
}

// read takes one series.
func (r *metricReader) read(m Metric) error {
	r.line = cmp.Or(m.line, text.NoLine)
	all := len(m.Samples)
	values := slices.DeleteFunc(m.Samples, func(s Sample) bool { return !s.usable() })
	if len(values) == 0 {
		r.unusable += all
		return nil
	}
	name := m.Labels.MetricName()
	col, id := m.Labels.Describe()
	r.Headers.All = append(r.Headers.All, col.Header)
	if col.Role == column.Limit && col.Unit.Known() && col.Metric == catalog.Memory {
		r.limits[subjectKey(col.Subject, col.Labels)] = values[len(values)-1].Value * col.Unit.Bytes()
	}
	if chosen := r.Options.ValueColumns; len(chosen) > 0 {
		col.Role = column.Ignored
		if slices.ContainsFunc(chosen, func(header string) bool { return strings.EqualFold(header, col.Header) }) {
			col.Choose(column.Value)
		}
	}
	if r.findTotal(&col, name) {
		return r.addTotals(col, id, values)
	}
	if col.Role != column.Value {
		r.ignored = append(r.ignored, m.Labels.Qualify(col.Header))
		return nil
	}
	if name == "" && !col.Unit.Known() && r.Options.Unit == "" && areWholePages(values) {
		col.Unit = numbers.Bytes
		r.Notes.Add("series with no metric name were taken for bytes of memory, " +
			"since every value is a whole number of pages; --unit overrides that")
	}
	t := r.trackFor(col, id, cmp.Or(m.Subject, m.Labels[r.Options.NameColumn]))
	for range all - len(values) {
		t.AddGap(false)
	}
	return r.addValues(t, values)
}

func subjectKey(subject string, labels []string) string {
	return strings.Join(append([]string{subject}, labels...), "\x00")
}

func seriesKey(col column.Column, id string) string {
	return col.Header + "\x00" + subjectKey(col.Subject, col.Labels) + "\x00" + id
}

// areWholePages reports whether the values can hardly be anything but bytes of memory.
func areWholePages(values []Sample) bool {
	const page = 4 * catalog.KiB
	return !slices.ContainsFunc(values, func(v Sample) bool {
		return v.Value < catalog.MiB || math.Mod(v.Value, page) != 0
	})
}

// trackFor returns the track of a series, which may have been opened under labels that no longer tell them apart.
func (r *metricReader) trackFor(col column.Column, id, chosenName string) *samples.Track {
	key := []byte(seriesKey(col, id))
	if t := r.Track(key); t != nil {
		return t
	}
	t := &samples.Track{
		Name:        cmp.Or(chosenName, col.Subject),
		ID:          id,
		Labels:      col.Labels,
		Column:      &column.Column{Header: col.Header, Key: col.Header, Unit: col.Unit, Identity: col.Identity},
		Conventions: &prometheusConventions,
	}
	t.Column.Measure(col.Metric, col.Rank)
	r.Open(key, t, r.line)
	r.tracks = append(r.tracks, t)
	return t
}

func (r *metricReader) addValues(t *samples.Track, values []Sample) error {
	t.Reserve(len(values))
	r.Timeline.Reserve(len(values))
	mayLackUnit := t.Column.InBytes() && !t.Column.Unit.Known() && r.Options.Unit == ""
	for _, v := range values {
		moment, err := r.addMoment(v, t.Name)
		if err != nil {
			return err
		}
		reading := samples.Reading{Moment: moment, Line: r.line}
		reading.Used.Value = v.Value
		if v.Value == math.Trunc(v.Value) {
			reading.Used.LastDigit = 1
		}
		if mayLackUnit {
			reading.Text = strconv.FormatFloat(v.Value, 'f', -1, 64) // the error about that quotes it
		}
		r.Add(t, &reading)
	}
	return r.Err()
}

func (r *metricReader) addMoment(v Sample, series string) (int, error) {
	stamp, ok := times.FromEpoch(v.Seconds)
	if !ok {
		return 0, text.LineError(r.line,
			"the time %g of %s is not in seconds since 1970", v.Seconds, text.Quote(series))
	}
	return r.Timeline.Add(stamp, r.line, times.FromRow), nil
}

// findTotal reports whether a metric may be a running total, and says what it counts.
func (r *metricReader) findTotal(col *column.Column, name string) bool {
	asked := r.Options.Triggers
	i := slices.IndexFunc(asked, col.IsCalled)
	if i < 0 && (len(asked) > 0 || col.Role == column.Value) {
		return false
	}
	col.Events = column.ReadMetricEvents(name)
	if i >= 0 {
		col.Ask(asked[i])
	}
	return col.Events.Certainty != column.NotEvents
}

func (r *metricReader) addTotals(col column.Column, id string, values []Sample) error {
	r.totals = append(r.totals, col.Header)
	col.Key = seriesKey(col, id)
	counter := r.Counter("", &col)
	for _, v := range values {
		moment, err := r.addMoment(v, col.Header)
		if err != nil {
			return err
		}
		r.AddTotal(counter, moment, "", v.Value)
	}
	return nil
}

// finish gives the series their limits, and says which metrics were not read.
func (r *metricReader) finish() error {
	if len(r.tracks) == 0 {
		r.ignored = append(r.ignored, r.totals...)
	}
	ignored := text.QuoteList(text.Distinct(r.ignored))
	switch {
	case len(r.tracks) == 0 && ignored == "" && r.unusable > 0:
		return errors.New("the answer of Prometheus holds no samples but NaN, infinite or negative ones")
	case len(r.tracks) == 0 && ignored == "":
		return errors.New("the answer of Prometheus holds no samples")
	case len(r.tracks) == 0:
		return fmt.Errorf("%w among %s: they must be memory, descriptors, threads, children or series, "+
			"or be named with --column", ErrNothingToJudge, ignored)
	case ignored != "" && len(r.Options.ValueColumns) == 0:
		r.Notes.Add("left out as neither memory in use nor a count that is judged: %s; --column reads them", ignored)
	}
	for _, t := range r.tracks {
		if t.Column.Metric == catalog.Memory {
			t.SetLimit(r.limits[subjectKey(t.Name, t.Labels)])
		}
	}
	return nil
}
