package logs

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
)

var (
	jsonStart = regexp.MustCompile(`(?m)(^|\r)[ \t]*(\{\s*"|\[\s*\{)`)
	answerKey = regexp.MustCompile(`"(resultType|errorType)"\s*:|"metric"\s*:\s*\{|"values"\s*:\s*\[\s*\[`)
)

// findPrometheus returns where an answer of Prometheus starts, which may be
// below the prompt that asked for it.
func findPrometheus(head []byte, forced format) (int, bool) {
	span := jsonStart.FindIndex(head)
	if span == nil {
		return 0, forced == formatPrometheus
	}
	return span[0], forced == formatPrometheus || forced == "" && answerKey.Match(head[span[0]:])
}

// An answer is the whole of a reply or, after jq, any level of it.
type answer struct {
	Error  string       `json:"error"`
	Data   *answer      `json:"data"`
	Result []answer     `json:"result"`
	Metric labelSet     `json:"metric"`
	Values []timedValue `json:"values"`
	Value  *timedValue  `json:"value"`
}

// A timedValue is [seconds, "value"]. The value is NaN when there is none.
type timedValue struct{ seconds, value float64 }

func (v *timedValue) UnmarshalJSON(data []byte) error {
	first, second, _ := strings.Cut(strings.Trim(string(data), "[]"), ",")
	const padding = "\" \t\r\n"
	var err error
	if v.seconds, err = strconv.ParseFloat(strings.Trim(first, padding), 64); err == nil {
		if second = strings.Trim(second, padding); isMissing(second) {
			second = "NaN"
		}
		v.value, err = strconv.ParseFloat(second, 64)
	}
	if err != nil {
		return fmt.Errorf(`%s is not a sample such as [1700000000, "123"]`, excerpt(string(data)))
	}
	return nil
}

// readPrometheus reads one answer, or several in a row as a loop saves them.
func (c *collector) readPrometheus(in io.Reader, start int) error {
	data, err := io.ReadAll(&cappedReader{r: in, limit: maxJSONBytes})
	if err != nil {
		return err
	}
	p := promReader{collector: c, line: 1}
	for counted := 0; ; {
		p.line += bytes.Count(data[counted:start], []byte("\n"))
		counted = start
		length, err := p.readAnswer(data[start:])
		if err != nil {
			return err
		}
		next := jsonStart.FindIndex(data[start+length:])
		if next == nil {
			return p.verdict()
		}
		start += length + next[0]
	}
}

type promReader struct {
	*collector
	line    int // where the answer in hand starts
	ignored []string
	limits  map[string]float64 // by subject
}

func (p *promReader) readAnswer(data []byte) (length int, err error) {
	var a answer
	decoder := json.NewDecoder(bytes.NewReader(data))
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		err = decoder.Decode(&a.Result)
	} else {
		err = decoder.Decode(&a)
	}
	if err != nil {
		offset := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = int(syntax.Offset)
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			offset, err = len(data), errors.New("it is cut short")
		}
		return 0, lineError(p.line+bytes.Count(data[:min(offset, len(data))], []byte("\n")), "cannot read the JSON as an answer of Prometheus's query_range: %v", err)
	}
	if a.Error != "" {
		return 0, lineError(p.line, "Prometheus answered with an error: %s", excerpt(a.Error))
	}
	p.walk(a)
	return int(decoder.InputOffset()), p.err
}

func (p *promReader) walk(a answer) {
	if a.Data != nil {
		p.walk(*a.Data)
	}
	for _, result := range a.Result {
		p.walk(result)
	}
	if a.Value != nil {
		a.Values = append(a.Values, *a.Value)
	}
	values := slices.DeleteFunc(a.Values, func(v timedValue) bool { return !(v.value >= 0 && v.value < 1e19) })
	if len(values) > 0 && p.err == nil {
		p.readSeries(a.Metric, values)
	}
}

func (p *promReader) readSeries(labels labelSet, values []timedValue) {
	name := labels["__name__"]
	delete(labels, "__name__")
	id := labels.cutIdentity()
	col := describeMetric(name, labels)
	subject := strings.Join(append([]string{col.subject}, col.labels...), "\x00")
	if col.role == roleLimit && col.unit.known() && col.metric == metricMemory {
		if p.limits == nil {
			p.limits = map[string]float64{}
		}
		p.limits[subject] = values[len(values)-1].value * col.unit.bytes()
	}
	if len(p.opts.ValueColumns) > 0 {
		if col.role = roleNone; slices.ContainsFunc(p.opts.ValueColumns, func(s string) bool { return strings.EqualFold(s, col.header) }) {
			col.choose(formatPrometheus)
		}
	}
	if col.role != roleValue {
		p.ignored = append(p.ignored, strings.TrimSpace(col.header+" "+labels["memtype"]))
		return
	}
	if name == "" && !col.unit.known() && !p.unit.known() && wholePages(values) {
		col.unit = plainBytes
		p.notes.add("series with no metric name were taken for bytes of memory, since every value is a whole number of pages; --unit overrides that")
	}
	col.key = col.header
	key := col.key + "\x00" + subject + "\x00" + id
	t := p.byKey[key]
	if t == nil {
		t = &track{name: cmp.Or(labels[p.opts.NameColumn], col.subject), id: id, labels: col.labels, col: &col, format: formatPrometheus}
		col.subject, col.labels = "", nil
		p.open(key, t, p.line)
	}
	for _, v := range values {
		s, ok := epochStamp(v.seconds)
		if !ok {
			p.err = lineError(p.line, "the time %g of %s is not in seconds since 1970", v.seconds, excerpt(t.name))
			return
		}
		text := ""
		if t.bare == 0 && !t.col.unit.known() {
			text = strconv.FormatFloat(v.value, 'f', -1, 64)
		}
		digit := 1.0
		if v.value != math.Trunc(v.value) {
			digit = 0
		}
		p.add(t, sample{tick: int32(p.timeline.add(s, p.line, fromRow))}, reading{text: text, used: size{number: number{value: v.value, digit: digit}}}, p.line)
	}
}

// wholePages is true of values that can hardly be anything but bytes of memory.
func wholePages(values []timedValue) bool {
	const page, least = 4096, 1 << 20
	return !slices.ContainsFunc(values, func(v timedValue) bool { return v.value < least || math.Mod(v.value, page) != 0 })
}

func (p *promReader) verdict() error {
	ignored := excerpts(distinct(p.ignored))
	switch {
	case len(p.tracks) == 0 && ignored == "":
		return lineError(p.line, "the answer of Prometheus holds no samples")
	case len(p.tracks) == 0:
		return lineError(p.line, "no series to read among %s: they must be memory, descriptors, threads, children or series, or be named with --column", ignored)
	case ignored != "" && len(p.opts.ValueColumns) == 0:
		p.notes.add("left out as neither memory in use nor a count that is judged: %s; --column reads them", ignored)
	}
	for _, t := range p.tracks {
		if t.col.metric == metricMemory {
			t.limit.value = p.limits[strings.Join(append([]string{t.name}, t.labels...), "\x00")]
		}
	}
	return nil
}
