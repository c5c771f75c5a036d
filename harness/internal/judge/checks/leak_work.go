package checks

import "github.com/gpusoak/gpusoak/harness/internal/judge/state"

func newWorkMetrics(*state.Run) []derivedMetric { return nil }
