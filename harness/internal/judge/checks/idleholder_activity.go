package checks

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// longestSampleLag is how long a sound driver may show a busy device and name no process.
	// NVML averages the device's figure over up to a second, and the two calls are not made at one instant.
	longestSampleLag = record.Millis(1500)
	// driverSampleSeconds is the driver's sampling period. It gives each whole to one process.
	driverSampleSeconds = 0.2
	// leastMissChance is the chance under which a busy process is not thought to have been passed over
	// by every sample. A day has 432,000 samples, so that allows less than one false stretch a day.
	leastMissChance = 1e-6
)

// tenantActivity is what one poll says of a tenant.
type tenantActivity int

const (
	seenIdle tenantActivity = iota
	seenBusy
	// notTold is when the device may have been busy, and the driver did not say with which process.
	notTold
)

// gpuActivity follows whether a GPU's driver says which process is busy.
type gpuActivity struct {
	// namesBusy is set once a sample has named a listed process as busy.
	namesBusy bool
	// unexplainedSince is since when the device has been busy with no process named, or zero.
	unexplainedSince record.Millis
	// untold is set if the latest poll does not show that the processes with no sample are idle.
	untold bool
	// lastIdle is when the whole device was last idle.
	lastIdle record.Millis
}

func (g *gpuActivity) addPoll(poll *state.Poll) {
	named := namesListedProcess(poll)
	g.namesBusy = g.namesBusy || named
	if deviceIdle(poll) {
		g.lastIdle = poll.To
	}
	busy := poll.Rates.Error == "" && poll.Busy > 0
	if busy && !named {
		g.unexplainedSince = cmp.Or(g.unexplainedSince, poll.To)
	} else {
		g.unexplainedSince = 0
	}
	switch {
	case lacksSamples(poll):
		g.untold = !deviceIdle(poll)
	case g.unexplainedSince == 0:
		g.untold = false
	case g.namesBusy:
		g.untold = poll.Busy > dutySlack && poll.To-g.unexplainedSince > longestSampleLag
	default:
		g.untold = true
	}
}

// of says what a poll shows of one process. The poll must be the last that addPoll was given.
func (g *gpuActivity) of(pid uint32, poll *state.Poll) tenantActivity {
	switch {
	case sampledBusy(pid, poll):
		return seenBusy
	case g.untold:
		return notTold
	case isListed(poll.MPS, pid) && !deviceIdle(poll):
		return notTold // the driver accounts a client's work to the MPS server
	}
	return seenIdle
}

// mayHaveMissed reports whether a process that took turns on the GPU with so many rivals
// could by chance have had no sample in a span of time.
func (g *gpuActivity) mayHaveMissed(from, to record.Millis, rivals int) bool {
	if g.lastIdle > from {
		return false
	}
	samples := (to - from).Seconds() / driverSampleSeconds
	return math.Pow(float64(rivals)/float64(rivals+1), samples) >= leastMissChance
}

// lacksSamples reports whether the driver gave no per-process samples. Only an idle device then shows a process idle.
func lacksSamples(poll *state.Poll) bool {
	return poll.Utilization.Error != "" && poll.Utilization.Error != record.Raced
}

func deviceIdle(poll *state.Poll) bool { return poll.Rates.Error == "" && poll.Busy == 0 }

func sampledBusy(pid uint32, poll *state.Poll) bool {
	return slices.ContainsFunc(poll.Samples, func(s record.Sample) bool { return s.PID == pid && s.ShowsWork() })
}

// namesListedProcess is false for samples whose PIDs are of another namespace than the list's.
func namesListedProcess(poll *state.Poll) bool {
	return slices.ContainsFunc(poll.Samples, func(s record.Sample) bool {
		return s.ShowsWork() && (isListed(poll.Processes, s.PID) || isListed(poll.Tenants(), s.PID))
	})
}

func isListed(list []record.Listed, pid uint32) bool {
	return slices.ContainsFunc(list, func(listed record.Listed) bool { return listed.PID == pid })
}
