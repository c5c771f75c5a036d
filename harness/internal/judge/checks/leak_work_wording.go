package checks

import (
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/creep"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// steepFactor is how many times both its start and its margin a rise must be to be steep.
const steepFactor = 3

// describeCreep gives the finding on a measure of an agent's work.
func describeCreep(agent string, metric catalog.Metric, o creep.Outcome) result.Finding {
	f := result.Finding{
		Check:    catalog.LeakCheck,
		Subject:  agent,
		Metric:   result.Metric(metric.Name),
		Unit:     result.Unit(metric.Unit),
		Verdict:  result.Inconclusive,
		Rule:     string(o.Rule),
		Advisory: metric.Advisory,
	}
	measure := fmt.Sprintf("%s's %s", agent, metric.Noun)
	if o.Rule == creep.TooLittle {
		f.Summary = "Whether " + measure + " creeps up is not settled: the run has too little that can be compared."
		f.Next = "It takes a dozen samples of one long phase, or 4 repeats."
		return f
	}
	f.Level = o.Level
	f.PerHour = new(result.Interval(o.PerHour))
	f.RulesOut = o.RulesOut

	rise := fmt.Sprintf("from %s to %s in %s",
		formatAmount(metric, o.First), formatWork(metric, o.Last), words.Hours(o.Span.To-o.Span.From))
	switch o.Rule {
	case creep.Creeping:
		f.Verdict = result.Fail
		f.Summary = measure + " creeps up: " + rise + ", and still rising."
		f.Details = []string{"The rise is steady, from each part of the run to the next."}
		if o.ByRepeats {
			f.Details = []string{"The rise is steady, from each repeat of the same load to the next."}
		}
		f.Next = "Unless its load rose as much, look for a list or a table that it walks and that keeps growing."
	case creep.Level:
		f.Verdict = result.Pass
		f.Summary = fmt.Sprintf("%s is %s, and does not creep up.", measure, formatLevel(metric, o.Level))
	case creep.RoseAndStayed:
		f.Verdict = result.Pass
		f.Summary = fmt.Sprintf("%s is %s, and has stopped rising.", measure, formatLevel(metric, o.Level))
		f.Notes = []string{fmt.Sprintf("Its %s went %s, and did not rise in the last half.", metric.Noun, rise)}
	default:
		f.Summary = fmt.Sprintf("Whether %s creeps up is not settled: it went %s, but not steadily.", measure, rise)
		f.Next = "Run for longer, on a quiet node."
		// A busy node makes true creep uneven, so a rise this steep holds back the run's pass.
		isSteep := o.Last >= steepFactor*o.First && o.Last-o.First >= steepFactor*metric.Margins.Leak
		f.Advisory = f.Advisory && !isSteep
	}
	return f
}

func formatWork(metric catalog.Metric, amount float64) string {
	if metric.Unit == catalog.Percent {
		return metric.Unit.Format(amount) + " of a core"
	}
	return formatAmount(metric, amount)
}

// underResolution reports whether a time is less than a record can show. That has whole
// milliseconds, so the mean of quicker scrapes says only how many of them were not.
func underResolution(metric catalog.Metric, amount float64) bool {
	return metric.Unit == catalog.Seconds && amount < time.Millisecond.Seconds()
}

func formatAmount(metric catalog.Metric, amount float64) string {
	if underResolution(metric, amount) {
		return "under 1 ms"
	}
	return metric.Unit.Format(amount)
}

func formatLevel(metric catalog.Metric, amount float64) string {
	if underResolution(metric, amount) {
		return formatAmount(metric, amount)
	}
	return "about " + formatWork(metric, amount)
}
