package checks

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// hourOf gives an hour just after a chart's second, which was rounded to a millisecond.
func hourOf(second float64) float64 { return (second + 0.0005) / fit.SecondsPerHour }

// addHeldLine puts the fit, which is of held memory, on a chart of resident memory. Mostly
// the two differ by a constant. Where they do not, the chart gets both.
func addHeldLine(chart *result.Series, agent *state.Agent) {
	const (
		// The lines count as parallel while their distance varies by less than the larger of these.
		leastSpread = catalog.MiB
		spreadShare = 0.25
	)
	heldHours, held := agent.Samples(record.HeldMemory).Since(0)
	if len(chart.Seconds) == 0 || len(held) == 0 {
		return
	}
	hours, resident := agent.Samples(catalog.Memory).Since(0)
	loading := loadingSamples(hours, resident)
	var distances []float64
	for i := loading; i < len(hours); i++ {
		distances = append(distances, resident[i]-valueAt(heldHours, held, hourOf(hours[i]*fit.SecondsPerHour)))
	}
	spread := slices.Max(distances) - slices.Min(distances)
	if spread <= max(leastSpread, spreadShare*(slices.Max(resident[loading:])-slices.Min(resident[loading:]))) {
		if chart.Fit != nil {
			chart.Fit.Value += fit.Median(distances)
		}
		return
	}
	heldHours, held = agent.Samples(record.HeldMemory).ForChart()
	for _, second := range chart.Seconds {
		chart.Held = append(chart.Held, valueAt(heldHours, held, hourOf(second)))
	}
}

// valueAt gives the last value before an hour, or else the first.
func valueAt(hours, values []float64, hour float64) float64 {
	later, _ := slices.BinarySearch(hours, hour)
	return values[max(0, later-1)]
}

// splitChart gives a chart the parts that a history has at its points, and makes its values their sum.
func splitChart(chart *result.Series, history *state.History) {
	// A name beyond these is added to the last, so that files that come and go cannot swell a result.
	const mostParts, rest = 12, "others"
	chart.Values = make([]float64, len(chart.Seconds))
	for i, second := range chart.Seconds {
		for _, share := range history.At(hourOf(second)) {
			at := slices.IndexFunc(chart.Parts, func(part result.Part) bool { return part.Name == share.Name })
			switch {
			case at >= 0:
			case len(chart.Parts) > mostParts:
				at = mostParts
			default:
				at = len(chart.Parts)
				chart.Parts = append(
					chart.Parts,
					result.Part{Name: share.Name, Values: make([]float64, len(chart.Seconds))},
				)
				if at == mostParts {
					chart.Parts[at].Name = rest
				}
			}
			chart.Parts[at].Values[i] += float64(share.Amount)
			chart.Values[i] += float64(share.Amount)
		}
	}
}
