package model

import (
	"math"
	"slices"
	"time"
)

const (
	// period is how often the driver samples utilization.
	period = 200 * time.Millisecond
	// MaxSamples is how many periods are buffered, and so the longest reply.
	MaxSamples = 100
	// garbageEvery is how many replies there are to each one of garbage.
	garbageEvery = 5
)

// Sample is one process's utilization, averaged over the periods asked for.
type Sample struct {
	PID     uint32
	Time    uint64 // Unix microseconds at the end of its last period
	Percent uint32
}

type reading struct {
	time    uint64 // Unix microseconds
	percent float64
	owner   *Context // nil if the device had no process
}

type sampler struct {
	opened   time.Time     // when the current period began
	busy     time.Duration // of the current period so far
	readings []reading     // oldest first
}

// sample accounts for the time between from and to, in which nothing was launched.
func (d *Device) sample(from, to time.Time) {
	var busyUntil time.Time
	for _, c := range d.contexts {
		busyUntil = latest(busyUntil, c.busyUntil)
	}
	if unbuffered := to.Sub(d.opened)/period - MaxSamples; unbuffered > 0 {
		d.opened, d.busy = d.opened.Add(unbuffered*period), 0
		from = d.opened
	}
	for {
		closes := d.opened.Add(period)
		d.busy += max(0, earliest(busyUntil, earliest(closes, to)).Sub(from))
		if closes.After(to) {
			return
		}
		d.readings = append(d.readings[max(0, len(d.readings)+1-MaxSamples):], reading{
			// Counted back from the present, so that stamps follow a wall clock that was set.
			time:    uint64(to.Add(closes.Sub(to)).UnixMicro()),
			percent: 100 * float64(d.busy) / float64(period),
			owner:   d.resident(closes),
		})
		d.opened, d.busy, from = closes, 0, closes
	}
}

// resident is the context that holds the GPU at a moment: one of those that are
// running, or else the last that ran. The driver credits it with the whole
// period, which is where the recorded bias towards light users comes from.
func (d *Device) resident(at time.Time) *Context {
	var holder *Context
	running := 0
	for _, c := range d.contexts {
		switch {
		case c.busyUntil.After(at):
			if running++; d.node.random.IntN(running) == 0 {
				holder = c
			}
		case holder == nil || c.busyUntil.After(holder.busyUntil):
			holder = c
		}
	}
	return holder
}

// Utilization is the share of the last period in which any kernel ran.
func (d *Device) Utilization() (percent uint32, supported bool) {
	if len(d.readings) > 0 {
		percent = uint32(math.Round(d.readings[len(d.readings)-1].percent))
	}
	return percent, !d.MIG()
}

// SamplesSupported reports whether the device has per-process utilization.
func (d *Device) SamplesSupported() bool { return !d.MIG() && !d.node.faults[unsupported] }

// Samples returns the utilization after since (Unix microseconds) as a caller in
// the given namespace is told it. nth counts that caller's questions from 1.
func (d *Device) Samples(since uint64, from Namespace, nth int) []Sample {
	n := d.node
	if n.faults[garbageSamples] && nth%garbageEvery == 0 {
		return d.garbage()
	}
	var samples []Sample
	periods, anyBusy := uint32(0), false
	for _, r := range d.readings {
		if r.time <= since {
			continue
		}
		periods++
		if r.owner == nil || r.owner.released {
			continue
		}
		pid, ok := r.owner.process.seenFrom(from, n.Profile.hostSamples)
		if !ok {
			continue
		}
		i := slices.IndexFunc(samples, func(s Sample) bool { return s.PID == pid })
		if i < 0 {
			i, samples = len(samples), append(samples, Sample{PID: pid})
		}
		// A process reads up to a point under the device, and never 100.
		samples[i].Percent += min(uint32(r.percent), 99)
		samples[i].Time = r.time
		anyBusy = anyBusy || samples[i].Percent > 0
	}
	samples = slices.DeleteFunc(samples, func(s Sample) bool { return anyBusy && s.Percent == 0 })
	for i := range samples {
		samples[i].Percent = (samples[i].Percent + periods/2) / periods
		if n.faults[zeroUtilization] {
			samples[i].Percent = 0
		}
	}
	n.random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	return samples
}

// garbage keeps its time stamps sane, or a caller that asks for what is newer
// would never be answered again.
func (d *Device) garbage() []Sample {
	const pidLimit = 1 << 22 // Linux hands out no PID from here on
	random := d.node.random
	stamp := uint64(d.node.now.UnixMicro())
	samples := make([]Sample, MaxSamples)
	for i := range samples {
		samples[i] = Sample{PID: pidLimit + random.Uint32N(1<<30), Time: stamp, Percent: 101 + random.Uint32N(1<<20)}
	}
	return samples
}
