package page

import (
	"math"
	"slices"
)

// ticksPerSecond is the resolution of spans. Finer would only cost bytes.
const ticksPerSecond = 10

// Spans are named stretches of time that do not overlap. A month has tens of
// thousands, so they are stored once for the page and as small differences.
type Spans struct {
	Names []string `json:"names"`
	// Steps has three numbers for each span: its index in Names, the ticks
	// since the span before ended, and its length in ticks.
	Steps []int `json:"steps"`
	end   int
}

// Add appends a span, in seconds, after those already added.
func (s *Spans) Add(name string, from, to float64) {
	index := slices.Index(s.Names, name)
	if index < 0 {
		index, s.Names = len(s.Names), append(s.Names, name)
	}
	start, end := int(math.Round(from*ticksPerSecond)), int(math.Round(to*ticksPerSecond))
	s.Steps = append(s.Steps, index, start-s.end, end-start)
	s.end = end
}
