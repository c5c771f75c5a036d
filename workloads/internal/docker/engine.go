// Package docker runs labelled containers through testcontainers-go. It pulls
// nothing: images are the user's own, or built from the running binary.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

// ownerLabel is on every container and image that gpusoak makes. Its value is an owner.ID.
const ownerLabel = "dev.gpusoak.owner"

const (
	pingTimeout = 5 * time.Second
	// removeTimeout is for clean-up, which must go on when the run is cancelled.
	removeTimeout = 25 * time.Second
)

// Engine is a connection to a Docker engine.
type Engine struct {
	Version string

	owner    string
	api      *client.Client
	provider *testcontainers.DockerProvider
}

// Connect reaches the engine at DOCKER_HOST or, without that, at a usual
// socket. What it makes is labelled with owner.
func Connect(ctx context.Context, owner string) (*Engine, error) {
	host := findHost()
	if !strings.HasPrefix(host, "unix://") {
		return nil, fmt.Errorf("DOCKER_HOST is %s, but the engine must be on this machine, at a unix:// socket", host)
	}
	api, err := client.New(client.WithHost(host))
	if err != nil {
		return nil, fmt.Errorf("no Docker engine at %s: %w", host, err)
	}
	// Check first, since testcontainers would skip a dead DOCKER_HOST and use another engine.
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	version, err := api.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		api.Close()
		return nil, fmt.Errorf("no Docker engine answers at %s: %w", host, rootCause(err))
	}
	// testcontainers takes these two settings only from the environment. Its reaper,
	// Ryuk, is off because it would have to be pulled; the janitor does that job.
	os.Setenv("DOCKER_HOST", host)
	os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
	tclog.SetDefault(log.New(io.Discard, "", 0))
	// Each Spec names its network. This option keeps testcontainers from making a
	// default one, which fails on an engine without a bridge.
	provider, err := testcontainers.NewDockerProvider(testcontainers.WithDefaultBridgeNetwork("none"))
	if err != nil {
		api.Close()
		return nil, fmt.Errorf("use the Docker engine at %s: %w", host, err)
	}
	// Replace the provider's client, since a testcontainers properties file can point it at another engine.
	provider.Close()
	provider.SetClient(api)
	return &Engine{Version: version.Version, owner: owner, api: api, provider: provider}, nil
}

// findHost returns DOCKER_HOST, or else the usual socket, or a rootless engine's if only that exists.
func findHost() string {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		return host
	}
	const usual = "/var/run/docker.sock"
	rootless := filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "docker.sock")
	if _, err := os.Stat(usual); err != nil && filepath.IsAbs(rootless) {
		if _, err := os.Stat(rootless); err == nil {
			return "unix://" + rootless
		}
	}
	return "unix://" + usual
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Close drops the connection.
func (e *Engine) Close() { e.api.Close() }

// Sweep removes the containers and images whose owner matches, and lists
// them. Each container has grace between SIGTERM and SIGKILL.
func (e *Engine) Sweep(ctx context.Context, matches func(owner string) bool, grace time.Duration) ([]string, error) {
	labelled := client.Filters{}.Add("label", ownerLabel)
	containers, err := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: labelled})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	var removed []string
	results := make(chan error)
	for _, c := range containers.Items {
		if matches(c.Labels[ownerLabel]) {
			removed = append(removed, "container "+c.ID[:12])
			go func() { results <- e.remove(c.ID, grace) }()
		}
	}
	for range removed {
		err = errors.Join(err, <-results)
	}
	images, listErr := e.api.ImageList(ctx, client.ImageListOptions{Filters: labelled})
	for _, image := range images.Items {
		if !matches(image.Labels[ownerLabel]) {
			continue
		}
		_, removeErr := e.api.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{Force: true, PruneChildren: true})
		if removeErr == nil {
			removed = append(removed, "image "+strings.TrimPrefix(image.ID, "sha256:")[:12])
		} else if !errdefs.IsNotFound(removeErr) {
			err = errors.Join(err, removeErr)
		}
	}
	return removed, errors.Join(err, listErr)
}

func (e *Engine) remove(id string, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), grace+removeTimeout)
	defer cancel()
	if seconds := int(grace.Seconds()); seconds > 0 {
		_, _ = e.api.ContainerStop(ctx, id, client.ContainerStopOptions{Timeout: &seconds}) // removal by force follows
	}
	_, err := e.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	// A conflict is a removal that is already under way.
	if err != nil && !errdefs.IsNotFound(err) && !errdefs.IsConflict(err) {
		return fmt.Errorf("remove container %.12s: %w", id, err)
	}
	return nil
}
