package checks

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// loadSettle lets the driver's samples catch up with a worker that has just begun.
	loadSettle = record.Millis(700)
	// shortestWindow holds five of the driver's samples.
	shortestWindow = record.Millis(1000)
	// driverPeriod is how often the driver samples, in microseconds.
	driverPeriod = 200_000
	// fewestPairs is as many replies of one sample as the shortest window holds.
	fewestPairs = 5
)

// window averages utilization over the time that one set of workers held still on one GPU.
type window struct {
	from, to record.Millis
	stage    record.Phase
	shares   []*share

	polls, replies int
	weight         float64 // microseconds that the replies cover

	device          readings
	idlest, busiest float64 // of those
	// The device's figure is of its last period alone, so only a reply of one
	// sample is of the same time. These are the polls that have both.
	pairedWorkers, pairedDevice readings
}

// readings averages figures as they come.
type readings struct {
	sum   float64
	count int
}

func (r *readings) add(value float64) { r.sum, r.count = r.sum+value, r.count+1 }

func (r *readings) mean() float64 { return r.sum / float64(max(1, r.count)) }

// share is one worker's part of a window.
type share struct {
	*worker
	shown       bool // the vantage must report it
	first, last record.Worker
	sum         float64
}

func openWindow(v *view, stage record.Phase) *window {
	w := &window{from: v.From, stage: stage, idlest: 100}
	for _, worker := range v.steady {
		w.shares = append(w.shares, &share{worker: worker, shown: v.shows(worker), first: worker.Worker})
	}
	return w
}

// holdsStill reports whether only settled workers of the phase itself are on the GPU.
func holdsStill(v *view) bool {
	return !v.changing && len(v.steady) > 0 && !slices.ContainsFunc(v.steady, func(w *worker) bool {
		return w.Churn || !w.steady(v.From, v.To, loadSettle)
	})
}

// take counts a worker that a reply leaves out as 0, which is how the driver
// reports an idle process beside busy ones.
func (w *window) take(v *view, who func(pid uint32) *worker) {
	w.to = v.To
	w.polls++
	if v.Rates.Error == "" {
		w.device.add(float64(v.Busy))
		w.idlest, w.busiest = min(w.idlest, float64(v.Busy)), max(w.busiest, float64(v.Busy))
	}
	var newest uint64
	for _, s := range v.Samples {
		newest = max(newest, s.Stamp)
	}
	weight := 0.0
	if newest > v.Since {
		weight = float64(newest - v.Since)
		w.replies++
		w.weight += weight
	}
	var all float64
	for _, share := range w.shares {
		share.last = share.Worker
		// Older drivers give a process several entries, where newer ones average.
		sum, count := 0.0, 0.0
		for _, s := range v.Samples {
			if who(s.PID) == share.worker {
				sum, count = sum+float64(s.SM), count+1
			}
		}
		share.sum += weight * sum / max(1, count)
		all += sum / max(1, count)
	}
	if weight > 0 && weight <= 1.5*driverPeriod && v.Rates.Error == "" {
		w.pairedWorkers.add(all)
		w.pairedDevice.add(float64(v.Busy))
	}
}

func (w *window) mean(s *share) float64 { return s.sum / max(1, w.weight) }

// paired reports whether enough replies were one sample each, and so add up.
func (w *window) paired() bool { return w.pairedDevice.count >= fewestPairs }

func (w *window) busy() []*share {
	return slices.DeleteFunc(slices.Clone(w.shares), func(s *share) bool { return s.Duty == 0 })
}

// duty bounds the percentage of the time that the worker kept the GPU busy: its
// kernels spun for at least the first, and it waited for them for the second.
func (s *share) duty() (least, most float64) {
	first := s.first
	if s.last.Elapsed-first.Elapsed < shortestWindow {
		first = record.Worker{}
	}
	elapsed := float64(s.last.Elapsed - first.Elapsed)
	if elapsed <= 0 {
		return float64(s.Duty), float64(s.Duty)
	}
	return 100 * float64(s.last.Spun-first.Spun) / elapsed, 100 * float64(s.last.Waited-first.Waited) / elapsed
}
