package leak

import (
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Chart thins samples to about most points; zero keeps all. It also gives the
// indexes that it kept.
func Chart(c Case, hours, values []float64, fit *result.Fit, most int) (result.Series, []int) {
	keep := series.Extremes(values, most)
	chart := result.Series{
		Subject: c.Subject,
		Metric:  result.Metric(c.Metric),
		Unit:    result.Unit(c.Metric.Describe().Unit),
		Source:  c.Source,
		Start:   c.Start,
		Seconds: series.Pick(hours, keep),
		Values:  series.Pick(values, keep),
		Fit:     fit,
	}
	for i, hour := range chart.Seconds {
		chart.Seconds[i] = seconds(hour)
	}
	for _, hour := range c.Restarts {
		chart.Restarts = append(chart.Restarts, seconds(hour))
	}
	return chart, keep
}

// ChartPoints is how many points each of a report's charts may have.
func ChartPoints(charts int) int {
	const (
		perReport = 30000
		most      = 1200
		least     = 60
	)
	return max(least, min(most, perReport/max(1, charts)))
}

// seconds converts hours, and rounds to a millisecond.
func seconds(hours float64) float64 { return math.Round(hours*3.6e6) / 1e3 }
