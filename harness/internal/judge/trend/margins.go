package trend

const (
	// Allocators and stacks move a healthy process by a few hundred KiB, or a
	// few parts in a thousand of a large one, so less is never a leak by default.
	leastLeakBytes = 512 * kib
	leastLeakShare = 0.0025
	// A pass has to exclude this much growth in the last half of the run. A
	// tighter margin would leave ordinary noise inconclusive.
	stableBytes = 1 * mib
	stableShare = 0.02
	// leastCount is more than a pool of threads or connections adds as it settles.
	leastCount = 8
	// leastQuanta is more than rounding at both ends of a window can add.
	leastQuanta = 2.5
	// leastStepBytes is glibc's heap increment: a smaller rise is not an event.
	leastStepBytes = 128 * kib
)

// margins are the sizes, in the series' unit, that verdicts turn on.
type margins struct {
	quantum float64
	level   float64
	leak    float64 // the least growth that is a leak
	stable  float64 // the growth that a pass must exclude
	step    float64 // the least rise that is a step
	budget  float64 // per hour; zero is none
	counted bool
}

// defaultMargins ignores any budget.
func defaultMargins(level, quantum float64, count bool) margins {
	m := margins{quantum: quantum, level: level, counted: count}
	if count {
		m.leak = max(leastCount, stableShare*level, leastQuanta*quantum)
		m.stable = m.leak
		return m
	}
	m.leak = max(leastLeakBytes, leastLeakShare*level, leastQuanta*quantum)
	m.stable = max(stableBytes, stableShare*level, leastQuanta*quantum)
	m.step = leastStepBytes
	return m
}

// withBudget replaces the margins by what the budget allows in these hours.
func (m margins) withBudget(perHour, hours float64) margins {
	if perHour > 0 {
		m.budget = perHour
		m.stable = perHour * hours
		m.leak = max(m.stable, leastQuanta*m.quantum)
	}
	return m
}

// leakRate is the slowest leak in a window of these hours.
func (m margins) leakRate(hours float64) float64 {
	if m.budget > 0 {
		return max(m.budget, leastQuanta*m.quantum/hours)
	}
	return m.leak / hours
}

// hidden is the growth that rounding, or an allocator's spare room, can absorb unseen.
func (m margins) hidden() float64 { return max(m.quantum, m.step) }

// coarse reports whether rounding alone is wider than the usual margin.
func (m margins) coarse() bool {
	return leastQuanta*m.quantum > defaultMargins(m.level, 0, m.counted).stable
}

// Reach is roughly the slowest leak, in bytes per hour, that a run of these
// hours and samples can find in a process of this size. It is zero when the
// run is too short to find any.
func Reach(hours float64, samples int, level float64) float64 {
	if hours <= 0 || samples < fewestPoints {
		return 0
	}
	// The margin must be cleared within the last half, by more than the
	// noise, which weighs more the fewer blocks there are to fit.
	blocks := min(max(samples/2, fewestPoints), blockCounts[0])
	headroom := 1 + fewBlocksPenalty/float64(blocks-2)
	return headroom * defaultMargins(level, 0, false).leak / (hours / 2)
}
