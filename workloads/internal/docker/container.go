package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

// Spec describes a container.
type Spec struct {
	Image   string
	Command []string // as after the image in docker run
	Env     []string
	User    string
	TTY     bool
	Binds   []string
	CapAdd  []string
	Network string
	PIDMode string // empty for a namespace of its own
	GPU     Access
	Memory  int64 // bytes, with swap; zero is no limit
	// StopSignal ends it. Zero is the image's own.
	StopSignal int
	// OwnImage is set for gpusoak's own image. Its containers connect to a socket
	// on the host, which SELinux would forbid, so they run without a label.
	OwnImage bool
}

// Container is one that this run started.
type Container struct {
	ID string

	engine *Engine
	tty    bool
}

// HasImage returns nil if the engine has the image.
func (e *Engine) HasImage(ctx context.Context, image string) error {
	_, err := e.ImageEnv(ctx, image)
	return err
}

// ImageEnv gives the NAME=VALUE entries that an image sets.
func (e *Engine) ImageEnv(ctx context.Context, image string) ([]string, error) {
	found, err := e.api.ImageInspect(ctx, image)
	switch {
	case errdefs.IsNotFound(err):
		return nil, fmt.Errorf(
			"image %s is not on this node, and gpusoak pulls nothing: get it with docker pull", image)
	case err != nil:
		return nil, fmt.Errorf("look for image %s: %w", image, err)
	case found.Config == nil:
		return nil, nil
	}
	return found.Config.Env, nil
}

// Run creates and starts a container.
func (e *Engine) Run(ctx context.Context, spec Spec) (*Container, error) {
	imageEnv, err := e.ImageEnv(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	env := spawner.Override(imageEnv, spec.Env)
	spec.GPU = spec.GPU.forEnv(env)
	// A request that is cancelled half-way leaves a container that nobody knows of.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	created, err := e.provider.CreateContainer(ctx, testcontainers.ContainerRequest{
		Image:  spec.Image,
		Cmd:    spec.Command,
		Labels: map[string]string{ownerLabel: e.owner},
		// The modifiers can be called more than once, so they only assign.
		ConfigModifier: func(config *container.Config) {
			config.Env = spawner.Override(env, spec.GPU.env)
			config.User = spec.User
			config.Tty = spec.TTY
			config.OpenStdin = spec.TTY
			if spec.StopSignal != 0 {
				config.StopSignal = strconv.Itoa(spec.StopSignal)
			}
		},
		HostConfigModifier: spec.configureHost,
	})
	if err != nil {
		return nil, fmt.Errorf("create a container of %s: %w", spec.Image, err)
	}
	c := &Container{ID: created.GetContainerID(), engine: e, tty: spec.TTY}
	if err := created.Start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start a container of %s: %w", spec.Image, rootCause(err)), c.Remove(0))
	}
	return c, nil
}

func (s Spec) configureHost(host *container.HostConfig) {
	host.Binds = slices.Concat(s.Binds, s.GPU.binds)
	host.CapAdd = s.CapAdd
	host.Memory = s.Memory
	host.MemorySwap = s.Memory
	host.NetworkMode = container.NetworkMode(s.Network)
	host.PidMode = container.PidMode(s.PIDMode)
	host.Runtime = s.GPU.runtime
	host.DeviceRequests = s.GPU.requests
	host.Devices = s.GPU.devices
	host.LogConfig = container.LogConfig{
		Type:   "json-file",
		Config: map[string]string{"max-size": "4m", "max-file": "2"},
	}
	if s.OwnImage {
		host.SecurityOpt = []string{"label=disable"}
	}
}

// Remove stops and removes the container, with grace between SIGTERM and SIGKILL.
func (c *Container) Remove(grace time.Duration) error { return c.engine.remove(c.ID, grace) }

// CopyOutput writes the container's output until it ends.
func (c *Container) CopyOutput(ctx context.Context, to io.Writer) error {
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: true}
	output, err := c.engine.api.ContainerLogs(ctx, c.ID, options)
	if err != nil {
		return err
	}
	defer output.Close()
	if c.tty {
		_, err = io.Copy(to, output)
	} else {
		_, err = stdcopy.StdCopy(to, to, output)
	}
	return err
}

// State is what the engine says of a container.
type State struct {
	ID, Name, Image string
	PID             int // the host's; zero unless it is running
	ExitCode        int
	OOMKilled       bool
}

// ErrNoContainer says that the engine has no container of that name.
var ErrNoContainer = errors.New("there is no such container")

// Inspect looks a container up by name or ID, whoever started it.
func (e *Engine) Inspect(ctx context.Context, name string) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	found, err := e.api.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	if errdefs.IsNotFound(err) {
		err = ErrNoContainer
	}
	if err != nil {
		return State{}, fmt.Errorf("container %s: %w", name, err)
	}
	c := found.Container
	return State{
		ID:        c.ID,
		Name:      strings.TrimPrefix(c.Name, "/"),
		Image:     c.Config.Image,
		PID:       c.State.Pid,
		ExitCode:  c.State.ExitCode,
		OOMKilled: c.State.OOMKilled,
	}, nil
}

// WatchOOM calls killed for each out-of-memory kill in the named container, until
// ctx ends. It reads events, because a restart clears the container's OOMKilled.
func (e *Engine) WatchOOM(ctx context.Context, name string, killed func()) {
	filters := client.Filters{}.Add("type", "container").Add("event", "oom")
	for ctx.Err() == nil {
		events := e.api.Events(ctx, client.EventsListOptions{Filters: filters})
		for listening := true; listening; {
			select {
			case event := <-events.Messages:
				if event.Actor.ID == name || event.Actor.Attributes["name"] == name {
					killed()
				}
			case <-events.Err: // whatever ended the stream, it is opened again
				listening = false
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second): // the engine may be restarting
		}
	}
}
