package prometheus

import (
	"regexp"
	"slices"
	"strings"
)

// DefaultQuery is the memory by which Kubernetes evicts pods, for each container but the pause containers.
const DefaultQuery = `container_memory_working_set_bytes{container!="",container!="POD"}`

var (
	quoted = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`")
	// modifiers select or group series, and leave their values alone.
	modifiers  = regexp.MustCompile(`\{[^}]*\}|\[[^\]]*\]|(?i)\b(by|without)\s*\([^)]*\)`)
	metricName = regexp.MustCompile(`^[A-Za-z_:][\w:]*$`)
)

// keepUnit are the functions whose result measures what their argument does.
var keepUnit = []string{
	"sum", "min", "max", "avg", "min_over_time", "max_over_time", "avg_over_time", "last_over_time",
}

// soleMetric gives the name of the metric that a query only selects and aggregates, which Prometheus drops from
// the answer. It is empty for any other query, since arithmetic may have changed the unit.
func soleMetric(query string) string {
	words := strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(withoutLabels(query)))
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(keepUnit, strings.ToLower(word)) })
	if len(words) != 1 || !metricName.MatchString(words[0]) {
		return ""
	}
	return words[0]
}

var (
	// ofContainer matches the metrics that a container, or the program in it, gives of itself. Any other may be
	// about something else, as an exporter's are, and has its pod's labels only because it was scraped there.
	ofContainer = regexp.MustCompile(`(\b|:)(container|process|go|jvm|nodejs|dotnet)_`)
	// withCache matches the kinds of memory that fill a limit harmlessly, as the kernel can drop the page cache.
	withCache = regexp.MustCompile(`container_memory_(max_usage|usage|cache)`)
	// summing matches a sum, and the usual names of the recording rules that make one.
	summing = regexp.MustCompile(`(?i)\bsum\b`)
)

// withoutLabels leaves of a query its metrics, functions and operators.
func withoutLabels(query string) string {
	return modifiers.ReplaceAllString(quoted.ReplaceAllString(query, ""), " ")
}
