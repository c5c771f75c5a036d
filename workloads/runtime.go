package workloads

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/driverfiles"
)

const (
	autoRuntime      = "auto"
	processRuntime   = "process"
	namespaceRuntime = "namespace"
	dockerRuntime    = "docker"
)

// probeContainer is the container in which a runtime is tried out. The NUL keeps scenarios from naming it.
const probeContainer = "\x00probe"

// ErrNoGPUAccess is in the error of [Pool.Choose] when Docker answers, and no way to give a container the GPU works.
//
// Not for outside use.
var ErrNoGPUAccess = errors.New("no container can reach the GPU")

// noEngineError is an ErrNoEngine that keeps the words of its cause.
type noEngineError struct{ error }

func (e noEngineError) Unwrap() []error { return []error{e.error, ErrNoEngine} }

// Choice is the runtime that a pool chose.
//
// Not for outside use.
type Choice struct {
	Runtime string
	Detail  string  // such as how its containers get the GPU; may be empty
	Refused []error // why auto passed over better runtimes
}

// Choose sets the runtime of the pool's workers: process, namespace, docker, or
// auto for the first of docker, namespace and process that works. A runtime
// works if a process in it can see a GPU. Choose must come before any worker.
// The named containers start now; any other starts at its first use, which can
// take seconds.
//
// Not for outside use.
func (p *Pool) Choose(ctx context.Context, runtime string, containers ...string) (Choice, error) {
	var candidates []string
	switch runtime {
	case autoRuntime, "":
		candidates = []string{dockerRuntime, namespaceRuntime, processRuntime}
	case processRuntime, namespaceRuntime, dockerRuntime:
		candidates = []string{runtime}
	default:
		return Choice{}, fmt.Errorf("unknown runtime %q: use auto, process, namespace or docker", runtime)
	}
	var choice Choice
	for _, candidate := range candidates {
		p.runtime = candidate
		var err error
		if candidate == dockerRuntime {
			choice.Detail, err = p.prepareDocker(ctx)
		} else {
			err = p.tryRuntime(ctx)
		}
		if err == nil && candidate != dockerRuntime {
			err = p.provideLockDir()
		}
		if err == nil {
			choice.Runtime = candidate
			return choice, p.openContainers(ctx, containers)
		}
		choice.Refused = append(choice.Refused, fmt.Errorf("the %s runtime does not work here: %w", candidate, err))
	}
	p.runtime = processRuntime
	return choice, errors.Join(choice.Refused...)
}

func (p *Pool) openContainers(ctx context.Context, names []string) error {
	var opening errgroup.Group
	for _, name := range names {
		opening.Go(func() error {
			_, err := p.sandboxFor(ctx, sandboxKey{name: name})
			return err
		})
	}
	return opening.Wait()
}

// tryRuntime fails unless a process in the pool's runtime can see a GPU.
func (p *Pool) tryRuntime(ctx context.Context) error {
	defer p.discardContainer(probeContainer)
	_, err := p.probe(ctx, Process{Container: probeContainer})
	return err
}

// prepareDocker builds the workers' image and finds a way to give containers the
// GPU, unless it has before. It describes that way, and does not change the pool's runtime.
func (p *Pool) prepareDocker(ctx context.Context) (string, error) {
	engine, err := p.connectDocker(ctx)
	if err != nil {
		return "", noEngineError{err}
	}
	if p.image == "" {
		preloads := strings.FieldsFunc(p.config.Preload, func(r rune) bool { return r == ':' })
		p.image, err = engine.BuildImage(ctx, p.config.Executable, preloads)
		if err != nil {
			return "", err
		}
	}
	if p.gpuAccess == nil {
		if err := p.findGPUAccess(ctx); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("engine %s, GPU through %s", engine.Version, p.gpuAccess.Name), nil
}

// findGPUAccess sets gpuAccess to the first way with which a container sees a GPU.
func (p *Pool) findGPUAccess(ctx context.Context) error {
	ways, err := p.gpuAccessCandidates(ctx)
	if err != nil {
		return err
	}
	chosenRuntime := p.runtime
	defer func() { p.runtime = chosenRuntime }()
	p.runtime = dockerRuntime
	var refusals []string
	for _, way := range ways {
		p.gpuAccess = &way
		err := p.tryRuntime(ctx)
		if err == nil {
			return nil
		}
		refusals = append(refusals, fmt.Sprintf("through %s: %v", way.Name, err))
	}
	p.gpuAccess = nil
	return fmt.Errorf("%w (%s)", ErrNoGPUAccess, strings.Join(refusals, "; "))
}

func (p *Pool) gpuAccessCandidates(ctx context.Context) ([]docker.Access, error) {
	if p.simDir != "" {
		return []docker.Access{docker.SharedDirectory(p.simDir)}, nil
	}
	onHost, err := p.probe(ctx, Process{OnHost: true})
	if err != nil {
		return nil, err
	}
	libraries := driverfiles.Libraries(onHost.LibraryDir)
	devices := driverfiles.Devices(p.config.DriverRoot)
	return p.engine.Accesses(ctx, libraries, devices)
}
