package scrape

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Page is a parsed metrics page.
type Page struct{ families map[string]*dto.MetricFamily }

// Parse reads Prometheus's text format.
func Parse(body []byte) (Page, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(samplesOnly(body)))
	if err != nil {
		return Page{}, fmt.Errorf("the page is not Prometheus text: %w", err)
	}
	return Page{families}, nil
}

// samplesOnly drops comments. Without TYPE lines every sample is a series of
// its own, as Prometheus stores it, and a page that repeats them still parses.
func samplesOnly(body []byte) []byte {
	kept := make([]byte, 0, len(body)+1)
	for line := range bytes.Lines(body) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			kept = append(kept, line...)
			kept = append(kept, '\n')
		}
	}
	return kept
}

// Series counts the page's series.
func (p Page) Series() int {
	total := 0
	for _, family := range p.families {
		total += len(family.GetMetric())
	}
	return total
}

// Families counts the series of each metric.
func (p Page) Families() map[string]int64 {
	counts := make(map[string]int64, len(p.families))
	for name, family := range p.families {
		counts[name] = int64(len(family.GetMetric()))
	}
	return counts
}

// Labels counts the distinct values of each label.
func (p Page) Labels() map[string]int64 {
	type labelPair struct{ name, value string }
	seen := map[labelPair]bool{}
	counts := map[string]int64{}
	for _, family := range p.families {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				pair := labelPair{label.GetName(), label.GetValue()}
				if !seen[pair] {
					seen[pair] = true
					counts[pair.name]++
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
		if metrics := p.families[name].GetMetric(); len(metrics) > 0 && finite(metrics[0]) {
			return int64(metrics[0].GetUntyped().GetValue())
		}
		return 0
	}
	held = gauge("go_memstats_sys_bytes") - gauge("go_memstats_heap_released_bytes")
	return gauge("go_memstats_heap_inuse_bytes"), max(0, held)
}

// ByPID sums a metric's series for each value of the label that holds a PID.
func (p Page) ByPID(name, pidLabel string) map[uint32]float64 {
	values := map[uint32]float64{}
	for _, metric := range p.families[name].GetMetric() {
		for _, label := range metric.GetLabel() {
			if label.GetName() != pidLabel || !finite(metric) {
				continue
			}
			if pid, err := strconv.ParseUint(label.GetValue(), 10, 32); err == nil {
				values[uint32(pid)] += metric.GetUntyped().GetValue()
			}
		}
	}
	return values
}

func finite(metric *dto.Metric) bool {
	return math.Abs(metric.GetUntyped().GetValue()) < math.MaxInt64
}
