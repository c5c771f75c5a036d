package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
)

// stopGrace is how long a container has between its stop signal and SIGKILL.
const stopGrace = 20 * time.Second

// Image describes a container of the user's own image.
//
// Not for outside use.
type Image struct {
	Ref          string
	Command      []string // as after the image in docker run
	Env          []string // NAME=VALUE
	User         string
	TTY          bool
	Mounts       []string // HOST:CONTAINER or HOST:CONTAINER:ro
	CapAdd       []string
	Network      string // empty is the host's
	PIDNamespace string // host (also when empty), workers or own
	Memory       int64  // bytes, with swap, at which the kernel kills it; zero is no limit
	StopSignal   int    // zero is the image's own
	Output       io.Writer
}

// Container is the state of a Docker container.
//
// Not for outside use.
type Container struct {
	ID, Name, Image string
	PID             int // the host's; zero unless it is running
	ExitCode        int
	OOMKilled       bool
}

// Require fails if an image cannot be launched, and otherwise prepares to launch
// it. It must come before any worker. A node with no GPU is an error only if gpu is set.
//
// Not for outside use.
func (p *Pool) Require(ctx context.Context, image Image, gpu bool) error {
	engine, err := p.connectDocker(ctx)
	if err != nil {
		return err
	}
	if err := engine.HasImage(ctx, image.Ref); err != nil {
		return err
	}
	if image.PIDNamespace == "workers" && p.runtime != dockerRuntime {
		return errors.New("pid_namespace: workers needs workers under --runtime docker")
	}
	if !gpu {
		if _, err := p.GPUs(ctx); err != nil {
			return nil // the container will run without a GPU
		}
	}
	_, err = p.prepareDocker(ctx)
	return err
}

// Launch starts a container of an image that passed [Pool.Require], with the GPU
// if there is one. Ended is closed when its output ends, and stop removes it.
//
// Not for outside use.
func (p *Pool) Launch(
	ctx context.Context, image Image,
) (id string, ended <-chan struct{}, stop func() error, err error) {
	spec, err := p.containerSpec(ctx, image)
	if err != nil {
		return "", nil, nil, err
	}
	container, err := p.engine.Run(ctx, spec)
	if err != nil {
		return "", nil, nil, err
	}
	outputEnded := make(chan struct{})
	copying, stopCopying := context.WithCancel(context.Background())
	go func() {
		defer close(outputEnded)
		err := container.CopyOutput(copying, image.Output)
		if err != nil && copying.Err() == nil {
			fmt.Fprintf(image.Output, "\ngpusoak lost this output: %v\n", err)
		}
	}()
	stop = func() error {
		err := container.Remove(stopGrace)
		stopCopying()
		<-outputEnded
		return err
	}
	return container.ID, outputEnded, stop, nil
}

func (p *Pool) containerSpec(ctx context.Context, image Image) (docker.Spec, error) {
	spec := docker.Spec{
		Image:   image.Ref,
		Command: image.Command,
		Env:     image.Env,
		User:    image.User,
		TTY:     image.TTY,
		CapAdd:  image.CapAdd,
		Network: cmp.Or(image.Network, "host"),
		PIDMode: "host",
		Memory:  image.Memory,

		StopSignal: image.StopSignal,
	}
	if p.gpuAccess != nil {
		spec.GPU = *p.gpuAccess
	}
	for _, mount := range image.Mounts {
		bind, err := bindForMount(mount)
		if err != nil {
			return docker.Spec{}, err
		}
		spec.Binds = append(spec.Binds, bind)
	}
	switch image.PIDNamespace {
	case "own":
		spec.PIDMode = ""
	case "workers":
		workers, err := p.sandboxFor(ctx, sandboxKey{})
		if err != nil {
			return docker.Spec{}, err
		}
		spec.PIDMode = "container:" + workers.process.containerID
	}
	return spec, nil
}

// bindForMount turns one of an Image's Mounts into a bind that is safe to give to Docker.
func bindForMount(mount string) (string, error) {
	source, rest, _ := strings.Cut(mount, ":")
	// Docker would take a relative path for a volume's name.
	source, err := filepath.Abs(source)
	if err != nil {
		return "", err
	}
	// Docker would create a missing path, as root.
	if _, err := filepath.EvalSymlinks(source); err != nil {
		return "", fmt.Errorf("mount %s: %w", mount, err)
	}
	return source + ":" + rest, nil
}

// ErrNoContainer is in the error of [Pool.Inspect] when the engine answered that it has no such container.
//
// Not for outside use.
var ErrNoContainer = docker.ErrNoContainer

// Inspect looks a container up by name or ID, whoever started it.
//
// Not for outside use.
func (p *Pool) Inspect(ctx context.Context, name string) (Container, error) {
	engine, err := p.connectDocker(ctx)
	if err != nil {
		return Container{}, err
	}
	state, err := engine.Inspect(ctx, name)
	return Container(state), err
}

// EngineStopping reports whether the Docker engine refuses new connections. That
// is the sign of a shutdown: the engine still answers on its old connections
// while it stops its containers.
//
// Not for outside use.
func (p *Pool) EngineStopping(ctx context.Context) bool {
	engine, err := docker.Connect(ctx, "")
	if err != nil {
		return ctx.Err() == nil
	}
	engine.Close()
	return false
}

// WatchOOM calls killed for each out-of-memory kill in a container, until ctx
// ends. The container must have been given to [Pool.Inspect] first.
//
// Not for outside use.
func (p *Pool) WatchOOM(ctx context.Context, name string, killed func()) {
	p.engine.WatchOOM(ctx, name, killed)
}

// Signal sends a signal to the first process of a container from [Pool.Launch].
//
// Not for outside use.
func (p *Pool) Signal(ctx context.Context, id string, signal int) error {
	return p.engine.Signal(ctx, id, signal)
}

// Type writes to the terminal of a container from [Pool.Launch].
//
// Not for outside use.
func (p *Pool) Type(ctx context.Context, id, keys string) error { return p.engine.Type(ctx, id, keys) }

// Resize changes the size of that terminal.
//
// Not for outside use.
func (p *Pool) Resize(ctx context.Context, id string, columns, rows int) error {
	return p.engine.Resize(ctx, id, columns, rows)
}
