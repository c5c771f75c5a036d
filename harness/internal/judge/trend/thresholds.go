package trend

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

// This file has the numbers that the rules turn on. The estimators' own are in
// fit/settings.go, and the metrics' margins are in the catalog. A pace is a rate
// as a share of another rate.

// Samples and settings.
const (
	// FewestSamples leaves a fitted line four degrees of freedom, and is about what people paste into a bug report.
	FewestSamples = 6
	// coarsestQuantum is the whole MiB of kubectl top. A larger common divisor says only that there were few values.
	coarsestQuantum = catalog.MiB
	// percentQuantum and secondsQuantum stand in for the last digit of metrics that are not whole numbers.
	// They are a hundredth of a percent and a microsecond, which are finer than anything that is measured.
	percentQuantum = 0.01
	secondsQuantum = 1e-6
	// leastQuanta is the least growth, in last printed digits, that rounding at both ends of a window cannot fake.
	leastQuanta = 2.5
	// mostMissing is the share of a log that may be gaps. With more, all of its last half may be.
	mostMissing = 0.5
	// mostUnjudged is how much of a level that is not in the values may widen the margins. It covers
	// a program's code, and not a mapped model or database, which says nothing of its allocator.
	mostUnjudged = 128 * catalog.MiB
	// leastSetting is the least quantum, limit or budget that is safe to divide by.
	leastSetting = 1e-9
)

// The windows that are fitted, as shares of the run. Each ends at the last sample.
const (
	// recentShare still holds a few garbage collections, and is past all but the slowest warm-up.
	recentShare = 0.3
	// halfShare is the window that the margins are stated for.
	halfShare = 0.5
	// mostShare is the longest window that leaves an ordinary warm-up out.
	mostShare = 0.75
)

// A leak against time.
const (
	// leakDoubt is the largest chance that a leak's slope is under the margin. It is small as four windows get a try.
	leakDoubt = 0.005
	// keptPace is how much of its early pace a leak keeps later on. A warm-up that is levelling off keeps less.
	keptPace = 0.6
	// halfPace is the same for the last half against a longer window. It is lower, as that may hold a warm-up too.
	halfPace = 0.5
	// endPace is the same for the very end. It is the lowest, as few points make the end noisy.
	endPace = 0.3
	// endBlocks is the fewest blocks that make the end of a floor: between two, one lump could decide.
	endBlocks = 3
	// endParts makes the end of a longer floor, or of a list of rounds, its last third.
	endParts = 3
	// leastCreep is the least share of a leak's growth in the last half that is not in its one largest rise.
	leastCreep = 0.1
	// evenChance is the probability at which a claim becomes more likely than not.
	evenChance = 0.5
	// walkDeviations is how far a rise must exceed a random walk's reach. In four
	// windows, chance gets that far about once in a hundred.
	walkDeviations = 2.8
	// straightDeviations is a slope so sharp that the floor is a straight line, which a walk's hardly ever is.
	straightDeviations = 8
	// fasterPace is the speed-up from which a leak is quoted at its recent rate, so that the forecast is not late.
	fasterPace = 1.1
	// fasterDoubt is the largest chance that such a speed-up is noise. It is lax, as only the quoted rate is at stake.
	fasterDoubt = 0.1
)

// A leak in steps.
const (
	// stepQuanta is more than a value moves when it flickers between two digits.
	stepQuanta = 1.5
	// warmUpShare is the first part of a run, in which a heap still takes its steps to full size.
	warmUpShare = 0.4
	// overdueLastGap is the longest wait for the next step, in last gaps. A table that doubles takes two.
	overdueLastGap = 2.5
	// overdueLongestGap is the same in longest gaps, for steps that come unevenly.
	overdueLongestGap = 1.5
	// fewestSteps gives three gaps: two could be alike by chance.
	fewestSteps = 4
	// fewestLateSteps after the warm-up are what fewestSteps at an even pace leave. Uneven ones need one more.
	fewestLateSteps = 2
	// otherStepsShare is the least that the other late steps add, as a share of the largest.
	// A table that doubles adds half.
	otherStepsShare = 0.25
	// evenGaps is the ratio within which gaps are even. It allows for a load that comes and goes.
	evenGaps = 2.5
	// doublingSteps is the fewest steps that show both the size and the gap doubling.
	doublingSteps = 3
	// doublingSlack is what noise and the width of a block do to a ratio of two.
	doublingSlack = 0.5
	// stepPace is the pace that a leak's last step keeps. Those of a settling heap get rarer and smaller.
	stepPace = 0.5
	// lateStepShare is the least share of a leak's steps, by size, after the warm-up: half of what even steps give.
	lateStepShare = 0.3
	// fadedPace is so far under stepPace that the steps can be taken to have died out.
	fadedPace = 0.2
	// quietShare is a wait since the last step, as a share of the run, that is long enough to suggest a single event.
	quietShare = 1.0 / 3
	// minorStep is the share of the largest step under which a step is noise around such an event.
	minorStep = 0.05
)

// A pass against time.
const (
	// stableChance is how surely a pass excludes the stable margin: the usual 95%.
	stableChance = 0.95
	// growingDoubt is twice leakDoubt, so that a pass is withheld on less evidence than a leak needs.
	growingDoubt = 0.01
	// quietChance is the least chance of growth under the least leak that a pass
	// needs. It is low because the stable margin is tested too.
	quietChance = 0.02
	// levelChance is the least chance of being no faster than a rate, for a window to count as consistent with it.
	// A tenth keeps out a slope of more than about one standard deviation.
	levelChance = 0.1
	// quarters cut a noisy series into parts that are each long enough to come back down to its floor.
	quarters = 4
	// quarterMargin is the share of the stable margin by which the last quarter may end higher. It is strict,
	// as such a pass has no bound behind it.
	quarterMargin = 0.25
	// coarseLogSamples is the length of a log under which one printed digit may be all of the evidence.
	coarseLogSamples = 12
	// jumpParts makes the last sixth the place of a late jump, which a fitted slope barely feels.
	jumpParts = 6
	// jumpBaseline is how many times longer than that is the stretch that the jump is measured from,
	// so that the jump does not move its median.
	jumpBaseline = 3
	// jumpBaselineBlocks is the least such stretch whose median ignores the last block.
	jumpBaselineBlocks = 4
	// heldSamples is how many samples in a row show a new level, rather than a spike or a dip.
	heldSamples = 3
	// heldShare is the same as a share of a long series, whose spikes last for more samples.
	heldShare = 0.01
)

// A bound that is of use. The first two figures are growth in one life of a log.
const (
	// uselessShare of its level is a leak that anyone would see on a chart of the log.
	uselessShare = 0.25
	// uselessMargins is twice what a pass must exclude, as the stable margin is for half of the time.
	// It spares a small process, of which one printed digit is a large share.
	uselessMargins = 4
	// uselessPerHour, in bytes, fills a GPU within days. A log of a few seconds allows that, however level it is.
	uselessPerHour = 1 << 30
)

// The run length that is advised.
const (
	// SlowLeak, in bytes per hour, is what a pass without a budget is measured
	// against. Exporters in the field have reached their limits at this rate.
	SlowLeak = 0.5 * catalog.MiB
	// leastRerun is how many times longer a rerun must be to be worth its time.
	leastRerun = 2
	// mostRerun is as far as one run's noise can be extrapolated.
	mostRerun = 100
)

// Rounds: the repeats after the first, or equal parts of a log that counts events.
const (
	// fewestRounds can show a trend. With two, a warm-up that is fading looks like a leak that is lumpy.
	fewestRounds = 3
	// manyRounds put three repeats in the shortest window, so that it does not mistake the phases for growth.
	manyRounds = 10
	// mostRounds bounds the work on a long run, whose repeats are summed. More would hardly narrow an interval.
	mostRounds = 12
	// logRounds leaves the later half of a log fewestRounds.
	logRounds = 6
	// logChanges to a round make 24 in all, which resolves a rest of a tenth of the log.
	logChanges = 4
	// unsampledShare of the rests may lack a sample and borrow the next one: one rest in a repeat of four phases.
	unsampledShare = 0.25
	// startParts makes the first 24th of a run its starting level, as in the finest floor that is fitted.
	startParts = 24
)

// Growth that recurs.
const (
	// levelledPace is how much of the round before a slowing series keeps, if a leak is left once its warm-up ends.
	levelledPace = 0.85
	// evenSpread is the ratio within which rounds are so regular that a slower last one is no accident.
	evenSpread = 1.2
	// filledPace is the pace of such a last round under which a cache has filled. It is well outside evenSpread.
	filledPace = 0.7
	// garbageFactor raises the least leak for growth that may be garbage. It then
	// matches the rules against time, which ask for the least leak in half of the run.
	garbageFactor = 2
	// blatantMargins is the growth in a round, in stable margins, that no allocator's noise explains.
	blatantMargins = 3
	// leanParts sets the leanest quarter of the rounds aside, so that one pause does not hide a leak.
	leanParts = 4
	// gradualShare of a small leak must come in more than one rise a phase. A high-water mark moves in single jumps.
	gradualShare = 0.4
	// fallsCleared is how many times its deepest fall a sawtooth must gain for the gain to be more than one tooth.
	fallsCleared = 3
	// loneFall is how many times deeper than any other a one-off release is. A garbage collector falls again and again.
	loneFall = 4
	// releasedShare is the most of the growth so far that such a release returns. A garbage collector returns it all.
	releasedShare = 2.0 / 3
	// jumpSteps is the change between two samples, in the metric's least steps, above
	// which it is a block that the allocator took or returned, and not what one event left.
	jumpSteps = 2
)

// Naming the trigger.
const (
	// mostTriggers in one model leave four phases something to check it with.
	mostTriggers = 3
	// triggerPenalty is the deviance that a further trigger must save. Chance saves as much once in two hundred.
	triggerPenalty = 8
	// rivalDeviance is a likelihood ratio of about seven. A model that close to the best cannot be dismissed.
	rivalDeviance = 4
	// sureDeviance is what the best model must save against no growth, beyond its
	// penalty. A run judges about ten series, so each needs a wide margin.
	sureDeviance = 7
	// namedShare of the growth gets a trigger named. Less may be another trigger's growth that landed late.
	namedShare = 0.25
	// lingeringShare of the growth, given back in other phases, is enough to shift the blame to the wrong phase.
	lingeringShare = 0.3
	// restQuanta is the growth during the rests, in last printed digits, that could not go unseen.
	restQuanta = 8
	// restPace is the pace under which the rests count as still. It leaves room for a little noise.
	restPace = 0.2
	// contradictingSteps is the growth that a phase must fail to show, in steps that can stay hidden,
	// for it to contradict a trigger. With fewer, all of them may have fallen in other phases by chance.
	contradictingSteps = 4
	// inStepShare is the most of a total's events that stray from the pace of another that it is in step with.
	// It is above what rounded times and a loop's jitter give, and below any load that visibly varies.
	inStepShare = 0.05
	// evenEvents is the pace that events must keep at the end of a run, for the rate there to bound their cost.
	evenEvents = 0.8
	// normalReach is half of a 95% interval of normal noise, in standard deviations.
	normalReach = 1.96
)

// Actions.
const (
	// spilledShare of the growth, in the phase after an action, is enough to get time named.
	spilledShare = 0.15
	// steadyRises in a repeat are no timer's or allocator's lumps. Were they by time, chance would
	// seldom leave pauseShare of the repeat without one, and hardly ever in each repeat.
	steadyRises = 6
	pauseShare  = 0.25
	// fewestEvents of an action reach the stable margin at 16 KiB each. With fewer, a large cost can stay under it.
	fewestEvents = 64
)

// Caching allocators.
const (
	// fewestCacheSteps before the last half show a cache that fills. A context and a model make two.
	fewestCacheSteps = 3
	// largestCacheStep is the share of the level that one more block may add. A table that doubles adds more.
	largestCacheStep = 0.5
	// refillShare is the start of a phase, in which a large request has come and taken its blocks.
	refillShare = 0.25
	// refillEvents in each pass put several of them after that start. A single event is always at the start.
	refillEvents = 12
)

// Restarts.
const (
	// restartSamples is the least in which two lives can each be judged.
	restartSamples = 2 * FewestSamples
	// restartLevel is the share of the old process's level under which a cold start lies.
	restartLevel = 0.75
	// samplesBeforeDrop give a median that a spike of heldSamples does not move, so its end is not taken for a restart.
	samplesBeforeDrop = 7
	// mostRestarts tells restarts from a garbage collector, which drops as far but more often.
	mostRestarts = 6
	// lifeParts leaves a life of under a tenth of the samples to the pool. Alone, it may be all warm-up.
	lifeParts = 10
)

// Pooled lives.
const (
	// fewestPooled can agree or disagree.
	fewestPooled = 2
	// leastReaching lives must reach the oldest age that is judged: two rates leave their mean almost unbounded.
	leastReaching = 3
	// enoughPooled lives at that age give a mean that more would hardly sharpen, and older ages are worth more.
	enoughPooled = 12
	// oldestShare of the lives' time is as good as that many lives.
	oldestShare = 0.25
	// fewestAges give two steps, the least that can show whether growth keeps its pace.
	fewestAges = 3
	// timelineAges put the loading of a process outside the last half, so that the rules against time can be used.
	timelineAges = 2 * FewestSamples
	// mostAges bounds the work. It leaves each block of the finest floor in the shortest window several samples.
	mostAges = 512
	// exitFalls is how many times the lives' usual deepest fall a last sample must drop, for noise not to explain it.
	exitFalls = 12
	// lifeBlocks make a floor whose median slope ignores a stray sample or two.
	lifeBlocks = 12
	// shortLifePace is stricter than keptPace, since a few ages show less of a warm-up's bend.
	shortLifePace = 0.8
	// risingDoubt is the largest chance of no growth at which the lives count as rising: one side of a 95% interval.
	risingDoubt = 0.025
	// pooledGradualShare is under gradualShare, since without its largest rise a life of two steps keeps only half.
	pooledGradualShare = 0.25
)

// Sawtooths.
const (
	// toothBody is the share of its fall that a tooth's median stands above the trough.
	// A ramp's is half, and a spike's is none.
	toothBody = 0.15
	// fewestTeeth make a habit. Fewer falls may be anything.
	fewestTeeth = 3
	// ceilingSlack is how far from its limit a process may be when it is killed: the kernel
	// also counts memory that a log does not show, and a log may count pages that the kernel does not.
	ceilingSlack = 0.05
	// ceilingSpread is the median share by which kills at one limit differ in height.
	ceilingSpread = 0.01
	// collectedLevel is the least that a collection leaves of a process's memory. Runtimes let
	// a heap double at most, by default, and the rest of the process stays.
	collectedLevel = 0.5
	// SlowToothHours is five minutes. A busy runtime collects far more often, and an idle Go every two.
	SlowToothHours = 5.0 / 60
	// tallestTooth is how many times taller than the one before a tooth may get and still be garbage.
	tallestTooth = 2
)

// roundingResidue is a growth over a whole run, in bytes or counts, that can only be
// floating-point error. On noise-free data a cost of zero comes out a little either side of it.
const roundingResidue = 1e-3
