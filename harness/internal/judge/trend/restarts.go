package trend

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// restarts has the index of the first sample of each life but the first.
type restarts struct {
	starts []int
	// guessed is set when only the values suggest them, and doubtful when they suggest garbage collections as much.
	guessed, doubtful bool
}

// findRestarts takes the restarts that are known, and any that the values show.
func findRestarts(samples fit.Points, in *input) restarts {
	var starts []int
	for _, hour := range in.Restarts {
		start := samples.Index(hour)
		if start > 0 && start < samples.Len() {
			starts = append(starts, start)
		}
	}
	if samples.Len() >= restartSamples && (in.Anonymous || in.Limit > 0) {
		saw := findSawtooth(samples, in)
		kills := saw.fallsAtLimit()
		switch {
		case guard("falls-at-limit", len(kills) > 0):
			starts = append(starts, kills...)
		case len(starts) > 0 || !in.Anonymous:
		case guard("deep-slow-falls", saw.isKillLoop()):
			starts = saw.falls
		default:
			return restarts{starts: inferRestarts(samples.Y), guessed: true, doubtful: saw.mayBeGarbage()}
		}
	}
	slices.Sort(starts)
	return restarts{starts: slices.Compact(starts)}
}

// split cuts samples before each of some indexes.
func split(samples fit.Points, starts []int) []fit.Points {
	parts := make([]fit.Points, 0, len(starts)+1)
	from := 0
	for _, to := range starts {
		parts = append(parts, samples.Slice(from, to))
		from = to
	}
	return append(parts, samples.From(from))
}

// inferRestarts finds restarts from the values alone, as drops that are deep, lasting and few.
func inferRestarts(values []float64) []int {
	var starts []int
	var deepest float64
	for i := 1; i < len(values); i++ {
		if values[i] >= restartLevel*values[i-1] {
			continue
		}
		before := min(values[i-1], fit.Median(values[max(0, i-samplesBeforeDrop):i]))
		after := max(values[i], fit.Median(values[i:min(len(values), i+heldSamples)]))
		if guard("inferred-restart", after < restartLevel*before) {
			starts = append(starts, i)
			deepest = max(deepest, values[i-1]-values[i])
		}
	}
	similarDrops := 0
	for i := 1; i < len(values); i++ {
		if values[i-1]-values[i] >= deepest/2 {
			similarDrops++
		}
	}
	if guard("frequent-drops", len(starts) > 0 && similarDrops > mostRestarts) {
		return nil
	}
	return starts
}
