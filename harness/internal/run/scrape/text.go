package scrape

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// textReader reads Prometheus's text format or OpenMetrics, and accepts what the Prometheus server does.
// The parser in Prometheus's client library is stricter than the server's, and the server's is too large to link.
type textReader struct {
	rest        []byte
	openMetrics bool
}

var (
	textTypes        = []string{"counter", "gauge", "histogram", "summary", "untyped"}
	openMetricsTypes = []string{
		"counter", "gauge", "histogram", "summary", "unknown", "gaugehistogram", "info", "stateset",
	}
	// Any other escape stands for itself, backslash and all.
	unescape = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n")
)

const endOfOpenMetrics = "# EOF"

// readText gives the series of each metric. Its error has the number of the line.
func readText(body []byte, openMetrics bool) (map[string][]series, error) {
	r := textReader{rest: body, openMetrics: openMetrics}
	if openMetrics {
		var ended bool
		r.rest, ended = cutEnd(body)
		if !ended {
			return nil, errors.New("it was served as OpenMetrics, and does not end with " + endOfOpenMetrics)
		}
	}
	families := map[string][]series{}
	size := len(r.rest)
	for len(r.rest) > 0 {
		start := size - len(r.rest)
		if err := r.line(families); err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(body[:start], []byte("\n")), err)
		}
	}
	return families, nil
}

// cutEnd takes off the last line of an OpenMetrics page, and reports whether it had that line.
func cutEnd(body []byte) (before []byte, found bool) {
	before, found = bytes.CutSuffix(bytes.TrimSuffix(body, []byte("\n")), []byte(endOfOpenMetrics))
	return before, found && (len(before) == 0 || before[len(before)-1] == '\n')
}

func (r *textReader) line(families map[string][]series) error {
	r.skipBlanks()
	switch {
	case r.skip("#"):
		return r.comment()
	case !r.openMetrics && r.endLine():
		return nil
	}
	name, read, err := r.series()
	if err == nil {
		families[name] = append(families[name], read)
	}
	return err
}

// comment checks a line of metadata, which is then dropped: each sample is a series of its own, as Prometheus
// stores it. So HELP and TYPE may repeat, and families may be interleaved.
func (r *textReader) comment() error {
	line := textReader{rest: r.until("\n"), openMetrics: r.openMetrics}
	r.endLine()
	var keyword string
	if line.separator() {
		keyword = string(line.until(" \t"))
	}
	isMetadata := keyword == "HELP" || keyword == "TYPE" || keyword == "UNIT" && r.openMetrics
	switch {
	case isMetadata && line.separator():
		return line.metadata(keyword)
	case r.openMetrics:
		return errors.New("OpenMetrics has no comments but HELP, TYPE, UNIT and a last EOF")
	}
	return nil
}

func (r *textReader) metadata(keyword string) error {
	name, isQuoted := r.quoted()
	if !isQuoted {
		name = r.name(true)
	}
	if name == "" || r.openMetrics && !r.at(" ") {
		return fmt.Errorf("%s needs a metric's name, and then its text", keyword)
	}
	text := string(r.rest[min(1, len(r.rest)):])
	types := textTypes
	if r.openMetrics {
		types = openMetricsTypes
	}
	switch {
	case keyword == "HELP" && !utf8.ValidString(text):
		return errors.New("the HELP text is not UTF-8")
	case keyword == "TYPE" && !slices.Contains(types, text):
		return fmt.Errorf("%.20q is not a metric type", text)
	case keyword == "UNIT" && text != "" && !strings.HasSuffix(name, "_"+text):
		return fmt.Errorf("the name %.60q does not end with its unit", name)
	}
	return nil
}

func (r *textReader) series() (name string, read series, err error) {
	name = r.name(true)
	r.skipBlanks()
	if r.skip("{") {
		read.labels, err = r.labels(&name)
	}
	switch {
	case err != nil:
		return "", read, err
	case name == "" || !utf8.ValidString(name):
		return "", read, errors.New("it does not begin with a metric's name")
	}
	if err := checkLabels(read.labels); err != nil {
		return "", read, err
	}
	read.value, err = r.value()
	if err == nil && r.openMetrics && r.skip(" # {") {
		err = r.exemplar()
	}
	if err != nil || r.endLine() {
		return name, read, err
	}
	if r.at("# {") {
		return "", read, errors.New("an exemplar needs the Content-Type application/openmetrics-text")
	}
	return "", read, errors.New("there is more after the value and its time")
}

// labels reads up to the closing brace. A quoted word that has no value is the metric's name.
func (r *textReader) labels(metric *string) ([]label, error) {
	var labels []label
	for r.skipBlanks(); !r.skip("}"); r.skipBlanks() {
		name, isQuoted := r.quoted()
		if !isQuoted {
			name = r.name(false)
		}
		r.skipBlanks()
		isMetric := isQuoted && *metric == "" && (r.at(",") || r.at("}"))
		switch {
		case isMetric:
			*metric = name
		case name == "" || !r.skip("="):
			return nil, errors.New(`a label is not of the form name="value"`)
		default:
			r.skipBlanks()
			value, isQuoted := r.quoted()
			if !isQuoted {
				return nil, fmt.Errorf("the value of label %.60q is not between quotes", name)
			}
			if !utf8.ValidString(value) {
				return nil, fmt.Errorf("the value of label %.60q is not UTF-8", name)
			}
			labels = append(labels, label{name, value})
		}
		r.skipBlanks()
		if !r.skip(",") && r.openMetrics && !r.at("}") {
			return nil, errors.New("a comma is missing between labels")
		}
	}
	return labels, nil
}

// checkLabels also sorts them.
func checkLabels(labels []label) error {
	slices.SortFunc(labels, func(a, b label) int { return strings.Compare(a.name, b.name) })
	for i, l := range labels {
		switch {
		case !utf8.ValidString(l.name):
			return fmt.Errorf("the label %.60q is not UTF-8", l.name)
		case l.name == "__name__" || i > 0 && l.name == labels[i-1].name:
			return fmt.Errorf("the label %.60q is there twice", l.name)
		}
	}
	return nil
}

func (r *textReader) exemplar() error {
	name := "exemplar" // so that it cannot have a name of its own
	if _, err := r.labels(&name); err != nil {
		return err
	}
	_, err := r.value()
	return err
}

// value reads a number, and passes over the time that may follow it.
func (r *textReader) value() (float64, error) {
	separated := r.separator()
	value, ok := r.number()
	switch {
	case !ok && r.at("\r"):
		return 0, errors.New("it ends with a carriage return")
	case !ok || r.openMetrics && !separated:
		return 0, errors.New("its value is not a number")
	case !r.skipTime():
		return 0, errors.New("what follows its value is not a time")
	}
	return value, nil
}

// number reads a word that ends at a blank or with the line.
func (r *textReader) number() (value float64, ok bool) {
	word := r.until(" \t\r\n")
	value, err := strconv.ParseFloat(string(word), 64)
	// Go would also take hexadecimal numbers, and digits in groups.
	return value, err == nil && !bytes.ContainsAny(word, "pP_") && !r.at("\r")
}

// skipTime reports false for a time that is there and is wrong. The text format has
// whole milliseconds, and OpenMetrics any number of seconds.
func (r *textReader) skipTime() bool {
	if r.openMetrics {
		if r.at(" # {") || !r.skip(" ") {
			return true
		}
		seconds, ok := r.number()
		return ok && !math.IsNaN(seconds) && !math.IsInf(seconds, 0)
	}
	r.skipBlanks()
	if len(r.rest) == 0 || r.at("\n") || r.at("# {") {
		return true
	}
	_, err := strconv.ParseUint(string(r.until(" \t\n")), 10, 63)
	r.skipBlanks()
	return err == nil
}

// name reads a name that has no quotes. Only a metric's may have colons.
func (r *textReader) name(ofMetric bool) string {
	length := 0
	for _, c := range r.rest {
		isLetter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || c == ':' && ofMetric
		isLaterDigit := c >= '0' && c <= '9' && length > 0
		if !isLetter && !isLaterDigit {
			break
		}
		length++
	}
	return string(r.take(length))
}

// quoted reads text between quotes. In the text format that may span lines.
func (r *textReader) quoted() (text string, found bool) {
	if !r.at(`"`) {
		return "", false
	}
	escaped := false
	for i := 1; i < len(r.rest); i++ {
		switch c := r.rest[i]; {
		case c == '\n' && (r.openMetrics || escaped):
			return "", false
		case c == '"' && !escaped:
			text = string(r.take(i + 1)[1:i])
			if strings.Contains(text, `\`) {
				text = unescape.Replace(text)
			}
			return text, true
		default:
			escaped = c == '\\' && !escaped
		}
	}
	return "", false
}

func (r *textReader) take(length int) []byte {
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}

// until takes all before the first of some characters, or else all that is left.
func (r *textReader) until(characters string) []byte {
	length := bytes.IndexAny(r.rest, characters)
	if length < 0 {
		length = len(r.rest)
	}
	return r.take(length)
}

func (r *textReader) at(text string) bool { return bytes.HasPrefix(r.rest, []byte(text)) }

// skip passes over the text if it comes next, and reports whether it did.
func (r *textReader) skip(text string) (found bool) {
	r.rest, found = bytes.CutPrefix(r.rest, []byte(text))
	return found
}

// skipBlanks does nothing in OpenMetrics, which allows no blank that it does not need.
func (r *textReader) skipBlanks() {
	if !r.openMetrics {
		r.rest = bytes.TrimLeft(r.rest, " \t")
	}
}

// separator passes over the space between two words, and reports whether there was any.
func (r *textReader) separator() bool {
	if r.openMetrics {
		return r.skip(" ")
	}
	before := len(r.rest)
	r.skipBlanks()
	return len(r.rest) < before
}

func (r *textReader) endLine() bool { return r.skip("\n") || len(r.rest) == 0 }
