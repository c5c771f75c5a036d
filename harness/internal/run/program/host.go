package program

import (
	"fmt"
	"os"
	"syscall"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// sigtermExitCode is how a shell or Docker reports a process that SIGTERM ended.
const sigtermExitCode = 128 + 15

func (l Launcher) launchOnHost(log string, p scenarios.Program, limit int64) (*Running, error) {
	kept, err := keeper.Start(l.Executable, l.Trace, keeper.Program{
		Command: p.Command,
		Env:     l.environ(Entries(p.Env)),
		TTY:     p.TTY,
		User:    p.User,
		Log:     log,
		Secrets: l.Secrets,
		Limit:   limit,

		StopSignal: syscall.Signal(p.StopSignal),
	})
	if err != nil {
		return nil, err
	}
	ended := make(chan End, cap(kept.Exited))
	go forwardExits(kept.Exited, ended, limit)
	stop := func() error {
		if stuck := kept.Stop(); len(stuck) > 0 {
			return fmt.Errorf("PIDs %v: %w", stuck, workloads.ErrUnkillable)
		}
		return nil
	}
	control := hostControl{kept}
	return &Running{PID: kept.PID, Keeper: kept.Keeper, Log: log, Control: control, Ended: ended, Stop: stop}, nil
}

// environ adds entries to gpusoak's own environment, along with the run's driver if it has one.
func (l Launcher) environ(entries []string) []string {
	if l.Pool == nil {
		return append(os.Environ(), entries...)
	}
	return l.Pool.Environ(entries)
}

// forwardExits delivers at least one End, even if the keeper is killed before it reports any.
func forwardExits(exits <-chan keeper.Exit, ended chan<- End, limit int64) {
	defer close(ended)
	reported := false
	for exit := range exits {
		reported = true
		ended <- endOf(exit, limit)
	}
	if !reported {
		ended <- End{Text: "lost its keeper"}
	}
}

func endOf(exit keeper.Exit, limit int64) End {
	if exit.Bytes > 0 {
		text := fmt.Sprintf("had grown to %s, over its limit of %s, and gpusoak stopped it",
			words.Bytes(exit.Bytes), words.Bytes(limit))
		return End{OverLimit: true, Text: text, Output: exit.Output}
	}
	terminated := exit.Signal == "SIGTERM" || exit.Code == sigtermExitCode
	how := &record.Exit{Code: exit.Code, Signal: exit.Signal}
	return End{OK: exit.OK(), Terminated: terminated, Text: exit.String(), Exit: how, Output: exit.Output}
}
