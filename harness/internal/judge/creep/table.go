package creep

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// table is consecutive windows that can be compared with each other.
type table []window

func (w window) hour() float64 { return (w.span.From + w.span.To) / 2 }

func (w window) total() (sum Work) {
	for _, work := range w.phases {
		sum = sum.plus(work)
	}
	return sum
}

// mean is of all the windows' work.
func (t table) mean() float64 {
	var sum Work
	for _, w := range t {
		sum = sum.plus(w.total())
	}
	return sum.mean()
}

// line is the straight line that fits the windows' means best.
type line struct {
	// span is from the middle of the first window to that of the last, and first and last are its values there.
	span        Span
	first, last float64
	perHour     float64
	// scatter is the standard deviation of the windows around it, and slopeError that of perHour.
	scatter, slopeError float64
	windows             int
}

func (l line) rise() float64 { return l.last - l.first }

// fit needs two windows, and three to measure the scatter.
func (t table) fit() line {
	hours := make([]float64, len(t))
	means := make([]float64, len(t))
	for i, w := range t {
		hours[i] = w.hour()
		means[i] = w.total().mean()
	}
	base, slope := stat.LinearRegression(hours, means, nil, false)
	l := line{span: Span{hours[0], fit.Last(hours)}, perHour: slope, windows: len(t)}
	l.first = base + slope*l.span.From
	l.last = base + slope*l.span.To
	var squares float64
	for i, mean := range means {
		miss := mean - base - slope*hours[i]
		squares += miss * miss
	}
	l.scatter = math.Sqrt(squares / float64(max(1, len(t)-2)))
	l.slopeError = l.scatter / math.Sqrt(stat.Variance(hours, nil)*float64(len(t)-1))
	return l
}

// interval is the 95% interval of the slope.
func (l line) interval() fit.Interval {
	const upperTail = 0.975
	student := distuv.StudentsT{Sigma: 1, Nu: float64(max(1, l.windows-2))}
	return fit.Around(l.perHour, student.Quantile(upperTail)*l.slopeError)
}

// risingShare is the share of the time in which the work kept rising. Each phase is
// compared with itself in the window before, and counts by its part in the whole rise.
// It also counts those comparisons.
func (t table) risingShare() (share float64, moves int) {
	var rising, all float64
	for phase := range t[0].phases {
		own := t.only(phase)
		if len(own) < fewestWindows {
			continue
		}
		moves += len(own) - 1
		fitted := own.fit()
		weight := math.Abs(fitted.rise()) * own[0].total().Over
		all += weight
		if fitted.perHour > 0 {
			rising += weight * own.shareAtPace(keptPace*fitted.perHour)
		}
	}
	if all == 0 {
		return 0, moves
	}
	return rising / all, moves
}

// only gives the windows in which a phase had samples, with that phase alone.
func (t table) only(phase int) table {
	var own table
	for _, w := range t {
		if phase < len(w.phases) && w.phases[phase].Over > 0 {
			own = append(own, window{span: w.span, phases: w.phases[phase : phase+1]})
		}
	}
	return own
}

// shareAtPace is the share of the moves from one window to the next that are at least so fast.
func (t table) shareAtPace(perHour float64) float64 {
	kept := 0
	for i := 1; i < len(t); i++ {
		if t.move(i) >= perHour*(t[i].hour()-t[i-1].hour()) {
			kept++
		}
	}
	return float64(kept) / float64(len(t)-1)
}

// move is the rise to a window from the one before.
func (t table) move(to int) float64 { return t[to].total().mean() - t[to-1].total().mean() }

// largestJump is the most by which a move exceeds a pace.
func (t table) largestJump(perHour float64) (largest float64) {
	for i := 1; i < len(t); i++ {
		largest = max(largest, t.move(i)-perHour*(t[i].hour()-t[i-1].hour()))
	}
	return largest
}

// end gives the last third of the windows, and the one before them.
func (t table) end() table { return t[len(t)-1-len(t)/3:] }
