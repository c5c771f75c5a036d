package leak

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// AtLimitShare of a limit counts as being at it. A limit that is enforced is never quite reached:
// the kernel refuses the next allocation, and counts a little memory that no reading shows.
const AtLimitShare = 0.98

// AtLimit reports whether a level is at or over a limit. A limit of zero is none.
func AtLimit(level, limit float64) bool { return limit > 0 && level >= AtLimitShare*limit }

// endsAtLimit reports a series whose last quarter lies at its limit. One that is well over it is not held there.
func endsAtLimit(c Case) bool {
	const lastQuarter = 0.25
	if c.Limit <= 0 {
		return false
	}
	samples := fit.Clean(c.Hours, c.Values)
	if samples.Len() == 0 || !AtLimit(slices.Max(samples.Y), c.Limit) {
		return false
	}
	level := fit.Median(samples.Tail(lastQuarter, 1).Y)
	return AtLimit(level, c.Limit) && AtLimitShare*level <= c.Limit
}

// LimitSummary says that a subject's metric got to a limit, which came from Given, Cgroup or Log.
func LimitSummary(subject string, metric catalog.MetricName, peak, limit float64, from string) string {
	described := metric.Describe()
	verb := "reached"
	if peak > limit {
		verb = "went over"
	}
	return fmt.Sprintf("%s %s its %s: its %s peaked at %s.",
		subject, verb, limitName(described.Unit, limit, from), described.Noun, described.Unit.Format(peak))
}

func limitName(unit catalog.Unit, limit float64, from string) string {
	if from == Cgroup {
		return unit.Format(limit) + " cgroup limit"
	}
	return unit.Format(limit) + " limit"
}

// JudgeLimit gives the agent-limit finding of a log's series that got to its limit, and false for any other.
// That is a failure, unless it is a GPU that was only ever filled at once, as TensorFlow does on purpose.
func JudgeLimit(c Case) (result.Finding, bool) {
	if c.Limit <= 0 {
		return result.Finding{}, false
	}
	samples := fit.Clean(c.Hours, c.Values)
	var peak, first float64
	count := 0
	for i, value := range samples.Y {
		if !AtLimit(value, c.Limit) || samples.T[i] < c.LimitSince {
			continue
		}
		if count == 0 {
			first = samples.T[i] - samples.T[0]
		}
		count++
		peak = max(peak, value)
	}
	if count == 0 {
		return result.Finding{}, false
	}
	since := "from the start"
	if first > 0 {
		since = "first after " + words.Hours(first)
	}
	verdict := result.Fail
	if c.Metric == catalog.GPUMemory && c.LimitFrom == Log && !climbsToLimit(samples, c.Limit) {
		verdict = result.Inconclusive
	}
	return result.Finding{
		Check:   catalog.AgentLimitCheck,
		Subject: c.Subject,
		Metric:  result.Metric(c.Metric),
		Unit:    result.Unit(c.Metric.Describe().Unit),
		Source:  c.Source,
		Verdict: verdict,
		Summary: LimitSummary(c.Subject, c.Metric, peak, c.Limit, c.LimitFrom),
		Details: []string{fmt.Sprintf("It was at %.0f%% of the limit or more in %d of %s, %s.",
			100*AtLimitShare, count, words.Count(samples.Len(), "sample"), since)},
		Next:    adviseOnLimit(c.Metric),
		Samples: samples.Len(),
		Level:   samples.Level(),
	}, true
}

// climbsToLimit reports whether a series ever got to a limit after holding over half of it for longer than a job loads.
func climbsToLimit(samples fit.Points, limit float64) bool {
	const (
		loadingHours   = 2.0 / 60
		loadingSamples = 3
	)
	from := 0 // the first of the samples in a row that are over half of the limit, and not at it
	for i, value := range samples.Y {
		full := AtLimit(value, limit)
		if full && i-from >= loadingSamples && samples.T[i]-samples.T[from] > loadingHours {
			return true
		}
		if full || value < limit/2 {
			from = i + 1
		}
	}
	return false
}

func adviseOnLimit(metric catalog.MetricName) string {
	const advice = "A leak cannot show at a limit, so raise the limit and see whether the growth stops."
	if metric == catalog.GPUMemory {
		return advice + " Some frameworks reserve nearly all of a GPU on purpose: turn that off first."
	}
	return advice + " docker stats and kubectl top also count page cache, which the kernel can drop: " +
		"gpusoak watch --container tells the two apart."
}
