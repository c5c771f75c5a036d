package logs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A labelSet is the labels of a Prometheus series.
type labelSet map[string]string

// nameLabels are the labels that name a series, the best first.
var nameLabels = []string{
	"groupname", "process", "process_name", "comm", "pod", "pod_name", "container", "container_name",
	"name", "app", "service", "job", "instance",
}

var (
	selectorPattern = regexp.MustCompile(`^([A-Za-z_:][\w:]*)?\s*\{(.*)\}$`)
	notMemory       = regexp.MustCompile(`(?i)filesystem|_fs_|volume|mem(ory)?_?total|machine_memory|capacity|allocatable|pcie|nvlink`)
	labelPattern    = regexp.MustCompile(`(\w+)\s*=\s*"?([^",]*)"?`)
)

// parseSelector reads name{label="value"}, as Grafana names a series that has
// no legend.
func parseSelector(text string) (string, labelSet, bool) {
	if !strings.HasSuffix(text, "}") {
		return "", nil, false
	}
	m := selectorPattern.FindStringSubmatch(text)
	if m == nil {
		return "", nil, false
	}
	labels := labelSet{}
	for _, pair := range labelPattern.FindAllStringSubmatch(m[2], -1) {
		labels[pair[1]] = pair[2]
	}
	name := cmp.Or(m[1], labels["__name__"])
	delete(labels, "__name__")
	return name, labels, true
}

// describeMetric says what a Prometheus series measures. Its role is none
// unless the name says memory or one of the counts.
func describeMetric(name string, labels labelSet) column {
	// process-exporter puts the kind of memory in a label.
	col := column{header: strings.TrimSpace(name + " " + labels["memtype"])}
	col.readWords()
	switch {
	case name == "" && labels["memtype"] == "":
		col.role, col.metric, col.rank = roleValue, metricMemory, rankUnnamed
	case strings.HasSuffix(name, "_total"), strings.HasSuffix(name, "_bucket"), strings.HasSuffix(name, "_sum"),
		col.role == roleTime, strings.HasSuffix(name, "_seconds"), strings.HasSuffix(name, "_objects"):
		col.role = roleNone
	case name == "scrape_samples_scraped":
		col.role, col.metric, col.rank = roleValue, metricSeries, rankResident
	case strings.EqualFold(name, "DCGM_FI_DEV_FB_USED"):
		col.role, col.metric, col.rank, col.unit = roleValue, metricGPUMemory, rankGeneral, mebibytes
	case name == "container_memory_rss", name == "":
		col.unit = plainBytes
	case strings.HasPrefix(name, "go_memstats_") && col.rank == rankUnnamed && col.role == roleValue && col.unit.known():
		col.rank = rankPart
	case col.role != roleValue:
	case col.rank == rankUnnamed, notMemory.MatchString(name),
		col.metric == metricMemory && !readWording(col.header).measuresMemory():
		col.role = roleNone
	}
	col.header = cmp.Or(name, "value")
	col.subject, col.labels = labels.name()
	col.subject, col.understood = cmp.Or(col.subject, col.header), false
	return col
}

// name returns the label that names the series, and the others.
func (s labelSet) name() (string, []string) {
	keys := slices.Sorted(maps.Keys(s))
	place := func(key string) int {
		if i := slices.Index(nameLabels, key); i >= 0 {
			return i
		}
		return len(nameLabels)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return place(a) - place(b) })
	name, others := "", []string{}
	for _, key := range keys {
		switch value := cleanText(s[key]); {
		case value == "":
		case name != "" || key == "memtype":
			others = append(others, key+"="+value)
		case isInteger(value):
			name = key + " " + value
		default:
			name = value
		}
	}
	return name, others
}

// cutIdentity removes the labels that change when a process or container
// restarts, and returns the one that identifies it.
func (s labelSet) cutIdentity() string {
	id := ""
	// cAdvisor's name and id both hold the container's ID.
	if s["id"] != "" && s["container"] != "" && s["pod"] != "" {
		id = "id=" + s["id"]
		delete(s, "id")
		delete(s, "name")
		delete(s, "image")
	}
	if s["pid"] != "" {
		id = "pid " + s["pid"]
		delete(s, "pid")
	}
	return id
}
