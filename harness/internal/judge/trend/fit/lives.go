package fit

import "math"

// Aged counts the time from the first sample.
func (p Points) Aged() Points {
	ages := make([]float64, p.Len())
	for i, t := range p.T {
		ages[i] = t - p.T[0]
	}
	return Points{ages, p.Y}
}

// Interpolate is the value at a time, on the straight line between its neighbours.
// Outside the samples it is the nearest value.
func (p Points) Interpolate(t float64) float64 {
	i := p.Index(t)
	switch i {
	case 0:
		return p.Y[0]
	case p.Len():
		return Last(p.Y)
	}
	share := (t - p.T[i-1]) / (p.T[i] - p.T[i-1])
	return p.Y[i-1] + share*(p.Y[i]-p.Y[i-1])
}

// Gaps are the times from each sample to the next.
func (p Points) Gaps() []float64 {
	gaps := make([]float64, max(p.Len()-1, 0))
	for i := range gaps {
		gaps[i] = p.T[i+1] - p.T[i]
	}
	return gaps
}

// Resampled puts two samples or more at the ages 0, step, 2 × step and so on. They are
// stretched by up to half of a step, so that the last sample falls on one of those ages.
func (p Points) Resampled(step float64, mostSteps int) Points {
	steps := max(math.Round(p.Span()/step), 1)
	count := int(min(steps, float64(mostSteps))) + 1
	out := Points{make([]float64, 0, count), make([]float64, 0, count)}
	for k := range count {
		out.add(float64(k)*step, p.Interpolate(p.T[0]+p.Span()*float64(k)/steps))
	}
	return out
}

// MeanLife is the mean of lives that are sampled at the same ages, the longest first. Each step is
// the mean change of the lives that got that far, so a life that ends does not move the level.
func MeanLife(lives []Points) Points {
	mean := Points{T: lives[0].T, Y: make([]float64, lives[0].Len())}
	for _, life := range lives {
		mean.Y[0] += life.Y[0] / float64(len(lives))
	}
	for k := 1; k < mean.Len(); k++ {
		for lives[len(lives)-1].Len() <= k {
			lives = lives[:len(lives)-1]
		}
		var change float64
		for _, life := range lives {
			change += life.Y[k] - life.Y[k-1]
		}
		mean.Y[k] = mean.Y[k-1] + change/float64(len(lives))
	}
	return mean
}
