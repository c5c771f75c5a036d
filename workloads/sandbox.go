package workloads

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

// callbackTimeout is how long a new process may take to call back, on a node under heavy load.
const callbackTimeout = time.Minute

// A sandbox is a place where the pool runs processes: the host, a PID namespace
// or a Docker container. Each has one spawner, which starts and signals the
// processes in it, and is PID 1 unless the sandbox is the host.
type sandbox struct {
	dir    string        // in the scratch directory, for files that last as long as it does; made when it is needed
	opened chan struct{} // closed once the fields below are set

	err     error           // why it did not open
	process *spawnerProcess // nil if the spawner did not start
	spawner *spawner.Client // nil if the spawner did not call back
}

// sandboxKey names a sandbox: the host, or a container of the pool's runtime.
type sandboxKey struct {
	host bool
	name string
}

// sandboxStarter makes sandboxes.
type sandboxStarter interface {
	// start makes a sandbox of the runtime, with a spawner in it that will call
	// back with the ticket. The sandbox of the process runtime is the host.
	start(ctx context.Context, runtime, ticket string) (*spawnerProcess, error)
}

// spawnerProcess is a spawner that has been started, seen from outside its sandbox.
type spawnerProcess struct {
	containerID string       // empty unless it is in a Docker container
	exited      <-chan error // delivers what it printed and how it ended
	remove      func()       // kills it and removes its sandbox
}

// sandboxFor returns the sandbox of that key. It opens one at first use, and
// again if that one has died, as it does when the Docker engine restarts.
func (p *Pool) sandboxFor(ctx context.Context, key sandboxKey) (*sandbox, error) {
	if p.runtime == processRuntime {
		key = sandboxKey{host: true}
	}
	s, err := p.openSandboxOnce(ctx, key)
	if err != nil || s.spawner.Alive() {
		return s, err
	}
	p.discardSandbox(key, s)
	return p.openSandboxOnce(ctx, key)
}

// openSandboxOnce opens a sandbox, unless another caller has done so or is doing
// so. One that fails to open is forgotten, so that the next caller tries again.
func (p *Pool) openSandboxOnce(ctx context.Context, key sandboxKey) (*sandbox, error) {
	p.mu.Lock()
	if p.sandboxes == nil {
		p.mu.Unlock()
		return nil, errClosed
	}
	s, known := p.sandboxes[key]
	if !known {
		p.lastSandbox++
		dir := filepath.Join(p.scratchDir, sandboxDirPrefix+strconv.Itoa(p.lastSandbox))
		s = &sandbox{dir: dir, opened: make(chan struct{})}
		p.sandboxes[key] = s
	}
	p.mu.Unlock()

	if !known {
		s.err = p.startSandbox(ctx, key, s)
		close(s.opened)
	}
	<-s.opened
	if s.err != nil {
		p.discardSandbox(key, s)
		return nil, s.err
	}
	return s, nil
}

// startSandbox starts the spawner of s and waits for it to call back.
func (p *Pool) startSandbox(ctx context.Context, key sandboxKey, s *sandbox) error {
	ticket, calls, done := p.callbacks.Expect()
	defer done()
	runtime := p.runtime
	if key.host {
		runtime = processRuntime
	}
	process, err := p.starter.start(ctx, runtime, ticket)
	if err != nil {
		return err
	}
	s.process = process
	select {
	case call := <-calls:
		s.spawner = spawner.Connect(call.Conn, p.config.Output)
		return nil
	case err := <-process.exited:
		return err
	case <-time.After(callbackTimeout):
		return fmt.Errorf("the %s runtime gave no sign of life in %s", p.runtime, callbackTimeout)
	}
}

// discardSandbox closes s and forgets it, unless another caller already has.
func (p *Pool) discardSandbox(key sandboxKey, s *sandbox) {
	p.mu.Lock()
	current := p.sandboxes[key] == s
	if current {
		delete(p.sandboxes, key)
	}
	p.mu.Unlock()
	if current {
		s.close()
	}
}

// discardContainer closes the sandbox of that name, if one is open. It never closes the host's.
func (p *Pool) discardContainer(name string) {
	key := sandboxKey{name: name}
	p.mu.Lock()
	s := p.sandboxes[key]
	p.mu.Unlock()
	if s != nil {
		p.discardSandbox(key, s)
	}
}

// closeSandboxes closes all of them at once, and lets no more open.
func (p *Pool) closeSandboxes() {
	p.mu.Lock()
	sandboxes := p.sandboxes
	p.sandboxes = nil
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, s := range sandboxes {
		closing.Go(s.close)
	}
	closing.Wait()
}

// close ends the sandbox and every process in it. It first waits for one that is still opening.
func (s *sandbox) close() {
	<-s.opened
	if s.spawner != nil {
		s.spawner.Close()
	}
	if s.process != nil {
		s.process.remove()
	}
	_ = os.RemoveAll(s.dir) // the janitor removes what is left
}
