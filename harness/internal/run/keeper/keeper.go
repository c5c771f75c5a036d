// Package keeper starts a user's program under a small supervisor process, the
// keeper. However gpusoak ends, the keeper lives on just long enough to stop the
// program and everything that the program started.
//
// A parent-death signal would miss grandchildren and programs that change user.
// So the keeper is a subreaper, which inherits the program's orphans, and it acts
// when its standard input closes. Each program has a keeper of its own, so the
// parent of an orphan still says which program it belongs to.
package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/workloads"
)

// Role is the argument that makes the gpusoak binary a keeper.
const Role = "__keeper"

// Grace is how long a program has between its stop signal and SIGKILL. It is long
// because killing a GPU monitor in the middle of a driver call can wedge the GPU.
const Grace = 20 * time.Second

// killTimeout is how long a killed process may take to exit before it counts as stuck.
const killTimeout = 5 * time.Second

// Program is what a keeper runs. It is sent over a pipe, so that its secrets
// are in no command line.
type Program struct {
	Command []string
	Env     []string
	TTY     bool
	User    string
	Log     string // the file for its stdout
	Secrets redact.Set
	Limit   int64 // bytes of memory above which it is stopped; zero is none
	// StopSignal asks it to end. Zero is SIGTERM.
	StopSignal syscall.Signal
}

// report is one line from the keeper. The first has PID or Error. Later ones have
// an Exit, the PIDs that survived SIGKILL, or the Answer to an order, with its Error.
type report struct {
	PID    int    `json:",omitempty"`
	Error  string `json:",omitempty"`
	Exit   *Exit  `json:",omitempty"`
	Stuck  []int  `json:",omitempty"`
	Answer bool   `json:",omitempty"`
}

// Exit is how a program's first process ended or, if Bytes is set, the news that
// the program is over its memory limit and is being stopped.
type Exit struct {
	Code   int
	Signal string // empty unless a signal ended it
	Bytes  int64  // its memory when it was found over its limit; else zero
	Output workloads.CauseQuote
}

// OK reports whether it ended with success.
func (e Exit) OK() bool { return e.Code == 0 && e.Signal == "" }

func (e Exit) String() string {
	if e.Signal != "" {
		return "was ended by " + e.Signal
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

// Kept is a running program.
type Kept struct {
	Keeper int // the PID of the keeper, from which all of the program descends
	PID    int
	// Exited delivers the end of the first process and any breach of the limit,
	// and is closed when nothing of the program is left or the keeper is killed.
	Exited <-chan Exit

	ordering sync.Mutex
	answers  chan string    // the error of each order, or empty
	stdin    io.WriteCloser // the keeper's; closing it stops the program
	gone     chan struct{}  // closed when the keeper has exited
	stuck    []int          // may be read once gone is closed
}

// Start runs a program under a keeper. Executable is the gpusoak binary. The
// keeper keeps hold open for as long as it lives.
func Start(executable string, hold *os.File, program Program) (*Kept, error) {
	cmd := exec.Command(executable, Role)
	cmd.ExtraFiles = []*os.File{hold}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the keeper: %w", err)
	}
	reports := json.NewDecoder(stdout)
	pid, err := sendProgram(program, stdin, reports)
	if err != nil {
		stdin.Close()
		_ = cmd.Wait() // err has the cause
		return nil, err
	}
	// There is room for both exits that a keeper can send, so Stop works without a reader.
	exited := make(chan Exit, 2)
	kept := &Kept{Keeper: cmd.Process.Pid, PID: pid, Exited: exited, stdin: stdin, gone: make(chan struct{})}
	kept.answers = make(chan string, 1)
	go func() {
		defer close(kept.gone)
		defer close(exited)
		kept.readReports(reports, exited)
		_ = cmd.Wait() // the keeper's own status says nothing of the program
	}()
	return kept, nil
}

// sendProgram tells a new keeper what to run, and returns the PID that the program got.
func sendProgram(program Program, stdin io.Writer, reports *json.Decoder) (int, error) {
	if err := json.NewEncoder(stdin).Encode(program); err != nil {
		return 0, err
	}
	var first report
	if err := reports.Decode(&first); err != nil {
		return 0, err
	}
	if first.Error != "" {
		return 0, errors.New(first.Error)
	}
	return first.PID, nil
}

// readReports returns when the keeper's output ends.
func (k *Kept) readReports(reports *json.Decoder, exited chan<- Exit) {
	for {
		var next report
		if reports.Decode(&next) != nil {
			return
		}
		if next.Exit != nil {
			exited <- *next.Exit
		}
		if next.Answer {
			k.answers <- next.Error
		}
		k.stuck = append(k.stuck, next.Stuck...)
	}
}

// Order has the keeper act on the program's terminal.
func (k *Kept) Order(order Order) error {
	k.ordering.Lock()
	defer k.ordering.Unlock()
	_ = json.NewEncoder(k.stdin).Encode(order) // it fails only if the keeper is ending
	select {
	case answer := <-k.answers:
		if answer != "" {
			return errors.New(answer)
		}
		return nil
	case <-k.gone:
		return errors.New("the agent is not running")
	}
}

// Stop ends the program and its descendants, and lists the PIDs that survived SIGKILL.
func (k *Kept) Stop() []int {
	k.stdin.Close()
	<-k.gone
	return k.stuck
}
