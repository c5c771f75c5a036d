package data

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
)

var csvHeader = []string{"source", "subject", "metric", "time", "elapsed_seconds", "value", "unit", "simulated"}

// CSV streams every sample of every series, a row each. The strings of r must
// have been through package sanitize.
func CSV(w io.Writer, r *result.Result) error {
	out := csv.NewWriter(w)
	if err := out.Write(csvHeader); err != nil {
		return err
	}
	simulated := strconv.FormatBool(r.Simulated)
	for _, s := range r.Series {
		source := noFormula(s.Source)
		subject := noFormula(s.Subject)
		metric := noFormula(string(s.Metric))
		unit := noFormula(string(document.SeriesUnit(s)))
		for i := range min(len(s.Seconds), len(s.Values)) {
			at := s.Seconds[i]
			row := []string{
				source, subject, metric, timestamp(s.Start, at), decimal(at), decimal(s.Values[i]), unit, simulated,
			}
			if err := out.Write(row); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// noFormula stops a spreadsheet from taking a name for a formula.
func noFormula(cell string) string {
	const standardInput = "-"
	if cell != standardInput && strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// timestamp is empty when the series has no date.
func timestamp(start time.Time, seconds float64) string {
	if start.IsZero() {
		return ""
	}
	elapsed := time.Duration(seconds * float64(time.Second))
	return start.Add(elapsed).Round(time.Millisecond).UTC().Format(time.RFC3339Nano)
}

// decimal leaves a missing sample empty, since a zero would read as freed memory.
func decimal(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return ""
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
