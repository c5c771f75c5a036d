package jobs

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
)

// Where a job starts or ends.
const (
	// leastJob is under what a process takes for a CUDA context alone.
	leastJob = 128 * catalog.MiB
	// edgeShare of the level, from one sample to the next, is more than a running job's memory usually moves.
	edgeShare = 0.2
	// edgeSamples after a smaller change must be quiet for it to count.
	edgeSamples = trend.FewestSamples
	// quietSamples before it must be too. A job that moves so now and then has done it within as many.
	quietSamples = 100
	// edgeMoves is how many times larger than any move among those samples such a change is.
	edgeMoves = 4
	// climbingShare of the samples before a rise are rises themselves, if it ends a climb. Noise has half.
	climbingShare = 0.75
	// resumedShare of its level is how near a job comes back after a spike or a dip.
	resumedShare = 0.02
	// restlessSamples without a lasting level give each quarter of a floor enough samples to be judged.
	restlessSamples = 4 * trend.FewestSamples
	// exitSamples at the end of a job may have caught it giving its memory back.
	exitSamples = 2
)

// Idle time.
const (
	// mostUnused is above what the driver shows of a GPU that has no process.
	mostUnused = 16 * catalog.MiB
	// mostIdle covers a desktop, or a few contexts that do nothing.
	mostIdle = 2 * catalog.GiB
	// idleShare of what a job takes is the most that may be left for the job to count as gone.
	idleShare = 0.25
	// idleDrift is how far a desktop's memory wanders while it is used.
	idleDrift = 32 * catalog.MiB
)

// Loading.
const (
	// loadingHours is ten minutes, in which a large model is read from a slow disk.
	loadingHours = 10.0 / 60
	// briefHours is one minute. A job that ends so soon may have done little but load.
	briefHours = 1.0 / 60
	// loadedShare of its last level is the least that a job takes while it loads.
	loadedShare = 0.5
	// loadingRises come before a job's first steady sample: its context, its model and its first request.
	loadingRises = 3
)

// Growth.
const (
	// floorBlocks are those of the detector's finest floor.
	floorBlocks = 24
	// gradualRises of a floor in its last half are more than jobs of random sizes make, bar one time in a hundred.
	gradualRises = 6
	// minorRise is the share of a floor's gain under which a rise is noise.
	minorRise = 0.02
	// fewestSteps of one size are a habit. Fewer may be jobs that happen to come in order of size.
	fewestSteps = 4
	// alikeRatio is the most by which steps of one size differ.
	alikeRatio = 1.25
	// fewestRises before a job dies at the limit show a climb, and not one large request.
	fewestRises = 3
	// fullShare of the GPU is as far as a job gets, since the request that fails is never seen.
	fullShare = 0.95
	// keptPace is how much of its earlier pace such a climb keeps to its end.
	keptPace = 0.5
)

// Many jobs.
const (
	// alarmChance is the most that a caching allocator's steps may be expected to explain, in all
	// jobs together, for a job's leak to stand. The detector's own tests come on top of it.
	alarmChance = 0.02
	// regularChance is how often such steps are of one size, or come at every sample, as a leak's do.
	regularChance = 0.1
	// suspectChance is the same for growth that withholds a pass.
	suspectChance = 0.25
	// sureChance is the same for what the detector calls a leak. Beyond it, one such job is to be expected.
	sureChance = 1
	// fittedJobs are all fitted. Of more, only those are that are not plainly level, which saves most of the work.
	fittedJobs = 4
	// boundShare of the time of the jobs that pass is what the bound holds for. The briefest rule out little.
	boundShare = 0.9
)

// The idle floor.
const (
	// fewestLeftovers show that jobs leave memory behind. One is a first use, and two may be.
	fewestLeftovers = 3
	// keptTroughs is the least share of the troughs that lie on a floor which rises. The others are small jobs.
	keptTroughs = 2.0 / 3
	// runTroughs is the same for a rise that was cleared, as by a reboot.
	runTroughs = 1.0 / 3
)
