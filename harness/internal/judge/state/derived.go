package state

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

// Derived is a metric of one agent that a check works out, and whose samples the check owns.
type Derived struct {
	metric  catalog.MetricName
	samples *Samples
}

// NewDerived starts a metric that has no samples. It is bounded as an agent's other metrics are.
func (r *Run) NewDerived(metric catalog.MetricName) Derived {
	most := samplesPerSeries(len(r.options.Header.Agents))
	return Derived{metric: metric, samples: newSamples(most, r.options.AllSamples)}
}

// Add appends a sample.
func (d Derived) Add(hour, value float64) { d.samples.add(hour, value) }

// Samples gives the samples so far.
func (d Derived) Samples() *Samples { return d.samples }

// Of gives a subject that has only this metric, with the lives and the events of another.
func (d Derived) Of(subject Subject) *Subject {
	subject.metrics = []catalog.Metric{d.metric.Describe()}
	subject.samples = map[catalog.MetricName]*Samples{d.metric: d.samples}
	return &subject
}
