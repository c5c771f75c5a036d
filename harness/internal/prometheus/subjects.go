package prometheus

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
)

// container is where a series is in Kubernetes. A part that its labels do not give is empty.
type container struct {
	cluster, namespace, pod, name string
}

func containerOf(labels column.Labels) container {
	return container{labels["cluster"], labels["namespace"], labels["pod"], labels["container"]}
}

func (c container) wholePod() container {
	c.name = ""
	return c
}

func (c container) String() string {
	return strings.Join(slices.DeleteFunc([]string{c.namespace, c.pod, c.name}, isEmpty), "/")
}

func isEmpty(s string) bool { return s == "" }

// renameOldLabels gives cAdvisor's labels the names that they have had since Kubernetes 1.16.
func renameOldLabels(metrics []*metric) {
	for _, m := range metrics {
		for _, label := range []string{"pod", "container"} {
			old := label + "_name"
			if m.labels["pod_name"] != "" && m.labels[label] == "" && m.labels[old] != "" {
				m.labels[label] = m.labels[old]
			}
		}
	}
}

// joinMovedPods drops the labels in which the lives of a container differ, such as the node's when a StatefulSet's
// pod moves. Series that run side by side are not lives of one container, and keep theirs.
func joinMovedPods(metrics []*metric, w Window) {
	type containerMetric struct {
		where container
		name  string
	}
	all := map[containerMetric][]*metric{}
	for _, m := range metrics {
		if m.labels.NamesContainerLife() {
			key := containerMetric{containerOf(m.labels), m.labels.MetricName()}
			all[key] = append(all[key], m)
		}
	}
	for _, lives := range all {
		if areSuccessive(lives, 2*lookback.Seconds()+float64(w.step)) {
			dropDifferences(lives)
		}
	}
}

// areSuccessive sorts some series, and reports whether none goes on beside the next for over some seconds.
func areSuccessive(lives []*metric, overlap float64) bool {
	slices.SortFunc(lives, func(a, b *metric) int { return cmp.Compare(a.points.first(), b.points.first()) })
	for i := 1; i < len(lives); i++ {
		isDuplicate := lives[i-1].labels["id"] == lives[i].labels["id"]
		if isDuplicate || lives[i-1].points.last()-lives[i].points.first() > overlap {
			return false
		}
	}
	return true
}

// dropDifferences leaves the labels that all lives share, and the ID of each.
func dropDifferences(lives []*metric) {
	shared := maps.Clone(lives[0].labels)
	for _, m := range lives[1:] {
		maps.DeleteFunc(shared, func(name, value string) bool { return m.labels[name] != value })
	}
	for _, m := range lives {
		maps.DeleteFunc(m.labels, func(name, _ string) bool { return name != "id" && shared[name] == "" })
	}
}

// pauseContainer is what cAdvisor calls a pod's sandbox under Docker and CRI-O. Under containerd it has no name.
const pauseContainer = "POD"

// dropPodTotals drops cAdvisor's series of a whole pod and of its sandbox, where the pod's containers have their own.
func dropPodTotals(metrics []*metric) []*metric {
	type podMetric struct {
		pod  container
		name string
	}
	key := func(m *metric) podMetric { return podMetric{containerOf(m.labels).wholePod(), m.labels.MetricName()} }
	isContainer := func(m *metric) bool {
		return m.labels.NamesContainerLife() && m.labels["container"] != pauseContainer
	}
	hasContainers := map[podMetric]bool{}
	for _, m := range metrics {
		if isContainer(m) {
			hasContainers[key(m)] = true
		}
	}
	return slices.DeleteFunc(metrics, func(m *metric) bool { return !isContainer(m) && hasContainers[key(m)] })
}

// nameSubjects gives each metric the name of its subject: namespace/pod/container or else what a saved answer would
// call it, with as many labels as it takes to tell it from others. The lives of a container share a name.
func nameSubjects(metrics []*metric, nameLabel string) map[*metric]string {
	type plainName struct {
		name   string
		metric catalog.MetricName
	}
	// namesakes has, for each set of labels under a plain name, the metrics that have it.
	type namesakes struct {
		labels  [][]string
		metrics map[string][]*metric
	}
	groups := map[plainName]*namesakes{}
	for _, m := range metrics {
		col, _ := m.labels.Describe()
		plain := plainName{col.Subject, col.Metric}
		if where := containerOf(m.labels); where.pod != "" {
			plain.name = where.String()
		}
		plain.name = cmp.Or(m.labels[nameLabel], plain.name)
		if groups[plain] == nil {
			groups[plain] = &namesakes{metrics: map[string][]*metric{}}
		}
		group := groups[plain]
		labels := append(column.WithoutMemoryKind(col.Labels), col.Subject)
		key := strings.Join(labels, "\x00")
		if group.metrics[key] == nil {
			group.labels = append(group.labels, labels)
		}
		group.metrics[key] = append(group.metrics[key], m)
	}

	names := map[*metric]string{}
	for plain, group := range groups {
		for i, difference := range samples.Distinguish(group.labels) {
			name := plain.name
			if difference != "" {
				name += " (" + difference + ")"
			}
			for _, m := range group.metrics[strings.Join(group.labels[i], "\x00")] {
				names[m] = name
			}
		}
	}
	return names
}

// ownerOf is the same for the metrics that must be read together, such as a pod's memory and its counters.
func ownerOf(m *metric, name string) string {
	if where := containerOf(m.labels); where.pod != "" {
		return where.cluster + "/" + where.wholePod().String()
	}
	return cmp.Or(m.labels["instance"], name)
}
