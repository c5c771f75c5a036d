// Package callback is the Unix socket on which a run's child processes connect
// back to gpusoak. The kernel translates a caller's PID into the listener's
// namespace, which gives the host PID of a process in any container.
//
// A child gets a ticket on its command line: a number and the socket's path. It
// sends the number first, so that the listener knows which child is calling.
package callback

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// acceptRetry is the pause after a failed accept, which most likely means that no descriptor is free.
const acceptRetry = 100 * time.Millisecond

// Conn is the listener's end of a child's connection.
type Conn interface {
	io.ReadWriteCloser
	// CloseWrite gives the child EOF, while what it writes can still be read.
	CloseWrite() error
	SetReadDeadline(time.Time) error
}

// Call is a child that has connected.
type Call struct {
	Conn Conn
	PID  int // in the listener's namespace; zero if it cannot be seen from there
}

// Listener hands each call to whoever expects it.
type Listener struct {
	path   string
	socket *net.UnixListener

	mu         sync.Mutex
	lastNumber uint64
	expected   map[uint64]chan Call // by ticket number
}

// Listen opens a socket at path, for this user and root only.
func Listen(path string) (*Listener, error) {
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		socket.Close()
		return nil, err
	}
	l := &Listener{path: path, socket: socket, expected: map[uint64]chan Call{}}
	go l.accept()
	return l, nil
}

// Close stops taking calls.
func (l *Listener) Close() { l.socket.Close() }

// Expect returns a ticket for a child to Dial with, and the channel on which its
// call arrives. Done must be called in the end; it hangs up on a call that was not taken.
func (l *Listener) Expect() (ticket string, calls <-chan Call, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastNumber++
	number := l.lastNumber
	arrival := make(chan Call, 1)
	l.expected[number] = arrival
	done = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.expected, number)
		select {
		case missed := <-arrival:
			missed.Conn.Close()
		default:
		}
	}
	return fmt.Sprintf("%d@%s", number, l.path), arrival, done
}

func (l *Listener) accept() {
	for {
		conn, err := l.socket.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetry)
			continue
		}
		go l.deliver(conn)
	}
}

// deliver reads the caller's ticket number, and hangs up unless it is expected.
func (l *Listener) deliver(conn *net.UnixConn) {
	var encoded [8]byte
	if _, err := io.ReadFull(conn, encoded[:]); err != nil {
		conn.Close()
		return
	}
	number := binary.LittleEndian.Uint64(encoded[:])
	l.mu.Lock()
	defer l.mu.Unlock()
	arrival, ok := l.expected[number]
	if !ok {
		conn.Close()
		return
	}
	delete(l.expected, number)
	arrival <- Call{Conn: conn, PID: peerPID(conn)}
}

// peerPID returns zero if the kernel does not say who is calling.
func peerPID(conn *net.UnixConn) int {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	pid := 0
	_ = raw.Control(func(fd uintptr) { // on failure the PID stays zero
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

// Dial connects to the listener that gave out the ticket.
func Dial(ticket string) (net.Conn, error) {
	digits, path, _ := strings.Cut(ticket, "@")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return nil, errors.New("this command is for gpusoak's own use")
	}
	conn, err := net.Dial("unix", path)
	if err != nil {
		return nil, err
	}
	_, err = conn.Write(binary.LittleEndian.AppendUint64(nil, number))
	return conn, err
}
