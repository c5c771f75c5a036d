package column

import "cmp"

// identityLabels say whose a Prometheus series is. Others, such as code and method, only split it.
// The first few describe the target that was scraped, and the next is the pod.
var identityLabels = [...]string{
	"instance", "job", "service",
	"pod",
	"namespace", "cluster", "container", "app", "groupname", "process", "pid", "gpu", "rank", "worker",
}

const (
	instanceLabel = 0
	podLabel      = 3
)

// Identity has the value of each label that says whose a series is. It is zero for a column with no labels.
type Identity [len(identityLabels)]string

// Identity prefers a label that an exporter gave for its subject to the one that describes the exporter.
func (l Labels) Identity() Identity {
	var id Identity
	for i, label := range identityLabels {
		id[i] = cmp.Or(l["exported_"+label], l[label], l[label+"_name"])
	}
	return id
}

// Compare reports whether two series are shown to be of one subject, or of different ones. It may be neither.
func (id *Identity) Compare(other *Identity) (same, different bool) {
	first := 0
	if id[podLabel] != "" && other[podLabel] != "" {
		first = podLabel // a pod's memory and its own counters are scraped from different targets
	}
	for i := first; i < len(id); i++ {
		if id[i] != "" && other[i] != "" && id[i] != other[i] {
			return false, true
		}
	}
	sameInstance := id[instanceLabel] != "" && other[instanceLabel] != ""
	return first == podLabel || sameInstance || *id == *other, false
}
