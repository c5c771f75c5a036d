package workloads

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
)

// systemStarter makes real sandboxes, with the pool's binary, driver and image.
type systemStarter struct{ pool *Pool }

func (s systemStarter) start(ctx context.Context, runtime, ticket string) (*spawnerProcess, error) {
	switch runtime {
	case dockerRuntime:
		return s.startInContainer(ctx, ticket)
	case namespaceRuntime:
		return s.startInNamespace(ticket)
	}
	return startSpawner(s.command(spawnerRole, ticket))
}

func (s systemStarter) command(role, ticket string) *exec.Cmd {
	cmd := exec.Command(s.pool.config.Executable, role, ticket)
	cmd.Env = s.pool.Environ(nil)
	// With a session of their own the workers do not get Ctrl-C, so gpusoak can stop them in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (s systemStarter) startInNamespace(ticket string) (*spawnerProcess, error) {
	cmd := s.command(namespaceRole, ticket)
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS
	if os.Geteuid() != 0 {
		// Only root may make those two, so become root of a new user namespace.
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	process, err := startSpawner(cmd)
	if err != nil {
		return nil, fmt.Errorf("make a PID namespace: %w", errors.Unwrap(err))
	}
	return process, nil
}

func startSpawner(cmd *exec.Cmd) (*spawnerProcess, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		defer close(exited)
		err := cmd.Wait()
		exited <- errors.Join(errors.New(strings.TrimSpace(stderr.String())), err)
	}()
	remove := func() {
		_ = cmd.Process.Kill() // it may have ended already, when its connection closed
		select {
		case <-exited:
		case <-time.After(killTimeout):
		}
	}
	return &spawnerProcess{exited: exited, remove: remove}, nil
}

func (s systemStarter) startInContainer(ctx context.Context, ticket string) (*spawnerProcess, error) {
	p := s.pool
	spec := docker.Spec{
		Image:    p.image,
		Command:  []string{docker.Binary, spawnerRole, ticket},
		Env:      docker.OwnImageEnv(),
		Binds:    []string{docker.ReadOnlyBind(p.scratchDir)},
		Network:  "none",
		GPU:      *p.gpuAccess,
		OwnImage: true,
	}
	if p.config.Preload != "" {
		spec.Binds = append(spec.Binds, docker.ReadOnlyBind(p.config.Preload))
	}
	container, err := p.engine.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	copying, stopCopying := context.WithCancel(context.Background())
	exited := make(chan error, 1)
	go func() {
		var output bytes.Buffer
		err := container.CopyOutput(copying, &output)
		exited <- errors.Join(fmt.Errorf("the container ended: %s", strings.TrimSpace(output.String())), err)
	}()
	remove := func() {
		stopCopying()
		_ = container.Remove(0) // if this fails, the janitor tries again
	}
	return &spawnerProcess{containerID: container.ID, exited: exited, remove: remove}, nil
}
