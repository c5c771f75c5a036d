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
