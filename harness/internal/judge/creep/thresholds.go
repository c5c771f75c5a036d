package creep

// The least rise that matters is in the catalog, as each metric's margins. A pace is a rate as a share of another.

// Windows.
const (
	// fewestWindows is the four repeats that the shortest phased run has.
	fewestWindows = 4
	// fewestTimeWindows is more, as nothing makes windows of time alike in their load.
	fewestTimeWindows = 6
	// mostWindows are enough to tell a slope from a few steps. More would only be noisier.
	mostWindows = 12
	// cutReach is how far a cut may be moved, in windows. It surely finds a burst that comes once in a window.
	cutReach = 0.75
	// moveCost is how far behind an even pace a cut must get for each hour that it is moved. Noise alone seldom does.
	moveCost = 0.2
	// narrowestWindow is the least share of its planned width that a window keeps when its cuts are moved.
	narrowestWindow = 0.4
	// shortestCreep, in hours, is longer than a program takes to get up to speed.
	shortestCreep = 15.0 / 3600
	// fewestSamples give each of the fewest windows two.
	fewestSamples = 2 * (fewestWindows + 1)
)

// windowCounts are tried in turn. Wider windows hold whole cycles of slower bursts.
var windowCounts = []int{mostWindows, 8, fewestTimeWindows}

// windowCountsInRepeats lack the widest windows, which would only be the repeats again with less to check them by.
var windowCountsInRepeats = windowCounts[:2]

// lateShares are the last parts of a stretch that are tried in turn. The shorter
// leave out a start that was busy, or a time before the creep began.
var lateShares = []float64{1, 0.75, 0.5}

// A steady rise.
const (
	// keptPace is the least pace at which a move between two windows counts as rising.
	keptPace = 0.3
	// endPace is what the last third must keep. A warm-up that is levelling off keeps less.
	endPace = 0.4
	// largestStep is the share of the rise that one move may have beyond its due.
	largestStep = 0.25
)

// steadiness is how even a rise must be.
type steadiness struct {
	// factor is how many times its start the work must reach.
	factor float64
	// scatter is the most by which the windows may miss the line, as a share of the rise.
	scatter float64
	// rising is the least share of the time in which the work rises.
	rising float64
	// windows is the fewest that can show it, and moves the fewest comparisons of a phase with itself.
	windows, moves int
}

// creeps are the rises that are creep: the smaller one is, the steadier it must be.
// BenchmarkFalseAlarms measures how many healthy agents they fail between them.
var creeps = []steadiness{
	// A machine at half of its speed does not explain this, even under three times the load.
	{factor: 6, scatter: 0.11, rising: 0.9},
	{factor: 6, scatter: 0.11, rising: 0.7, windows: 8},
	// The machine's speed alone does not explain this.
	{factor: 2.5, scatter: 0.06, rising: 0.9, windows: 5},
	{factor: 2.5, scatter: 0.03, rising: 0.99},
	{factor: 2, scatter: 0.1, rising: 0.99, moves: 9},
	// It could explain any smaller rise, but hardly ever moves so evenly.
	{factor: 1.6, scatter: 0.04, rising: 0.99, windows: fewestTimeWindows},
	{factor: 1, scatter: 0.05, rising: 0.99, moves: 9},
	{factor: 1, scatter: 0.06, rising: 0.75, windows: 10},
}
