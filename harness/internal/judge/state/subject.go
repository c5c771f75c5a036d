package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// Subject is a program whose metrics are judged for leaks: an agent or an observer.
type Subject struct {
	metrics []catalog.Metric
	samples map[catalog.MetricName]*Samples
	// restarts are the hours at which its memory began anew.
	restarts []float64
	// recycled is set when it is meant to restart.
	recycled bool
	// spedUp is the hour at which its clock began to run fast, or zero.
	spedUp float64
	// counters count the events that it went through.
	counters []*counter
}

// newSubject takes the most samples to keep of each metric.
func newSubject(metrics []catalog.Metric, most int, keepAll bool) Subject {
	s := Subject{metrics: metrics, samples: map[catalog.MetricName]*Samples{}}
	for _, metric := range metrics {
		s.samples[metric.Name] = newSamples(most, keepAll)
	}
	return s
}

// Metrics gives the metrics that the run could read of it, in the order of a report.
func (s *Subject) Metrics() []catalog.Metric { return slices.Clone(s.metrics) }

// Samples gives the readings of a metric. They are empty for one that it does not have.
func (s *Subject) Samples(metric catalog.MetricName) *Samples {
	if samples := s.samples[metric]; samples != nil {
		return samples
	}
	return &Samples{}
}

// Restarts counts the times that its memory began anew, apart from resumptions of the run.
func (s *Subject) Restarts() int { return len(s.restarts) }

// Series gives a metric as the detector is to see it: thinned to its bound,
// without the warm-ups, and with a new life at each resumption. The caller names its subject.
func (r *Run) Series(subject *Subject, metric catalog.MetricName) series.Series {
	t := &r.timeline
	s := series.Series{
		Metric:   metric,
		Start:    r.options.Header.Started.Add(t.downtime.Duration()),
		Restarts: slices.Clone(subject.restarts),
		Recycled: subject.recycled,
		Rests:    make([]series.Rest, len(t.rests)),
	}
	s.Hours, s.Values = since(subject.Samples(metric).bounded, max(t.warmUpEnd.Hours(), subject.spedUp))
	for _, resumed := range t.resumptions {
		from, _ := slices.BinarySearch(s.Hours, resumed.from)
		to, _ := slices.BinarySearch(s.Hours, resumed.to)
		s.Hours = slices.Delete(s.Hours, from, to)
		s.Values = slices.Delete(s.Values, from, to)
		s.Restarts = append(s.Restarts, resumed.from)
		s.Resumed = resumed.from > t.warmUpEnd.Hours()
	}
	slices.Sort(s.Restarts)
	for i, rest := range t.rests {
		s.Rests[i] = rest.Rest
		s.Rests[i].Totals = rest.totals.totals(subject.counters)
	}
	return s
}
