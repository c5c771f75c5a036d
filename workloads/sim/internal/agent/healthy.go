package agent

import (
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The seed scales each of the first three sizes by up to a quarter either way.
const (
	warmupBytes   = 4 << 20
	firstUseBytes = 384 << 10
	busyBytes     = 3 << 20
	noiseBytes    = 48 << 10

	// cacheEntries is how many processes fill the cache.
	cacheEntries = 8
)

// appetite is the memory of a healthy program: all the ways of growing that a
// leak detector must not take for a leak.
type appetite struct {
	warmupTime time.Duration
	random     *rand.Rand
	held       region

	// In bytes.
	warmup, cache, busy, noise float64
	firstUse                   map[trigger]float64
}

func newAppetite(o options) *appetite {
	random := rand.New(rand.NewPCG(o.seed, 0))
	about := func(bytes float64) float64 { return bytes * (0.75 + random.Float64()/2) }
	return &appetite{
		warmupTime: o.warmup, random: random,
		warmup: about(warmupBytes), cache: o.cache, busy: about(busyBytes),
		firstUse: map[trigger]float64{
			perBusySecond: about(firstUseBytes), perProcess: about(firstUseBytes), perScrape: about(firstUseBytes),
		},
	}
}

func (a *appetite) drawNoise() { a.noise = a.random.Float64() * noiseBytes }

func (a *appetite) catchUp(so activity, busy bool) error {
	warm := 1.0
	if a.warmupTime > 0 {
		warm = min(1, so[perSecond]/a.warmupTime.Seconds())
	}
	bytes := a.warmup*warm + a.cache*min(1, so[perProcess]/cacheEntries) + a.noise
	for kind, step := range a.firstUse {
		if so[kind] > 0 {
			bytes += step
		}
	}
	if busy {
		bytes += a.busy
	}
	return a.held.resize(bytes)
}

// settleRuntime makes Go take at the start what it would otherwise take bit by
// bit, which in a run of a minute looks like a leak.
func settleRuntime() {
	const (
		// Each processor has caches of its own to fill.
		processors = 1
		// The heap may outgrow what is live by this percentage.
		slack = 10
		// More threads than are ever blocked at once.
		spareThreads = 8
		// The collector's own tables stop growing after a few cycles.
		cycles = 8
	)
	// A huge page would turn the touch of one byte into 2 MiB. Without the setting the agent is only noisier.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)
	runtime.GOMAXPROCS(processors)
	debug.SetGCPercent(slack)

	var locked, finished sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		finished.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	finished.Wait()
	for range cycles {
		debug.FreeOSMemory()
	}
}
