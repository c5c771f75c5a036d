package prometheus

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// Request says what history to fetch, and how to read it.
type Request struct {
	Query   string
	Window  Window
	Reading logs.Options
	// Report, if set, is called after each answer, by one goroutine at a time.
	Report func(Progress)
}

// History is what a server has for a query.
type History struct {
	Owners []*Owner
	// Subjects is the number of names among them.
	Subjects int
	// Hours is the time from the first point to the last.
	Hours float64
	// Notes say what was asked and found.
	Notes text.Notes
	// Partial is set when the server warned, as Thanos does when a store is down.
	Partial bool
}

// Owner has the metrics of one pod, or of one target outside Kubernetes. Each is read
// apart from the others, so that only a few are ever held in the form that is judged.
type Owner struct {
	subjects []*subject
	reading  logs.Options
}

// subject is the metrics under one name.
type subject struct {
	name    string
	metrics []*metric
	// pod is what Kubernetes says of it, or nil.
	pod *podFacts
}

// Fetch gets the series of a query, and the limits and restarts of those that are of pods.
func (c *Client) Fetch(ctx context.Context, request Request) (*History, error) {
	metrics, err := c.queryRange(ctx, request.Query, request.Window, request.Report)
	if err != nil {
		return nil, err
	}
	if len(metrics) == 0 {
		return nil, c.explainNoMatch(ctx, request)
	}
	h := &History{}
	h.noteWindow(request, metrics)
	if name := soleMetric(request.Query); name != "" {
		for _, m := range metrics {
			m.labels.SetMetricName(name)
		}
	}
	renameOldLabels(metrics)
	fetched := len(metrics)
	metrics = dropPodTotals(metrics)
	if len(metrics) < fetched {
		h.Notes.Add("series of whole pods and of their sandboxes were left out, as their containers have their own: %d",
			fetched-len(metrics))
	}

	joinMovedPods(metrics, request.Window)

	pods := podQuery{client: c, window: request.Window, query: request.Query}
	for _, s := range h.group(metrics, request.Reading) {
		s.pod = pods.want(s.metrics)
		h.Subjects++
	}
	if err := pods.fetch(ctx, &h.Notes); err != nil {
		return nil, fmt.Errorf("fetch the pods' limits and restarts: %w", err)
	}
	h.Notes = append(h.Notes, c.warnings...)
	h.Partial = len(c.warnings) > 0
	return h, nil
}

func (h *History) noteWindow(request Request, metrics []*metric) {
	w := request.Window
	h.Notes.Add("%s, %s, every %s", request.Query, w, words.Seconds(float64(w.step)))
	first := math.Inf(1)
	last := math.Inf(-1)
	for _, m := range metrics {
		first = min(first, m.points.first())
		last = max(last, m.points.last())
	}
	h.Hours = (last - first) / 3600
	const mostOfIt = 0.9
	if last-first < mostOfIt*float64(w.end()-w.start) {
		h.Notes.Add("the server has only %s of that, from %s to %s", words.Seconds(last-first), utc(first), utc(last))
	}
}

// group sorts the metrics into owners and subjects, and gives the subjects.
func (h *History) group(metrics []*metric, reading logs.Options) (all []*subject) {
	type key struct{ owner, name string }
	names := nameSubjects(metrics, reading.NameColumn)
	owners := map[string]*Owner{}
	subjects := map[key]*subject{}
	for _, m := range metrics {
		k := key{ownerOf(m, names[m]), names[m]}
		if owners[k.owner] == nil {
			owners[k.owner] = &Owner{reading: reading}
			h.Owners = append(h.Owners, owners[k.owner])
		}
		if subjects[k] == nil {
			subjects[k] = &subject{name: k.name}
			owners[k.owner].subjects = append(owners[k.owner].subjects, subjects[k])
			all = append(all, subjects[k])
		}
		subjects[k].metrics = append(subjects[k].metrics, m)
	}
	return all
}

// explainNoMatch says whether it is the metric that the server lacks, or only series with those labels.
func (c *Client) explainNoMatch(ctx context.Context, request Request) error {
	advice := "check its names and labels, and --since"
	if name := soleMetric(request.Query); name != "" {
		found, err := c.queryAt(ctx, "count("+name+")", request.Window.end())
		switch {
		case err != nil:
			return err
		case len(found) > 0:
			advice = fmt.Sprintf("the server has %.0f series of %s, so check the labels", found[0].Value.Value, name)
		case request.Query == DefaultQuery:
			advice = "the server has no series of cAdvisor's then: check the time, " +
				"or give a --query, such as process_resident_memory_bytes"
		default:
			advice = "the server has no such metric at the end of that time"
		}
	}
	return fmt.Errorf("%s matches nothing %s: %s", request.Query, request.Window, advice)
}

// Name is that of the owner's first subject.
func (o *Owner) Name() string { return o.subjects[0].name }

// Read gives the owner's series with their limits and restarts, and the deaths of each subject.
// It can be called once, as it lets go of the points.
func (o *Owner) Read() (log *logs.Log, deaths map[string]Deaths, err error) {
	var metrics []formats.Metric
	for _, s := range o.subjects {
		for _, m := range s.metrics {
			metrics = append(metrics, formats.Metric{Labels: m.labels, Samples: m.points.samples(), Subject: s.name})
			m.points = nil
		}
	}
	log, err = logs.ReadMetrics(metrics, o.reading)
	if err != nil {
		return nil, nil, err
	}
	deaths = map[string]Deaths{}
	notes := text.Notes(log.Notes)
	for i := range log.Series {
		s := &log.Series[i]
		facts := o.factsOf(*s)
		if facts == nil {
			continue
		}
		facts.apply(s, &notes)
		if s.Metric == catalog.Memory {
			deaths[s.Subject] = facts.deaths()
		}
	}
	log.Notes = notes
	return log, deaths, nil
}

// factsOf finds the subject of a series, to whose name the reader may have added a label.
func (o *Owner) factsOf(s series.Series) *podFacts {
	at := slices.IndexFunc(o.subjects, func(candidate *subject) bool { return s.Subject == candidate.name })
	if at < 0 {
		at = slices.IndexFunc(o.subjects, func(c *subject) bool { return strings.HasPrefix(s.Subject, c.name+" (") })
	}
	if at < 0 {
		return nil
	}
	return o.subjects[at].pod
}
