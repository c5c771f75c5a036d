package scrape

import (
	"fmt"
	"math"
	"mime"
	"strconv"
)

// Page is a parsed metrics page.
type Page struct{ families map[string][]series }

// series is one sample of a page.
type series struct {
	labels []label
	value  float64
}

type label struct{ name, value string }

// Parse reads Prometheus's text format or OpenMetrics. As for Prometheus, the Content-Type says
// which. Where it names neither, Prometheus can be set to take either, and the page's end decides.
func Parse(answer Answer) (Page, error) {
	mediaType, _, _ := mime.ParseMediaType(answer.ContentType) // one that is wrong names neither
	_, endsAsOpenMetrics := cutEnd(answer.Body)
	openMetrics := mediaType == "application/openmetrics-text" || mediaType != "text/plain" && endsAsOpenMetrics
	families, err := readText(answer.Body, openMetrics)
	if err != nil {
		return Page{}, fmt.Errorf("the page is not Prometheus text: %w", err)
	}
	return Page{families}, nil
}

// Series counts the page's series.
func (p Page) Series() int {
	total := 0
	for _, family := range p.families {
		total += len(family)
	}
	return total
}

// Families counts the series of each metric.
func (p Page) Families() map[string]int64 {
	counts := make(map[string]int64, len(p.families))
	for name, family := range p.families {
		counts[name] = int64(len(family))
	}
	return counts
}

// Labels counts the distinct values of each label.
func (p Page) Labels() map[string]int64 {
	seen := map[label]bool{}
	counts := map[string]int64{}
	for _, family := range p.families {
		for _, metric := range family {
			for _, label := range metric.labels {
				if !seen[label] {
					seen[label] = true
					counts[label.name]++
				}
			}
		}
	}
	return counts
}

// Heap gives the bytes of Go heap in use, and all that the Go runtime holds
// from the system. They are zero for an agent that does not export them.
func (p Page) Heap() (inUse, held int64) {
	gauge := func(name string) int64 {
		if metrics := p.families[name]; len(metrics) > 0 && metrics[0].finite() {
			return int64(metrics[0].value)
		}
		return 0
	}
	held = gauge("go_memstats_sys_bytes") - gauge("go_memstats_heap_released_bytes")
	return gauge("go_memstats_heap_inuse_bytes"), max(0, held)
}

// ByPID sums a metric's series for each value of the label that holds a PID.
func (p Page) ByPID(name, pidLabel string) map[uint32]float64 {
	values := map[uint32]float64{}
	for _, metric := range p.families[name] {
		for _, label := range metric.labels {
			if label.name != pidLabel || !metric.finite() {
				continue
			}
			if pid, err := strconv.ParseUint(label.value, 10, 32); err == nil {
				values[uint32(pid)] += metric.value
			}
		}
	}
	return values
}

func (s series) finite() bool { return math.Abs(s.value) < math.MaxInt64 }
