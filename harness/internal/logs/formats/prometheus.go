package formats

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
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

// prometheus is the JSON that Prometheus's query and query_range answer with: one
// answer, or several in a row as a loop saves them.
var prometheus = format{name: prometheusConventions.Format, match: matchPrometheus, read: readPrometheus}

var prometheusConventions = samples.Conventions{Format: "prometheus", NeverGroups: true, SkipsUnitless: true}

// maxPrometheusBytes is lower than the limit on other logs, since the JSON is held whole.
const maxPrometheusBytes = 128 * catalog.MiB

var (
	// jsonStart finds JSON at the start of a line, which may be below the prompt that asked for it.
	jsonStart     = regexp.MustCompile(`(?m)(^|\r)[ \t]*(\{\s*"|\[\s*\{)`)
	prometheusKey = regexp.MustCompile(`"(resultType|errorType)"\s*:|"metric"\s*:\s*\{|"values"\s*:\s*\[\s*\[`)
)

func matchPrometheus(head []byte) bool {
	span := jsonStart.FindIndex(head)
	return span != nil && prometheusKey.Match(head[span[0]:])
}

// An answer is the whole of a reply or, after jq, any level of it.
type answer struct {
	Error  string        `json:"error"`
	Data   *answer       `json:"data"`
	Result []answer      `json:"result"`
	Metric column.Labels `json:"metric"`
	Values []timedValue  `json:"values"`
	Value  *timedValue   `json:"value"`
}

// A timedValue is [seconds, "value"]. The value is NaN when there is none.
type timedValue struct {
	seconds float64
	value   float64
}

func (v *timedValue) UnmarshalJSON(data []byte) error {
	const padding = "\" \t\r\n"
	seconds, value, _ := strings.Cut(strings.Trim(string(data), "[]"), ",")
	value = strings.Trim(value, padding)
	if numbers.IsMissing(value) {
		value = "NaN"
	}
	var secondsErr, valueErr error
	v.seconds, secondsErr = strconv.ParseFloat(strings.Trim(seconds, padding), 64)
	v.value, valueErr = strconv.ParseFloat(value, 64)
	if secondsErr != nil || valueErr != nil {
		return fmt.Errorf(`%s is not a sample such as [1700000000, "123"]`, text.Quote(string(data)))
	}
	return nil
}

func (v *timedValue) usable() bool {
	return v.value >= 0 && v.value < numbers.Largest // which NaN is not
}

type prometheusReader struct {
	*samples.Collector
	// line is where the current answer starts.
	line   int
	tracks []*samples.Track
	// ignored names the metrics that were not read.
	ignored []string
	// totals names those that may be running totals.
	totals []string
	// limits is in bytes, by subjectKey.
	limits map[string]float64
}

func readPrometheus(in *text.Input, c *samples.Collector) error {
	start := 0
	if span := jsonStart.FindIndex(in.Head()); span != nil {
		start = span[0]
	}
	data, err := io.ReadAll(text.Limit(in, maxPrometheusBytes))
	if err != nil {
		return err
	}
	r := prometheusReader{Collector: c, line: 1, limits: map[string]float64{}}
	for {
		r.line += countLines(data[:start])
		data = data[start:]
		a, length, err := r.decode(data)
		if err != nil {
			return err
		}
		if err := r.readAnswer(a); err != nil {
			return err
		}
		next := jsonStart.FindIndex(data[length:])
		if next == nil {
			return r.finish()
		}
		start = length + next[0]
	}
}

func countLines(data []byte) int {
	return bytes.Count(data, []byte("\n"))
}

// decode returns the answer that the data starts with, and its length in bytes.
func (r *prometheusReader) decode(data []byte) (a answer, length int, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		err = decoder.Decode(&a.Result)
	} else {
		err = decoder.Decode(&a)
	}
	if err != nil {
		offset := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = min(int(syntax.Offset), len(data))
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			offset = len(data)
			err = errors.New("it is cut short")
		}
		return a, 0, text.LineError(r.line+countLines(data[:offset]),
			"cannot read the JSON as an answer of Prometheus's query_range: %v", err)
	}
	if a.Error != "" {
		return a, 0, text.LineError(r.line, "Prometheus answered with an error: %s", text.Quote(a.Error))
	}
	return a, int(decoder.InputOffset()), nil
}

// readAnswer reads the series at every level of an answer.
func (r *prometheusReader) readAnswer(a answer) error {
	if a.Data != nil {
		if err := r.readAnswer(*a.Data); err != nil {
			return err
		}
	}
	for _, result := range a.Result {
		if err := r.readAnswer(result); err != nil {
			return err
		}
	}
	if a.Value != nil {
		a.Values = append(a.Values, *a.Value)
	}
	all := len(a.Values)
	values := slices.DeleteFunc(a.Values, func(v timedValue) bool { return !v.usable() })
	if len(values) == 0 {
		return nil
	}
	return r.readSeries(a.Metric, values, all-len(values))
}

// readSeries takes the usable values, and the number of others.
func (r *prometheusReader) readSeries(labels column.Labels, values []timedValue, gaps int) error {
	name := labels.CutMetricName()
	identity := labels.Identity()
	id := cutIdentity(labels)
	col := column.DescribeMetric(name, labels)
	col.Identity = identity
	r.Headers.All = append(r.Headers.All, col.Header)
	if col.Role == column.Limit && col.Unit.Known() && col.Metric == catalog.Memory {
		r.limits[subjectKey(col.Subject, col.Labels)] = values[len(values)-1].value * col.Unit.Bytes()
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
		r.ignored = append(r.ignored, labels.Qualify(col.Header))
		return nil
	}
	if name == "" && !col.Unit.Known() && r.Options.Unit == "" && areWholePages(values) {
		col.Unit = numbers.Bytes
		r.Notes.Add("series with no metric name were taken for bytes of memory, " +
			"since every value is a whole number of pages; --unit overrides that")
	}
	t := r.trackFor(col, id, labels[r.Options.NameColumn])
	for range gaps {
		t.AddGap(false)
	}
	return r.addValues(t, values)
}

// cutIdentity removes the labels that change when a process or container restarts,
// and returns the one that identifies it.
func cutIdentity(labels column.Labels) string {
	id := ""
	// cAdvisor's name and id both hold the container's ID.
	if labels["id"] != "" && labels["container"] != "" && labels["pod"] != "" {
		id = "id=" + labels["id"]
		delete(labels, "id")
		delete(labels, "name")
		delete(labels, "image")
	}
	if labels["pid"] != "" {
		id = column.PIDPrefix + labels["pid"]
		delete(labels, "pid")
	}
	return id
}

func subjectKey(subject string, labels []string) string {
	return strings.Join(append([]string{subject}, labels...), "\x00")
}

func seriesKey(col column.Column, id string) string {
	return col.Header + "\x00" + subjectKey(col.Subject, col.Labels) + "\x00" + id
}

// areWholePages reports whether the values can hardly be anything but bytes of memory.
func areWholePages(values []timedValue) bool {
	const page = 4 * catalog.KiB
	return !slices.ContainsFunc(values, func(v timedValue) bool {
		return v.value < catalog.MiB || math.Mod(v.value, page) != 0
	})
}

// trackFor returns the track of a series, which an earlier answer may have opened.
func (r *prometheusReader) trackFor(col column.Column, id, chosenName string) *samples.Track {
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

func (r *prometheusReader) addValues(t *samples.Track, values []timedValue) error {
	mayLackUnit := t.Column.InBytes() && !t.Column.Unit.Known() && r.Options.Unit == ""
	for _, v := range values {
		moment, err := r.addMoment(v, t.Name)
		if err != nil {
			return err
		}
		reading := samples.Reading{Moment: moment, Line: r.line}
		reading.Used.Value = v.value
		if v.value == math.Trunc(v.value) {
			reading.Used.LastDigit = 1
		}
		if mayLackUnit {
			reading.Text = strconv.FormatFloat(v.value, 'f', -1, 64) // the error about that quotes it
		}
		r.Add(t, &reading)
	}
	return r.Err()
}

func (r *prometheusReader) addMoment(v timedValue, series string) (int, error) {
	stamp, ok := times.FromEpoch(v.seconds)
	if !ok {
		return 0, text.LineError(r.line,
			"the time %g of %s is not in seconds since 1970", v.seconds, text.Quote(series))
	}
	return r.Timeline.Add(stamp, r.line, times.FromRow), nil
}

// findTotal reports whether a metric may be a running total, and says what it counts.
func (r *prometheusReader) findTotal(col *column.Column, name string) bool {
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

func (r *prometheusReader) addTotals(col column.Column, id string, values []timedValue) error {
	r.totals = append(r.totals, col.Header)
	col.Key = seriesKey(col, id)
	counter := r.Counter("", &col)
	for _, v := range values {
		moment, err := r.addMoment(v, col.Header)
		if err != nil {
			return err
		}
		r.AddTotal(counter, moment, "", v.value)
	}
	return nil
}

// finish gives the series their limits, and says which metrics were not read.
func (r *prometheusReader) finish() error {
	if len(r.tracks) == 0 {
		r.ignored = append(r.ignored, r.totals...)
	}
	ignored := text.QuoteList(text.Distinct(r.ignored))
	switch {
	case len(r.tracks) == 0 && ignored == "":
		return text.LineError(r.line, "the answer of Prometheus holds no samples")
	case len(r.tracks) == 0:
		return text.LineError(r.line, "no series to read among %s: "+
			"they must be memory, descriptors, threads, children or series, or be named with --column", ignored)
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
