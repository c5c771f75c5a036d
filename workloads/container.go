package workloads

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
)

// Image describes a container of the user's own image.
type Image struct {
	Ref          string
	Command      []string // as after the image in docker run
	Env          []string
	User         string
	TTY          bool
	Mounts       []string // HOST:CONTAINER or HOST:CONTAINER:ro
	CapAdd       []string
	Network      string // empty is the host's
	PIDNamespace string // host (also when empty), workers or own
	Memory       int64  // bytes, with swap, at which the kernel kills it; zero is no limit
	Output       io.Writer
}

// Container is the state of a Docker container.
type Container struct {
	ID, Name, Image string
	PID             int // the host's; zero unless it is running
	ExitCode        int
	OOMKilled       bool
}

// Require says whether an image can be launched, and gets ready to. It must
// come before any worker. Unless gpu is set, a node with no GPU is no error.
func (p *Pool) Require(ctx context.Context, image Image, gpu bool) error {
	engine, err := p.docker(ctx)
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
			return nil
		}
	}
	_, err = p.prepareDocker(ctx)
	return err
}

// Launch starts a container of an image that was required, with the GPU if
// there is one. Ended is closed when its output ends; stop removes it.
func (p *Pool) Launch(ctx context.Context, image Image) (id string, ended <-chan struct{}, stop func() error, err error) {
	spec := docker.Spec{
		Image: image.Ref, Command: image.Command, Env: image.Env, User: image.User, TTY: image.TTY,
		CapAdd: image.CapAdd, Network: image.Network, PIDMode: "host", Memory: image.Memory,
	}
	if spec.Network == "" {
		spec.Network = "host"
	}
	if p.access != nil {
		spec.GPU = *p.access
	}
	if p.sim != nil {
		spec.Binds = []string{p.dir + ":" + p.dir + ":ro"}
	}
	for _, mount := range image.Mounts {
		// Docker would take a relative path for a volume's name.
		source, rest, _ := strings.Cut(mount, ":")
		if source, err = filepath.Abs(source); err != nil {
			return "", nil, nil, err
		}
		// It would also make a missing one, as root.
		if _, err := filepath.EvalSymlinks(source); err != nil {
			return "", nil, nil, fmt.Errorf("mount %s: %w", mount, err)
		}
		spec.Binds = append(spec.Binds, source+":"+rest)
	}
	switch image.PIDNamespace {
	case "own":
		spec.PIDMode = ""
	case "workers":
		b, err := p.box(ctx, boxKey{})
		if err != nil {
			return "", nil, nil, err
		}
		spec.PIDMode = "container:" + b.container
	}
	container, err := p.engine.Run(ctx, spec)
	if err != nil {
		return "", nil, nil, err
	}
	done := make(chan struct{})
	following, unfollow := context.WithCancel(context.Background())
	go func() {
		defer close(done)
		if err := container.CopyOutput(following, image.Output); err != nil && following.Err() == nil {
			fmt.Fprintf(image.Output, "\ngpusoak lost this output: %v\n", err)
		}
	}()
	return container.ID, done, func() error {
		err := container.Remove(stopGrace)
		unfollow()
		<-done
		return err
	}, nil
}

// ErrNoContainer is in Inspect's error when the engine answered, and has no such container.
var ErrNoContainer = docker.ErrNoContainer

// Inspect looks a container up by name or ID, whoever started it.
func (p *Pool) Inspect(ctx context.Context, name string) (Container, error) {
	engine, err := p.docker(ctx)
	if err != nil {
		return Container{}, err
	}
	state, err := engine.Inspect(ctx, name)
	return Container(state), err
}

// EngineStopping reports whether the Docker engine takes no new connection. One
// that shuts down stops its containers while it still answers on the old ones.
func (p *Pool) EngineStopping(ctx context.Context) bool {
	engine, err := docker.Connect(ctx, "")
	if err == nil {
		engine.Close()
	}
	return err != nil && ctx.Err() == nil
}

// WatchOOM calls killed for each out-of-memory kill in a container that has
// been inspected, until ctx ends.
func (p *Pool) WatchOOM(ctx context.Context, name string, killed func()) {
	p.engine.WatchOOM(ctx, name, killed)
}
