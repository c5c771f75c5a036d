package watch

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

// The methods of this file take an agent by its place in the scenario. All but PID are for one that was launched.

// PID gives an agent's oldest live process, or zero.
func (w *Watcher) PID(entry int) int {
	_, _, processes := w.controlled(entry)
	if len(processes) == 0 {
		return 0
	}
	return processes[0].PID
}

// Tree gives an agent's index in the record, its container if it has one, and its live processes as they are now.
func (w *Watcher) Tree(entry int) (index int, container string, processes []proc.Stat) {
	a, running, processes := w.controlled(entry)
	return a.index, running.Container, processes
}

// signalLead is the least time from an agent's start to a signal. Go's runtime catches
// every signal from the start, and exits on those that the program has yet to ask for.
const signalLead = time.Second

// Signal goes to the agent's oldest process that handles it, which passes over a shell that it would
// only kill. With no such process it is not sent, unless the agent is meant to end and come back.
func (w *Watcher) Signal(entry int, signal syscall.Signal) error {
	a, running, processes := w.controlled(entry)
	if len(processes) == 0 {
		return notRunning(a)
	}
	w.mu.Lock()
	starting := time.Since(a.lifeBegan) < signalLead
	ending := a.askedToEnd
	w.mu.Unlock()
	switch {
	case starting:
		return program.Busy("%s has only just started", a.name)
	case ending:
		return program.Busy("%s has not ended since the last signal", a.name)
	}
	pid, err := w.findHandler(a, processes, signal)
	isStop := signal == syscall.SIGTERM || signal == syscall.SIGINT
	restarts := a.spec.AllowRestarts && (isStop || signal == syscall.SIGHUP && pid == 0)
	switch {
	case err != nil:
		return err
	case pid == 0 && !restarts:
		return program.Busy("no process of %s has a handler for %s", a.name, unix.SignalName(signal))
	}
	// One restart is one event, however long the agent takes to end.
	w.mu.Lock()
	a.askedToEnd = restarts
	w.mu.Unlock()
	return running.Control.Signal(cmp.Or(pid, processes[0].PID), signal)
}

// findHandler gives the first of the processes that handles a signal, or zero.
func (w *Watcher) findHandler(a *agent, processes []proc.Stat, signal syscall.Signal) (pid int, err error) {
	for _, process := range processes {
		handling, err := proc.ReadHandling(w.edges.Proc, process.PID, signal)
		switch {
		case err != nil || !handling.Handled:
		case handling.CatchesAllFatal && isShell(w.edges.Proc.Command(process.PID)):
			// Bash does that to run an EXIT trap, and then dies of the signal.
		case handling.Pending:
			// The kernel would merge the two.
			return 0, program.Busy("%s has not taken the last %s", a.name, unix.SignalName(signal))
		default:
			return process.PID, nil
		}
	}
	return 0, nil
}

func isShell(command string) bool {
	name, _, _ := strings.Cut(command, " ")
	return slices.Contains([]string{"bash", "sh"}, path.Base(name))
}

// Type presses keys on the agent's terminal.
func (w *Watcher) Type(ctx context.Context, entry int, keys string) error {
	a, running, processes := w.controlled(entry)
	if len(processes) == 0 {
		return notRunning(a)
	}
	return running.Control.Type(ctx, keys)
}

// Resize changes the size of the agent's terminal.
func (w *Watcher) Resize(ctx context.Context, entry int, size scenarios.TerminalSize) error {
	a, running, processes := w.controlled(entry)
	if len(processes) == 0 {
		return notRunning(a)
	}
	return running.Control.Resize(ctx, size)
}

func notRunning(a *agent) error { return program.Busy("%s is not running", a.name) }

// controlled gives an agent with its live processes, the oldest first. They are
// read again, since one may have ended and lost its PID since the last sample.
func (w *Watcher) controlled(entry int) (a *agent, running *program.Running, processes []proc.Stat) {
	a = w.agents[slices.IndexFunc(w.agents, func(a *agent) bool { return a.entry == entry })]
	var known []proc.Stat
	w.mu.Lock()
	running = a.running
	for _, m := range w.members {
		if m.agent == a {
			known = append(known, m.stat)
		}
	}
	w.mu.Unlock()
	for _, was := range known {
		if now, err := w.edges.Proc.Stat(was.PID); err == nil && now.Start == was.Start && !now.Dead() {
			processes = append(processes, now)
		}
	}
	slices.SortFunc(processes, func(a, b proc.Stat) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID))
	})
	return a, running, processes
}
