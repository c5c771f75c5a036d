package trend

import (
	"math"
	"math/rand/v2"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// dice is a seeded source of test data.
type dice struct{ *rand.Rand }

func newDice(seed, stream int) dice {
	return dice{rand.New(rand.NewPCG(uint64(seed), uint64(stream)))}
}

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// scale is uniform in the logarithm.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// curve is memory above the baseline, over a run that lasts from 0 to 1.
type curve func(x float64) float64

// draft holds what the shapes share.
type draft struct {
	dice
	hard    bool
	samples int
	base    float64
	noise   float64
	quantum float64
}

// upTo draws from a range whose top is wider for a hard series.
func (d draft) upTo(low, ordinary, hard float64) float64 {
	if d.hard {
		return d.between(low, hard)
	}
	return d.between(low, ordinary)
}

// cycles draws how often a pattern recurs; a hard series may show it only once or twice.
func (d draft) cycles(fewest float64) float64 {
	most := max(fewest, min(float64(d.samples)/8, 60))
	if d.hard {
		fewest /= 5
	}
	return d.scale(fewest, most)
}

func (d draft) feature() float64 { return d.base * d.scale(0.04, 0.8) }

// growth is a leak's size over the run. An ordinary one stands clear of the
// noise and of whatever else is in the series.
func (d draft) growth(clutter float64) float64 {
	if d.hard {
		return d.base * d.scale(0.004, 1.5)
	}
	return max(3*mib, 0.025*d.base, 14*d.noise, 10*d.quantum, clutter) * d.scale(1, 30)
}

func settling(size, time float64) curve {
	return func(x float64) float64 { return -size * math.Expm1(-x/time) }
}

func (d draft) sawtooth(height float64) curve {
	teeth := d.cycles(10)
	offset := d.Float64()
	wobble := d.between(0, 0.3)
	return func(x float64) float64 {
		turn := teeth*x + offset
		_, part := math.Modf(turn + wobble*math.Sin(turn) + 1)
		return height * part
	}
}

// shape makes a curve, and gives its true growth per run: zero if it is healthy.
type shape struct {
	name   string
	fewest float64 // samples in which it can be recognised
	make   func(d draft) (curve, float64)
}

func level(float64) float64 { return 0 }

var shapes = []shape{
	{"flat", 10, func(draft) (curve, float64) { return level, 0 }},
	{"wander", 200, func(draft) (curve, float64) { return level, 0 }},
	{"warm-up", 16, func(d draft) (curve, float64) { return settling(d.feature(), d.upTo(0.01, 0.12, 0.6)), 0 }},
	{"cache", 16, func(d draft) (curve, float64) {
		size := d.feature()
		full := d.upTo(0.1, 0.6, 0.95)
		return func(x float64) float64 { return size * min(x, full) / full }, 0
	}},
	{"garbage", 80, func(d draft) (curve, float64) { return d.sawtooth(d.feature()), 0 }},
	{"step", 16, func(d draft) (curve, float64) {
		size := d.feature()
		at := d.upTo(0.1, 0.68, 0.97)
		return func(x float64) float64 { return size * math.Floor(x-at+1) }, 0
	}},
	{"daily", 40, func(d draft) (curve, float64) {
		size := d.feature() / 4
		days := d.cycles(4)
		offset := d.Float64()
		return func(x float64) float64 { return size * math.Cos(2*math.Pi*(days*x+offset)) }, 0
	}},
	{"spikes", 20, func(d draft) (curve, float64) {
		chance := d.scale(0.005, 0.08)
		return func(x float64) float64 {
			if d.Float64() < chance && (d.hard || x < 0.9) {
				return d.feature()
			}
			return 0
		}, 0
	}},
	{"pages", 10, func(d draft) (curve, float64) {
		size := d.between(4, 200) * kib
		at := d.Float64()
		return func(x float64) float64 { return size * math.Floor(x-at+1) }, 0
	}},
	{"high water", 30, func(d draft) (curve, float64) {
		heap := settling(d.feature(), d.upTo(0.01, 0.08, 0.3))
		jitter := d.base * d.scale(0.001, 0.01)
		var mark float64
		return func(x float64) float64 {
			mark = max(mark, heap(x)+jitter*d.NormFloat64())
			return mark
		}, 0
	}},

	{"steady", 10, func(d draft) (curve, float64) {
		g := d.growth(0)
		return func(x float64) float64 { return g * x }, g
	}},
	{"under garbage", 80, func(d draft) (curve, float64) {
		height := d.feature()
		g := d.growth(height)
		garbage := d.sawtooth(height)
		return func(x float64) float64 { return g*x + garbage(x) }, g
	}},
	{"stairs", 40, func(d draft) (curve, float64) {
		g := d.growth(0)
		steps := d.cycles(5)
		offset := d.Float64()
		return func(x float64) float64 { return g * math.Floor(steps*x+offset) / steps }, g
	}},
	{"doubling", 100, func(d draft) (curve, float64) {
		g := d.growth(150 * max(d.noise, d.quantum/2))
		latest := d.upTo(0.6, 0.92, 0.99)
		return func(x float64) float64 { return g * latest * math.Exp2(math.Floor(math.Log2(x/latest))) }, g
	}},
	{"after warm-up", 20, func(d draft) (curve, float64) {
		size := d.feature()
		g := d.growth(size / 8)
		warm := settling(size, d.upTo(0.01, 0.07, 0.3))
		return func(x float64) float64 { return g*x + warm(x) }, g
	}},
	{"late", 24, func(d draft) (curve, float64) {
		g := d.growth(25 * d.noise)
		onset := d.upTo(0.3, 0.68, 0.95)
		return func(x float64) float64 { return g * max(x-onset, 0) }, g
	}},
	{"killed", 75, func(d draft) (curve, float64) {
		room := d.base * d.scale(0.7, 4)
		lives := d.upTo(1.3, 5, 15)
		return func(x float64) float64 { return room * math.Mod(lives*x, 1) }, room * lives
	}},
	{"by day only", 40, func(d draft) (curve, float64) {
		g := d.growth(0)
		days := d.cycles(4)
		busy := d.between(0.3, 0.7)
		return func(x float64) float64 {
			day, part := math.Modf(days * x)
			return g * (day + min(part/busy, 1)) / days
		}, g
	}},
	{accelerating, 10, func(d draft) (curve, float64) {
		g := d.growth(0)
		power := d.between(1.3, 3)
		return func(x float64) float64 { return g * math.Pow(x, power) }, g
	}},
}

// accelerating has no one rate for an interval to cover.
const accelerating = "accelerating"

// labelled is a generated series with its truth.
type labelled struct {
	subject
	shape   string
	perHour float64 // zero if it is healthy
	// trigger and perEvent are the cause of any growth, where events are counted.
	trigger  catalog.TriggerName
	perEvent float64
}

// generate makes case i of a seed. A hard case's label is true to how it was
// made, but often cannot be seen in the data.
func generate(seed, i int, hard bool) labelled {
	s := shapes[i%len(shapes)]
	d := draft{dice: newDice(seed, i), hard: hard, quantum: 4 * kib}
	if hard {
		s.fewest = 10
	}
	d.samples = int(d.scale(s.fewest, 4000))
	d.base = d.scale(20*mib, 2000*mib)
	if s.name != "pages" && s.name != "high water" {
		d.noise = d.base * d.scale(0.0002, 0.012)
		if d.IntN(5) == 0 {
			d.quantum = mib
		}
	}
	// An ordinary series is long enough to hold a dozen independent swings.
	correlation := min(d.upTo(0, 0.9, 0.99)*float64(d.IntN(2)), max(0, 1-12/float64(d.samples)))
	if s.name == "wander" {
		correlation = 1 - d.scale(12, 100)/max(float64(d.samples), 100)/d.upTo(1, 1, 10)
	}
	shaped, growth := s.make(d)
	c := labelled{subject: memory(), shape: s.name}
	c.Hours = d.clock()
	c.Anonymous = true
	c.perHour = growth / fit.Last(c.Hours)
	swing := d.NormFloat64()
	for _, hour := range c.Hours {
		swing = correlation*swing + math.Sqrt(1-correlation*correlation)*d.NormFloat64()
		value := d.base + shaped(hour/fit.Last(c.Hours)) + d.noise*swing
		c.Values = append(c.Values, d.quantum*math.Round(value/d.quantum))
	}
	return c
}

// clock gives sample times over ten minutes to two weeks: even, uneven, or with a hole.
func (d draft) clock() []float64 {
	tick := d.scale(1.0/6, 336) / float64(d.samples)
	unevenness := 0.8 * float64(d.IntN(2))
	hole := d.IntN(8 * d.samples)
	hours := make([]float64, d.samples)
	for i := 1; i < d.samples; i++ {
		hours[i] = hours[i-1] + tick*(1+unevenness*d.between(-1, 1))
		if i == hole {
			hours[i] += 0.05 * tick * float64(d.samples)
		}
	}
	return hours
}

// randomWalk has no drift, and steps that take it well past the margins.
func randomWalk(seed, i int) subject {
	d := newDice(seed, i)
	n := int(d.scale(50, 3000))
	stride := d.scale(4, 60) * mib / math.Sqrt(float64(n))
	value := 500.0 * mib
	return sampled(n, 1, func(float64) float64 {
		value += stride * d.NormFloat64()
		return value
	})
}

// sampled takes n even samples of a curve over so many hours, in whole pages.
func sampled(n int, hours float64, c curve) subject {
	s := memory()
	for i := range n {
		x := float64(i) / float64(n-1)
		s.Hours = append(s.Hours, x*hours)
		s.Values = append(s.Values, 4*kib*math.Round(c(x)/(4*kib)))
	}
	return s
}
