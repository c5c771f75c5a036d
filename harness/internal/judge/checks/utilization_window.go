package checks

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// loadSettle lets the driver's samples catch up with a worker that has just begun.
	loadSettle = record.Millis(700)
	// shortestWindow holds five of the driver's samples.
	shortestWindow = record.Millis(1000)
	// driverPeriodMicros is how often the driver samples.
	driverPeriodMicros = 200_000
	// fewestPairs is as many replies of one sample as the shortest window holds.
	fewestPairs = 5
)

// average is the mean of values that come one at a time. It is zero with none.
type average struct {
	sum   float64
	count int
}

func (a *average) add(value float64) {
	a.sum += value
	a.count++
}

func (a *average) mean() float64 { return a.sum / float64(max(1, a.count)) }

// window averages utilization over a time in which one GPU had the same steady workers.
type window struct {
	from, to record.Millis
	stage    record.Phase
	workers  []*workerLoad

	// replies counts the polls that had new samples, and coveredMicros is the time that those cover.
	polls, replies int
	coveredMicros  float64

	device                      average
	lowestDevice, highestDevice float64
	// The device's figure is of the driver's last period alone, so only a reply of one
	// sample covers the same time. These average the polls that have such a pair.
	pairedWorkers, pairedDevice average
}

// workerLoad is one worker's part of a window.
type workerLoad struct {
	worker *state.Worker
	// mustShow is set if the vantage must report it.
	mustShow bool
	// first and last have its busy times at the two ends of the window.
	first, last record.Worker
	// weightedSum is of its reported utilization, times the microseconds that each reply covers.
	weightedSum float64
}

func newWindow(poll *state.Poll, stage record.Phase) *window {
	w := &window{from: poll.From, stage: stage, lowestDevice: 100}
	for _, worker := range poll.Steady() {
		w.workers = append(w.workers, &workerLoad{worker: worker, mustShow: poll.MustShow(worker), first: worker.Row()})
	}
	return w
}

// workersSettled reports whether the GPU has workers, and all of them are steady ones whose load has settled.
func workersSettled(poll *state.Poll) bool {
	unsettled := func(w *state.Worker) bool { return w.Row().Churn || !w.Steady(poll.From, poll.To, loadSettle) }
	return !poll.Changing() && len(poll.Steady()) > 0 && !slices.ContainsFunc(poll.Steady(), unsettled)
}

func (w *window) hasWorkers(workers []*state.Worker) bool {
	return slices.EqualFunc(w.workers, workers, func(load *workerLoad, worker *state.Worker) bool {
		return load.worker == worker
	})
}

func (w *window) add(poll *state.Poll) {
	w.to = poll.To
	w.polls++
	hasDevice := poll.Rates.Error == ""
	device := float64(poll.Busy)
	if hasDevice {
		w.device.add(device)
		w.lowestDevice = min(w.lowestDevice, device)
		w.highestDevice = max(w.highestDevice, device)
	}

	micros := coveredMicros(poll)
	if micros > 0 {
		w.replies++
		w.coveredMicros += micros
	}
	var workersTotal float64
	for _, load := range w.workers {
		load.last = load.worker.Row()
		percent := sampledUtilization(poll, load.worker)
		load.weightedSum += micros * percent
		workersTotal += percent
	}
	oneSample := micros > 0 && micros <= 1.5*driverPeriodMicros
	if oneSample && hasDevice {
		w.pairedWorkers.add(workersTotal)
		w.pairedDevice.add(device)
	}
}

// coveredMicros is the time from the start that the call asked for to its newest sample.
func coveredMicros(poll *state.Poll) float64 {
	newest := poll.Since
	for _, sample := range poll.Samples {
		newest = max(newest, sample.Stamp)
	}
	return float64(newest - poll.Since)
}

// sampledUtilization is zero for a worker that the reply leaves out, which is
// how the driver reports an idle process beside busy ones.
func sampledUtilization(poll *state.Poll, worker *state.Worker) float64 {
	// Older drivers give a process several entries, where newer ones average them.
	var entries average
	for i, who := range poll.Sampled() {
		if who.Worker == worker {
			entries.add(float64(poll.Samples[i].SM))
		}
	}
	return entries.mean()
}

// reported is NVML's mean utilization for a worker, in percent.
func (w *window) reported(load *workerLoad) float64 {
	return load.weightedSum / max(1, w.coveredMicros)
}

// summable reports whether enough replies can be added up and compared with the device's figure.
func (w *window) summable() bool { return w.pairedDevice.count >= fewestPairs }

// deviceNeverAgrees reports whether every figure of the device was far from both a lone worker's
// figure and its duty. Less would not do: a worker that is short of CPU can stall or catch up between polls.
func (w *window) deviceNeverAgrees(load *workerLoad) bool {
	reported := w.reported(load)
	asked := float64(load.worker.Row().Duty)
	alwaysAbove := w.lowestDevice > max(reported, asked)+sumSlack
	alwaysBelow := w.highestDevice < min(reported, asked)-sumSlack
	return w.device.count >= confirmingPolls && (alwaysAbove || alwaysBelow)
}

func (w *window) busyWorkers() []*workerLoad {
	idle := func(load *workerLoad) bool { return load.worker.Row().Duty == 0 }
	return slices.DeleteFunc(slices.Clone(w.workers), idle)
}

func (l *workerLoad) duty() (least, most float64) { return measuredDuty(l.worker, l.first, l.last) }

// measuredDuty bounds the percentage of the time between two of its reports that a worker
// kept the GPU busy. Its kernels spun for the least, and it waited for them for the most.
// Reports that are too close together are replaced by its whole life, or else by the duty that it was given.
func measuredDuty(w *state.Worker, first, last record.Worker) (least, most float64) {
	if last.Elapsed-first.Elapsed < shortestWindow {
		first = record.Worker{}
	}
	elapsed := float64(last.Elapsed - first.Elapsed)
	if elapsed <= 0 {
		asked := float64(w.Row().Duty)
		return asked, asked
	}
	least = 100 * float64(last.Spun-first.Spun) / elapsed
	most = 100 * float64(last.Waited-first.Waited) / elapsed
	return least, most
}
