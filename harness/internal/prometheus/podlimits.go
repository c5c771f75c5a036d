package prometheus

import (
	"context"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// noLimit is less than the largest number that a cgroup holds, which old cAdvisors give for no limit.
const noLimit = 1 << 60

// fetchLimits takes each limit from the first source that has it.
func (q *podQuery) fetchLimits(ctx context.Context) error {
	w := q.window.thinned(limitSteps)
	isLacking := func(f *podFacts) bool { return f.isLimited && f.limit == 0 }
	for _, selector := range []string{limitMetric, oldLimitMetric, cadvisorLimitMetric} {
		lacking := q.those(isLacking)
		query := highest(selector, w.step)
		if slices.ContainsFunc(lacking, func(f *podFacts) bool { return f.where.name == "" }) {
			// A pod has a limit only if each of its containers has, so those without one must be listed too.
			query += " or 0 * " + highest(restartsMetric, w.step)
		}
		limits, err := q.ask(ctx, query, w, lacking)
		if err != nil {
			return err
		}
		for _, f := range lacking {
			f.setLimit(limits.of(f.where), w.step)
		}
	}
	return nil
}

// setLimit adds up the last limits of some containers. Each sample is the highest of the step before it.
func (f *podFacts) setLimit(containers [][]formats.Sample, step int64) {
	var sum, since float64
	for _, samples := range containers {
		first := len(samples) - 1
		limit := samples[first].Value
		if limit <= 0 || limit >= noLimit {
			return
		}
		for first > 0 && samples[first-1].Value == limit {
			first--
		}
		sum += limit
		since = max(since, samples[first].Seconds-float64(step))
	}
	f.limit = sum
	f.limitSince = since
}
