package result

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

// Unit is what a metric's values are in: "bytes", "count", "percent" (of one core)
// or "seconds". Later versions may add others.
type Unit string

// Format writes an amount for people, to about three digits: "1.5 MiB" for
// bytes, and a bare number for a count.
func (u Unit) Format(amount float64) string {
	return catalog.Unit(u).Format(amount)
}

// Unit gives the metric's unit, for a result that is too old to carry it.
func (m Metric) Unit() Unit {
	return Unit(catalog.MetricName(m).Describe().Unit)
}

// Format writes an amount in the metric's unit.
func (m Metric) Format(amount float64) string {
	return m.Unit().Format(amount)
}
