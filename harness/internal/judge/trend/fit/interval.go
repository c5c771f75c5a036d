package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Interval is an estimate with its 95% bounds.
type Interval struct{ Value, Low, High float64 }

// Around is the interval that reaches equally far to each side of a value.
func Around(value, reach float64) Interval {
	return Interval{Value: value, Low: value - reach, High: value + reach}
}

// Widened reaches at least this far to each side.
func (in Interval) Widened(reach float64) Interval {
	return Interval{Value: in.Value, Low: min(in.Low, in.Value-reach), High: max(in.High, in.Value+reach)}
}

// Times scales the interval by a factor that is not negative.
func (in Interval) Times(factor float64) Interval {
	return Interval{Value: in.Value * factor, Low: in.Low * factor, High: in.High * factor}
}

// Plus is the interval of a sum, if both errors go the same way.
func (in Interval) Plus(other Interval) Interval {
	return Interval{Value: in.Value + other.Value, Low: in.Low + other.Low, High: in.High + other.High}
}

// Mean is Student's interval for the mean of independent estimates. A single
// estimate is taken to be good to a factor of two.
func Mean(estimates []float64) Interval {
	if len(estimates) == 1 {
		only := estimates[0]
		return Interval{Value: only, Low: min(only/2, 2*only), High: max(only/2, 2*only)}
	}
	in := studentMean(estimates)
	// Growth that comes in lumps is skewed, so the logarithms may give a better
	// lower bound. It is a safe one: a geometric mean is never the larger.
	if slices.Min(estimates) > 0 {
		logs := make([]float64, len(estimates))
		for i, estimate := range estimates {
			logs[i] = math.Log(estimate)
		}
		geometricLow := math.Exp(studentMean(logs).Low)
		in.Low = min(max(in.Low, geometricLow), in.Value)
	}
	return in
}

// DoubtOfRise is the chance that independent estimates would lie so far above zero by luck. It is the
// lesser by Student's t, which needs few estimates, and by their signs, which a stray one does not upset.
func DoubtOfRise(estimates []float64) float64 {
	n := float64(len(estimates))
	mean, variance := stat.MeanVariance(estimates, nil)
	switch {
	case n < 2 || mean <= 0:
		return 1
	case variance <= 0:
		return 0
	}
	var others float64
	for _, estimate := range estimates {
		if estimate <= 0 {
			others++
		}
	}
	bySigns := distuv.Binomial{N: n, P: 0.5}.CDF(others)
	return min(student(n-1).CDF(-mean/math.Sqrt(variance/n)), bySigns)
}

// QuartileRange is the width of the middle half of some values. It is zero for none.
func QuartileRange(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	outside := len(sorted) / 4
	return sorted[len(sorted)-1-outside] - sorted[outside]
}

func studentMean(values []float64) Interval {
	n := float64(len(values))
	mean, variance := stat.MeanVariance(values, nil)
	standardError := math.Sqrt(max(variance, 0) / n)
	return Around(mean, Noise{SD: standardError, Degrees: n - 1}.Reach())
}

// Noise is an estimated standard deviation, with its degrees of freedom.
type Noise struct{ SD, Degrees float64 }

// Quantile is the error that is not exceeded with this probability, by Student's t.
func (n Noise) Quantile(probability float64) float64 {
	return n.SD * student(n.Degrees).Quantile(probability)
}

// Reach is half of the width of a 95% interval.
func (n Noise) Reach() float64 { return n.Quantile(1 - tailShare) }

func student(degrees float64) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: degrees} }
