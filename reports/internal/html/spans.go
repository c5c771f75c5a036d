package html

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// ticksPerSecond is the resolution of spans. Finer would only cost bytes.
const ticksPerSecond = 10

// spans are the phases, as the page's script reads them. A month has tens of
// thousands, so they are stored once for the page and as small differences.
type spans struct {
	Names []string `json:"names"`
	// Steps has three numbers for each span: its index in Names, the ticks
	// since the span before ended, and its length in ticks.
	Steps []int `json:"steps"`
}

// spansOf is nil when there are no phases.
func spansOf(phases []result.Phase) *spans {
	if len(phases) == 0 {
		return nil
	}
	var all spans
	previousEnd := 0
	for _, phase := range phases {
		index := slices.Index(all.Names, phase.Name)
		if index < 0 {
			index = len(all.Names)
			all.Names = append(all.Names, phase.Name)
		}
		start := int(math.Round(phase.From * ticksPerSecond))
		end := int(math.Round(phase.To * ticksPerSecond))
		all.Steps = append(all.Steps, index, start-previousEnd, end-start)
		previousEnd = end
	}
	return &all
}
