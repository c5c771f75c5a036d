package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// prometheus is the JSON that Prometheus's query and query_range answer with: one
// answer, or several in a row as a loop saves them.
var prometheus = format{name: prometheusConventions.Format, match: matchPrometheus, read: readPrometheus}

// maxPrometheusBytes is lower than the limit on other logs, since the JSON is held whole.
const maxPrometheusBytes = 128 * catalog.MiB

var (
	// jsonStart finds JSON at the start of a line, which may be below the prompt that asked for it.
	jsonStart     = text.Regexp(`(?m)(^|\r)[ \t]*(\{\s*"|\[\s*\{)`)
	prometheusKey = text.Regexp(`"(resultType|errorType)"\s*:|"metric"\s*:\s*\{|"values"\s*:\s*\[\s*\[`)
)

func matchPrometheus(head []byte) bool {
	span := jsonStart().FindIndex(head)
	return span != nil && prometheusKey().Match(head[span[0]:])
}

// An answer is the whole of a reply or, after jq, any level of it.
type answer struct {
	Error  string        `json:"error"`
	Data   *answer       `json:"data"`
	Result []answer      `json:"result"`
	Metric column.Labels `json:"metric"`
	Values []Sample      `json:"values"`
	Value  *Sample       `json:"value"`
}

// UnmarshalJSON reads [seconds, "value"].
func (s *Sample) UnmarshalJSON(data []byte) error {
	const padding = "\" \t\r\n"
	seconds, value, _ := strings.Cut(strings.Trim(string(data), "[]"), ",")
	value = strings.Trim(value, padding)
	if numbers.IsMissing(value) {
		value = "NaN"
	}
	var secondsErr, valueErr error
	s.Seconds, secondsErr = strconv.ParseFloat(strings.Trim(seconds, padding), 64)
	s.Value, valueErr = strconv.ParseFloat(value, 64)
	if secondsErr != nil || valueErr != nil {
		return fmt.Errorf(`%s is not a sample such as [1700000000, "123"]`, text.Quote(string(data)))
	}
	return nil
}

// answerReader gathers the series of some answers.
type answerReader struct {
	// line is where the current answer starts.
	line    int
	metrics []Metric
	// places has the index in metrics of each set of labels.
	places map[string]int
}

func readPrometheus(in *text.Input, c *samples.Collector) error {
	start := 0
	if span := jsonStart().FindIndex(in.Head()); span != nil {
		start = span[0]
	}
	data, err := io.ReadAll(text.Limit(in, maxPrometheusBytes))
	if err != nil {
		return err
	}
	r := answerReader{line: 1, places: map[string]int{}}
	for {
		r.line += countLines(data[:start])
		data = data[start:]
		a, length, err := r.decode(data)
		if err != nil {
			return err
		}
		r.add(a)
		next := jsonStart().FindIndex(data[length:])
		if next == nil {
			return ReadMetrics(r.metrics, c)
		}
		start = length + next[0]
	}
}

func countLines(data []byte) int {
	return bytes.Count(data, []byte("\n"))
}

// decode returns the answer that the data starts with, and its length in bytes.
func (r *answerReader) decode(data []byte) (a answer, length int, err error) {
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

// add takes the series at every level of an answer. One that an earlier answer had goes on.
func (r *answerReader) add(a answer) {
	if a.Data != nil {
		r.add(*a.Data)
	}
	for _, result := range a.Result {
		r.add(result)
	}
	if a.Value != nil {
		a.Values = append(a.Values, *a.Value)
	}
	if len(a.Values) == 0 {
		return
	}
	key := a.Metric.Key()
	if place, seen := r.places[key]; seen {
		r.metrics[place].Samples = append(r.metrics[place].Samples, a.Values...)
		return
	}
	r.places[key] = len(r.metrics)
	r.metrics = append(r.metrics, Metric{Labels: a.Metric, Samples: a.Values, line: r.line})
}
