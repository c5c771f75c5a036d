package prometheus

import (
	"context"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// noLimit is less than the largest number that a cgroup holds, which old cAdvisors give for no limit.
const noLimit = 1 << 60

// fetchLimits asks for the limits at the end of the window, which costs the server little. It asks for their history
// only where that gives none, or one that the subject has come near, which matters only if it had that limit then.
func (q *podQuery) fetchLimits(ctx context.Context) error {
	const near = 0.9
	atEnd := Window{start: q.window.end(), step: int64(lookback.Seconds()), count: 1}
	if err := q.fetchLimitsIn(ctx, atEnd); err != nil {
		return err
	}
	for _, f := range q.facts {
		f.limitSince = 0
		if f.peak >= near*f.limit {
			f.limit = 0
		}
	}
	return q.fetchLimitsIn(ctx, q.window.thinned(limitSteps))
}

// fetchLimitsIn takes each limit that is lacking from the first source that has it.
func (q *podQuery) fetchLimitsIn(ctx context.Context, w Window) error {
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
