package record

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// leastStep is far more than time synchronisation slews a clock by between two flushes.
const leastStep = 500 * time.Millisecond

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

// wallClock notices when the wall clock is set. Rows do not go by it, but
// NVML's utilization samples do.
type wallClock struct {
	wall      time.Time
	monotonic time.Duration
}

// step takes a reading of both clocks, and is nil unless they moved apart.
func (c *wallClock) step(wall time.Time, monotonic time.Duration) *Event {
	before := *c
	c.wall, c.monotonic = wall.Round(0), monotonic
	step := c.wall.Sub(before.wall) - (monotonic - before.monotonic)
	if before.wall.IsZero() || step.Abs() < leastStep {
		return nil
	}
	text := fmt.Sprintf("the wall clock jumped %s forward, or the machine slept", step.Round(leastStep/5))
	if step < 0 {
		text = fmt.Sprintf("the wall clock jumped %s back", -step.Round(leastStep/5))
	}
	return &Event{Kind: ClockStepped, Text: text}
}
