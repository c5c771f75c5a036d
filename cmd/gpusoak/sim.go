package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// The exit codes that a shell gives for a command.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitBySignal  = 128 // plus the signal's number
)

func (a *app) simCommand() *cobra.Command {
	var config sim.Config
	var driver string
	cmd := &cobra.Command{
		Use:   "sim [flags] [-- COMMAND...]",
		Short: "Run a command, or a shell, on the simulated driver",
		Long: `Runs a command on a simulated NVIDIA driver, and gives its exit code. Without one it runs $SHELL.
At the end it names the NVML functions that were called and that the simulator does not model.

If the command leaves processes running, as "ray start" does, the driver stays until they have ended.`,
		Example: `  gpusoak sim
  gpusoak sim --sim-gpus 4 -- pytest tests/
  gpusoak sim --driver sim:560.35.03 --fault xid -- ray start --head`,
		RunE: func(_ *cobra.Command, command []string) error {
			kind, version, _ := strings.Cut(driver, ":")
			if kind != "sim" {
				return fmt.Errorf("--driver %q is not simulated: use sim, or sim:VERSION with one of %s",
					driver, strings.Join(sim.Versions(), ", "))
			}
			config.Version = version
			return a.runOnSimulator(config, command)
		},
	}
	flags := cmd.Flags()
	// What follows the command's name is its own, even without "--".
	flags.SetInterspersed(false)
	flags.StringVar(&driver, "driver", "sim", "the `DRIVER`: sim or sim:VERSION")
	bindSimulator(cmd, &config.Faults, &config.GPUs)
	cli.Complete(cmd, "driver", simulatedDrivers())
	return cmd
}

// bindSimulator adds the flags that set up the simulated driver.
func bindSimulator(cmd *cobra.Command, faults *[]string, gpus *int) {
	cmd.Flags().StringSliceVar(faults, "fault", nil, "plant the fault `NAME` in the simulated driver; may be repeated")
	cmd.Flags().IntVar(gpus, "sim-gpus", 0, "give the simulated driver `N` GPUs (default 1)")
	cli.Complete(cmd, "fault", sim.Faults())
}

func simulatedDrivers() []string {
	drivers := []string{"sim"}
	for _, version := range sim.Versions() {
		drivers = append(drivers, simPrefix+version)
	}
	return drivers
}

func (a *app) runOnSimulator(config sim.Config, command []string) error {
	if err := config.Validate(); err != nil {
		return err
	}
	host, err := startSimHost(config)
	if err != nil {
		return err
	}
	if len(command) == 0 {
		command = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
		a.say("this shell is on the simulated driver; exit leaves it")
	}
	a.exitCode = a.runInForeground(command, host.libraryPath())
	summary, err := host.finish()
	if err != nil {
		a.printError(err)
	}
	if len(summary.Unmodelled) > 0 {
		a.say("the simulator does not model these functions, and declined them: " +
			strings.Join(summary.Unmodelled, ", "))
	}
	if len(summary.Users) > 0 {
		a.say(fmt.Sprintf("the simulated driver stays until what the command left running has ended (%s); "+
			"other programs can use it with LD_LIBRARY_PATH=%s", someUsers(summary.Users), host.libraryDir))
	}
	return nil
}

func someUsers(users []simUser) string {
	const mostNamed = 3
	var names []string
	for _, user := range users[:min(len(users), mostNamed)] {
		names = append(names, fmt.Sprintf("%s, PID %d", user.Name, user.PID))
	}
	if len(users) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(users)-mostNamed))
	}
	return strings.Join(names, "; ")
}

// runInForeground runs a command with this process's terminal and files, and gives its exit code as a shell does.
func (a *app) runInForeground(command []string, libraryPath string) int {
	cmd := exec.Command(command[0], command[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the user's own PATH has this directory
	}
	cmd.Stdin = a.stdin
	cmd.Stdout = a.stdout
	cmd.Stderr = a.stderr
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+libraryPath)

	signals := catchSignalsToPass()
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		a.say(fmt.Sprintf("cannot run %q: %v", command[0], cmp.Or(errors.Unwrap(err), err)))
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitNotFound
		}
		return exitCannotRun
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case caught := <-signals:
			if !cameFromTerminal(caught) {
				_ = cmd.Process.Signal(caught) // it may have ended
			}
		case <-ended:
			if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitBySignal + int(status.Signal())
			}
			return cmd.ProcessState.ExitCode()
		}
	}
}

// catchSignalsToPass leaves alone those that are ignored, as under nohup, so that the command ignores them too.
func catchSignalsToPass() chan os.Signal {
	passed := []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
	}
	signals := make(chan os.Signal, len(passed))
	for _, s := range passed {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// cameFromTerminal reports whether a signal is most likely that of a key, which has reached
// the command too. Many programs take a second Ctrl-C as an order not to clean up.
func cameFromTerminal(s os.Signal) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(foreground) == syscall.Getpgrp()
}
