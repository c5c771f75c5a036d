package action

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

// Command is a program, which is done once its first process has exited with 0.
type Command struct {
	// Launch starts it.
	Launch  func(ctx context.Context) (*program.Running, error)
	Timeout time.Duration
	// RunEnded is closed when what the program left running is to be stopped. Stopping counts that work.
	RunEnded <-chan struct{}
	Stopping *sync.WaitGroup
}

// Do stops a program that takes too long. One that ends may leave others running, as when it restarts a daemon.
func (c *Command) Do(ctx context.Context) error {
	running, err := c.Launch(ctx)
	if err != nil {
		return err
	}
	timeout := time.NewTimer(c.Timeout)
	defer timeout.Stop()
	select {
	case end := <-running.Ended:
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
	select {
	case <-running.Ended: // it is closed when nothing is left
	case <-c.RunEnded:
	}
	_ = running.Stop() // the command's own work is done, and its keeper has tried all that can be tried
}

// Rest does nothing.
func (*Command) Rest() {}
