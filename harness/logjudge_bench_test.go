package harness

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/scenarios"
)

// A fortnight at five-minute steps.
const (
	fortnightSamples = 4032
	samplesPerHour   = 12
)

// fortnight makes a series whose value, in MiB, is rounded to whole pages.
func fortnight(metric catalog.MetricName, value func(i int) float64) series.Series {
	s := series.Series{Subject: "pod", Metric: metric, Anonymous: true}
	for i := range fortnightSamples {
		s.Hours = append(s.Hours, float64(i)/samplesPerHour)
		s.Values = append(s.Values, 4096*math.Round(256*value(i)))
	}
	return s
}

func dailyPod(random *rand.Rand) series.Series {
	return fortnight(catalog.Memory, func(i int) float64 {
		return 500 + 60*math.Sin(2*math.Pi*float64(i)/(24*samplesPerHour)) + 5*random.NormFloat64()
	})
}

func collectedPod(random *rand.Rand) series.Series {
	period := 5 + random.IntN(40)
	return fortnight(catalog.Memory, func(i int) float64 {
		return 300 + 200*float64(i%period)/float64(period) + random.NormFloat64()
	})
}

func restartedPod(random *rand.Rand) series.Series {
	life := 200 + random.IntN(1000)
	leak := float64(random.IntN(2)) / 10
	s := fortnight(catalog.Memory, func(i int) float64 { return 200 + leak*float64(i%life) + 2*random.NormFloat64() })
	for i := life; i < fortnightSamples; i += life {
		s.Restarts = append(s.Restarts, s.Hours[i])
	}
	s.Limit = catalog.GiB
	return s
}

// sharedGPU runs about 200 jobs, of which one in four jitters.
func sharedGPU(random *rand.Rand) series.Series {
	var size, jitter float64
	left := 0
	return fortnight(catalog.GPUMemory, func(int) float64 {
		if left--; left < 0 {
			left = 2 + random.IntN(24)
			size = float64(min(random.IntN(3), 1) * (3000 + random.IntN(60000)))
			jitter = float64(random.IntN(4)/3) * size / 50
		}
		return math.Round(size + jitter*random.Float64())
	})
}

// BenchmarkJudgeFortnight judges one series of a fleet's history, as a query of Prometheus gives a thousand.
func BenchmarkJudgeFortnight(b *testing.B) {
	budget, err := newLogBudget(scenarios.Budget{})
	if err != nil {
		b.Fatal(err)
	}
	judge := logJudge{budget: budget, chartPoints: leak.ChartPoints(1000)}
	for _, kind := range []struct {
		name     string
		generate func(*rand.Rand) series.Series
	}{{"daily", dailyPod}, {"collected", collectedPod}, {"restarted", restartedPod}, {"gpu", sharedGPU}} {
		b.Run(kind.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			all := make([]series.Series, 50)
			for i := range all {
				all[i] = kind.generate(random)
			}
			b.ReportAllocs()
			for b.Loop() {
				for i := range all {
					judge.all(all[i : i+1])
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(all)), "ms/series")
		})
	}
}
