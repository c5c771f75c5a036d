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
	if fastjson.Unmarshal(line, &row) == nil {
		return row, nil
	}
	// The error becomes part of a result, so it is worded by encoding/json.
	row = Row{}
	err := json.Unmarshal(line, &row)
	return row, err
}
