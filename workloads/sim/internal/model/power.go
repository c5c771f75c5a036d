package model

import (
	"math"
	"slices"
	"time"
)

// The first two figures were measured on an H200. A worker's kernel of one warp added
// nothing to them there; here a kernel stands for real work, so that power follows the load.
const (
	idleMilliwatts   = 80_600
	activeMilliwatts = 124_700 // with a context, and so at full clocks
	busyMilliwatts   = 400_000

	idleCelsius = 37
	// celsiusPerWatt gives the one degree by which a context warmed the card.
	celsiusPerWatt = 0.03

	// The driver averages power over a second, and the card took about two to warm up.
	powerPeriods       = int(time.Second / period)
	temperaturePeriods = 2 * powerPeriods

	// firstMillijoules is what the card has used when the model starts, as the driver was loaded before.
	firstMillijoules = 30 * idleMilliwatts
)

// Reading is the state of a device in one period.
type Reading struct {
	Time       uint64 // Unix microseconds
	Percent    uint32
	Milliwatts uint32
}

// meter adds up what a device has used.
type meter struct {
	millijoules float64
	idleTime    time.Duration
	busyTime    time.Duration
}

// consume accounts for a stretch of time, and returns the power in it.
func (m *meter) consume(length, busy time.Duration, active bool) (milliwatts float64) {
	milliwatts = activeMilliwatts + (busyMilliwatts-activeMilliwatts)*float64(busy)/float64(length)
	if !active && busy == 0 {
		milliwatts = idleMilliwatts
		m.idleTime += length
	}
	m.busyTime += busy
	m.millijoules += milliwatts * length.Seconds()
	return milliwatts
}

// Active reports whether the device has a context, which keeps its clocks up even if nothing runs.
func (d *Device) Active() bool { return d.activeAt(d.node.now) }

func (d *Device) activeAt(at time.Time) bool {
	return slices.ContainsFunc(d.contexts, func(c *Context) bool {
		return c.releaseAt.IsZero() || c.releaseAt.After(at)
	})
}

// Milliwatts is the power over the last second.
func (d *Device) Milliwatts() uint32 { return uint32(d.meanMilliwatts(powerPeriods)) }

// InstantMilliwatts is the power in the last period.
func (d *Device) InstantMilliwatts() uint32 { return uint32(d.meanMilliwatts(1)) }

// Millijoules is the energy used since the driver was loaded.
func (d *Device) Millijoules() uint64 { return firstMillijoules + uint64(d.millijoules) }

// Celsius is the temperature, which follows the power.
func (d *Device) Celsius() uint32 {
	extraWatts := (d.meanMilliwatts(temperaturePeriods) - idleMilliwatts) / 1000
	return uint32(math.Round(idleCelsius + celsiusPerWatt*extraWatts))
}

// IdleTime is how long the clocks have been down for want of a context.
func (d *Device) IdleTime() time.Duration { return d.idleTime }

// BusyTime is for how long any kernel has run.
func (d *Device) BusyTime() time.Duration { return d.busyTime + d.busy }

// meanMilliwatts takes the device for idle before the model started.
func (d *Device) meanMilliwatts(periods int) float64 {
	var extra float64
	for _, r := range d.readings[max(0, len(d.readings)-periods):] {
		extra += r.milliwatts - idleMilliwatts
	}
	return idleMilliwatts + extra/float64(periods)
}

// Readings returns the buffered periods after since (Unix microseconds), oldest first.
func (d *Device) Readings(since uint64) []Reading {
	var readings []Reading
	for _, r := range d.readings {
		if r.time > since {
			readings = append(readings, Reading{r.time, uint32(math.Round(r.percent)), uint32(r.milliwatts)})
		}
	}
	return readings
}
