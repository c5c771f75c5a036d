package state

import "github.com/gpusoak/gpusoak/harness/internal/record"

func (r *Run) addHolding(*record.Holding) {}

func (all *agents) close() {}
