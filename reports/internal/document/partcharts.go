package document

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// mostLayers is how many layers a stacked chart has colours for: a process for each GPU of a large node, and the rest.
const mostLayers = 9

// workingSetCaption tells a reader who came with that number where to find it.
const workingSetCaption = "This is the number that kubectl top and docker stats give. " +
	"It counts page cache that is in use, which the kernel can take back, so it is charted and not judged."

// partsTitles complete the title of a metric's stacked chart.
var partsTitles = map[result.Metric]string{
	result.GPUMemory:  "by process",
	result.Files:      "by name",
	result.WorkingSet: "by kind of memory",
}

// stacked adds a series' parts to its chart, one on top of the other.
func stacked(chart Chart, s result.Series) Chart {
	if len(s.Parts) == 0 {
		return chart
	}
	chart.Title += " " + cmp.Or(partsTitles[s.Metric], "by part")
	chart.Traces[0].Label = "total"
	chart.Layers = layers(s.Parts)
	chart.Y.Include = append(chart.Y.Include, 0)
	return chart
}

// layers keeps the parts' order. If there are too many, the smallest share the top layer.
func layers(parts []result.Part) []Trace {
	named := len(parts)
	if named > mostLayers {
		named = mostLayers - 1
		parts = slices.SortedStableFunc(slices.Values(parts), func(a, b result.Part) int {
			return cmp.Compare(peak(b.Values), peak(a.Values))
		})
	}
	var all []Trace
	for _, part := range parts[:named] {
		all = append(all, Trace{Label: part.Name, Values: part.Values})
	}
	rest := parts[named:]
	if len(rest) == 0 {
		return all
	}
	others := Trace{Label: count(len(rest), "other"), Values: make(Numbers, len(rest[0].Values))}
	for _, part := range rest {
		for i, value := range part.Values {
			if !math.IsNaN(value) {
				others.Values[i] += value
			}
		}
	}
	return append(all, others)
}

// peak passes over gaps.
func peak(values []float64) float64 {
	highest := 0.0
	for _, value := range values {
		if value > highest {
			highest = value
		}
	}
	return highest
}

// byPart is the stacked chart to set beside that of a series over time.
func (c *charter) byPart(s result.Series) Chart {
	chart := stacked(c.timeline(s), s)
	chart.ID = ""
	chart.Status = nil
	return chart
}

func (c *charter) workingSet(s result.Series) Chart {
	chart := stacked(c.timeline(s), s)
	chart.Shaded = c.shaded
	chart.Caption = workingSetCaption
	return chart
}
