package workloads

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/callback"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

const (
	// closeTimeout is how long a child may take to end by itself once its connection is closed.
	closeTimeout = 2 * time.Second
	// killTimeout is how long a process may take to end after SIGKILL before it counts as stuck.
	killTimeout = 10 * time.Second
	// lateCallTimeout is how long a child's call is still waited for after its exit was reported.
	lateCallTimeout = time.Second
)

// The errors for a child that outlived SIGKILL, and for one that went down with its container.
//
// Not for outside use.
var (
	ErrUnkillable = errors.New("it is still there after SIGKILL")
	ErrLost       = errors.New("its container ended")
)

// Process asks for a child in one of the roles given to [Serve].
//
// Not for outside use.
type Process struct {
	Role      string
	OnHost    bool     // run it on the host, whatever the pool's runtime
	Container string   // processes with the same name here share a container
	Env       []string // NAME=VALUE
}

// Child is a running process of a pool. Reads and writes go to its connection.
//
// Not for outside use.
type Child struct {
	PID int // the host's; zero if the child cannot be seen from gpusoak's PID namespace

	conn   callback.Conn
	signal func(syscall.Signal)
	exited chan struct{}
	exit   spawner.Exit // may be read once exited is closed
}

// Start starts a child and waits for it to call back.
//
// Not for outside use.
func (p *Pool) Start(ctx context.Context, process Process) (*Child, error) {
	s, err := p.sandboxFor(ctx, sandboxKey{host: process.OnHost, name: process.Container})
	if err != nil {
		return nil, err
	}
	ticket, calls, done := p.callbacks.Expect()
	defer done()
	child := &Child{exited: make(chan struct{})}
	env, dirs := s.preloadNeeds(process.Env)
	request := spawner.Request{
		Args:  []string{process.Role, ticket},
		Env:   env,
		Dirs:  dirs,
		Relay: p.config.Output != nil && (process.Role == workerRole || len(process.Env) > 0),
	}
	child.signal = s.spawner.Start(request, func(exit spawner.Exit) {
		child.exit = exit
		close(child.exited)
	})
	call, err := child.awaitCall(calls)
	if err != nil {
		return nil, err
	}
	child.conn = call.Conn
	child.PID = call.PID
	return child, nil
}

// awaitCall kills a child that neither calls back nor exits in time.
func (c *Child) awaitCall(calls <-chan callback.Call) (callback.Call, error) {
	select {
	case call := <-calls:
		return call, nil
	case <-time.After(callbackTimeout):
		c.signal(syscall.SIGKILL)
		return callback.Call{}, fmt.Errorf("it gave no sign of life in %s", callbackTimeout)
	case <-c.exited:
	}
	// The call and the exit come over different sockets, so a quick child's can arrive in either order.
	select {
	case call := <-calls:
		return call, nil
	case <-time.After(lateCallTimeout):
		return callback.Call{}, errors.Join(errors.New("it ended at its start"), c.exit.Err())
	}
}

// Read reads what the child wrote to its connection.
//
// Not for outside use.
func (c *Child) Read(data []byte) (int, error) { return c.conn.Read(data) }

// Write writes to the child's connection.
//
// Not for outside use.
func (c *Child) Write(data []byte) (int, error) { return c.conn.Write(data) }

// Close closes the connection, which tells the child to end, and kills the child
// if it does not. The error says how it ended, and is nil for a clean exit.
//
// Not for outside use.
func (c *Child) Close() error {
	c.conn.Close()
	if err := c.waitOrKill(closeTimeout); err != nil {
		return err
	}
	return c.exitError()
}

// exitError says how a child that has exited did so. It is nil for a clean exit.
func (c *Child) exitError() error {
	if c.exit.Code == spawner.Lost {
		return ErrLost
	}
	return c.exit.Err()
}

// waitOrKill waits for the child to exit, and kills it after timeout. It fails
// only if the child outlives that too.
func (c *Child) waitOrKill(timeout time.Duration) error {
	for _, limit := range []time.Duration{timeout, killTimeout} {
		select {
		case <-c.exited:
			return nil
		case <-time.After(limit):
			c.signal(syscall.SIGKILL)
		}
	}
	return fmt.Errorf("PID %d: %w", c.PID, ErrUnkillable)
}
