package workloads

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

const (
	// callTimeout is how long a new process may take to call the hub, on a node under heavy load.
	callTimeout = time.Minute
	// exitTimeout is how long a killed process may take to go before it counts as stuck.
	exitTimeout = 10 * time.Second
)

// boxKey names a place for processes: the host, or a container of the runtime.
type boxKey struct {
	host bool
	name string
}

// box is a spawner, and the namespace or container of which it is PID 1.
type box struct {
	opening   sync.Once
	err       error
	spawner   *spawner.Client
	container string // its ID, under Docker
	remove    func()
}

func (b *box) close() {
	b.opening.Do(func() { b.err = errClosed })
	if b.spawner != nil {
		b.spawner.Close()
	}
	if b.remove != nil {
		b.remove()
	}
}

// box opens a place at first use, and again after it has died, as it does when
// the Docker engine restarts.
func (p *Pool) box(ctx context.Context, key boxKey) (*box, error) {
	if p.runtime == processRuntime {
		key = boxKey{host: true}
	}
	for retried := false; ; retried = true {
		p.mu.Lock()
		if p.boxes == nil {
			p.mu.Unlock()
			return nil, errClosed
		}
		b := p.boxes[key]
		if b == nil {
			b = &box{}
			p.boxes[key] = b
		}
		p.mu.Unlock()
		b.opening.Do(func() { b.err = p.openBox(ctx, b, key) })
		if b.err == nil && (retried || b.spawner.Alive()) {
			return b, nil
		}
		p.discard(key, b)
		if b.err != nil {
			return nil, b.err
		}
	}
}

// discard closes the box of that key; with only set, only if it is still that one.
func (p *Pool) discard(key boxKey, only *box) {
	p.mu.Lock()
	b := p.boxes[key]
	if b == nil || only != nil && b != only {
		p.mu.Unlock()
		return
	}
	delete(p.boxes, key)
	p.mu.Unlock()
	b.close()
}

func (p *Pool) openBox(ctx context.Context, b *box, key boxKey) (err error) {
	ticket, call, done := p.hub.Expect()
	defer done()
	var died <-chan error
	if key.host || p.runtime == namespaceRuntime {
		died, err = p.startSpawner(b, ticket, !key.host)
	} else {
		died, err = p.startContainer(ctx, b, ticket)
	}
	if err != nil {
		return err
	}
	select {
	case c := <-call:
		b.spawner = spawner.Connect(c.Conn)
		return nil
	case err := <-died:
		return err
	case <-time.After(callTimeout):
		return fmt.Errorf("the %s runtime gave no sign of life in %s", p.runtime, callTimeout)
	}
}

func (p *Pool) startSpawner(b *box, ticket string, isolated bool) (<-chan error, error) {
	cmd := exec.Command(p.config.Executable, spawnerRole, ticket)
	cmd.Env = p.Environ(nil)
	// In a session of its own, Ctrl-C does not reach the workers before we do.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if isolated {
		cmd.Args[1] = namespaceRole
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
	}
	var said bytes.Buffer
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		if isolated {
			return nil, fmt.Errorf("make a PID namespace: %w", errors.Unwrap(err))
		}
		return nil, err
	}
	died := make(chan error, 1)
	go func() {
		defer close(died)
		err := cmd.Wait()
		died <- errors.Join(errors.New(strings.TrimSpace(said.String())), err)
	}()
	b.remove = func() {
		_ = cmd.Process.Kill() // it may have ended with its connection already
		select {
		case <-died: // it was killed
		case <-time.After(exitTimeout):
		}
	}
	return died, nil
}

func (p *Pool) startContainer(ctx context.Context, b *box, ticket string) (<-chan error, error) {
	spec := docker.Spec{
		Image: p.image, Command: []string{docker.Binary, spawnerRole, ticket}, Env: docker.OwnEnv(),
		Binds: []string{p.dir + ":" + p.dir + ":ro"}, Network: "none", GPU: *p.access, Own: true,
	}
	if p.config.Preload != "" {
		spec.Binds = append(spec.Binds, p.config.Preload+":"+p.config.Preload+":ro")
	}
	container, err := p.engine.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	watching, stopWatching := context.WithCancel(context.Background())
	died := make(chan error, 1)
	go func() {
		var said bytes.Buffer
		err := container.CopyOutput(watching, &said)
		died <- errors.Join(fmt.Errorf("the container ended: %s", strings.TrimSpace(said.String())), err)
	}()
	b.container = container.ID
	b.remove = func() {
		stopWatching()
		_ = container.Remove(0) // the janitor tries again
	}
	return died, nil
}
