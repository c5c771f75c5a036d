package scrape

import (
	"math"
	"strings"
)

// ByGPU gives a metric's value for each value of the label that names a GPU, whose name may be in any case.
//
// An exporter may repeat a GPU's series for each pod or MIG instance on it, with the device's value or with
// that part's own. So nothing is summed: the series with the fewest labels counts, and of several the largest.
func (p Page) ByGPU(name, gpuLabel string) map[string]float64 {
	values := map[string]float64{}
	fewest := map[string]int{}
	for _, metric := range p.families[name] {
		var gpu string
		labels := 0
		for _, label := range metric.labels {
			if strings.EqualFold(label.name, gpuLabel) {
				gpu = label.value
			}
			if label.value != "" { // to Prometheus, an empty label is none
				labels++
			}
		}
		value := metric.value
		before, known := values[gpu]
		isLarger := value > before || math.IsNaN(before)
		if gpu != "" && (!known || labels < fewest[gpu] || labels == fewest[gpu] && isLarger) {
			values[gpu] = value
			fewest[gpu] = labels
		}
	}
	return values
}
