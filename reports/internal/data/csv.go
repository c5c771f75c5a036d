package data

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
)

var csvHeader = []string{"source", "subject", "metric", "time", "elapsed_seconds", "value", "unit", "simulated"}

// CSV streams every sample of every series, a row each. After a series come its held
// memory and its parts, as the metrics "memory:held" and "METRIC:PART". The sites of heaps
// come last. The strings of r must have been through package sanitize.
func CSV(w io.Writer, r *result.Result) error {
	out := csv.NewWriter(w)
	if err := out.Write(csvHeader); err != nil {
		return err
	}
	for _, s := range r.Series {
		s = document.Evened(s)
		metric := string(s.Metric)
		lines := []result.Part{{Name: metric, Values: s.Values}, {Name: metric + ":held", Values: s.Held}}
		for _, part := range s.Parts {
			lines = append(lines, result.Part{Name: metric + ":" + part.Name, Values: part.Values})
		}
		for _, line := range lines {
			if err := writeSamples(out, s, line, r.Simulated); err != nil {
				return err
			}
		}
	}
	for _, f := range r.Findings {
		if err := writeSites(out, r, f.Subject, "site", f.Sites); err != nil {
			return err
		}
		if err := writeSites(out, r, f.Subject, "cache", f.Caches); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// writeSites names each as in "heap:site 1 exporter.c:85 (collect)". Two stacks may share a line, hence the number.
func writeSites(out *csv.Writer, r *result.Result, subject, kind string, sites []result.Site) error {
	for i, site := range sites {
		s := document.SiteSeries(site)
		s.Subject = subject
		if r.Run != nil {
			s.Start = r.Run.Started
		}
		name := fmt.Sprintf("%s:%s %d %s", s.Metric, kind, i+1, document.SiteName(site))
		if err := writeSamples(out, s, result.Part{Name: name, Values: s.Values}, r.Simulated); err != nil {
			return err
		}
	}
	return nil
}

// writeSamples writes one line of a series, under that line's name.
func writeSamples(out *csv.Writer, s result.Series, line result.Part, simulated bool) error {
	source := noFormula(s.Source)
	subject := noFormula(s.Subject)
	metric := noFormula(line.Name)
	unit := noFormula(string(document.SeriesUnit(s)))
	for i, value := range line.Values {
		at := s.Seconds[i]
		row := []string{
			source, subject, metric, timestamp(s.Start, at), decimal(at), decimal(value), unit,
			strconv.FormatBool(simulated),
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	return nil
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
