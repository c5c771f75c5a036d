package trend

import (
	"cmp"
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// Options are what is known about a series beyond its samples.
type Options struct {
	Budget catalog.Budget
	// Retains is set for the memory of an agent whose metric series were found to leak by this trigger.
	Retains catalog.TriggerName
	// Excused is set when the caller knows of a harmless cause that would explain any growth.
	Excused bool
	// Log is set for a user's log, in which an exec leaves no mark even if it has PIDs.
	Log bool
	// Capped is set when the series ends at a limit, which would stop any growth.
	Capped bool
	// Tries is how many parts of a series are judged, of which this is one. Each is another
	// chance of a false alarm, so a leak must be that many times surer. Zero is one.
	Tries int
}

// Verdict is what a series shows.
type Verdict int

// The zero verdict is the one that claims nothing.
const (
	Inconclusive Verdict = iota
	Stable
	Leak
)

// Cost is the growth for each event of a trigger.
type Cost struct {
	Trigger  catalog.TriggerName
	PerEvent fit.Interval
	// events is how many it was measured over.
	events float64
}

// Outcome is the judgement of one series.
type Outcome struct {
	Verdict Verdict
	// Rule is the rule that decided.
	Rule Rule
	// About is the trigger that the rule speaks of, for the few rules that speak of one.
	About catalog.TriggerName

	Samples int
	// Level is the median of the last half.
	Level float64
	// PerHour and Fit are the fitted growth. They are nil when there is too little to fit.
	PerHour *fit.Interval
	Fit     *fit.Line
	// RulesOut is the growth per hour that the data excludes. Zero is none.
	RulesOut float64
	// NeedHours is the run length that would settle the verdict or, for a pass,
	// rule out SlowLeak. Zero is none needed, or unknown.
	NeedHours float64
	// Creeping is set when a stable series grows steadily, under its margin or budget.
	Creeping bool
	// ToLimit is the hours from the last sample to the series' limit. Its High may be infinite.
	ToLimit *fit.Interval

	// Named are the triggers that drive a leak, the largest first.
	Named []Cost
	// Candidates are set in place of Named when the phases cannot separate these triggers.
	Candidates []catalog.TriggerName
	// Costs has every trigger that the run exercised. For a pass, High is what it rules out.
	Costs []Cost
	// Unexplained is set for a leak whose likeliest triggers are all contradicted by some phase.
	Unexplained bool
	// ByPhase is nil without repeats to compare.
	ByPhase []PhaseGrowth
	// CacheStep is the size of a late step that was left out as a caching allocator's, or zero.
	CacheStep float64
	// Refill is nil unless such an allocator made growth show in another phase than its own.
	Refill *Refill
}

// Judge says whether a series leaks. It neither changes nor keeps its arguments.
func Judge(s series.Series, options Options) Outcome {
	samples := fit.Clean(s.Hours, s.Values)
	if o, decided := sampleRules.decide(samples); decided {
		o.Level = cmp.Or(s.Level, o.Level)
		return o
	}
	in := newInput(s, options, samples)
	o := reviewSawtooth(judgeLives(samples, in), samples, in)
	if options.Log {
		o = boundRules.review(o, passBound{outcome: o, in: in, samples: samples})
		o = withoutFalls(o, samples)
	}
	o = WithCaveats(o, s, options)
	o.Level = cmp.Or(s.Level, o.Level)
	if o.Verdict == Leak || o.Creeping {
		o.ToLimit = Forecast(fit.Last(samples.Y), in.Limit, *o.PerHour)
	}
	return o
}

// judgeLife judges the samples of one process, with all that is known of its load.
func judgeLife(samples fit.Points, in *input) Outcome {
	o := judgeByLoad(samples, in)
	return plateauRules.review(o, newPlateau(o, samples, in))
}

func judgeByLoad(samples fit.Points, in *input) Outcome {
	switch {
	case len(in.Rests) > 0:
		o := judgePhased(samples, in)
		return retentionRules.review(o, newRetention(o, samples, in))
	case in.hasTotals():
		return judgeTotals(samples, in)
	}
	return judgeWithoutEvents(judgeTime(samples, in), in)
}

func tooFewSamples(samples fit.Points) bool { return samples.Len() < FewestSamples }

// unfitted describes a series that is too short to fit.
func unfitted(samples fit.Points) Outcome {
	o := Outcome{Samples: samples.Len(), Level: samples.Level()}
	if samples.Len() > 1 {
		o.NeedHours = leastRerun * FewestSamples * samples.Span() / float64(samples.Len()-1)
	}
	return o
}

// needing sets the run length that would settle an outcome.
func (o Outcome) needing(hours float64) Outcome {
	o.NeedHours = hours
	return o
}

// caveats are the evidence for caveatRules: what the caller knows that the samples do not show.
type caveats struct {
	Options
	outcome Outcome
	missing float64
}

// WithCaveats withholds a verdict that the options, or the gaps in a series, put in doubt. Judge has done so.
func WithCaveats(o Outcome, s series.Series, options Options) Outcome {
	return caveatRules.review(o, caveats{outcome: o, Options: options, missing: s.Missing})
}

func (c caveats) leakIsExcused() bool { return c.Excused && c.outcome.Verdict == Leak }

func (c caveats) passRestsOnLimit() bool { return c.Capped && c.outcome.Verdict == Stable }

func (c caveats) passRestsOnGaps() bool {
	return c.missing > mostMissing && c.outcome.Verdict == Stable
}

// growthOnly keeps the measured growth, and drops what was concluded from it.
func (c caveats) growthOnly() Outcome {
	o := c.outcome
	return Outcome{Samples: o.Samples, Level: o.Level, PerHour: o.PerHour, Fit: o.Fit}
}

// Forecast gives the hours until a value that grows at this rate reaches a
// limit. It is nil with no limit or no growth.
func Forecast(value, limit float64, rate fit.Interval) *fit.Interval {
	if limit <= 0 || rate.Value <= 0 {
		return nil
	}
	room := max(limit-value, 0)
	hours := fit.Interval{Value: room / rate.Value, Low: room / rate.High, High: math.Inf(1)}
	if rate.Low > 0 {
		hours.High = room / rate.Low
	}
	return &hours
}
