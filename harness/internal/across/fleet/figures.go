package fleet

import (
	"math"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// outlierShare is the largest share of its group that an outlier may be like.
	outlierShare = 0.2
	// sigmas is how many standard deviations beyond the others a figure must lie. A
	// thousand nodes have several thousand figures, and none should be named by chance.
	sigmas = 5
	// madToSigma turns a median absolute deviation into a standard one.
	madToSigma = 1.4826
)

// figure is a number that a comparison checks, under the name of that check.
type figure struct {
	key     findingKey
	value   float64
	latency result.Latency // for a figure that is a call's latency
}

func valueOf(f figure) float64 { return f.value }

// A leak's rate has two figures: one for each hour, and one for each event of its
// trigger. The second goes by this prefix and the trigger's name.
const perEventCheck = compare.RateCheck + " per "

// changeKey is the key of the change that a comparison makes of the figure.
func (f figure) changeKey() findingKey {
	key := f.key
	if strings.HasPrefix(key.check, perEventCheck) {
		key.check = compare.RateCheck
	}
	return key
}

func figuresOf(r *result.Result) []figure {
	var all []figure
	for i := range r.Findings {
		f := &r.Findings[i]
		add := func(check string, value float64) {
			all = append(all, figure{key: findingKey{check, f.Subject, f.Metric}, value: value})
		}
		if compare.HasLevel(f) {
			add(compare.LevelCheck, f.Level)
		}
		if compare.HasLeakRate(f) {
			add(compare.RateCheck, f.PerHour.Value)
			if f.Trigger != nil {
				add(perEventCheck+f.Trigger.Name, f.Trigger.PerEvent.Value)
			}
		}
	}
	if r.Driver == nil {
		return all
	}
	for _, l := range r.Driver.Latency {
		if seconds, timed := compare.MedianLatency(r, l.Call); timed {
			key := findingKey{check: compare.LatencyCheck, subject: l.Call}
			all = append(all, figure{key: key, value: seconds, latency: l})
		}
	}
	if r.Driver.ContextBytes > 0 {
		key := findingKey{check: compare.ContextCheck, subject: compare.ContextSubject}
		all = append(all, figure{key: key, value: r.Driver.ContextBytes})
	}
	return all
}

// threshold is the highest value of a figure that variation between nodes explains. It is
// measured from the top of the ordinary nodes and not from their median, so that a fleet
// of two sorts does not have all of one sort for outliers.
func threshold(same []figure, median float64) float64 {
	possibleOutliers := int(outlierShare * float64(len(same)))
	top := sortedBy(same, valueOf)[len(same)-1-possibleOutliers].value
	if len(same) < leastNodes {
		return top
	}
	deviation := func(f figure) float64 { return math.Abs(f.value - median) }
	return top + sigmas*madToSigma*deviation(medianBy(same, deviation))
}
