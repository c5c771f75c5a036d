package leak

import (
	"fmt"
	"math"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
)

// Reasons that several rules share.
const (
	lateStep     = "it stepped up near the end"
	eachLife     = "it grows from each start until it is restarted"
	unknownFalls = "it climbs and falls back, and the log does not show " +
		"whether the falls are restarts or garbage collections"
	budgetOpen    = "the run was too short, for its noise, to rule out the budget"
	tooFewRepeats = "it grew, and there are too few repeats to tell a leak from a phase's first use"
)

// reasons has a clause for each rule that can make a series a leak or leave it
// inconclusive. A pass gives its bound and no reason.
var reasons = map[trend.Rule]string{
	trend.TooFewSamples: "there are too few samples",

	trend.RepeatedTooth:   "it is growing, but it grew like this before and gave it all back, so it may be garbage",
	trend.RisingFloor:     "its floor keeps rising",
	trend.RecurringSteps:  "it rises in steps that keep coming",
	trend.FewSteps:        "it rose in steps, too few to tell whether they keep coming",
	trend.StillGrowing:    "it is still growing, but not steadily enough to tell a leak from warm-up",
	trend.CoarseRise:      "it rose, and the log has too few digits and samples to say how fast",
	trend.RisingAtEnd:     "it is rising at the end",
	trend.EndsHigh:        lateStep,
	trend.BoundOverBudget: budgetOpen,
	trend.LateJump:        lateStep,
	trend.GrewUntilLate:   "it grew until too near the end to tell whether it has stopped",
	trend.NoisyForBudget:  budgetOpen,
	trend.TooNoisy:        "it varies too much to rule out a leak",

	trend.RisesPerEvent:   "it keeps rising with each {trigger}",
	trend.MayRisePerEvent: "it is level at rest, but may be rising with each {trigger}",

	trend.UnrepeatedRise:  tooFewRepeats,
	trend.UnrepeatedSteps: tooFewRepeats,

	trend.RecurringGrowth: "it ends higher after every repeat",
	trend.SettlingHeap:    "it ends higher after every repeat, but as a heap that is still settling might",

	trend.TwoRepeats:    tooFewRepeats,
	trend.UnevenGrowth:  "it grows over time, but not in every repeat",
	trend.LateGrowth:    "it grew in the last repeats, but not steadily enough to call a leak",
	trend.UnevenRepeats: "it varies too much from repeat to repeat to rule out a leak",

	trend.UnbudgetedGrowth: "it grows, and perhaps by a trigger that no budget covers",
	trend.UntestedBudget:   "there is a budget for each {trigger}, but none was counted",
	trend.FewEvents:        "it grows with each {trigger}, and there were too few to tell whether that is a leak",
	trend.UnprovenBudget:   budgetOpen,

	trend.RetainedSeries: "its metric series grow by the same trigger, so its memory was judged " +
		"without the allocator's jumps; that rate can overstate what stays",

	trend.LeakBesideCache: "it keeps rising, apart from one large step that may be an allocator's cache",

	trend.LivesOrTeeth:    unknownFalls,
	trend.LeakingLives:    eachLife,
	trend.PooledLivesLeak: eachLife,
	trend.PooledLivesRise: "it grows from each start, but is restarted too soon to tell a leak from warm-up",
	trend.UnclearLives:    "it is restarted too often to show whether it grows in between",
	trend.SomeLivesLeak:   "it was restarted, and grew steadily in some of its lives",
	trend.ShortParts:      "the run was resumed, and its parts are each too short to judge",
	trend.ShortLives:      "it was restarted, and did not live through enough repeats to judge",

	trend.KillsOrGarbage: unknownFalls,

	trend.WideBound: "it shows no leak, but rules out only one faster than {bound}",

	trend.HeldAtLimit: "it is level, but at its limit, where it cannot grow",
	trend.MostlyGaps:  "{missing} of its log is gaps, in which it may have grown",
	trend.Excused:     "{excuse}",
}

// reason says why an outcome has its verdict.
func reason(c Case, o trend.Outcome) string {
	if c.Resumed && reasons[o.Rule] == eachLife {
		return "it grows in each part of the resumed run"
	}
	if !strings.Contains(reasons[o.Rule], "{") {
		return reasons[o.Rule]
	}
	missing := fmt.Sprintf("%.0f%%", math.Floor(100*c.Missing))
	filled := strings.NewReplacer(
		"{trigger}", string(o.About),
		"{excuse}", c.Excuse,
		"{missing}", missing,
		"{bound}", c.Metric.Describe().Unit.Format(o.RulesOut)+"/h",
	)
	return filled.Replace(reasons[o.Rule])
}

// adviseOnUntested says what to do about a budget for a trigger that had no events.
func adviseOnUntested(trigger catalog.TriggerName) string {
	if trigger == catalog.Scrape {
		return "Leave that budget out, or have scrapes counted: give --scrape, or a log with their total."
	}
	return "Leave that budget out, or use a scenario or a log that counts " + trigger.Describe().Cause + "."
}
