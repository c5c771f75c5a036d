package rollout

import (
	"context"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

const (
	// mostRelayed nodes have their logs read. What the scenario gets wrong is the same on all.
	mostRelayed = 10
	// firstReading is the time before the first, and each later one waits as long as the soak has run.
	firstReading = 3 * time.Second
)

// relayWarnings passes on what a running soak has said that it will not be able to pass, once for all nodes.
func (c *collector) relayWarnings(ctx context.Context, t *turn) {
	ran := time.Since(t.entered)
	if ran < max(firstReading, 2*t.logRead) || t.logRead == 0 && c.relayed.Add(1) > mostRelayed {
		return
	}
	t.logRead = ran
	// A user who may not read logs learns of them from the report.
	log, _ := c.client.Log(ctx, c.Namespace, t.pod, plan.SoakContainer)
	for _, warning := range warningsIn(log) {
		if _, told := c.warned.LoadOrStore(warning, true); !told {
			c.Notice(t.Name + ": " + c.mask(warning))
		}
	}
}

func warningsIn(log string) (warnings []string) {
	for line := range strings.Lines(log) {
		said, isOurs := strings.CutPrefix(strings.TrimSpace(line), "gpusoak: ")
		if isOurs && (strings.Contains(said, "cannot pass") || strings.Contains(said, "unlikely to pass")) {
			warnings = append(warnings, said)
		}
	}
	return warnings
}
