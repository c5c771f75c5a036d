package prometheus

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// last is the end of the window alone.
func (q *podQuery) last() Window { return q.window.part(q.window.count-1, q.window.count) }

func (q *podQuery) seconds() int64 { return q.window.end() - q.window.start }

// fetchRestarts finds the restarts of the subjects whose own series do not show them. cAdvisor's start time comes
// first, as it also changes when a StatefulSet's pod is made again, which the counter of restarts does not.
func (q *podQuery) fetchRestarts(ctx context.Context) error {
	spread := fmt.Sprintf("%s + %s", highest(startTimeMetric, q.seconds()),
		perContainer(fmt.Sprintf("-min_over_time(%s[%ds])", startTimeMetric, q.seconds())))
	if err := q.fetchChanges(ctx, startTimeMetric, spread); err != nil {
		return err
	}
	return q.fetchChanges(ctx, restartsMetric, highest(restartsMetric, q.seconds()))
}

// fetchChanges takes each change of a metric for a restart. Most containers have none, so it fetches
// the history only of those for which a query over the whole window is above zero.
func (q *podQuery) fetchChanges(ctx context.Context, selector, mayHaveChanged string) error {
	unknown := q.those(func(f *podFacts) bool { return f.isOwn && !f.restartsKnown })
	overview, err := q.ask(ctx, mayHaveChanged, q.last(), unknown)
	if err != nil {
		return err
	}
	var restarted []*podFacts
	for _, f := range unknown {
		containers := overview.of(f.where)
		f.restartsKnown = len(containers) > 0
		if slices.ContainsFunc(containers, isAboveZero) {
			restarted = append(restarted, f)
		}
	}
	histories, err := q.ask(ctx, perContainer(selector), q.window, restarted)
	if err != nil {
		return err
	}
	for _, f := range restarted {
		for _, samples := range histories.of(f.where) {
			f.restarts = append(f.restarts, changes(samples)...)
		}
	}
	return nil
}

func isAboveZero(samples []formats.Sample) bool { return samples[0].Value > 0 }

// changes gives the time of each sample that differs from the one before it.
func changes(samples []formats.Sample) (times []float64) {
	for i := 1; i < len(samples); i++ {
		if samples[i].Value != samples[i-1].Value {
			times = append(times, samples[i].Seconds)
		}
	}
	return times
}

// fetchKills finds the restarts that followed a kill for lack of memory. A burst between two samples
// leaves no other trace. The reason of the last end stays for as long as the pod, so alone it proves nothing.
func (q *podQuery) fetchKills(ctx context.Context) error {
	overview, err := q.ask(ctx, highest(killedMetric, q.seconds())+" > 0", q.last(), q.facts)
	if err != nil {
		return err
	}
	killed := q.those(func(f *podFacts) bool { return len(overview.of(f.where)) > 0 })
	// Both metrics come from one scrape. The count is negative while the last end was of another kind.
	count := perContainer(restartsMetric)
	query := fmt.Sprintf("%s * (%s > 0) or -%[1]s", count, perContainer(killedMetric))
	counts, err := q.ask(ctx, query, q.window, killed)
	if err != nil {
		return err
	}
	oldest := fmt.Sprintf("min by (cluster, namespace, pod) (min_over_time(%s[%ds]))", createdMetric, q.seconds())
	young, err := q.ask(ctx, fmt.Sprintf("%s >= %d", oldest, q.window.start), q.last(), killed)
	if err != nil {
		return err
	}
	for _, f := range killed {
		isYoung := len(young.of(f.where.wholePod())) > 0
		for _, samples := range counts.of(f.where) {
			f.kills = append(f.kills, killTimes(samples, isYoung)...)
		}
	}
	return nil
}

// killTimes gives the times at which a signed count of restarts is positive, and not what it just was. It falls
// when a pod is made again. The first count is of kills within the window only if the pod was made in it.
func killTimes(counts []formats.Sample, isYoung bool) (times []float64) {
	before := math.Abs(counts[0].Value)
	if isYoung {
		before = 0
	}
	for _, count := range counts {
		if count.Value > 0 && count.Value != before {
			times = append(times, count.Seconds)
		}
		before = math.Abs(count.Value)
	}
	return times
}

// fetchCrashLoops finds the containers that keep restarting as the window ends. They may live too briefly to
// be sampled, and leave only the level memory of their better days.
func (q *podQuery) fetchCrashLoops(ctx context.Context) error {
	const (
		hour = 3600
		// The kubelet waits at most five minutes between tries, so a loop has many more than this in an hour.
		leastRestarts = 3
	)
	restarts := perContainer(fmt.Sprintf("changes(%s[%ds])", restartsMetric, hour))
	looping, err := q.ask(ctx, fmt.Sprintf("%s >= %d", restarts, leastRestarts), q.last(), q.facts)
	if err != nil {
		return err
	}
	for _, f := range q.facts {
		for _, samples := range looping.of(f.where) {
			f.loopRestarts += int(samples[0].Value)
		}
	}
	return nil
}
