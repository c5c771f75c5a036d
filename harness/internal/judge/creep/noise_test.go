package creep_test

import (
	"math"
	"math/rand/v2"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/creep"
)

// samples is the length of each made-up run: 40 s at five samples a second.
const samples = 200

// phaseShares are the lengths of agent-leak's phases, each with its rest.
var phaseShares = []float64{0.15, 0.15, 0.55, 0.15}

// shape gives a figure at a share of the run, from 0 to 1. It is called in order of time.
type shape func(at float64) float64

func constant(value float64) shape { return func(float64) float64 { return value } }

func ramp(from, to float64) shape { return func(at float64) float64 { return from + at*(to-from) } }

func product(shapes ...shape) shape {
	return func(at float64) float64 {
		value := 1.0
		for _, s := range shapes {
			value *= s(at)
		}
		return value
	}
}

// bursts has a mean of one, all of which comes in the first sample of every so many.
func bursts(every, offset int) shape {
	return func(at float64) float64 {
		if (int(math.Round(at*samples))+offset)%every == 0 {
			return float64(every)
		}
		return 0
	}
}

// noise makes the things that move a healthy agent's work.
type noise struct{ *rand.Rand }

func newNoise(seed uint64) noise { return noise{rand.New(rand.NewPCG(seed, 11))} }

// between is even on a scale of ratios.
func (n noise) between(low, high float64) float64 { return low * math.Pow(high/low, n.Float64()) }

func (n noise) sometimes(chance float64, s shape) shape {
	if n.Float64() < chance {
		return s
	}
	return constant(1)
}

// jitter is independent from sample to sample.
func (n noise) jitter(spread float64) shape {
	return func(float64) float64 { return math.Exp(spread * n.NormFloat64()) }
}

// switching takes a new value from 1 to most, about so many times in a run.
func (n noise) switching(most, times float64) shape {
	value := n.between(1, most)
	return func(float64) float64 {
		if n.Float64() < times/samples {
			value = n.between(1, most)
		}
		return value
	}
}

// drift wanders about 1, and takes a share of the run to forget where it was.
func (n noise) drift(spread, memory float64) shape {
	kept := math.Exp(-1 / (memory * samples))
	value := n.NormFloat64()
	return func(float64) float64 {
		value = kept*value + math.Sqrt(1-kept*kept)*n.NormFloat64()
		return math.Exp(spread * value)
	}
}

// settling goes from a first value to 1, early in the run.
func (n noise) settling(first float64) shape {
	share := n.between(0.02, 0.2)
	return func(at float64) float64 { return 1 + (first-1)*math.Exp(-at/share) }
}

// stalls are rare samples that take many times the work, as a garbage collection does.
func (n noise) stalls() shape {
	chance := n.between(0.005, 0.1)
	return func(float64) float64 {
		if n.Float64() < chance {
			return n.between(3, 30)
		}
		return 1
	}
}

// healthy is a factor on an agent's work, with a random choice of the troubles of a shared machine.
func (n noise) healthy() shape {
	speed := n.sometimes(0.7, n.switching(2, n.between(1, 20)))
	tenants := n.sometimes(0.4, n.switching(3, n.between(1, 8)))
	compiling := n.sometimes(0.3, n.settling(n.between(2, 10)))
	filling := n.sometimes(0.2, n.settling(n.between(0.05, 0.5)))
	return product(speed, tenants, compiling, filling,
		n.drift(n.between(0.02, 0.25), n.between(0.02, 1)),
		n.jitter(n.between(0.05, 0.7)),
		n.sometimes(0.3, n.stalls()),
		n.sometimes(0.3, bursts(2+n.IntN(50), n.IntN(50))))
}

// judge makes a run of one stretch, or of so many repeats, in which each phase has a load.
func judge(metric catalog.MetricName, work shape, repeats int, loads ...float64) creep.Outcome {
	const sampleSeconds = 0.2
	// Processor time is counted in steps of 10 ms, and a scrape's time in steps of 1 ms.
	step := 0.001
	if metric == catalog.CPU {
		step = 100 * 0.01 / sampleSeconds
	}
	c := creep.Case{Margins: metric.Describe().Margins, Meter: &creep.Meter{}, Repeats: &creep.Repeats{}}
	if repeats == 0 {
		c.Stretches = []creep.Span{{To: math.Inf(1)}}
	}
	var uncounted float64
	for i := range samples {
		hour := float64(i) * sampleSeconds / 3600
		load, phase := 1.0, 0
		if repeats > 0 {
			phase = phaseAt(float64(i*repeats%samples) / samples)
			load = loads[phase]
		}
		uncounted += load * work(float64(i)/samples)
		counted := creep.Work{Amount: step * math.Floor(uncounted/step), Over: 1}
		uncounted -= counted.Amount
		c.Meter.Add(hour, counted)
		if repeats > 0 {
			c.Repeats.Add(hour, phase, counted)
			if (i+1)*repeats/samples > i*repeats/samples {
				c.Repeats.End()
			}
		}
	}
	return creep.Judge(c)
}

func phaseAt(share float64) int {
	for phase, length := range phaseShares {
		share -= length
		if share < -1e-9 {
			return phase
		}
	}
	return len(phaseShares) - 1
}
