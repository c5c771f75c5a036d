package workloads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/driverfiles"
	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

const (
	autoRuntime      = "auto"
	processRuntime   = "process"
	namespaceRuntime = "namespace"
	dockerRuntime    = "docker"
)

// probeBox is the container in which a runtime is tried out. No scenario can name it.
const probeBox = "\x00probe"

// Choice is the runtime that a pool took.
type Choice struct {
	Runtime string
	Detail  string  // such as how its containers get the GPU; may be empty
	Refused []error // why auto passed over better ones
}

// Choose puts workers in a runtime: process, namespace, docker, or auto for the
// first of docker, namespace and process that works. It works if a process in
// it can see a GPU. Choose must come before any worker. The containers that
// are named start now; any other starts at its first use, which can take seconds.
func (p *Pool) Choose(ctx context.Context, runtime string, containers ...string) (Choice, error) {
	candidates := []string{runtime}
	switch runtime {
	case autoRuntime, "":
		candidates = []string{dockerRuntime, namespaceRuntime, processRuntime}
	case processRuntime, namespaceRuntime, dockerRuntime:
	default:
		return Choice{}, fmt.Errorf("unknown runtime %q: use auto, process, namespace or docker", runtime)
	}
	var choice Choice
	for _, candidate := range candidates {
		var err error
		if p.runtime = candidate; candidate == dockerRuntime {
			choice.Detail, err = p.prepareDocker(ctx)
		} else {
			err = p.try(ctx)
		}
		if err == nil {
			choice.Runtime = candidate
			return choice, p.openAll(ctx, containers)
		}
		choice.Refused = append(choice.Refused, fmt.Errorf("the %s runtime does not work here: %w", candidate, err))
	}
	p.runtime = processRuntime
	return choice, errors.Join(choice.Refused...)
}

func (p *Pool) openAll(ctx context.Context, containers []string) error {
	var opening errgroup.Group
	for _, name := range containers {
		opening.Go(func() error {
			_, err := p.box(ctx, boxKey{name: name})
			return err
		})
	}
	return opening.Wait()
}

func (p *Pool) try(ctx context.Context) error {
	defer p.discard(boxKey{name: probeBox}, nil)
	_, err := p.probe(ctx, Process{Container: probeBox})
	return err
}

// prepareDocker builds the image and finds a way to the GPU, once. It leaves
// the pool's runtime as it found it.
func (p *Pool) prepareDocker(ctx context.Context) (string, error) {
	engine, err := p.docker(ctx)
	if err != nil {
		return "", err
	}
	if p.access == nil {
		if p.image == "" {
			if p.image, err = engine.BuildImage(ctx, p.config.Executable, strings.FieldsFunc(p.config.Preload, func(r rune) bool { return r == ':' })); err != nil {
				return "", err
			}
		}
		if err := p.findAccess(ctx); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("engine %s, GPU through %s", engine.Version, p.access.Name), nil
}

func (p *Pool) findAccess(ctx context.Context) error {
	ways := []docker.Access{docker.SharedDirectory(p.libraryDir)}
	if p.sim == nil {
		sight, err := p.probe(ctx, Process{OnHost: true})
		if err != nil {
			return err
		}
		if ways, err = p.engine.Accesses(ctx, driverfiles.Libraries(sight.LibraryDir), driverfiles.Devices(p.config.DriverRoot)); err != nil {
			return err
		}
	}
	defer func(runtime string) { p.runtime = runtime }(p.runtime)
	p.runtime = dockerRuntime
	var refusals []string
	for _, way := range ways {
		p.access = &way
		err := p.try(ctx)
		if err == nil {
			return nil
		}
		refusals = append(refusals, fmt.Sprintf("through %s: %v", way.Name, err))
	}
	p.access = nil
	return fmt.Errorf("no container can reach the GPU (%s)", strings.Join(refusals, "; "))
}

// GPUs lists the UUIDs of the GPUs that CUDA shows on the host, which
// CUDA_VISIBLE_DEVICES may narrow.
func (p *Pool) GPUs(ctx context.Context) ([]string, error) {
	sight, err := p.probe(ctx, Process{OnHost: true})
	return sight.GPUs, err
}

func (p *Pool) probe(ctx context.Context, where Process) (worker.Sight, error) {
	var sight worker.Sight
	where.Role = probeRole
	child, err := p.Start(ctx, where)
	if err != nil {
		return sight, err
	}
	defer context.AfterFunc(ctx, func() { child.conn.Close() })()
	_ = child.conn.SetDeadline(time.Now().Add(callTimeout)) // a closed connection fails the read below
	unread := json.NewDecoder(child).Decode(&sight)
	ended := child.Close()
	switch {
	case unread != nil && ended != nil:
		return sight, ended
	case unread != nil:
		return sight, fmt.Errorf("CUDA did not answer: %w", unread)
	case len(sight.GPUs) == 0:
		return sight, errors.New("CUDA shows no GPU")
	case child.PID == 0:
		return sight, errors.New("its processes cannot be seen from gpusoak's PID namespace")
	}
	return sight, nil
}
