package fit

import "math"

// WalkVariance is the variance that a floor gains in an hour by wandering up and
// down, apart from its trend at the given rate. It is zero for a floor that does
// not wander. A window's few blocks cannot tell a lucky random walk from a leak,
// but the whole run's many blocks can.
func WalkVariance(p Points, rate float64) float64 {
	if p.Len() < walkSamples {
		return 0
	}
	floor := p.Floor(walkBlocks)
	nearSD, _ := moveSpread(floor.Y, 1)
	farSD, falls := moveSpread(floor.Y, walkLag)
	if falls < walkFalls {
		return 0
	}
	// Plain noise adds the same variance at every lag, and a walk's grows with the lag.
	perBlock := max(farSD*farSD-nearSD*nearSD, 0) / (walkLag - 1)

	// A sawtooth or a daily cycle moves like a walk at short lags. But it comes
	// back at its period, and has a calm floor in long blocks, so both cap the estimate.
	perBlock = min(perBlock, walkLuck*leastVariance(floor.Y, walkLag, floor.Len()/longestLagDivisor))
	perRun := perBlock * float64(floor.Len())
	for _, blocks := range blockCounts[1 : len(blockCounts)-1] {
		coarse := floor.Floor(blocks).detrended(rate)
		perRun = min(perRun, walkLuck*leastVariance(coarse, 1, 1)*float64(blocks))
	}
	return perRun / p.Span()
}

func (p Points) detrended(rate float64) []float64 {
	values := make([]float64, p.Len())
	for i := range values {
		values[i] = p.Y[i] - rate*(p.T[i]-p.T[0])
	}
	return values
}

// leastVariance is the least variance per block of the moves at a range of lags.
func leastVariance(values []float64, shortestLag, longestLag int) float64 {
	least := math.Inf(1)
	for lag := shortestLag; lag <= longestLag; lag++ {
		var total, squares float64
		for i, value := range values[lag:] {
			move := value - values[i]
			total += move
			squares += move * move
		}
		n := float64(len(values) - lag)
		variance := max(squares-total*total/n, 0) / n
		least = min(least, variance/float64(lag))
	}
	return least
}

// moveSpread gives the robust standard deviation of the moves at a lag, and the
// share of them that are falls.
func moveSpread(values []float64, lag int) (sd, falls float64) {
	moves := make([]float64, len(values)-lag)
	for i := range moves {
		moves[i] = values[i+lag] - values[i]
		if moves[i] < 0 {
			falls++
		}
	}
	centre := Median(moves)
	for i := range moves {
		moves[i] = math.Abs(moves[i] - centre)
	}
	return madToSD * Median(moves), falls / float64(len(moves))
}
