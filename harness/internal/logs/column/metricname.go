package column

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// Labels are the labels of a Prometheus series.
type Labels map[string]string

const (
	metricNameLabel = "__name__"
	// memoryKindLabel is where process-exporter says which kind of memory a series has.
	memoryKindLabel = "memtype"
)

// subjectLabels are the labels that name a series, the best first.
var subjectLabels = []string{
	"groupname", "process", "process_name", "comm", "pod", "pod_name", "container", "container_name",
	"name", "app", "service", "job", "instance",
}

// unjudgedSuffixes end the names of counters, histograms and other things that are not a level.
var unjudgedSuffixes = []string{"_total", "_bucket", "_sum", "_seconds", "_objects"}

var (
	selectorPattern = text.Regexp(`^([A-Za-z_:][\w:]*)?\s*\{(.*)\}$`)
	labelPattern    = text.Regexp(`(\w+)\s*=\s*"?([^",]*)"?`)
	notMemoryInUse  = text.Regexp(
		`(?i)filesystem|_fs_|volume|mem(ory)?_?total|machine_memory|capacity|allocatable|pcie|nvlink`)
)

// parseSelector reads name{label="value"}, the header of an exported series that has no legend.
func parseSelector(header string) (name string, labels Labels, ok bool) {
	if !strings.HasSuffix(header, "}") {
		return "", nil, false
	}
	match := selectorPattern().FindStringSubmatch(header)
	if match == nil {
		return "", nil, false
	}
	labels = Labels{}
	for _, pair := range labelPattern().FindAllStringSubmatch(match[2], -1) {
		labels[pair[1]] = pair[2]
	}
	name = cmp.Or(match[1], labels.CutMetricName())
	return name, labels, true
}

// CutMetricName removes the metric's name from the labels, and returns it.
func (l Labels) CutMetricName() string {
	name := l[metricNameLabel]
	delete(l, metricNameLabel)
	return name
}

// Qualify returns a metric's name with the kind of memory that the labels give, if they give one.
func (l Labels) Qualify(name string) string {
	return strings.TrimSpace(name + " " + l[memoryKindLabel])
}

// DescribeMetric says what a Prometheus series measures. It is ignored unless its
// name says memory or one of the counts, or it has no name.
func DescribeMetric(name string, labels Labels) Column {
	col := Column{Header: labels.Qualify(name), Identity: labels.Identity()}
	col.readWords()
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	switch {
	case name == "" && labels[memoryKindLabel] == "":
		col.Measure(catalog.Memory, Unnamed)
	case col.Role == Time, slices.ContainsFunc(unjudgedSuffixes, hasSuffix):
		col.Role = Ignored
	case name == "scrape_samples_scraped":
		col.Measure(catalog.SeriesCount, Resident)
	case strings.EqualFold(name, "DCGM_FI_DEV_FB_USED"):
		col.Measure(catalog.GPUMemory, General)
		col.Unit = numbers.MiB
	case name == "container_memory_rss", name == "":
		col.Unit = numbers.Bytes
	case strings.HasPrefix(name, "go_memstats_") && col.IsUnnamedValue() && col.Unit.Known():
		col.Rank = Partial
	case col.Role != Value:
	case col.Rank == Unnamed,
		notMemoryInUse().MatchString(name),
		col.Metric == catalog.Memory && !readWording(col.Header).measuresMemory():
		col.Role = Ignored
	}
	col.Header = cmp.Or(name, "value")
	col.Subject, col.Labels = labels.subject()
	col.Subject = cmp.Or(col.Subject, col.Header)
	col.Understood = false
	return col
}

// subject returns the value of the label that names the series, and the other labels as key=value.
func (l Labels) subject() (subject string, others []string) {
	place := func(key string) int {
		if i := slices.Index(subjectLabels, key); i >= 0 {
			return i
		}
		return len(subjectLabels)
	}
	keys := slices.Sorted(maps.Keys(l))
	slices.SortStableFunc(keys, func(a, b string) int { return place(a) - place(b) })

	others = []string{} // not nil: a column that has labels is named by its subject
	for _, key := range keys {
		switch value := text.Clean(l[key]); {
		case value == "":
		case subject != "" || key == memoryKindLabel:
			others = append(others, key+"="+value)
		case numbers.IsInteger(value):
			subject = key + " " + value
		default:
			subject = value
		}
	}
	return subject, others
}
