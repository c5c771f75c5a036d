package column

import (
	"maps"
	"slices"
	"strings"
)

// MetricName is empty for the series of a query that aggregates or computes.
func (l Labels) MetricName() string { return l[metricNameLabel] }

// SetMetricName names a series whose query dropped the name.
func (l Labels) SetMetricName(name string) { l[metricNameLabel] = name }

// Key is the same for equal sets of labels, and only for them.
func (l Labels) Key() string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(l)) {
		key.WriteString(name + "\x00" + l[name] + "\x00")
	}
	return key.String()
}

// NamesContainerLife reports a series of cAdvisor's that lasts from one start of a pod's container to its end.
func (l Labels) NamesContainerLife() bool {
	return l["id"] != "" && l["container"] != "" && l["pod"] != ""
}

// Describe says what a series measures, without the labels that change when a process or
// container restarts. It gives the one of those that identifies the life, if there is one.
func (l Labels) Describe() (col Column, life string) {
	lasting := maps.Clone(l)
	name := lasting.CutMetricName()
	if l.NamesContainerLife() {
		// cAdvisor's name and id both hold the container's ID.
		life = "id=" + l["id"]
		delete(lasting, "id")
		delete(lasting, "name")
		delete(lasting, "image")
	}
	if l["pid"] != "" {
		life = PIDPrefix + l["pid"]
		delete(lasting, "pid")
	}
	col = DescribeMetric(name, lasting)
	col.Identity = l.Identity()
	return col, life
}

// WithoutMemoryKind drops, from labels written as key=value, the one that says which kind of memory a series has.
func WithoutMemoryKind(labels []string) []string {
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool {
		return strings.HasPrefix(label, memoryKindLabel+"=")
	})
}
