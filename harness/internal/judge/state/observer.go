package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Observer is an observer's readings of itself, which show a leak in NVML.
type Observer struct {
	Subject
	life int
}

// Observer gives the observer at a vantage, and whether it was ever read. One
// that was not has its metrics, and no samples.
func (r *Run) Observer(vantage string) (observer *Observer, read bool) {
	if known := r.observers[vantage]; known != nil {
		return known, true
	}
	metrics := []catalog.Metric{catalog.Memory.Describe(), catalog.Descriptors.Describe(), catalog.Threads.Describe()}
	observer = &Observer{Subject: newSubject(metrics, observerSamples, r.options.AllSamples)}
	observer.counters = r.triggers.shared()
	return observer, false
}

func (r *Run) addObserver(reading *record.Observer) {
	observer, read := r.Observer(reading.Vantage)
	hour := r.Now().Hours()
	if !read {
		r.observers[reading.Vantage] = observer
	} else if reading.Life != observer.life {
		observer.restarts = append(observer.restarts, hour)
	}
	observer.life = reading.Life
	observer.samples[catalog.Memory].add(hour, float64(reading.Native))
	observer.samples[catalog.Descriptors].add(hour, float64(reading.Descriptors))
	observer.samples[catalog.Threads].add(hour, float64(reading.Threads))
}

// pollCount counts the polls of one vantage, and those in which a call failed.
type pollCount struct{ all, failed int }

// FailedPolls gives how many polls of a vantage had a call that failed, and how many there were.
func (r *Run) FailedPolls(vantage string) (failed, all int) {
	count := r.pollCounts[vantage]
	return count.failed, count.all
}

func (r *Run) countPoll(poll *record.Poll) {
	if r.pollCounts == nil {
		r.pollCounts = map[string]pollCount{}
	}
	count := r.pollCounts[poll.Vantage]
	count.all++
	if poll.List.Failed() || poll.Utilization.Failed() || poll.Memory.Failed() || poll.Rates.Failed() {
		count.failed++
	}
	r.pollCounts[poll.Vantage] = count
}
