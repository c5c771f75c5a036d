package trend

import "github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"

// The names of the rules, which results carry. docs/method.md explains each.
const (
	TooFewSamples Rule = "too-few-samples"

	RepeatedTooth   Rule = "repeated-tooth"
	RisingFloor     Rule = "rising-floor"
	RecurringSteps  Rule = "recurring-steps"
	FewSteps        Rule = "few-steps"
	StillGrowing    Rule = "still-growing"
	CoarseRise      Rule = "coarse-rise"
	RisingAtEnd     Rule = "rising-at-end"
	EndsHigh        Rule = "ends-high"
	BoundOverBudget Rule = "bound-over-budget"
	LevelFloor      Rule = "level-floor"
	NoisyButLevel   Rule = "noisy-but-level"
	LateJump        Rule = "late-jump"
	GrewUntilLate   Rule = "grew-until-late"
	NoisyForBudget  Rule = "noisy-for-budget"
	TooNoisy        Rule = "too-noisy"

	RisesPerEvent   Rule = "rises-per-event"
	MayRisePerEvent Rule = "may-rise-per-event"

	UnrepeatedRise  Rule = "unrepeated-rise"
	UnrepeatedSteps Rule = "unrepeated-steps"
	Unrepeated      Rule = "unrepeated"

	RecurringGrowth Rule = "recurring-growth"
	SettlingHeap    Rule = "settling-heap"

	ManyRepeats   Rule = "many-repeats"
	LongTail      Rule = "long-tail"
	TwoRepeats    Rule = "two-repeats"
	UnevenGrowth  Rule = "uneven-growth"
	LevelRepeats  Rule = "level-repeats"
	LevelOverTime Rule = "level-over-time"
	LateGrowth    Rule = "late-growth"
	UnevenRepeats Rule = "uneven-repeats"

	UnbudgetedGrowth Rule = "unbudgeted-growth"
	UntestedBudget   Rule = "untested-budget"
	UnprovenBudget   Rule = "unproven-budget"
	FewEvents        Rule = "few-events"
	WithinBudget     Rule = "within-budget"

	RetainedSeries Rule = "retained-series"

	LeakBesideCache Rule = "leak-beside-cache"
	CachePlateau    Rule = "cache-plateau"

	LivesOrTeeth    Rule = "lives-or-teeth"
	LeakingLives    Rule = "leaking-lives"
	PooledLivesLeak Rule = "pooled-lives-leak"
	SomeLivesLeak   Rule = "some-lives-leak"
	PooledLivesRise Rule = "pooled-lives-rise"
	UnclearLives    Rule = "unclear-lives"
	AcrossLives     Rule = "across-lives"
	StableLives     Rule = "stable-lives"
	ShortParts      Rule = "short-parts"
	ShortLives      Rule = "short-lives"

	KillsOrGarbage Rule = "kills-or-garbage"

	WideBound Rule = "wide-bound"

	HeldAtLimit Rule = "held-at-limit"
	MostlyGaps  Rule = "mostly-gaps"
	Excused     Rule = "excused"
)

// Each row has a rule's verdict and name, its condition, and the figures that it reports.

// sampleRules come before any fit.
var sampleRules = table[fit.Points]{
	{inconclusive(TooFewSamples), tooFewSamples, unfitted},
}

// timeRules judge every life against time alone. The later tables start from their outcome.
var timeRules = table[*timeline]{
	{inconclusive(RepeatedTooth), (*timeline).repeatsTooth, (*timeline).undecided},
	{leak(RisingFloor), (*timeline).climbs, (*timeline).climbRate},
	{leak(RecurringSteps), (*timeline).stepsRecur, (*timeline).stepRate},
	{inconclusive(FewSteps), (*timeline).stepsMayRecur, (*timeline).undecided},
	{inconclusive(StillGrowing), (*timeline).stillGrowing, (*timeline).undecided},
	{inconclusive(CoarseRise), (*timeline).roseInCoarseLog, (*timeline).undecided},
	{inconclusive(RisingAtEnd), (*timeline).risingAtEnd, (*timeline).undecided},
	{inconclusive(EndsHigh), (*timeline).endsHigh, (*timeline).undecided},
	{inconclusive(BoundOverBudget), (*timeline).levelWithBoundOverBudget, (*timeline).undecided},
	{stable(LevelFloor), (*timeline).isLevel, (*timeline).passed},
	{stable(NoisyButLevel), (*timeline).comesBackDown, (*timeline).passed},
	{inconclusive(LateJump), (*timeline).jumpedLate, (*timeline).undecided},
	{inconclusive(GrewUntilLate), (*timeline).grewInLastHalf, (*timeline).undecided},
	{inconclusive(NoisyForBudget), (*timeline).hasBudget, (*timeline).undecided},
	{inconclusive(TooNoisy), nil, (*timeline).undecided},
}

// totalsRules review a log that counts events. One that ends at rest levels off
// against time, but not against the events that drive it.
var totalsRules = table[*eventLog]{
	{leak(RisesPerEvent), (*eventLog).risesPerEvent, (*eventLog).eventRate},
	{inconclusive(MayRisePerEvent), (*eventLog).mayRisePerEvent, (*eventLog).undecided},
}

// unrepeatedRules review a run of several phases whose repeats cannot be compared.
// The trend over time may take the phases' first uses for a leak, or an early
// phase's leak for warm-up.
var unrepeatedRules = table[*phased]{
	{inconclusive(UnrepeatedRise), (*phased).roseBeforeLevelling, (*phased).overTimeUndecided},
	{inconclusive(UnrepeatedSteps), (*phased).roseOnlyInSteps, (*phased).overTimeUndecided},
	{defers(Unrepeated), nil, (*phased).overTimeWithRerun},
}

// recurrenceRules judge growth that comes back in repeat after repeat. They are
// tried on all of the repeats, and then on the later half.
var recurrenceRules = table[*recurrence]{
	{leak(RecurringGrowth), (*recurrence).isLeak, (*recurrence).measured},
	{inconclusive(SettlingHeap), (*recurrence).mayBeLeak, (*recurrence).undecided},
}

// repeatRules judge the repeats when no recurrence rule holds.
var repeatRules = table[*lateRepeats]{
	{defers(ManyRepeats), (*lateRepeats).hasManyRepeats, (*lateRepeats).asOverTime},
	{defers(LongTail), (*lateRepeats).grewAfterRepeats, (*lateRepeats).asOverTime},
	{inconclusive(TwoRepeats), (*lateRepeats).grewInOnlyRound, (*lateRepeats).undecided},
	{inconclusive(UnevenGrowth), (*lateRepeats).grewWithLeakOverTime, (*lateRepeats).undecided},
	{stable(LevelRepeats), (*lateRepeats).areLevel, (*lateRepeats).passed},
	{stable(LevelOverTime), (*lateRepeats).levelOverTime, (*lateRepeats).passedOverTime},
	{inconclusive(LateGrowth), (*lateRepeats).grewBeyondNoise, (*lateRepeats).undecided},
	{inconclusive(UnevenRepeats), nil, (*lateRepeats).undecided},
}

// budgetRules review a pass, and a leak in which no trigger costs more than is tolerated.
var budgetRules = table[*budgetCheck]{
	{inconclusive(UnbudgetedGrowth), (*budgetCheck).growsOutsideBudgets, (*budgetCheck).needsRerun},
	{inconclusive(UntestedBudget), (*budgetCheck).hasUntestedBudget, (*budgetCheck).needsEvents},
	{inconclusive(UnprovenBudget), (*budgetCheck).hasUnprovenBudget, (*budgetCheck).needsTighterBounds},
	{inconclusive(FewEvents), (*budgetCheck).hasFewEvents, (*budgetCheck).needsMoreEvents},
	{stable(WithinBudget), (*budgetCheck).grows, (*budgetCheck).tolerated},
}

// retentionRules review the inconclusive memory of an agent whose metric series leak.
var retentionRules = table[retention]{
	{leak(RetainedSeries), retention.growsBySameTrigger, retention.measured},
}

// plateauRules review inconclusive memory that an allocator may be caching.
var plateauRules = table[plateau]{
	{leak(LeakBesideCache), plateau.leaksWithoutStep, plateau.measuredWithoutStep},
	{stable(CachePlateau), plateau.levelWithoutStep, plateau.passed},
}

// lifeRules combine the outcomes of the lives of a process that was restarted.
var lifeRules = table[*lives]{
	{inconclusive(LivesOrTeeth), (*lives).mayBeTeeth, (*lives).longestLeaking},
	{leak(LeakingLives), (*lives).mostLeak, (*lives).longestLeaking},
	{leak(PooledLivesLeak), (*lives).poolLeaks, (*lives).pooledRate},
	{inconclusive(SomeLivesLeak), (*lives).someLeak, (*lives).partlyLeaking},
	{inconclusive(PooledLivesRise), (*lives).poolRises, (*lives).pooledUndecided},
	{inconclusive(UnclearLives), (*lives).hideGrowth, (*lives).pooledUndecided},
	{defers(AcrossLives), (*lives).formOneSeries, (*lives).asOneSeries},
	{stable(StableLives), (*lives).mostAreStable, (*lives).longestStable},
	{inconclusive(ShortParts), (*lives).wereResumed, (*lives).undecided},
	{inconclusive(ShortLives), nil, (*lives).undecided},
}

// sawtoothRules review a pass of a log, which may not say when its process restarted.
var sawtoothRules = table[*sawtooth]{
	{inconclusive(KillsOrGarbage), (*sawtooth).mayBeKills, (*sawtooth).toothRate},
}

// boundRules review a pass of a log. A run has no such rule: it is often short
// on purpose, and the garbage of a small, healthy agent can be much of its size.
var boundRules = table[passBound]{
	{inconclusive(WideBound), passBound.isUseless, passBound.undecided},
}

// caveatRules have the last word.
var caveatRules = table[caveats]{
	{inconclusive(HeldAtLimit), caveats.passRestsOnLimit, caveats.growthOnly},
	{inconclusive(MostlyGaps), caveats.passRestsOnGaps, caveats.growthOnly},
	{inconclusive(Excused), caveats.leakIsExcused, caveats.growthOnly},
}
