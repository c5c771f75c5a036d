// Package keeper starts a user's program under a small supervisor process that
// outlives gpusoak just long enough to stop the program and all it started.
//
// A parent-death signal would miss grandchildren and programs that change
// user. The keeper is a subreaper instead, and acts when its pipe to gpusoak
// closes. Each program has a keeper of its own, so that an orphan can still be
// told to be that program's.
package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

// Role is the argument that makes the gpusoak binary a keeper.
const Role = "__keeper"

// Grace is how long a program has between SIGTERM and SIGKILL. It is long
// because killing a GPU monitor in the middle of a driver call can wedge the GPU.
const Grace = 20 * time.Second

// killWait is how long a killed process may take to go before it is given up on.
const killWait = 5 * time.Second

// Program is what a keeper runs. It travels over a pipe, so its secrets show
// in no command line.
type Program struct {
	Command []string
	Env     []string
	TTY     bool
	User    string
	Log     string // the file for its output
	Secrets redact.Set
	Limit   int64 // bytes of memory above which it is stopped; zero is none
}

// report is a line from the keeper: first PID or Error, then Exit, and Stuck if need be.
type report struct {
	PID   int    `json:",omitempty"`
	Error string `json:",omitempty"`
	Exit  *Exit  `json:",omitempty"`
	Stuck []int  `json:",omitempty"`
}

// Exit is how a program's first process ended, or that the program is being stopped.
type Exit struct {
	Code   int
	Signal string // empty unless a signal ended it
	Bytes  int64  // what it held when it was found over its limit; else zero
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

	empty <-chan struct{}
	leash io.Closer
	stuck []int
}

// Start runs a program under a keeper. Executable is the gpusoak binary. The
// keeper holds the file open for as long as it lives.
func Start(executable string, hold *os.File, program Program) (*Kept, error) {
	cmd := exec.Command(executable, Role)
	cmd.ExtraFiles = []*os.File{hold}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	leash, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the keeper: %w", err)
	}
	reports := json.NewDecoder(output)
	var first report
	if err = json.NewEncoder(leash).Encode(program); err == nil {
		err = reports.Decode(&first)
	}
	if err == nil && first.Error != "" {
		err = errors.New(first.Error)
	}
	if err != nil {
		leash.Close()
		_ = cmd.Wait() // err has the cause
		return nil, err
	}
	exited, empty := make(chan Exit, 2), make(chan struct{})
	kept := &Kept{Keeper: cmd.Process.Pid, PID: first.PID, Exited: exited, empty: empty, leash: leash}
	go func() {
		defer close(empty)
		defer close(exited)
		for {
			var next report
			if reports.Decode(&next) != nil {
				_ = cmd.Wait() // the keeper's own status says nothing of the program
				return
			}
			if next.Exit != nil {
				exited <- *next.Exit
			}
			kept.stuck = append(kept.stuck, next.Stuck...)
		}
	}()
	return kept, nil
}

// Stop ends the program and its descendants, and lists the PIDs that survived SIGKILL.
func (k *Kept) Stop() []int {
	k.leash.Close()
	<-k.empty
	return k.stuck
}
