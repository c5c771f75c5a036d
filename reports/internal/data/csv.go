package data

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

// CSV streams every sample of every series, a row each. It expects strings that
// package plain has made harmless.
func CSV(w io.Writer, r *result.Result) error {
	out := csv.NewWriter(w)
	if err := out.Write([]string{"source", "subject", "metric", "time", "elapsed_seconds", "value", "unit", "simulated"}); err != nil {
		return err
	}
	for _, s := range r.Series {
		source, subject, metric := inert(s.Source), inert(s.Subject), inert(string(s.Metric))
		for i := range min(len(s.Seconds), len(s.Values)) {
			err := out.Write([]string{
				source, subject, metric, timestamp(s.Start, s.Seconds[i]), decimal(s.Seconds[i]), decimal(s.Values[i]),
				digest.Unit(s.Metric), strconv.FormatBool(r.Simulated),
			})
			if err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// inert stops a spreadsheet from taking a name for a formula.
func inert(cell string) string {
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 && cell != "-" { // a lone dash is standard input
		return "'" + cell
	}
	return cell
}

func timestamp(start time.Time, seconds float64) string {
	if start.IsZero() {
		return ""
	}
	return start.Add(time.Duration(seconds * float64(time.Second))).Round(time.Millisecond).UTC().Format(time.RFC3339Nano)
}

// decimal leaves a missing sample empty, since a zero would read as freed memory.
func decimal(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return ""
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
