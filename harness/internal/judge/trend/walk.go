package trend

import "math"

const (
	// walkBlocks gives enough differences to measure a walk within a tenth or
	// so, and under walkPoints there are too few to try.
	walkBlocks = 128
	walkPoints = 32
	// walkLag is long enough for a walk to outgrow plain noise, and short
	// against the windows.
	walkLag = 4
	// A walk falls about half of the time at any lag. A floor that falls less
	// often than this is climbing.
	walkFalls = 0.25
	// walkDeviations is how far a rise must exceed the walk's own reach: with
	// four windows to try, chance gets there about once in a hundred.
	walkDeviations = 2.8
	// A sawtooth or a daily cycle moves like a walk at short lags, but comes
	// back at its period, and has a calm floor in long blocks. The calmest
	// view of a walk is seldom walkLuck times calmer than the truth.
	walkLuck = 6
	// straightDeviations is a slope so sharp that the floor is a straight
	// line, as a walk's hardly ever is.
	straightDeviations = 8
	// madToSD scales a median absolute deviation to a normal standard deviation.
	madToSD = 1.4826
)

// walk is the variance that a floor gains in an hour by wandering. A window's
// few blocks cannot tell a lucky walk from a leak, but the whole run's many can.
type walk float64

// measureWalk is given the run's trend, which is no part of the wandering.
func measureWalk(p points, rate float64) walk {
	if p.len() < walkPoints {
		return 0
	}
	f := p.floor(walkBlocks)
	near, _ := spread(f.y, 1)
	far, falls := spread(f.y, walkLag)
	if falls < walkFalls {
		return 0
	}
	// Plain noise adds the same variance at every lag; a walk's grows with it.
	perBlock := max(far*far-near*near, 0) / (walkLag - 1)
	perRun := min(perBlock, walkLuck*leastGain(f.y, walkLag, f.len()/3)) * float64(f.len())
	for _, blocks := range blockCounts[1:3] {
		perRun = min(perRun, walkLuck*leastGain(f.floor(blocks).detrended(rate), 1, 1)*float64(blocks))
	}
	return walk(perRun / p.span())
}

func (p points) detrended(rate float64) []float64 {
	y := make([]float64, p.len())
	for i := range y {
		y[i] = p.y[i] - rate*(p.t[i]-p.t[0])
	}
	return y
}

// leastGain is the least variance per block of the differences at these lags.
func leastGain(y []float64, shortest, longest int) float64 {
	least := math.Inf(1)
	for lag := shortest; lag <= longest; lag++ {
		var total, squares float64
		for i, v := range y[lag:] {
			move := v - y[i]
			total, squares = total+move, squares+move*move
		}
		n := float64(len(y) - lag)
		least = min(least, max(squares-total*total/n, 0)/n/float64(lag))
	}
	return least
}

// spread is the robust standard deviation of the differences at a lag, and the
// share of them that are falls.
func spread(y []float64, lag int) (sd, falls float64) {
	moves := make([]float64, len(y)-lag)
	for i := range moves {
		if moves[i] = y[i+lag] - y[i]; moves[i] < 0 {
			falls++
		}
	}
	centre := median(moves)
	for i := range moves {
		moves[i] = math.Abs(moves[i] - centre)
	}
	return madToSD * median(moves), falls / float64(len(moves))
}

func (v walk) explains(w *slope) bool {
	return w.rate < straightDeviations*w.sd && w.rate*w.span() < walkDeviations*math.Sqrt(float64(v)*w.span())
}
