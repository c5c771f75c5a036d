package prometheus

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// points are the samples of a series in order of time. They are kept as runs at an even pace,
// which takes half of the memory that a time for each would.
type points []run

type run struct {
	// first and step are in seconds. The step is zero until there are two values.
	first, step float64
	values      []float64
}

func (r run) at(i int) float64 { return r.first + float64(i)*r.step }

var errNotSamples = errors.New(`its values are not samples such as [1700000000, "123"]`)

// UnmarshalJSON reads [[seconds, "value"], …]. It is written out, since most of a fetch's time is spent here.
func (p *points) UnmarshalJSON(data []byte) error {
	values := make([]float64, 0, bytes.Count(data, []byte("]")))
	data = bytes.TrimPrefix(data, []byte("["))
	for {
		start := bytes.IndexByte(data, '[')
		if start < 0 {
			return nil
		}
		seconds, rest, timeErr := cutNumber(data[start+1:], ',')
		value, rest, valueErr := cutNumber(rest, ']')
		if timeErr != nil || valueErr != nil || math.IsNaN(seconds) {
			return errNotSamples
		}
		data = rest
		values = append(values, value)
		p.extend(seconds, values)
	}
}

// extend adds the last of the values, which are all that were read so far. The runs share their memory.
func (p *points) extend(seconds float64, values []float64) {
	if len(*p) > 0 {
		last := &(*p)[len(*p)-1]
		length := len(last.values)
		if length == 1 {
			last.step = seconds - last.first
		}
		if last.at(length) == seconds {
			last.values = values[len(values)-length-1:]
			return
		}
	}
	*p = append(*p, run{first: seconds, values: values[len(values)-1:]})
}

// cutNumber reads a number, which may be in quotes, and gives what follows the character that ends it.
// Nearly all are whole, and those are read faster here.
func cutNumber(text []byte, end byte) (number float64, rest []byte, err error) {
	const exactDigits = 15
	at := 0
	if len(text) > 0 && text[0] == '"' {
		at++
	}
	first := at
	var whole int64
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		whole = 10*whole + int64(text[at]-'0')
	}
	digits := at - first
	if at < len(text) && text[at] == '"' {
		at++
	}
	if digits > 0 && digits <= exactDigits && at < len(text) && text[at] == end {
		return float64(whole), text[at+1:], nil
	}
	text, rest, _ = bytes.Cut(text, []byte{end})
	number, err = strconv.ParseFloat(string(bytes.Trim(text, "\" \t\r\n")), 64)
	return number, rest, err
}

func (p points) first() float64 { return p[0].first }

func (p points) last() float64 {
	final := p[len(p)-1]
	return final.at(len(final.values) - 1)
}

func (p points) count() (count int) {
	for _, r := range p {
		count += len(r.values)
	}
	return count
}

func (p points) samples() []formats.Sample {
	all := make([]formats.Sample, 0, p.count())
	for _, r := range p {
		for i, value := range r.values {
			all = append(all, formats.Sample{Seconds: r.at(i), Value: value})
		}
	}
	return all
}

// peak is the highest value, or zero.
func (p points) peak() (peak float64) {
	for _, r := range p {
		for _, value := range r.values {
			if value > peak {
				peak = value
			}
		}
	}
	return peak
}
