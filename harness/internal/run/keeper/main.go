package keeper

import (
	"cmp"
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

// heldFile is the descriptor of the file that Start was given to hold.
const heldFile = 3

const (
	// lastLineTimeout is how long the news of an exit waits for the program's last output to reach the log.
	lastLineTimeout = 200 * time.Millisecond
	// flushTimeout is how long the keeper waits for that before it exits itself.
	flushTimeout = time.Second
	// stopPollInterval is how often a program that is being stopped is searched for new processes.
	stopPollInterval = 100 * time.Millisecond
)

// Main is the main function of the keeper process. It returns once nothing of its program is left.
func Main(input io.Reader, output io.Writer) error {
	// These are caught and dropped. If they were ignored, the program would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP, syscall.SIGINT)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)

	syscall.CloseOnExec(heldFile)

	var sending sync.Mutex
	send := func(r report) {
		sending.Lock()
		defer sending.Unlock()
		_ = json.NewEncoder(output).Encode(r) // if gpusoak is gone, the program must still be stopped
	}
	var program Program
	orders := json.NewDecoder(input)
	if err := orders.Decode(&program); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		send(report{Error: "become a subreaper: " + err.Error()})
		return err
	}
	started, err := launch(program)
	if err != nil {
		send(report{Error: err.Error()})
		return err
	}
	send(report{PID: started.pid})

	allGone := make(chan struct{})
	inputClosed := make(chan struct{})
	go func() {
		reap(started.pid, func(exit Exit) {
			waitFor(started.outputEnded, lastLineTimeout)
			exit.Output = started.written.Quote()
			send(report{Exit: &exit})
		})
		close(allGone)
	}()
	go func() {
		serveOrders(orders, started.output, send)
		close(inputClosed)
	}()
	select {
	case <-allGone:
	case <-inputClosed:
	case <-terminated:
	case bytes := <-watchLimit(program.Limit):
		send(report{Exit: &Exit{Bytes: bytes, Output: started.written.Quote()}})
	}
	if stuck := stopAll(allGone, cmp.Or(program.StopSignal, unix.SIGTERM)); len(stuck) > 0 {
		send(report{Stuck: stuck})
	}
	waitFor(started.outputEnded, flushTimeout)
	return nil
}

// serveOrders returns when the input ends or is garbled, which both mean stop.
func serveOrders(orders *json.Decoder, terminal *os.File, send func(report)) {
	for {
		var order Order
		if orders.Decode(&order) != nil {
			return
		}
		answer := report{Answer: true}
		if err := obey(order, terminal); err != nil {
			answer.Error = err.Error()
		}
		send(answer)
	}
}

// reap collects children until there are none, and calls ended for the one with the PID first.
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

// stopAll sends the stop signal to every descendant, those that start meanwhile too, and
// SIGKILL after Grace. It lists the ones that outlive that.
func stopAll(allGone <-chan struct{}, stop syscall.Signal) []int {
	type identity struct {
		pid   int
		start uint64
	}
	terminated := map[identity]bool{}
	began := time.Now()
	for pause := time.Duration(0); !waitFor(allGone, pause); pause = stopPollInterval {
		var alive []int
		for _, stat := range proc.System.Descendants(os.Getpid()) {
			alive = append(alive, stat.PID)
			id := identity{stat.PID, stat.Start}
			// A signal fails only for a process that has just gone, or for one that
			// the keeper may not signal, which ends up in the list.
			switch {
			case time.Since(began) > Grace:
				_ = unix.Kill(stat.PID, unix.SIGKILL)
			case !terminated[id]:
				terminated[id] = true
				_ = unix.Kill(stat.PID, stop)
				_ = unix.Kill(stat.PID, unix.SIGCONT) // a stopped process would not act on it
			}
		}
		if time.Since(began) > Grace+killTimeout {
			return alive
		}
	}
	return nil
}

// waitFor reports whether done was closed within the limit.
func waitFor(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
