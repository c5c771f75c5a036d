// Package spawner starts workers and observers on request. It is PID 1 of each
// namespace or container of ours, since Go cannot join those from outside, and
// a plain child on the host, so that every runtime takes the same path.
package spawner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// lastWords is how much of the start of a child's standard error is kept. A Go
// crash names its cause first, and then goes on for pages.
const lastWords = 2048

// request starts a child when Args is set, and otherwise signals it.
type request struct {
	ID     uint64
	Args   []string
	Env    []string
	Signal syscall.Signal
}

// Exit is how a child ended.
type Exit struct {
	ID     uint64
	Code   int
	Signal syscall.Signal
	Stderr string
}

// Err is nil for a clean exit.
func (e Exit) Err() error {
	said, _, _ := strings.Cut(strings.TrimSpace(e.Stderr), "\n")
	switch {
	case e.Signal != 0:
		return fmt.Errorf("ended by %s", strings.TrimSuffix(unix.SignalName(e.Signal)+": "+said, ": "))
	case e.Code == 0:
		return nil
	case said == "":
		return fmt.Errorf("exited with code %d", e.Code)
	}
	return errors.New(said)
}

type child struct {
	id     uint64
	stderr chan string
}

type server struct {
	self     string
	children map[int]child // by PID

	sending sync.Mutex
	exits   *json.Encoder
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
	s := &server{self: self, children: map[int]child{}, exits: json.NewEncoder(conn)}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	requests := make(chan request)
	go func() {
		defer close(requests)
		for decoder := json.NewDecoder(conn); ; {
			var next request
			if decoder.Decode(&next) != nil {
				return
			}
			requests <- next
		}
	}()
	for {
		select {
		case <-deaths:
			s.reap()
		case next, open := <-requests:
			if !open {
				return nil
			}
			s.serve(next)
		}
	}
}

func (s *server) serve(r request) {
	if r.Args != nil {
		if err := s.start(r); err != nil {
			s.send(Exit{ID: r.ID, Code: 1, Stderr: "start: " + err.Error()})
		}
		return
	}
	for pid, c := range s.children {
		if c.id == r.ID {
			_ = unix.Kill(pid, r.Signal) // it is our child and not yet reaped
		}
	}
}

func (s *server) start(r request) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	pid, err := syscall.ForkExec(s.self, append([]string{s.self}, r.Args...), &syscall.ProcAttr{
		Env:   Override(os.Environ(), r.Env),
		Files: []uintptr{0, 1, input.Fd()},
		Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		output.Close()
		return err
	}
	c := child{id: r.ID, stderr: make(chan string, 1)}
	s.children[pid] = c
	go func() {
		defer output.Close()
		said, _ := io.ReadAll(io.LimitReader(output, lastWords))
		_, _ = io.Copy(io.Discard, output) // so that the child never blocks on it
		c.stderr <- string(said)
	}()
	return nil
}

// reap also collects orphans, as PID 1 must.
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
			exit.Stderr = <-c.stderr
			s.send(exit)
		}()
	}
}

func (s *server) send(exit Exit) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.exits.Encode(exit) // a broken connection ends Main through the reader
}

// Override lays NAME=VALUE entries over an environment. A library path goes
// before the one that is there, so that neither hides the other's libraries.
func Override(base, entries []string) []string {
	env := slices.Clone(base)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		at := slices.IndexFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		switch {
		case at < 0:
			env = append(env, entry)
		case name == "LD_LIBRARY_PATH" && env[at] != name+"=":
			env[at] = entry + ":" + env[at][len(name)+1:]
		default:
			env[at] = entry
		}
	}
	return env
}
