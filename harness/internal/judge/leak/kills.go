package leak

import (
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// WithKills adds to a subject's findings that Kubernetes killed it for lack of memory, at some times in order.
// That fails agent-limit, even if no sample was near the limit.
func WithKills(findings []result.Finding, source, subject string, kills []time.Time) []result.Finding {
	if len(kills) == 0 {
		return findings
	}
	last := kills[len(kills)-1].Format("2006-01-02 15:04 MST")
	clause := "was killed for lack of memory at " + last
	if len(kills) > 1 {
		clause = fmt.Sprintf("was killed for lack of memory %s, last at %s", words.Count(len(kills), "time"), last)
	}
	for i, f := range findings {
		if f.Check == catalog.AgentLimitCheck && f.Subject == subject && f.Metric == result.Memory {
			findings[i].Details = append(findings[i].Details, "It "+clause+".")
			return findings
		}
	}
	return append(findings, result.Finding{
		Check:   catalog.AgentLimitCheck,
		Subject: subject,
		Metric:  result.Memory,
		Unit:    result.Unit(catalog.Bytes),
		Source:  source,
		Verdict: result.Fail,
		Summary: subject + " " + clause + ".",
		Next: "No sample shows it at a limit. A burst between two samples does that, and so does a node that " +
			"runs out of memory: try a shorter --step around that time, with --until.",
	})
}
