package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Stairs are the sudden rises that a floor never gave back.
type Stairs struct {
	// Steps has the hour and the size of each rise.
	Steps Points
	// Gaps are the hours from each step to the next.
	Gaps []float64

	base float64 // the floor just after the first step
	end  float64 // the hour of the last sample
}

// FindStairs finds the rises that stand clear of the noise and exceed a least size.
func FindStairs(p Points, least float64) Stairs {
	blocks := min(max(p.Len()/2, fewestStepBlocks), mostStepBlocks)
	floor := p.Floor(blocks)
	moves := make([]float64, floor.Len()-1)
	for i := range moves {
		moves[i] = math.Abs(floor.Y[i+1] - floor.Y[i])
	}
	least = max(least, stepDeviations*Median(moves))

	s := Stairs{end: p.End()}
	previous := -1
	for i := 1; i < floor.Len(); i++ {
		rise := floor.Y[i] - floor.Y[i-1]
		// Half of the least step allows for the noise in the lowest later block.
		kept := slices.Min(floor.Y[i:]) - floor.Y[i-1] + least/2
		if rise <= least || kept < stepKept*rise {
			continue
		}
		if i == previous+1 {
			// Rises in neighbouring blocks are one step.
			s.Steps.Y[s.Steps.Len()-1] += rise
		} else {
			s.Steps.add((floor.T[i-1]+floor.T[i])/2, rise)
		}
		previous = i
		if s.Steps.Len() == 1 {
			s.base = floor.Y[i]
		}
	}
	for i := 1; i < s.Steps.Len(); i++ {
		s.Gaps = append(s.Gaps, s.Steps.T[i]-s.Steps.T[i-1])
	}
	return s
}

// Since is the sum of the steps from an hour on.
func (s Stairs) Since(hour float64) float64 { return floats.Sum(s.Steps.Y[s.Steps.Index(hour):]) }

// Total is the sum of the steps but the first, whose gap is unknown. Like the
// methods below, it needs two steps or more.
func (s Stairs) Total() float64 { return floats.Sum(s.Steps.Y[1:]) }

// Wait is the hours from the last step to the last sample.
func (s Stairs) Wait() float64 { return s.end - s.Steps.End() }

// LastPace is the last step's size for its gap, as a share of the median step's.
func (s Stairs) LastPace() float64 {
	rates := make([]float64, len(s.Gaps))
	floats.DivTo(rates, s.Steps.Y[1:], s.Gaps)
	return Last(rates) / Median(rates)
}

// Rate is the growth per hour. Its bounds allow for one gap more or less than was seen.
func (s Stairs) Rate() Interval {
	hours := s.Steps.Span()
	longestGap := slices.Max(s.Gaps)
	return Interval{
		Value: s.Total() / hours,
		Low:   s.Total() / (hours + longestGap),
		High:  s.Total() / max(hours-longestGap, hours/2),
	}
}

// Line starts at the top of the first step.
func (s Stairs) Line() Line { return Line{From: s.Steps.T[0], To: s.end, Value: s.base} }
