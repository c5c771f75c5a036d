// Package convert turns the public packages' types into the harness's own.
package convert

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Budget converts a scenario's budget.
func Budget(b scenarios.Budget) catalog.Budget {
	perEvent := map[catalog.TriggerName]float64{catalog.Process: b.PerProcess, catalog.Scrape: b.PerScrape}
	for name, bytes := range b.PerAction() {
		perEvent[catalog.TriggerName(name)] = bytes
	}
	return catalog.Budget{PerHour: b.PerHour, PerEvent: perEvent}
}
