package prometheus

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// answer is the body of a reply to query or query_range.
type answer struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	Data      struct {
		Result []answerSeries `json:"result"`
	} `json:"data"`
}

// answerSeries has Values from query_range, or a Value from query.
type answerSeries struct {
	Labels column.Labels  `json:"metric"`
	Values points         `json:"values"`
	Value  formats.Sample `json:"value"`
	// Cut is the place, from 1, of the values that readBody took out of the JSON.
	Cut int `json:"cut"`
}

// body is what a server sent, with the values of its series already read.
type body struct {
	text []byte
	cut  []points
}

// readBody reads each series' values as they arrive, and keeps only the JSON around them. They are nearly all of
// an answer, and holding it for a JSON decoder would cost more than the server spends on making it.
// Values that are laid out in any other way than Prometheus's are left to the decoder.
func readBody(from io.Reader) (b body, err error) {
	const longestValues = 512 << 10 // of mostSteps points
	reader := bufio.NewReaderSize(from, longestValues)
	for {
		piece, err := reader.ReadSlice('}')
		list, isValues := bytes.CutPrefix(piece, []byte(`,"values":`))
		var values points
		if isValues && bytes.HasSuffix(list, []byte("]]}")) && values.UnmarshalJSON(list) == nil {
			b.cut = append(b.cut, values)
			b.text = fmt.Appendf(b.text, `,"cut":%d}`, len(b.cut))
		} else {
			b.text = append(b.text, piece...)
		}
		if errors.Is(err, io.EOF) {
			return b, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return b, err
		}
	}
}

func (b body) parse() (a answer, err error) {
	err = json.Unmarshal(b.text, &a)
	for i, s := range a.Data.Result {
		if s.Cut > 0 && s.Cut <= len(b.cut) {
			a.Data.Result[i].Values = b.cut[s.Cut-1]
		}
	}
	return a, err
}

// overLimit matches Prometheus's errors about --query.max-samples, and about its most points in a series.
var overLimit = regexp.MustCompile(`too many samples|maximum resolution`)

func (a answer) askedTooMuch() bool {
	return a.ErrorType == "timeout" || overLimit.MatchString(a.Error)
}
