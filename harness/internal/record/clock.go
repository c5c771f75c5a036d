package record

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// leastStep is the smallest jump of the wall clock that is recorded. It is far
	// more than time synchronisation slews a clock by between two flushes.
	leastStep = 500 * time.Millisecond
	// stepPrecision is what a jump is rounded to in its event.
	stepPrecision = 100 * time.Millisecond
)

// Monotonic reads the clock that all processes of a run share.
func Monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

// At converts a reading of Monotonic to the run's clock.
func (w *Writer) At(monotonic time.Duration) Millis { return MillisOf(monotonic - w.origin) }

// Now reads the run's clock.
func (w *Writer) Now() Millis { return w.At(Monotonic()) }

// wallClock notices when the wall clock is set. Rows are not timed by it, but
// NVML's utilization samples are.
type wallClock struct {
	wall      time.Time
	monotonic time.Duration
}

// step takes a reading of both clocks. It returns an event if they moved apart since the last one, or nil.
func (c *wallClock) step(wall time.Time, monotonic time.Duration) *Event {
	before := *c
	c.wall = wall.Round(0) // drops the monotonic reading, which Sub would prefer
	c.monotonic = monotonic
	step := c.wall.Sub(before.wall) - (monotonic - before.monotonic)
	if before.wall.IsZero() || step.Abs() < leastStep {
		return nil
	}
	text := fmt.Sprintf("the wall clock jumped %s forward, or the machine slept", step.Round(stepPrecision))
	if step < 0 {
		text = fmt.Sprintf("the wall clock jumped %s back", -step.Round(stepPrecision))
	}
	return &Event{Kind: ClockStepped, Text: text}
}
