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
	bare := modifiers.ReplaceAllString(quoted.ReplaceAllString(query, ""), " ")
	words := strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(bare))
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(keepUnit, strings.ToLower(word)) })
	if len(words) != 1 || !metricName.MatchString(words[0]) {
		return ""
	}
	return words[0]
}
