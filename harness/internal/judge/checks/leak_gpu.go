package checks

import "github.com/gpusoak/gpusoak/harness/internal/judge/state"

func newGPUMetrics(*state.Run) []derivedMetric { return nil }
