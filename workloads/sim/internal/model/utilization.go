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
	// garbageEvery makes every fifth reply garbage, under the garbage-samples fault.
	garbageEvery = 5
)

// Sample is one process's utilization, averaged over the periods asked for.
type Sample struct {
	PID     uint32
	Time    uint64 // Unix microseconds at the end of its last period
	Percent uint32
}

// reading is a device's utilization in one period.
type reading struct {
	time       uint64 // Unix microseconds
	percent    float64
	milliwatts float64
	owner      *Context // nil if the device had no process
}

type sampler struct {
	periodStart time.Time     // of the current period
	busy        time.Duration // in the current period so far
	readings    []reading     // oldest first
}

// sample accounts for the time between from and to, in which nothing was launched.
func (d *Device) sample(from, to time.Time) {
	var busyUntil time.Time
	for _, c := range d.contexts {
		busyUntil = latest(busyUntil, c.busyUntil)
	}
	// Skip the periods that are too old to stay in the buffer.
	if skipped := to.Sub(d.periodStart)/period - MaxSamples; skipped > 0 {
		length := skipped * period
		end := d.periodStart.Add(length)
		d.consume(length, d.busy+max(0, earliest(busyUntil, end).Sub(from)), d.activeAt(end))
		d.startPeriod(end)
		from = d.periodStart
	}
	for {
		periodEnd := d.periodStart.Add(period)
		busyEnd := earliest(busyUntil, earliest(periodEnd, to))
		d.busy += max(0, busyEnd.Sub(from))
		if periodEnd.After(to) {
			return
		}
		// Counted back from the present, so that time stamps follow a wall clock that was set.
		stamp := to.Add(periodEnd.Sub(to))
		d.readings = appendBounded(d.readings, reading{
			time:       uint64(stamp.UnixMicro()),
			percent:    100 * float64(d.busy) / float64(period),
			milliwatts: d.consume(period, d.busy, d.activeAt(periodEnd)),
			owner:      d.resident(periodEnd),
		}, MaxSamples)
		d.startPeriod(periodEnd)
		from = periodEnd
	}
}

func (s *sampler) startPeriod(at time.Time) {
	s.periodStart = at
	s.busy = 0
}

// resident returns the context that has the GPU at a moment: a random one of
// those that are running, or else the last that ran. The driver credits it with
// the whole period, which is why real samples overstate light users.
func (d *Device) resident(at time.Time) *Context {
	var resident *Context
	running := 0
	for _, c := range d.contexts {
		switch {
		case c.busyUntil.After(at):
			running++
			if d.node.random.IntN(running) == 0 {
				resident = c
			}
		case resident == nil || c.busyUntil.After(resident.busyUntil):
			resident = c
		}
	}
	return resident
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
// the given namespace sees it. Nth counts that caller's calls, from 1.
func (d *Device) Samples(since uint64, from Namespace, nth int) []Sample {
	n := d.node
	if n.faults[garbageSamples] && nth%garbageEvery == 0 {
		return d.garbage()
	}
	var samples []Sample
	var periods uint32
	anyBusy := false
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
			i = len(samples)
			samples = append(samples, Sample{PID: pid})
		}
		// As on real hardware, a process's figure is rounded down and is never 100.
		samples[i].Percent += min(uint32(r.percent), 99)
		samples[i].Time = r.time
		anyBusy = anyBusy || samples[i].Percent > 0
	}
	if anyBusy {
		// Idle processes are reported only while no process is busy.
		samples = slices.DeleteFunc(samples, func(s Sample) bool { return s.Percent == 0 })
	}
	for i := range samples {
		samples[i].Percent = (samples[i].Percent + periods/2) / periods
		if n.faults[zeroUtilization] {
			samples[i].Percent = 0
		}
	}
	n.random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	return samples
}

// garbage returns impossible PIDs and percentages. Its time stamps are real, or a
// caller that asks for newer samples would never get any again.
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
