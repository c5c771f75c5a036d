// Package hub is the Unix socket on which a run's child processes call back.
// The kernel translates a caller's PID into the listener's namespace, which
// gives the host PID of a process in any container.
package hub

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

// Call is a child's connection.
type Call struct {
	Conn *net.UnixConn
	PID  int // in the listener's namespace; zero if it cannot be seen from there
}

// Hub matches calls with those who expect them.
type Hub struct {
	path     string
	listener *net.UnixListener

	mu       sync.Mutex
	last     uint64
	expected map[uint64]chan Call
}

// Listen opens a hub at path, for this user and root only.
func Listen(path string) (*Hub, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	h := &Hub{path: path, listener: listener, expected: map[uint64]chan Call{}}
	go h.accept()
	return h, nil
}

// Close stops taking calls.
func (h *Hub) Close() { h.listener.Close() }

// Expect gives a ticket for a child to Dial with, and the channel on which its
// call arrives. Done must be called in the end; it drops a call that was not taken.
func (h *Hub) Expect() (ticket string, call <-chan Call, done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last++
	number, arrival := h.last, make(chan Call, 1)
	h.expected[number] = arrival
	return fmt.Sprintf("%d@%s", number, h.path), arrival, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.expected, number)
		select {
		case missed := <-arrival:
			missed.Conn.Close()
		default:
		}
	}
}

func (h *Hub) accept() {
	for {
		conn, err := h.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
			continue
		}
		go h.answer(conn)
	}
}

func (h *Hub) answer(conn *net.UnixConn) {
	var number [8]byte
	_, err := io.ReadFull(conn, number[:])
	key := binary.LittleEndian.Uint64(number[:])
	h.mu.Lock()
	defer h.mu.Unlock()
	arrival, ok := h.expected[key]
	if err != nil || !ok {
		conn.Close()
		return
	}
	delete(h.expected, key)
	arrival <- Call{Conn: conn, PID: peer(conn)}
}

func peer(conn *net.UnixConn) (pid int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) { // on failure the PID stays unknown
		if who, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid = int(who.Pid)
		}
	})
	return pid
}

// Dial calls the hub that gave out the ticket.
func Dial(ticket string) (net.Conn, error) {
	text, path, _ := strings.Cut(ticket, "@")
	number, err := strconv.ParseUint(text, 10, 64)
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
