package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// The series of kube-state-metrics and cAdvisor. In a selector, PODS stands for the matchers of some pods.
const (
	inContainers        = `container!="",container!="POD",PODS`
	limitMetric         = `kube_pod_container_resource_limits{resource="memory",` + inContainers + `}`
	oldLimitMetric      = `kube_pod_container_resource_limits_memory_bytes{` + inContainers + `}` // version 1
	restartsMetric      = `kube_pod_container_status_restarts_total{` + inContainers + `}`
	killedMetric        = `kube_pod_container_status_last_terminated_reason{reason="OOMKilled",` + inContainers + `}`
	createdMetric       = `kube_pod_created{PODS}`
	cadvisorLimitMetric = `container_spec_memory_limit_bytes{` + inContainers + `}` // zero is none
	startTimeMetric     = `container_start_time_seconds{` + inContainers + `}`
)

const (
	// podNameBytes, over all selectors of a query, keeps its URL under the 8 KiB that proxies commonly allow.
	podNameBytes = 5400
	// limitSteps is how often a limit is looked at in a window. It only has to show whether it changed.
	limitSteps = firstSteps - 1
)

// podQuery finds out what the server knows of some pods.
type podQuery struct {
	client *Client
	window Window
	// query is the user's.
	query string
	facts []*podFacts
}

// byContainer has the samples of a query for each container, by the name of its pod.
type byContainer map[string]map[container][]formats.Sample

// want gives the facts of a subject, which fetch fills in. It gives nil for one that is not of a pod.
func (q *podQuery) want(metrics []*metric) *podFacts {
	where := containerOf(metrics[0].labels)
	// With exported_pod, the pod is an exporter and the series is about another.
	if where.pod == "" || metrics[0].labels["exported_pod"] != "" {
		return nil
	}
	hasLives := !slices.ContainsFunc(metrics, func(m *metric) bool { return !m.labels.NamesContainerLife() })
	f := &podFacts{
		summed:        !hasLives && summing.MatchString(withoutLabels(q.query)),
		where:         where,
		hasLives:      hasLives,
		restartsKnown: hasLives,
		slack:         lookback + time.Duration(q.window.step)*time.Second,
	}
	for _, m := range metrics {
		f.peak = max(f.peak, m.points.peak())
		if m.labels.MetricName() == "" {
			f.peak = math.Inf(1)
		}
		measured := cmp.Or(m.labels.MetricName(), withoutLabels(q.query))
		if ofContainer.MatchString(measured) {
			f.isOwn = true
			f.isLimited = f.isLimited || !withCache.MatchString(measured)
		}
	}
	q.facts = append(q.facts, f)
	return f
}

// fetch fills in all facts, and notes how many it found.
func (q *podQuery) fetch(ctx context.Context, notes *text.Notes) error {
	if len(q.facts) == 0 {
		return nil
	}
	steps := []func(context.Context) error{q.fetchLimits, q.fetchRestarts, q.fetchKills, q.fetchCrashLoops}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	limited := q.those(func(f *podFacts) bool { return f.limit > 0 })
	followed := q.those(func(f *podFacts) bool { return f.restartsKnown })
	notes.Add("of %s in pods, cAdvisor or kube-state-metrics gave the memory limit of %d and the restarts of %d",
		words.Count(len(q.facts), "subject"), len(limited), len(followed))
	return nil
}

func (q *podQuery) those(keep func(*podFacts) bool) []*podFacts {
	return slices.DeleteFunc(slices.Clone(q.facts), func(f *podFacts) bool { return !keep(f) })
}

// highest is the highest value of a metric in the last seconds, for each container.
func highest(selector string, seconds int64) string {
	return perContainer(fmt.Sprintf("max_over_time(%s[%ds])", selector, seconds))
}

func perContainer(expression string) string {
	return "max by (cluster, namespace, pod, container) (" + expression + ")"
}

// ask evaluates a query over a window, for the pods of some subjects and a batch of them at a time.
func (q *podQuery) ask(ctx context.Context, query string, w Window, subjects []*podFacts) (byContainer, error) {
	batches := podMatchers(subjects, podNameBytes/strings.Count(query, "PODS"))
	answers := make([][]*metric, len(batches))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, matchers := range batches {
		group.Go(func() (err error) {
			answers[i], err = q.client.queryRange(ctx, strings.ReplaceAll(query, "PODS", matchers), w, nil)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := byContainer{}
	for _, metrics := range answers {
		for _, m := range metrics {
			where := containerOf(m.labels)
			if found[where.pod] == nil {
				found[where.pod] = map[container][]formats.Sample{}
			}
			found[where.pod][where] = m.points.samples()
		}
	}
	return found, nil
}

// podMatchers gives label matchers that together select the containers of some subjects' pods.
func podMatchers(subjects []*podFacts, batchBytes int) (batches []string) {
	pods := map[string]bool{}
	for _, f := range subjects {
		pods[regexp.QuoteMeta(f.where.pod)] = true
	}
	var batch []string
	size := 0
	for i, pod := range slices.Sorted(maps.Keys(pods)) {
		batch = append(batch, pod)
		size += len(pod) + len("%7C")
		if size >= batchBytes || i == len(pods)-1 {
			// Where kube-state-metrics is scraped without honor_labels, all of its series seem to be of its own pod.
			batches = append(batches, `exported_pod="",pod=~`+strconv.Quote(strings.Join(batch, "|")))
			batch = nil
			size = 0
		}
	}
	return batches
}

// of gives the samples of each container that a subject stands for: its own, or all of its pod's.
// It gives none if the subject's labels fit several pods, as when they lack the namespace.
func (b byContainer) of(subject container) (all [][]formats.Sample) {
	fits := func(wanted, found string) bool { return wanted == "" || wanted == found }
	pods := map[container]bool{}
	for where, samples := range b[subject.pod] {
		inPod := fits(subject.cluster, where.cluster) && fits(subject.namespace, where.namespace)
		if inPod && fits(subject.name, where.name) {
			pods[where.wholePod()] = true
			all = append(all, samples)
		}
	}
	if len(pods) > 1 {
		return nil
	}
	return all
}
