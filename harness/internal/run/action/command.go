package action

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

// mostLingering bounds the commands that have left something running, as each keeps a keeper.
const mostLingering = 32

// Command is a program, which is done once its first process has exited with 0.
type Command struct {
	// Launch starts it.
	Launch  func(ctx context.Context) (*program.Running, error)
	Timeout time.Duration
	// RunEnded is closed when what the program left running is to be stopped. Stopping counts that work.
	RunEnded <-chan struct{}
	Stopping *sync.WaitGroup

	// lingering counts those that have ended, and left something running.
	lingering atomic.Int64
}

// Do stops a program that takes too long. One that ends may leave others running, as when it restarts a daemon.
func (c *Command) Do(ctx context.Context) error {
	if c.lingering.Load() >= mostLingering {
		return program.Busy("%d earlier commands have left programs that still run", mostLingering)
	}
	running, err := c.Launch(ctx)
	if err != nil {
		return err
	}
	timeout := time.NewTimer(c.Timeout)
	defer timeout.Stop()
	select {
	case end := <-running.Ended:
		c.lingering.Add(1)
		c.Stopping.Go(func() { c.stopLater(running) })
		if !end.OK {
			return errors.New("it " + running.Describe(end))
		}
		return nil
	case <-timeout.C:
		err = fmt.Errorf("it had not ended after %s", c.Timeout)
	case <-ctx.Done():
		err = ctx.Err()
	}
	return errors.Join(err, running.Stop())
}

func (c *Command) stopLater(running *program.Running) {
	defer c.lingering.Add(-1)
	select {
	case <-running.Ended: // it is closed when nothing is left
	case <-c.RunEnded:
	}
	_ = running.Stop() // the command's own work is done, and its keeper has tried all that can be tried
}

// Rest does nothing.
func (*Command) Rest() {}
