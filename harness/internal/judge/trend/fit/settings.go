// Package fit has the leak detector's estimators: floors, slopes, steps, random
// walks and costs per event. It turns numbers into numbers. What they mean for a
// verdict is decided in package trend.
package fit

// Samples.
const (
	// Instant, in hours, is a few microseconds: samples this close count as one.
	Instant = 1e-9
	// largestValue keeps sums of squares finite, and values within an int64.
	largestValue = 1 << 60
	// medianSample bounds the cost of a median. This many evenly spread values
	// place it within a percentile or two.
	medianSample = 4096
	// fewValues fit on the stack, and hold the slopes between all pairs of twelve blocks.
	fewValues = 128
	// sortedValues are sorted sooner than they are partitioned.
	sortedValues = 6
	// mostSelections are far more than a median needs. Values in the worst order are sorted after that.
	mostSelections = 48
)

// Intervals.
const (
	// tailShare is the probability outside each end of a 95% interval.
	tailShare = 0.025
	// bisections place a quantile within a billionth of its bracket.
	bisections = 32
	// lastStep is a Newton's step, as a share of the bracket, after which the error is about its square.
	lastStep = 1e-5
	// bracketGrowth widens a bracket fast enough for the tails of Student's t.
	bracketGrowth = 4
)

// correlations are the correlations between neighbours that a floor's noise may
// have, from none to nearly a random walk. A few points cannot pick one, so the
// slope is averaged over them all. Assuming none gives plain regression its false alarms.
var correlations = [...]float64{0, .2, .4, .6, .75, .85, .92, .97, .995}

// blockCounts are the floors that are tried. Many blocks suit plain noise, and
// few blocks reach the troughs of a long sawtooth.
var blockCounts = [...]int{mostBlocks, 12, 8, 6}

const mostBlocks = 24

// Slopes.
const (
	// fewBlocksPenalty, divided by the degrees of freedom, keeps a fit to few blocks from winning by luck.
	fewBlocksPenalty = 6
	// roundingVariance is the variance that rounding to a whole quantum adds, in quanta squared.
	roundingVariance = 1.0 / 12
	// negligibleWeight is too small to move any probability that a rule tests.
	negligibleWeight = 1e-9
)

// Random walks.
const (
	// walkBlocks gives enough differences to measure a walk within about a tenth.
	walkBlocks = 128
	// walkSamples is the least that gives enough differences to try.
	walkSamples = 32
	// walkLag is long enough for a walk to outgrow plain noise, and short against the windows.
	walkLag = 4
	// longestLagDivisor stops the lags at a third of the floor, past which few differences are independent.
	longestLagDivisor = 3
	// walkFalls is the least share of moves that are falls. A walk falls half of
	// the time, so a floor that falls less than half as often is climbing.
	walkFalls = 0.25
	// walkLuck is the most by which the calmest view of a true walk understates its variance, bar rare cases.
	walkLuck = 6
	// madToSD scales a median absolute deviation to the standard deviation of a normal distribution.
	madToSD = 1.4826
)

// Steps.
const (
	// fewestStepBlocks resolves the steps of a slice that keeps doubling.
	fewestStepBlocks = 48
	// mostStepBlocks leaves a long series enough samples in each block to reach under the noise.
	mostStepBlocks = 96
	// stepDeviations, times the median move between blocks, is six standard deviations of normal noise.
	stepDeviations = 8.9
	// stepKept is the share of a rise that must never be given back. It lets a
	// step overshoot, as a table does while it is copied.
	stepKept = 0.7
)

// Costs per event.
const (
	// tailDegrees gives the noise tails so heavy that one unrelated jump does not choose the model.
	tailDegrees = 3
	// leastNoise, as a share of the mean step, allows for growth that lands late, in the next phase.
	leastNoise = 0.1
	// reweightings is enough for the costs to settle within a percent.
	reweightings = 8
	// collinear is the least share of a trigger's events that the other triggers
	// must leave unexplained. Under it, noise would decide how they split the growth.
	collinear = 0.01
	// searchWidth is how many sets of triggers of each size are extended by one
	// more. Four triggers make six pairs, so up to four the search is exhaustive.
	searchWidth = 6
)

// lumpiness is a step's standard deviation as a share of its expected growth,
// from an exact leak to one that an allocator serves in large blocks.
var lumpiness = [...]float64{0, 0.3, 0.8}
