package watch

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// These match within one command of a shell's script, where -c may also be the shell's own.
var (
	dcgmIntervalFlag = regexp.MustCompile(
		`dcgm-exporter(?::\S+)?['"]?(?:\s[^;&|\n]*?)?\s--?(?:c|collect-interval)[\s=]+['"]?(\d+)\b`)
	dcgmIntervalVariable = regexp.MustCompile(`\bDCGM_EXPORTER_INTERVAL=['"]?(\d+)\b`)
	smiIntervalFlag      = regexp.MustCompile(`\s--collect\.interval[\s=]+['"]?([\w.]+)`)
)

// collectionInterval is how often an agent collects its figures, as the scenario or the agent's
// own settings say. It is zero if they do not: a default may be overridden where we cannot see.
func (w *Watcher) collectionInterval(a *agent) time.Duration {
	accuracy := a.spec.Accuracy
	command := a.command
	if isLaunched(a.spec) {
		command = strings.Join(a.spec.Command, " ")
	}
	switch {
	case accuracy.Interval > 0:
		return accuracy.Interval
	case accuracy.Preset == "dcgm-exporter":
		if a.spec.Image != "" {
			command = "dcgm-exporter " + command // the image's entry point, whatever the image is called
		}
		text := cmp.Or(captured(dcgmIntervalFlag, command), captured(dcgmIntervalVariable, command),
			a.spec.Env["DCGM_EXPORTER_INTERVAL"])
		millis, _ := strconv.ParseUint(text, 10, 31) // zero if there is none
		return record.Millis(millis).Duration()
	case accuracy.Preset == "nvidia_gpu_exporter":
		interval, _ := time.ParseDuration(captured(smiIntervalFlag, command)) // zero if there is none
		return max(0, interval)
	}
	return 0
}

// captured is empty if the pattern does not match.
func captured(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
