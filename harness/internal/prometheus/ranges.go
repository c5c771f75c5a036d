package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
)

const (
	// mostSteps keeps a request under the 11,000 points that Prometheus allows a series.
	mostSteps = 10_000
	// firstSteps is the length of the first request, which shows how many series there are.
	firstSteps = 32
	// pointsPerRequest makes an answer of about 30 MB, and is far under the 50 million that a server loads at once.
	pointsPerRequest = 1_200_000
	// leastParts keeps requests small where the first finds few of the series, as when most pods have ended.
	leastParts = 4
	// requestsAtOnce overlaps the server's work with ours, and leaves most of its 20 query slots to others.
	requestsAtOnce = 2

	// These bound the memory of a fetch at about 600 MiB.
	maxSeries = 50_000
	maxPoints = 50_000_000
)

// metric is one series of a query, over the whole of a window.
type metric struct {
	labels column.Labels
	points points
}

// Progress is how far a fetch has come.
type Progress struct {
	// Share is from 0 to 1.
	Share  float64
	Series int
}

// rangeQuery fetches one query in parts of a window, and joins them.
type rangeQuery struct {
	client *Client
	query  string
	window Window
	report func(Progress)

	mutex   sync.Mutex
	metrics map[string]*metric
	steps   int // that were fetched
	points  int
}

// queryRange gives the series of a query, in the order of their labels.
func (c *Client) queryRange(ctx context.Context, query string, w Window, report func(Progress)) ([]*metric, error) {
	q := &rangeQuery{client: c, query: query, window: w, report: report, metrics: map[string]*metric{}}
	rest := max(0, w.count-firstSteps)
	if err := q.fetch(ctx, w.part(rest, w.count)); err != nil {
		return nil, err
	}
	length := min(mostSteps, pointsPerRequest/max(1, len(q.metrics)), rest/leastParts+1)
	length = max(length, firstSteps)

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for from := 0; from < rest && ctx.Err() == nil; from += length {
		group.Go(func() error { return q.fetch(ctx, w.part(from, min(from+length, rest))) })
	}
	cancelled := ctx.Err()
	if err := cmp.Or(group.Wait(), cancelled); err != nil {
		return nil, err
	}

	var all []*metric
	for _, key := range slices.Sorted(maps.Keys(q.metrics)) {
		m := q.metrics[key]
		slices.SortFunc(m.points, func(a, b run) int { return cmp.Compare(a.first, b.first) })
		all = append(all, m)
	}
	return all, nil
}

// fetch gets one part, in halves if it is too much for the server.
func (q *rangeQuery) fetch(ctx context.Context, part Window) error {
	found, err := q.client.get(ctx, "query_range", url.Values{
		"query": {q.query},
		"start": {strconv.FormatInt(part.start, 10)},
		"end":   {strconv.FormatInt(part.end(), 10)},
		"step":  {strconv.FormatInt(part.step, 10)},
	})
	if errors.Is(err, errTooMuch) && part.count > 1 {
		half := part.count / 2
		if err := q.fetch(ctx, part.part(0, half)); err != nil {
			return err
		}
		return q.fetch(ctx, part.part(half, part.count))
	}
	if err != nil {
		return err
	}
	return q.add(found, part)
}

func (q *rangeQuery) add(found []answerSeries, part Window) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, s := range found {
		if len(s.Values) == 0 {
			continue // a native histogram
		}
		key := s.Labels.Key()
		if q.metrics[key] == nil {
			q.metrics[key] = &metric{labels: column.Labels{}}
			maps.Copy(q.metrics[key].labels, s.Labels)
		}
		q.metrics[key].points = append(q.metrics[key].points, s.Values...)
		q.points += s.Values.count()
	}
	q.steps += part.count
	share := float64(q.steps) / float64(q.window.count)
	switch {
	case len(q.metrics) > maxSeries:
		return fmt.Errorf("the query matches over the limit of %d series: narrow it, as by namespace", maxSeries)
	case q.points > maxPoints:
		return fmt.Errorf("the query gives over the limit of %d points: narrow it, or raise --step", maxPoints)
	case q.report != nil:
		q.report(Progress{Share: share, Series: len(q.metrics)})
	}
	return nil
}

// queryAt gives the series of a query at one time, each with one Value.
func (c *Client) queryAt(ctx context.Context, query string, seconds int64) ([]answerSeries, error) {
	return c.get(ctx, "query", url.Values{"query": {query}, "time": {strconv.FormatInt(seconds, 10)}})
}
