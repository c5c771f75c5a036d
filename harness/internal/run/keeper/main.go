package keeper

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// heldFile is the descriptor of the file that Start was given.
const heldFile = 3

// Main is the keeper process. It returns once nothing of its program is left.
func Main(leash io.Reader, output io.Writer) error {
	// Handled, not ignored: an ignored signal would stay so in the program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP, syscall.SIGINT)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)

	syscall.CloseOnExec(heldFile)

	var sending sync.Mutex
	send := func(r report) {
		sending.Lock()
		defer sending.Unlock()
		_ = json.NewEncoder(output).Encode(r) // gpusoak may be gone, and the work goes on
	}
	var program Program
	if err := json.NewDecoder(leash).Decode(&program); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		send(report{Error: "become a subreaper: " + err.Error()})
		return err
	}
	pid, logged, err := launch(program)
	if err != nil {
		send(report{Error: err.Error()})
		return err
	}
	send(report{PID: pid})

	empty, released := make(chan struct{}), make(chan struct{})
	go func() {
		reap(pid, func(exit Exit) {
			// Its last words should be in the log when gpusoak hears of its end.
			waitFor(logged, 200*time.Millisecond)
			send(report{Exit: &exit})
		})
		close(empty)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, leash) // any end of the pipe means the same
		close(released)
	}()
	select {
	case <-empty:
	case <-released:
	case <-terminated:
	case bytes := <-enforce(program.Limit):
		send(report{Exit: &Exit{Bytes: bytes}})
	}
	if stuck := stopAll(empty); len(stuck) > 0 {
		send(report{Stuck: stuck})
	}
	waitFor(logged, time.Second)
	return nil
}

// reap collects children until there are none.
func reap(first int, ended func(Exit)) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case pid == first && status.Signaled():
			ended(Exit{Signal: unix.SignalName(status.Signal())})
		case pid == first:
			ended(Exit{Code: status.ExitStatus()})
		}
	}
}

// stopAll signals every descendant, those born meanwhile too, and lists the ones that stay.
func stopAll(empty <-chan struct{}) []int {
	type identity struct {
		pid   int
		start uint64
	}
	asked := map[identity]bool{}
	for began, pause := time.Now(), time.Duration(0); !waitFor(empty, pause); pause = 100 * time.Millisecond {
		var left []int
		for _, stat := range proc.System.Descendants(os.Getpid()) {
			left = append(left, stat.PID)
			// A signal fails only for a process that has just gone, or one
			// that is not ours to signal, which is then reported.
			if id := (identity{stat.PID, stat.Start}); time.Since(began) > Grace {
				_ = unix.Kill(stat.PID, unix.SIGKILL)
			} else if !asked[id] {
				asked[id] = true
				_ = unix.Kill(stat.PID, unix.SIGTERM)
				_ = unix.Kill(stat.PID, unix.SIGCONT)
			}
		}
		if time.Since(began) > Grace+killWait {
			return left
		}
	}
	return nil
}

func waitFor(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
