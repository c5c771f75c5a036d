package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/workloads"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// The driver of gpusoak sim lives in a process of its own, the host, so that it can outlast
// the command, and so that Ctrl-C and Ctrl-Z do not reach it. The host reads a simOrder, and
// writes a simStart. When its input closes, the command has ended, and it writes a simSummary.
const simHostName = "sim-host"

type simOrder struct {
	Version string
	Faults  []string
	GPUs    int
}

type simStart struct {
	LibraryDir string
	Error      string
}

type simSummary struct {
	Unmodelled []string
	Users      []simUser // the host stays until there are none
}

// simHost is the command's side of a host.
type simHost struct {
	libraryDir string
	cmd        *exec.Cmd
	input      io.WriteCloser
	output     *json.Decoder
}

func startSimHost(config sim.Config) (*simHost, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, simHostName)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the simulated driver: %w", err)
	}
	host := &simHost{cmd: cmd, input: input, output: json.NewDecoder(output)}
	var start simStart
	err = json.NewEncoder(input).Encode(simOrder{config.Version, config.Faults, config.GPUs})
	if err == nil {
		err = host.output.Decode(&start)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("start the simulated driver: %w", err)
	case start.Error != "":
		return nil, errors.New(start.Error)
	}
	host.libraryDir = start.LibraryDir
	return host, nil
}

// libraryPath is this process's, with the driver first.
func (h *simHost) libraryPath() string {
	if others := os.Getenv("LD_LIBRARY_PATH"); others != "" {
		return h.libraryDir + ":" + others
	}
	return h.libraryDir
}

// finish says that the command has ended. Unless the driver is still in use, it waits until all of it is gone.
func (h *simHost) finish() (simSummary, error) {
	h.input.Close()
	var summary simSummary
	if h.output.Decode(&summary) != nil {
		return summary, fmt.Errorf("the simulated driver ended before the command did (%w)", h.cmd.Wait())
	}
	if len(summary.Users) > 0 {
		return summary, nil
	}
	return summary, h.cmd.Wait()
}

func (a *app) simHostCommand() *cobra.Command {
	return &cobra.Command{
		Use:    simHostName,
		Short:  "Hold the driver of gpusoak sim",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return hostSimulator(a.stdin, a.stdout) },
	}
}

// hostSimulator is the host's main function. However it ends, the pool's janitor removes the driver's files.
func hostSimulator(input io.Reader, output io.Writer) error {
	// The command may go on after gpusoak sim was killed, when nobody reads the summary.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var order simOrder
	if err := json.NewDecoder(input).Decode(&order); err != nil {
		return errors.New("this command is for gpusoak's own use")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var unmodelled functionSet
	config := sim.Config{Version: order.Version, Faults: order.Faults, GPUs: order.GPUs, Unmodelled: unmodelled.add}
	answers := json.NewEncoder(output)
	pool, err := workloads.Open(workloads.Config{Executable: self, Sim: &config})
	if err != nil {
		return answers.Encode(simStart{Error: err.Error()})
	}
	defer pool.Close()
	libraryDir := simLibraryDir(pool.Environ(nil))
	if err := answers.Encode(simStart{LibraryDir: libraryDir}); err != nil {
		return err
	}

	_, _ = io.Copy(io.Discard, input) // EOF and an error both mean that the command has ended
	users := findSimUsers(libraryDir)
	_ = answers.Encode(simSummary{Unmodelled: unmodelled.sorted(), Users: users})
	for len(users) > 0 {
		awaitEnd(users)
		users = findSimUsers(libraryDir)
	}
	return nil
}

// functionSet is the names of the functions that other programs than gpusoak have called.
type functionSet struct {
	mu    sync.Mutex
	names map[string]bool
}

func (s *functionSet) add(pid int, name string) {
	if runsThisBinary(pid) || runsContainersCopy(pid) {
		return // a run inside the command calls every function on purpose
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = map[string]bool{}
	}
	s.names[name] = true
}

func (s *functionSet) sorted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.names))
}
