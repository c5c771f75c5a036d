package program

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// Control acts on a launched program. Type and Resize need one that has a terminal.
type Control interface {
	// Signal takes the host's PID of one of its processes.
	Signal(pid int, signal syscall.Signal) error
	Type(ctx context.Context, keys string) error
	Resize(ctx context.Context, size scenarios.TerminalSize) error
}

// ErrBusy matches the error of a program that cannot take a signal or keys now, and soon may.
var ErrBusy = errors.New("the program is busy")

type busyError struct{ error }

func (busyError) Is(target error) bool { return target == ErrBusy }

// Busy words an error that matches ErrBusy.
func Busy(format string, args ...any) error { return busyError{fmt.Errorf(format, args...)} }

type hostControl struct{ kept *keeper.Kept }

func (hostControl) Signal(pid int, signal syscall.Signal) error { return syscall.Kill(pid, signal) }

func (c hostControl) Type(_ context.Context, keys string) error {
	return c.order(keeper.Order{Keys: []byte(keys)})
}

func (c hostControl) Resize(_ context.Context, size scenarios.TerminalSize) error {
	return c.order(keeper.Order{Columns: size.Columns, Rows: size.Rows})
}

// order takes any refusal for one that may pass: a program that is starting has yet to set its terminal up.
func (c hostControl) order(order keeper.Order) error {
	if err := c.kept.Order(order); err != nil {
		return busyError{err}
	}
	return nil
}

type containerControl struct {
	pool     *workloads.Pool
	id       string
	firstPID int
}

// Signal goes through the engine where it can, since a container's processes are often another user's.
func (c containerControl) Signal(pid int, signal syscall.Signal) error {
	if pid != c.firstPID {
		return syscall.Kill(pid, signal)
	}
	return c.pool.Signal(context.Background(), c.id, int(signal))
}

func (c containerControl) Type(ctx context.Context, keys string) error {
	return c.pool.Type(ctx, c.id, keys)
}

func (c containerControl) Resize(ctx context.Context, size scenarios.TerminalSize) error {
	return c.pool.Resize(ctx, c.id, size.Columns, size.Rows)
}
