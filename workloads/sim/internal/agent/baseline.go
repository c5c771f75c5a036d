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

// baseline is the memory that the agent has without any leak. It grows in all
// the healthy ways that a leak detector must not take for a leak: a warm-up, a
// bounded cache, a step at the first use of each feature, memory held under load, and noise.
type baseline struct {
	warmupTime time.Duration
	random     *rand.Rand
	held       region

	// In bytes.
	warmup, cache, busy, noise float64
	firstUse                   map[trigger]float64
}

func newBaseline(o options) *baseline {
	random := rand.New(rand.NewPCG(o.seed, 0))
	vary := func(bytes float64) float64 { return bytes * (0.75 + random.Float64()/2) }
	return &baseline{
		warmupTime: o.warmup,
		random:     random,
		warmup:     vary(warmupBytes),
		cache:      o.cache,
		busy:       vary(busyBytes),
		firstUse: map[trigger]float64{
			perBusySecond: vary(firstUseBytes),
			perProcess:    vary(firstUseBytes),
			perScrape:     vary(firstUseBytes),
		},
	}
}

func (b *baseline) drawNoise() { b.noise = b.random.Float64() * noiseBytes }

// update makes the right amount of memory resident for the counts so far.
func (b *baseline) update(counts triggerCounts, busy bool) error {
	warm := 1.0
	if b.warmupTime > 0 {
		warm = min(1, counts[perSecond]/b.warmupTime.Seconds())
	}
	cacheFill := min(1, counts[perProcess]/cacheEntries)
	bytes := b.warmup*warm + b.cache*cacheFill + b.noise
	for kind, step := range b.firstUse {
		if counts[kind] > 0 {
			bytes += step
		}
	}
	if busy {
		bytes += b.busy
	}
	return b.held.resize(bytes)
}

// settleRuntime makes the Go runtime allocate at the start what it would otherwise
// allocate bit by bit, which in a run of a minute looks like a leak.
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
