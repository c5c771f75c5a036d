package falsealarms

import (
	"math"
	"math/rand/v2"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

const (
	kib = catalog.KiB
	mib = catalog.MiB
)

// moment is what an agent is going through.
type moment struct {
	seconds float64
	// share is how much of the run has passed.
	share float64
	// step is the seconds since the moment before.
	step float64
	// workers counts the GPU processes, and scrapes those that are made in a second.
	workers, scrapes float64
	// uses counts the phases that have begun, up to the end of the first repeat.
	uses float64
}

// busy is the load, from 0 at rest to 1.
func (m moment) busy() float64 { return min(m.workers/churnWorkers+(m.scrapes-1)/stormRate, 1) }

// figure gives a value at each moment, in order of time.
type figure func(moment) float64

func constant(value float64) figure { return func(moment) float64 { return value } }

func sum(parts ...figure) figure {
	return func(m moment) (total float64) {
		for _, part := range parts {
			total += part(m)
		}
		return total
	}
}

// dice draws the behaviour of healthy programs.
type dice struct{ *rand.Rand }

// scale is uniform in the logarithm.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) sometimes(p float64, f figure) figure {
	if d.chance(p) {
		return f
	}
	return constant(0)
}

// warmUp fills, evenly or ever more slowly, within the first half of the run.
func (d dice) warmUp(size float64) figure {
	done := d.scale(0.01, 0.5)
	if d.chance(0.5) {
		return func(m moment) float64 { return size * min(m.share/done, 1) }
	}
	// Five time constants leave under a hundredth.
	return func(m moment) float64 { return -size * math.Expm1(-5*m.share/done) }
}

// step comes once, at any time.
func (d dice) step(size float64) figure {
	at := d.Float64()
	return func(m moment) float64 { return size * math.Floor(m.share-at+1) }
}

// garbage is collected 4 to 100 times in the run, at heights that differ by a fifth. Load makes it faster.
func (d dice) garbage(height float64) figure {
	teeth := d.scale(4, 100)
	byLoad := 2 * d.Float64()
	filled := d.Float64()
	full := 1.0
	var share float64
	return func(m moment) float64 {
		filled += teeth * (m.share - share) * (1 + byLoad*m.busy())
		share = m.share
		for filled >= full {
			filled -= full
			full = 0.8 + 0.4*d.Float64()
		}
		return height * filled
	}
}

// wander is noise that takes up to a twentieth of the run to forget where it was.
func (d dice) wander(spread float64) figure {
	memory := d.scale(0.001, 0.05)
	value := d.NormFloat64()
	var share float64
	return func(m moment) float64 {
		kept := math.Exp((share - m.share) / memory)
		share = m.share
		value = kept*value + math.Sqrt(1-kept*kept)*d.NormFloat64()
		return spread * value
	}
}

// highWater is the largest of the peaks so far, which load makes higher.
func (d dice) highWater(spread float64) figure {
	var mark float64
	return func(m moment) float64 {
		mark = max(mark, spread*(d.NormFloat64()+m.busy()))
		return mark
	}
}

func (d dice) spikes(size float64) figure {
	often := d.scale(0.005, 0.1)
	return func(moment) float64 {
		if d.chance(often) {
			return size * d.ExpFloat64()
		}
		return 0
	}
}

func underLoad(size float64) figure { return func(m moment) float64 { return size * m.busy() } }

func firstUses(each float64) figure { return func(m moment) float64 { return each * m.uses } }

// heldMemory is in bytes.
func (d dice) heldMemory() figure {
	base := d.scale(5*mib, 1000*mib)
	return sum(
		constant(base),
		d.sometimes(0.8, d.warmUp(base*d.scale(0.01, 1))),
		d.sometimes(0.4, d.garbage(base*d.scale(0.005, 0.6))),
		d.sometimes(0.5, d.wander(base*d.scale(0.0002, 0.01))),
		d.sometimes(0.3, d.highWater(base*d.scale(0.001, 0.01))),
		d.sometimes(0.2, d.spikes(base*d.scale(0.01, 0.3))),
		d.sometimes(0.2, d.step(base*d.scale(0.002, 0.2))),
		d.sometimes(0.5, underLoad(base*d.scale(0.002, 0.3))),
		d.sometimes(0.7, firstUses(base*d.scale(0.001, 0.05))),
	)
}

// count is of something that a program keeps a pool of, about so many times as large as a pool of threads.
func (d dice) count(times float64) figure {
	return sum(
		constant(times*d.scale(3, 50)),
		d.sometimes(0.6, d.warmUp(times*d.scale(1, 30))),
		d.sometimes(0.4, d.spikes(times*d.scale(1, 10))),
		d.sometimes(0.3, d.highWater(times*d.scale(0.3, 2))),
		d.sometimes(0.2, d.step(times*d.scale(1, 10))),
		d.sometimes(0.4, underLoad(times*d.scale(1, 20))),
	)
}

// work is a factor on the time that a program takes: it compiles at first, and shares its machine.
func (d dice) work() figure {
	compiling := d.scale(1, 5) - 1
	compiled := d.warmUp(compiling)
	drift := d.wander(d.scale(0.02, 0.3))
	jitter := d.scale(0.05, 0.6)
	stalls := d.sometimes(0.3, d.spikes(d.scale(2, 20)))
	neighbour := d.sometimes(0.3, d.step(d.scale(0.1, 1)))
	return func(m moment) float64 {
		usual := (1 + compiling - compiled(m)) * (1 + neighbour(m))
		return usual*math.Exp(drift(m)+jitter*d.NormFloat64()) + stalls(m)
	}
}

// cachingAllocator is GPU memory that grows to fit the largest of some sizes of
// batch so far, in whole segments. A request is served for each scrape.
func (d dice) cachingAllocator() figure {
	const segment = 2 * mib
	model := d.scale(500*mib, 20000*mib)
	largest := model * d.scale(0.01, 0.5)
	sizes := int(d.scale(1, 64))
	var reserved float64
	return func(m moment) float64 {
		for range int(math.Ceil(m.scrapes * m.step)) {
			reserved = max(reserved, largest*float64(1+d.IntN(sizes))/float64(sizes))
		}
		return segment * math.Ceil((model+reserved)/segment)
	}
}

// libraryMemory is an observer's: NVML takes a little on each first use, and as it settles.
func (d dice) libraryMemory() figure {
	return sum(
		constant(17*mib),
		d.warmUp(d.scale(20*kib, mib)),
		firstUses(d.scale(4*kib, 200*kib)),
		d.highWater(d.scale(4*kib, 100*kib)),
	)
}
