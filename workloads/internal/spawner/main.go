// Package spawner starts and signals workers and observers on request. Go cannot
// join a PID namespace from outside, so a spawner is PID 1 of each namespace or
// container that gpusoak makes. The host has one too, so that every runtime
// starts processes in the same way.
package spawner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/workloads/internal/cause"
)

// keptStderrBytes is how much of the end of a child's standard error is searched for the
// cause of its exit. A Go crash names its cause first, and then goes on for a sixth of this.
const keptStderrBytes = 64 << 10

// relayEvery gathers the children's lines into few messages, and so into few writes of a log.
const relayEvery = 50 * time.Millisecond

// Request starts a child when Args is set, and otherwise signals it.
type Request struct {
	ID     uint64 // the client's name for the child
	Args   []string
	Env    []string
	Signal syscall.Signal
	// Dirs are made before the child starts, for this user only, unless they exist.
	Dirs []string
	// Relay asks for the lines of the child's standard output and error.
	Relay bool
}

// message is what a spawner sends: the lines that its children have printed since
// the last one, and an exit unless the ID is zero.
type message struct {
	Exit
	Output []byte
}

// Exit is how a child ended.
type Exit struct {
	ID     uint64 // of the request that started it
	Code   int
	Signal syscall.Signal // zero unless a signal ended it
	Stderr string         // the line there that names the cause, if it failed
}

// Err describes the exit with its Stderr. It is nil for a clean exit.
func (e Exit) Err() error {
	switch {
	case e.Signal != 0:
		return fmt.Errorf("ended by %s", strings.TrimSuffix(unix.SignalName(e.Signal)+": "+e.Stderr, ": "))
	case e.Code == 0:
		return nil
	case e.Stderr == "":
		return fmt.Errorf("exited with code %d", e.Code)
	}
	return errors.New(e.Stderr)
}

type child struct {
	id uint64
	// awaitOutput returns what is kept of its standard error, once all of its output is read.
	awaitOutput func() string
}

type server struct {
	self     string
	children map[int]child // by PID

	output *lineQueue

	sending  sync.Mutex
	messages *json.Encoder
}

// MountProc gives a new mount namespace a /proc of its own PID namespace.
func MountProc() error {
	if os.Getpid() != 1 {
		return errors.New("this command is for gpusoak's own use")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
}

// Main serves requests until the connection ends. Its children die with it.
func Main(conn io.ReadWriter) error {
	runtime.LockOSThread() // a parent-death signal is tied to the thread that forked
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s := &server{self: self, children: map[int]child{}, output: newLineQueue(), messages: json.NewEncoder(conn)}
	go s.relayOutput()
	childExited := make(chan os.Signal, 1)
	signal.Notify(childExited, syscall.SIGCHLD)
	defer signal.Stop(childExited)
	requests := make(chan Request)
	go readRequests(conn, requests)
	for {
		select {
		case <-childExited:
			s.reap()
		case next, open := <-requests:
			if !open {
				return nil
			}
			s.serve(next)
		}
	}
}

// readRequests closes requests when the connection ends.
func readRequests(conn io.Reader, requests chan<- Request) {
	defer close(requests)
	decoder := json.NewDecoder(conn)
	for {
		var next Request
		if decoder.Decode(&next) != nil {
			return
		}
		requests <- next
	}
}

func (s *server) serve(r Request) {
	if r.Args != nil {
		if err := s.start(r); err != nil {
			s.send(Exit{ID: r.ID, Code: 1, Stderr: "start: " + err.Error()})
		}
		return
	}
	for pid, c := range s.children {
		if c.id == r.ID {
			_ = unix.Kill(pid, r.Signal) // it cannot fail: the child is ours and not yet reaped
		}
	}
}

func (s *server) start(r Request) error {
	for _, dir := range r.Dirs {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childStdout.Close()
	stderr, childStderr, err := os.Pipe()
	if err != nil {
		stdout.Close()
		return err
	}
	defer childStderr.Close()
	awaitOutput := s.readOutput(stdout, stderr, r.Relay)
	pid, err := syscall.ForkExec(s.self, append([]string{s.self}, r.Args...), &syscall.ProcAttr{
		Env:   Override(os.Environ(), r.Env),
		Files: []uintptr{0, childStdout.Fd(), childStderr.Fd()},
		Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return err
	}
	s.children[pid] = child{id: r.ID, awaitOutput: awaitOutput}
	return nil
}

// readOutput reads both pipes until they end, so that a child never blocks on one, and closes them.
func (s *server) readOutput(stdout, stderr *os.File, relay bool) (await func() string) {
	read := func(pipe *os.File, copyTo io.Writer) {
		defer pipe.Close()
		if relay {
			s.output.copyLines(io.TeeReader(pipe, copyTo))
		} else {
			_, _ = io.Copy(copyTo, pipe) // an error ends the output as EOF does
		}
	}
	var kept tail
	var reading sync.WaitGroup
	reading.Go(func() { read(stdout, io.Discard) })
	reading.Go(func() { read(stderr, &kept) })
	return func() string {
		reading.Wait()
		return string(kept)
	}
}

// tail keeps at least the last keptStderrBytes that are written to it, and not much over twice that.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	if len(*t) > 2*keptStderrBytes {
		*t = append((*t)[:0], (*t)[len(*t)-keptStderrBytes:]...)
	}
	*t = append(*t, data...)
	return len(data), nil
}

func (s *server) relayOutput() {
	for range s.output.filled {
		s.send(Exit{})
		time.Sleep(relayEvery)
	}
}

// reap reports every child that has exited. It also collects orphans, as PID 1 must.
func (s *server) reap() {
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		c, ours := s.children[pid]
		if !ours {
			continue
		}
		delete(s.children, pid)
		exit := Exit{ID: c.id, Code: status.ExitStatus()}
		if status.Signaled() {
			exit.Signal = status.Signal()
		}
		go func() {
			stderr := c.awaitOutput()
			// These two come from outside, so nothing that the child wrote is their cause.
			stopped := exit.Signal == syscall.SIGKILL || exit.Signal == syscall.SIGTERM
			if exit.Code != 0 && !stopped {
				exit.Stderr = cause.Of(stderr)
			}
			s.send(exit)
		}()
	}
}

// send puts the waiting lines before the exit, so that a child that has ended has none left to come.
func (s *server) send(exit Exit) {
	s.sending.Lock()
	defer s.sending.Unlock()
	next := message{Exit: exit, Output: s.output.take()}
	_ = s.messages.Encode(next) // a broken connection ends Main through the reader
}
