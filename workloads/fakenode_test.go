package workloads

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/callback"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

// forever outlasts every spec.
const forever = 1000 * time.Hour

// fakeNode stands in for the operating system, as a pool's sandboxStarter and
// callbackListener. Its spawners and processes are goroutines that speak the
// real protocols over in-memory pipes.
type fakeNode struct {
	// A spec may set these before it uses the pool.
	sandboxDelay time.Duration         // from a sandbox's start until its spawner calls back
	startErr     error                 // no sandbox starts
	spawnerErr   error                 // each spawner exits with this instead of calling back
	behave       func(n int) behaviour // for process n, counted from zero

	began time.Time

	mu         sync.Mutex
	lastTicket int
	tickets    map[string]chan callback.Call
	sandboxes  []*fakeSandbox
	processes  []*fakeProcess
	closed     bool
}

func newFakeNode() *fakeNode {
	n := &fakeNode{began: time.Now(), tickets: map[string]chan callback.Call{}}
	n.behaveAll(typical)
	return n
}

func (n *fakeNode) behaveAll(b behaviour) {
	n.behave = func(int) behaviour { return b }
}

// now is the time since the spec began.
func (n *fakeNode) now() time.Duration { return time.Since(n.began) }

func (n *fakeNode) Expect() (ticket string, calls <-chan callback.Call, done func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lastTicket++
	ticket = strconv.Itoa(n.lastTicket)
	arrival := make(chan callback.Call, 1)
	n.tickets[ticket] = arrival
	return ticket, arrival, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.tickets, ticket)
	}
}

func (n *fakeNode) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
}

// dial calls the pool back, and returns the caller's end of the connection.
func (n *fakeNode) dial(ticket string, pid int) pipeConn {
	poolEnd, callerEnd := newPipeConn()
	n.mu.Lock()
	defer n.mu.Unlock()
	if arrival, ok := n.tickets[ticket]; ok {
		arrival <- callback.Call{Conn: poolEnd, PID: pid}
	} else {
		poolEnd.Close()
	}
	return callerEnd
}

func (n *fakeNode) start(_ context.Context, runtime, ticket string) (*spawnerProcess, error) {
	if n.startErr != nil {
		return nil, n.startErr
	}
	s := &fakeSandbox{Runtime: runtime, node: n, children: map[uint64]*fakeProcess{}}
	s.alive, s.die = context.WithCancel(context.Background())
	n.mu.Lock()
	n.sandboxes = append(n.sandboxes, s)
	n.mu.Unlock()

	exited := make(chan error, 1)
	s.running.Go(func() { exited <- s.runSpawner(ticket) })
	remove := func() {
		s.die()
		s.running.Wait()
		n.mu.Lock()
		defer n.mu.Unlock()
		s.removed = true
	}
	return &spawnerProcess{exited: exited, remove: remove}, nil
}

// Sandboxes lists every sandbox that was started.
func (n *fakeNode) Sandboxes() []*fakeSandbox {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.sandboxes)
}

// Processes lists every process that was started.
func (n *fakeNode) Processes() []*fakeProcess {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.processes)
}

// usage counts what a pool holds on a node.
type usage struct {
	Sandboxes, Processes, Tickets int
	Listening                     bool
}

func (n *fakeNode) usage() usage {
	n.mu.Lock()
	defer n.mu.Unlock()
	u := usage{Tickets: len(n.tickets), Listening: !n.closed}
	for _, s := range n.sandboxes {
		if !s.removed {
			u.Sandboxes++
		}
	}
	for _, p := range n.processes {
		if !p.exited {
			u.Processes++
		}
	}
	return u
}

// fakeSandbox is a sandbox and its spawner.
type fakeSandbox struct {
	Runtime string

	node     *fakeNode
	alive    context.Context
	die      context.CancelFunc // ends the spawner and all of its children
	running  sync.WaitGroup
	children map[uint64]*fakeProcess // by request ID
	removed  bool                    // guarded by the node's mutex
}

func (s *fakeSandbox) runSpawner(ticket string) error {
	if !sleep(s.alive, s.node.sandboxDelay) {
		return errors.New("signal: killed")
	}
	if s.node.spawnerErr != nil {
		return s.node.spawnerErr
	}
	conn := s.node.dial(ticket, 1)
	context.AfterFunc(s.alive, func() { conn.Close() })
	defer s.die()
	requests := json.NewDecoder(conn)
	for {
		var request spawner.Request
		if err := requests.Decode(&request); err != nil {
			return err
		}
		if request.Args == nil {
			s.children[request.ID].signal(request.Signal)
		} else {
			s.startChild(request, conn)
		}
	}
}

func (s *fakeSandbox) startChild(request spawner.Request, exits io.Writer) {
	p := newFakeProcess(s, request)
	s.children[request.ID] = p
	s.running.Go(func() {
		exit := p.run()
		exit.ID = request.ID
		if s.alive.Err() == nil {
			_ = json.NewEncoder(exits).Encode(exit) // the pool may have hung up
		}
	})
}

// pipeConn is one end of an in-memory connection whose two directions close separately.
type pipeConn struct{ in, out net.Conn }

func newPipeConn() (pipeConn, pipeConn) {
	aIn, bOut := net.Pipe()
	bIn, aOut := net.Pipe()
	return pipeConn{aIn, aOut}, pipeConn{bIn, bOut}
}

func (c pipeConn) Read(data []byte) (int, error)     { return c.in.Read(data) }
func (c pipeConn) Write(data []byte) (int, error)    { return c.out.Write(data) }
func (c pipeConn) CloseWrite() error                 { return c.out.Close() }
func (c pipeConn) Close() error                      { return errors.Join(c.in.Close(), c.out.Close()) }
func (c pipeConn) SetReadDeadline(t time.Time) error { return c.in.SetReadDeadline(t) }
