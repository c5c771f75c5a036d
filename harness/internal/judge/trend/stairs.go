package trend

import (
	"math"
	"slices"
)

const (
	// A floor of 48 to 96 blocks resolves the steps of a slice that doubles,
	// and still looks under the noise.
	fewStairBlocks  = 48
	mostStairBlocks = 96
	// stepDeviations, times the median difference, is six standard deviations.
	stepDeviations = 8.9
	// stepQuanta is more than a value that flickers between two digits.
	stepQuanta = 1.5
	// stepKept is how much of a rise must never be given back.
	stepKept = 0.7
	// lateFrom is the share of the run in which steps may be warm-up.
	lateFrom = 0.4
	// The wait since the last step may be this many of the last gap, as gaps
	// double when a container does, or this many of the longest.
	overdueLast    = 2.5
	overdueLongest = 1.5
	// fewestSteps gives three gaps: two could be alike by chance.
	fewestSteps = 4
	// doublingSlack is what noise and the width of a block do to a ratio of two.
	doublingSlack = 0.5
	// A leak's last step keeps half the usual rate, and its late steps a good
	// part of the total. Those of a heap that is settling get rarer and smaller.
	stairPace      = 0.5
	stairLateShare = 0.3
	// fadedPace is the rate under which steps are taken to have died out.
	fadedPace = 0.2
	// After a quiet last third, steps under minorStep of the largest are noise
	// around one event.
	quietShare = 1.0 / 3
	minorStep  = 0.05
)

// stairs are the rises that a floor never gave back.
type stairs struct {
	steps      points // when, and by how much
	gaps       []float64
	base       float64 // the floor just after the first step
	start, end float64
	leak       float64
}

func findStairs(p points, m margins) stairs {
	n := p.len()
	f := p.floor(min(mostStairBlocks, max(n/2, min(n, fewStairBlocks))))
	moves := make([]float64, f.len()-1)
	for i := range moves {
		moves[i] = math.Abs(f.y[i+1] - f.y[i])
	}
	least := max(stepDeviations*median(moves), stepQuanta*m.quantum, m.step)
	s := stairs{start: p.t[0], end: p.end(), leak: m.leak}
	previous := -1
	for i := 1; i < f.len(); i++ {
		rise := f.y[i] - f.y[i-1]
		if rise <= least || slices.Min(f.y[i:])-f.y[i-1]+least/2 < stepKept*rise {
			continue
		}
		if i == previous+1 {
			s.steps.y[s.steps.len()-1] += rise
		} else {
			s.steps.add((f.t[i-1]+f.t[i])/2, rise)
		}
		if previous = i; s.steps.len() == 1 {
			s.base = f.y[i]
		}
	}
	for i := 1; i < s.steps.len(); i++ {
		s.gaps = append(s.gaps, s.steps.t[i]-s.steps.t[i-1])
	}
	return s
}

// verdict is Stable when the steps say nothing against a pass.
func (s stairs) verdict() Verdict {
	if len(s.gaps) == 0 {
		return Stable
	}
	hours, wait := s.end-s.start, s.end-s.steps.end()
	late := sum(s.steps.y[s.steps.index(s.start+lateFrom*hours):])
	if late <= s.leak || wait > max(overdueLast*last(s.gaps), overdueLongest*slices.Max(s.gaps)) {
		return Stable
	}
	rates := make([]float64, len(s.gaps))
	for i, gap := range s.gaps {
		rates[i] = s.steps.y[i+1] / gap
	}
	counted, largest := 0, slices.Max(s.steps.y)
	for _, size := range s.steps.y {
		if wait <= quietShare*hours || size >= minorStep*largest {
			counted++
		}
	}
	switch pace := last(rates) / median(rates); {
	case (counted >= fewestSteps || s.doubles()) && pace >= stairPace && late >= stairLateShare*s.total():
		return Leak
	case pace >= fadedPace:
		return Inconclusive
	}
	return Stable
}

// doubles reports three last steps that double in size and in spacing, as a
// growing table's do. Its earlier steps may be lost in the noise.
func (s stairs) doubles() bool {
	n, size := s.steps.len(), s.steps.y
	twice := func(earlier, later float64) bool { return math.Abs(later/earlier-2) <= doublingSlack }
	return n >= 3 && twice(size[n-3], size[n-2]) && twice(size[n-2], size[n-1]) && twice(s.gaps[n-3], s.gaps[n-2])
}

// total leaves out the first step, whose gap is unknown.
func (s stairs) total() float64 { return sum(s.steps.y[1:]) }

// rate allows for one gap more or less than was seen.
func (s stairs) rate() (*Interval, *Line) {
	total, hours, longest := s.total(), s.steps.span(), slices.Max(s.gaps)
	return &Interval{Value: total / hours, Low: total / (hours + longest), High: total / max(hours-longest, hours/2)},
		&Line{From: s.steps.t[0], To: s.end, Value: s.base}
}
