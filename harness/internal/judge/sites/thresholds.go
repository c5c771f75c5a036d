package sites

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

const (
	// FewestReadings gives each window two.
	FewestReadings = 10
	// windows is how many parts a run without repeats is cut into. A leak grows in each.
	windows = 5
	// fewestWindows must show the growth, for a leak that begins late or follows a cache on the same stack.
	fewestWindows = 3

	// LeastGain is the least growth of a site that counts. A healthy line can gain some hundred bytes as it settles.
	LeastGain = 1 * catalog.KiB
	// leastUnevenGain is the least that holds a pass back, if it came in the last half but not steadily.
	// A few threads or connections that start late stay under it, and 166 B a second for a minute is over it.
	leastUnevenGain = 8 * catalog.KiB

	// The last of tailParts of the readings, and at least fewestInTail, give the last floor. With fewer,
	// garbage that happened to be live at the end would count as growth.
	tailParts    = 12
	fewestInTail = 3
	// noiseFactor times a site's usual height above its floor is what that floor can rise by luck.
	noiseFactor = 4
	// To fail, the rise must be swingFactor times the site's swings, or troughFactor times the
	// height of its troughs if it has fewestTroughs. Of generated sites that wander, under one in 1,000 does that.
	swingFactor   = 8
	troughFactor  = 30
	fewestTroughs = 10
	// wideningShare of its size is what a buffer may gain as ever larger messages come. An array that leaks gains more.
	wideningShare = 0.6

	// fewestSteps make growth gradual, and fewestLateSteps if it is not in every window.
	fewestSteps     = 4
	fewestLateSteps = 8
	// slowestWindow is the least share of the median pace that each window of a leak has.
	slowestWindow = 0.25
	// Growth is slowing if its later windows have under slowingShare of the pace of its earlier ones,
	// and the last has under stillSlowingShare of that of the last but two.
	slowingShare      = 0.7
	stillSlowingShare = 0.9

	// A site has stopped once it has been level for stoppedGaps times the longest gap between its rises,
	// and for one part in stoppedParts of the run.
	stoppedGaps  = 3
	stoppedParts = 12

	// Steps are regular if the rates that they imply are within regularSpread of each other,
	// and the next is not late by more than overdueShare of its time.
	regularSpread = 1.5
	overdueShare  = 0.3
	// doublingFactor is the least by which each step of a growing array exceeds the one before. Go's grow by a quarter.
	doublingFactor = 1.2
	// largestFactor is the most: a Python dict can triple.
	largestFactor = 4
	// factorSpread allows for the rounding of an array's sizes.
	factorSpread = 1.08
	// leastRegularStep keeps the first doublings of a small table from counting.
	leastRegularStep = 4 * catalog.KiB

	// leastSurvival is the share of its early blocks that a leak still has. A cache that evicts has lost more.
	leastSurvival = 0.95
	// earlyShare is the part of the run in which blocks count as early.
	earlyShare = 0.25
	// fewestEarlyBlocks are needed for that share to mean anything. An array that is replaced as it grows has one.
	fewestEarlyBlocks = 8
)
