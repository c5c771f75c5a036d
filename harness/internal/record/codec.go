package record

import (
	"encoding/json"

	fastjson "github.com/goccy/go-json"
)

// decodeRow reads one line of a segment. Rows are written by encoding/json, which
// defines the format. They are read by a library that is about five times as
// fast, because decoding is most of the work of judging a long run.
func decodeRow(line []byte) (Row, error) {
	var row Row
	if hasTooManyValues(line) {
		return row, errTooManyValues
	}
	if fastjson.UnmarshalOf(line, &row) == nil {
		return row, nil
	}
	// The error becomes part of a result, so it is worded by encoding/json.
	// It gets a variable of its own, which keeps row off the heap.
	var again Row
	err := json.Unmarshal(line, &again)
	return again, err
}
