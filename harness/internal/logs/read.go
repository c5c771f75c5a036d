package logs

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
)

// Formats lists the names that Options.Format takes.
func Formats() []string { return []string{"table"} }

// Validate reports the first option that has an illegal value.
func (o Options) Validate() error {
	if o.Interval < 0 {
		return errors.New("--interval must be positive")
	}
	return nil
}

// Read reads one log.
func Read(r io.Reader, opts Options) (*Log, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(r).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 || len(rows[0]) != 2 || rows[0][1] != "rss_bytes" {
		return nil, errors.New("found no timestamp,rss_bytes table")
	}
	s := Series{Name: rows[0][1], Metric: "memory"}
	for i, row := range rows[1:] {
		t, timeErr := time.Parse(time.RFC3339Nano, row[0])
		v, valueErr := strconv.ParseFloat(row[1], 64)
		if err := errors.Join(timeErr, valueErr); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+2, err)
		}
		if i == 0 {
			s.Start = t
		}
		s.Seconds = append(s.Seconds, t.Sub(s.Start).Seconds())
		s.Values = append(s.Values, v)
	}
	return &Log{Format: "table", Columns: rows[0], Unit: "B", Samples: len(s.Values), Series: []Series{s}}, nil
}
