package column

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// Rank orders the measures of memory, the best first. Of one process, only the best is read.
type Rank uint8

// The measures of memory, the best first.
const (
	Chosen   Rank = iota // by the user, with --column
	Resident             // RSS or working set; also any count
	General              // "memory" or "used"
	Partial              // heap or anonymous memory
	Unnamed              // the header does not say that it is memory
)

// BestRanks holds the best rank that was seen for each metric of each subject.
type BestRanks map[subjectMetric]Rank

type subjectMetric struct {
	subject string
	metric  catalog.MetricName
}

// Add takes note of a column that measures a subject.
func (b BestRanks) Add(subject string, col *Column) {
	key := subjectMetric{subject, col.Metric}
	if best, seen := b[key]; !seen || col.Rank < best {
		b[key] = col.Rank
	}
}

// Has reports whether the subject's metric was seen.
func (b BestRanks) Has(subject string, col *Column) bool {
	_, seen := b[subjectMetric{subject, col.Metric}]
	return seen
}

// HasBetter reports whether a better measure was seen, of the same subject or with no subject.
func (b BestRanks) HasBetter(subject string, col *Column) bool {
	for _, s := range []string{subject, ""} {
		if best, seen := b[subjectMetric{s, col.Metric}]; seen && best < col.Rank {
			return true
		}
	}
	return false
}

// heapHeader matches the names that runtimes give to the part of their heap that is in use.
var heapHeader = text.Regexp(`(?i)heap|jvm|memstats|old.?gen|tenured`)

// IsHeap reports whether a column measures a runtime's heap, which a garbage collector can all but empty.
func (c *Column) IsHeap() bool { return heapHeader().MatchString(c.Header) }
