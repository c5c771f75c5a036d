package trend

import (
	"cmp"
	"math"
	"slices"
)

// triggers are in the order of an events array.
var triggers = [...]Trigger{Time, Load, Process, Scrape}

const (
	byTime = iota
	byLoad
	byProcess
	byScrape
)

// events holds a number for each trigger.
type events [len(triggers)]float64

// step is the growth from one floor to the next, and what happened in between.
type step struct {
	growth float64
	events events
}

func (s *step) add(other step) {
	s.growth += other.growth
	for j, n := range other.events {
		s.events[j] += n
	}
}

func (s step) hours() float64 { return s.events[byTime] / secondsPerHour }

// mark is a floor, with the running totals at that time.
type mark struct {
	floor  float64
	totals events
}

func (m mark) hour() float64 { return m.totals[byTime] / secondsPerHour }

func (m mark) since(earlier mark) step {
	s := step{growth: m.floor - earlier.floor}
	for j := range s.events {
		s.events[j] = max(m.totals[j]-earlier.totals[j], 0)
	}
	return s
}

// ledger is a run as rounds of equally many steps. In a phased run a round is a
// repeat, or several, and its steps are the phases. Rounds are the unit of
// evidence: an allocator's lumps make the steps within one depend on each other.
type ledger [][]step

func (l ledger) total() (total step) {
	for _, round := range l {
		for _, s := range round {
			total.add(s)
		}
	}
	return total
}

// late is the last half, and at least two rounds if there are two.
func (l ledger) late() ledger { return l[max(0, min(len(l)/2, len(l)-2)):] }

// pooled has one step in each round.
func (l ledger) pooled() ledger {
	pooled := make(ledger, len(l))
	for i := range l {
		pooled[i] = []step{l[i : i+1].total()}
	}
	return pooled
}

// rates are the rounds' growth per hour.
func (l ledger) rates() []float64 {
	rates := make([]float64, len(l))
	for i, round := range l.pooled() {
		rates[i] = round[0].growth / round[0].hours()
	}
	return rates
}

// typicalGrowth is the total without the excess of one unusual round.
func (l ledger) typicalGrowth() float64 {
	total := l.total()
	return min(total.growth, median(l.rates())*total.hours())
}

// givenBack is the growth that phases which fall in every round take away.
// Memory that outlives a rest shows up this way.
func (l ledger) givenBack() (fall float64) {
	for k := range l[0] {
		if !slices.ContainsFunc(l, func(round []step) bool { return round[k].growth >= 0 }) {
			for _, round := range l {
				fall -= round[k].growth
			}
		}
	}
	return fall
}

// scatter is the standard deviation of a step about the same step of other
// rounds. It needs two rounds.
func (l ledger) scatter() (sd, df float64) {
	var squares float64
	for i := 1; i < len(l); i++ {
		for k, s := range l[i] {
			change := s.growth - l[i-1][k].growth
			squares += change * change / 2
			df++
		}
	}
	return math.Sqrt(squares / df), df
}

const (
	// A round shows growth if it has showing of the median round's, and a leak
	// shows in most rounds: in all, when there are three.
	showing    = 0.2
	mostRounds = 0.7
	// levelPace is how much of the round before a falling series must keep to
	// count as a leak that is left once a warm-up has ended.
	levelPace = 0.85
	// Rounds within evenSpread of each other are regular enough that a last
	// one under slowedPace of them is a cache that has filled.
	evenSpread = 1.2
	slowedPace = 0.7
)

// recurs reports growth that comes back round after round, and does not fade.
func recurs(rates []float64) bool {
	n, usual := len(rates), median(rates)
	shown := 0
	for _, r := range rates {
		if r > showing*usual {
			shown++
		}
	}
	if usual <= 0 || float64(shown) < mostRounds*float64(n) {
		return false
	}
	if n == 1 {
		return true
	}
	early, late := min(median(rates[:(n+1)/2]), usual), median(rates[(n+1)/2:])
	return late >= keptPace*early && last(rates) >= lastPace*usual && !fades(rates)
}

func fades(rates []float64) bool {
	earlier, final := rates[:len(rates)-1], last(rates)
	falling := slices.IsSortedFunc(rates, func(a, b float64) int { return cmp.Compare(b, a) })
	if falling && final < keptPace*rates[0] && final < levelPace*last(earlier) {
		return true
	}
	least := slices.Min(earlier)
	return slices.Max(earlier) < evenSpread*least && final < slowedPace*least
}

// meanInterval is Student's t for the mean of independent estimates. Lumpy
// growth is skewed, so where all are positive the lower bound may come from
// their logarithms, whose mean is never the larger. One estimate is taken to be
// good to a factor of two.
func meanInterval(estimates []float64) Interval {
	mean, reach := meanAndReach(estimates)
	if len(estimates) == 1 {
		return Interval{mean, min(mean/2, 2*mean), max(mean/2, 2*mean)}
	}
	in := Interval{mean, mean - reach, mean + reach}
	if slices.Min(estimates) > 0 {
		logs := make([]float64, len(estimates))
		for i, e := range estimates {
			logs[i] = math.Log(e)
		}
		centre, reach := meanAndReach(logs)
		in.Low = min(max(in.Low, math.Exp(centre-reach)), mean)
	}
	return in
}

func meanAndReach(v []float64) (mean, reach float64) {
	n := float64(len(v))
	mean = sum(v) / n
	if n < 2 {
		return mean, 0
	}
	var squares float64
	for _, x := range v {
		squares += (x - mean) * (x - mean)
	}
	return mean, studentQuantile(1-tailShare, n-1) * math.Sqrt(squares/(n-1)/n)
}

// widened reaches at least this far to each side.
func (in Interval) widened(reach float64) Interval {
	return Interval{in.Value, min(in.Low, in.Value-reach), max(in.High, in.Value+reach)}
}

func (in Interval) times(factor float64) Interval {
	return Interval{in.Value * factor, in.Low * factor, in.High * factor}
}
