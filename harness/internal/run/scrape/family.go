package scrape

import (
	"regexp"
	"strconv"
	"strings"
)

// These match names in lower case.
var (
	// runtimeName is what client libraries and language runtimes add to every page.
	runtimeName = regexp.MustCompile(
		`^(go|process|promhttp|python|jvm|jmx|nodejs|dotnet|ruby|erlang|tokio|http|grpc|otel|target)_`)
	// statusName is how an exporter's own work goes. It stays, and moves, when that work fails.
	statusName = regexp.MustCompile(`(^|_)(up|uptime|build|scrapes?|collect|collections?|duration|latency|timestamp|` +
		`age|errors?|failed|failures?|success|exit|heap|resident|goroutines|last|polls?|refresh)(_|$)`)
	// selfName is an exporter's own use of the node, unless a label names a GPU.
	selfName = regexp.MustCompile(
		`(exporter|agent|monitor|self)_((memory|mem)(_usage)?_bytes|cpu|rss|threads|fds|open)`,
	)
	// counterName has the endings that Prometheus keeps for counters, summaries and histograms.
	counterName = regexp.MustCompile(`_(total|created|sum|bucket)$`)
	gpuName     = regexp.MustCompile(`gpu|nvidia|nvml|dcgm|cuda|vram`)
	pidLabel    = regexp.MustCompile(`(^|_)(pid|process_?id)$`)
	// ownerLabel names something that comes and goes, and takes its series with it.
	ownerLabel = regexp.MustCompile(
		`(^|_)(pid|proc|process|comm|cmd|cmdline|command|exe|app|pod|container|job|task|user|username|client|workload)`)
)

// dcgmPrefix begins DCGM's fields. They are a device's, though they name the pod that has it.
const dcgmPrefix = "dcgm_fi_"

// kind is what the name of a family or of a label says.
type kind struct {
	runtime, status, self, counter, gpu, pid, owner bool
}

func kindOf(name string) kind {
	name = strings.ToLower(name)
	return kind{
		runtime: runtimeName.MatchString(name),
		status:  statusName.MatchString(name) && !strings.HasPrefix(name, dcgmPrefix),
		self:    selfName.MatchString(name),
		counter: counterName.MatchString(name),
		gpu:     gpuName.MatchString(name),
		pid:     pidLabel.MatchString(name),
		owner:   ownerLabel.MatchString(name),
	}
}

// labelling is what the labels of a series say.
type labelling struct {
	gpu, owned bool
	pid        uint32 // zero is none
}

func (t *Tracker) readLabels(labels []label) labelling {
	var found labelling
	for _, label := range labels {
		value := label.value
		if value == "" {
			continue
		}
		name := t.kindOf(label.name)
		found.gpu = found.gpu || name.gpu || strings.HasPrefix(value, "GPU-") || strings.HasPrefix(value, "MIG-")
		found.owned = found.owned || name.owner
		if !name.pid {
			continue
		}
		if pid, err := strconv.ParseUint(value, 10, 32); err == nil {
			found.pid = uint32(pid)
		}
	}
	return found
}
