package workloads

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

// Errors that a Child's end can be.
var (
	ErrUnkillable = errors.New("it is still there after SIGKILL")
	ErrLost       = errors.New("its container ended")
)

// Process asks for a child in one of the roles given to Serve.
type Process struct {
	Role      string
	OnHost    bool     // whatever the runtime
	Container string   // processes with one name share a container
	Env       []string // NAME=VALUE
}

// Child is a running process of ours. Reads and writes go to its connection.
type Child struct {
	PID int // the host's

	conn   *net.UnixConn
	signal func(syscall.Signal)
	ended  chan struct{}
	exit   spawner.Exit
}

// Start starts a child and waits for it to call back.
func (p *Pool) Start(ctx context.Context, process Process) (*Child, error) {
	b, err := p.box(ctx, boxKey{host: process.OnHost, name: process.Container})
	if err != nil {
		return nil, err
	}
	ticket, calls, done := p.hub.Expect()
	defer done()
	child := &Child{ended: make(chan struct{})}
	child.signal = b.spawner.Start([]string{process.Role, ticket}, process.Env, func(exit spawner.Exit) {
		child.exit = exit
		close(child.ended)
	})
	giveUp := time.NewTimer(callTimeout)
	defer giveUp.Stop()
	for ended := child.ended; ; {
		select {
		case call := <-calls:
			child.conn, child.PID = call.Conn, call.PID
			return child, nil
		case <-ended:
			// A quick child's call can arrive after the news of its end.
			ended = nil
			giveUp.Reset(time.Second)
		case <-giveUp.C:
			if ended != nil {
				child.signal(syscall.SIGKILL)
				return nil, fmt.Errorf("it gave no sign of life in %s", callTimeout)
			}
			return nil, errors.Join(errors.New("it ended at its start"), child.exit.Err())
		}
	}
}

func (c *Child) Read(data []byte) (int, error) { return c.conn.Read(data) }

func (c *Child) Write(data []byte) (int, error) { return c.conn.Write(data) }

// Close ends the connection, which tells the child to end, and kills it if it
// does not. The error says how it ended, unless that was cleanly.
func (c *Child) Close() error {
	c.conn.Close()
	if err := c.wait(exitTimeout / 5); err != nil {
		return err
	}
	return c.err()
}

func (c *Child) err() error {
	if c.exit.Code == spawner.Lost {
		return ErrLost
	}
	return c.exit.Err()
}

// wait kills a child that has not ended after patience.
func (c *Child) wait(patience time.Duration) error {
	for _, limit := range []time.Duration{patience, exitTimeout} {
		select {
		case <-c.ended:
			return nil
		case <-time.After(limit):
			c.signal(syscall.SIGKILL)
		}
	}
	return fmt.Errorf("PID %d: %w", c.PID, ErrUnkillable)
}
