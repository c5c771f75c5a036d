package trend

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

var seed = flag.Int("seed", 1, "seed of the accuracy benchmarks")

const (
	healthy = iota
	leaking
)

// score counts verdicts against labels.
type score struct {
	verdicts          [leaking + 1][Leak + 1]float64
	intervals, covers float64
}

func (s *score) add(c labelled, o Outcome) {
	if c.perHour == 0 {
		s.verdicts[healthy][o.Verdict]++
		return
	}
	s.verdicts[leaking][o.Verdict]++
	if o.Verdict == Leak && o.PerHour != nil && c.shape != accelerating {
		s.intervals++
		if o.PerHour.Low <= c.perHour && c.perHour <= o.PerHour.High {
			s.covers++
		}
	}
}

func (s *score) share(label int, v Verdict) float64 {
	return 100 * s.verdicts[label][v] / floats.Sum(s.verdicts[label][:])
}

func (s *score) inconclusive() float64 {
	undecided := s.verdicts[healthy][Inconclusive] + s.verdicts[leaking][Inconclusive]
	return 100 * undecided / (floats.Sum(s.verdicts[healthy][:]) + floats.Sum(s.verdicts[leaking][:]))
}

func (s *score) coverage() float64 { return 100 * s.covers / s.intervals }

func (s *score) print(set, method string) {
	coverage := "none"
	if s.intervals > 0 {
		coverage = fmt.Sprintf("%.1f%%", s.coverage())
	}
	fmt.Printf("| %s | %s | %.2f%% | %.1f%% | %.2f%% | %.1f%% | %s |\n", set, method,
		s.share(healthy, Leak), s.share(leaking, Leak), s.share(leaking, Stable), s.inconclusive(), coverage)
}

// mannKendall is the usual test for a rising trend, one-sided at 5%, with the
// correction for ties.
func mannKendall(y []float64) Verdict {
	term := func(n float64) float64 { return n * (n - 1) * (2*n + 5) / 18 }
	signs := 0
	ties := map[float64]float64{}
	for i, later := range y {
		ties[later]++
		for _, earlier := range y[:i] {
			signs += cmp.Compare(later, earlier)
		}
	}
	variance := term(float64(len(y)))
	for _, n := range ties {
		variance -= term(n)
	}
	if float64(signs-1) > 1.645*math.Sqrt(max(variance, 0)) {
		return Leak
	}
	return Stable
}

// walkAlarms is the percentage of random walks that are called leaks.
func walkAlarms(seed, n int) float64 {
	var s score
	for i := range n {
		s.add(labelled{}, randomWalk(seed, i).judge())
	}
	return s.share(healthy, Leak)
}

// BenchmarkAccuracy prints the table of docs/method.md. Run it with -benchtime 1x.
func BenchmarkAccuracy(b *testing.B) {
	for b.Loop() {
		fmt.Println("| Series | Method | False alarms | Leaks found | Leaks called stable |",
			"Inconclusive | Interval covers |")
		for _, set := range []string{"ordinary", "hard"} {
			var ours, theirs score
			for i := range 200 * len(shapes) {
				c := generate(*seed, i, set == "hard")
				ours.add(c, c.judge())
				theirs.add(c, Outcome{Verdict: mannKendall(c.Values)})
			}
			ours.print(set, "gpusoak")
			theirs.print(set, "Mann-Kendall")
		}
		fmt.Printf("random walks called leaks: %.1f%%\n", walkAlarms(*seed, 2000))
	}
}

// tally counts the outcomes of phased runs.
type tally struct {
	verdicts       [Leak + 1]int
	named, covered int
}

// tallyPlanted adds this growth in each repeat to healthy runs.
func tallyPlanted(seed, runs, trigger int, growth float64) (t tally) {
	for i := range runs {
		p := healthyPlan(seed, i)
		p.leak[trigger] = growth
		o := p.run().judge()
		t.verdicts[o.Verdict]++
		if len(o.Named) == 1 && o.Named[0].Trigger == triggers[trigger] {
			t.named++
			in := o.Named[0].PerEvent
			if in.Low <= p.cost(trigger) && p.cost(trigger) <= in.High {
				t.covered++
			}
		}
	}
	return t
}

// BenchmarkTriggers prints the table of docs/method.md. Run it with -benchtime 1x.
func BenchmarkTriggers(b *testing.B) {
	row := func(name string, runs, trigger int, growth float64) {
		t := tallyPlanted(*seed, runs, trigger, growth)
		fmt.Printf("| %s | %d | %d | %d | %d | %d | %d |\n", name, runs,
			t.verdicts[Leak], t.named, t.covered, t.verdicts[Inconclusive], t.verdicts[Stable])
	}
	for b.Loop() {
		fmt.Println("| Planted in each repeat | Runs | Leak | Named rightly | Interval covers |",
			"Inconclusive | Stable |")
		row("nothing", 2000, byTime, 0)
		for _, size := range []float64{4, 1} {
			for j, trigger := range triggers {
				row(fmt.Sprintf("%g MiB by %s", size, trigger), 200, j, size*mib)
			}
		}
	}
}

func BenchmarkMillionSamples(b *testing.B) {
	d := newDice(1, 0)
	plain := sampled(1_000_000, 280, func(x float64) float64 { return (100 + 50*x + d.NormFloat64()) * mib })
	plain.Anonymous = true
	p := fiveMinutes()
	p.repeats = 1_000_000 / 60
	p.leak[byProcess] = 8 * kib
	for _, c := range []labelled{{subject: plain, shape: "log"}, {subject: p.run(), shape: "phased"}} {
		b.Run(c.shape, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if o := c.judge(); o.Verdict != Leak {
					b.Fatalf("the leak was missed: %s", o.Rule)
				}
			}
		})
	}
}
