// Package workloads puts load on GPUs: workers of known size and duty, churn,
// and the runtimes that they run in. Package harness is its intended user.
package workloads

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/driverfiles"
	"github.com/gpusoak/gpusoak/workloads/internal/hub"
	"github.com/gpusoak/gpusoak/workloads/internal/owner"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// Config says which driver a pool's processes use.
type Config struct {
	Executable string      // the gpusoak binary, which every child is
	Sim        *sim.Config // nil is the node's own driver
	DriverRoot string      // where that is installed, if not at /
	Preload    string      // a library that some processes will be started with
	Hold       *os.File    // kept open until all of the pool is gone, however this process ends; may be nil
}

// Pool owns the processes and containers of one run. They end when it is
// closed, or soon after this process dies.
type Pool struct {
	config     Config
	dir        string
	dismiss    func() // ends the janitor, which removes dir and the containers
	hub        *hub.Hub
	sim        *sim.Driver
	libraryDir string // for the driver; empty is the loader's own search
	runtime    string
	image      string
	access     *docker.Access

	mu     sync.Mutex
	engine *docker.Engine
	boxes  map[boxKey]*box
}

// Open makes a pool whose workers are plain processes, until Choose says otherwise.
func Open(config Config) (*Pool, error) {
	p := &Pool{config: config, runtime: processRuntime, boxes: map[boxKey]*box{}}
	if err := p.open(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Pool) open() (err error) {
	if p.dir, err = makeScratch(); err != nil {
		return fmt.Errorf("make a scratch directory: %w", err)
	}
	if p.dismiss, err = startJanitor(p.config, p.dir); err != nil {
		os.RemoveAll(p.dir)
		return fmt.Errorf("start the janitor: %w", err)
	}
	if p.hub, err = hub.Listen(filepath.Join(p.dir, "hub")); err != nil {
		return fmt.Errorf("listen for workers: %w", err)
	}
	switch {
	case p.config.Sim != nil:
		config := *p.config.Sim
		config.Dir = p.dir
		if p.sim, err = sim.Start(config); err != nil {
			return err
		}
		p.libraryDir = p.sim.LibraryDir()
	case p.config.DriverRoot != "":
		found, err := driverfiles.Under(p.config.DriverRoot)
		if err != nil {
			return err
		}
		p.libraryDir = filepath.Join(p.dir, "driver")
		return driverfiles.Link(found, p.libraryDir)
	}
	return nil
}

// Environ is this process's environment with NAME=VALUE entries laid over it,
// and with the pool's driver first on the library path.
func (p *Pool) Environ(entries []string) []string {
	env := spawner.Override(os.Environ(), entries)
	if p.libraryDir == "" {
		return env
	}
	return spawner.Override(env, []string{"LD_LIBRARY_PATH=" + p.libraryDir})
}

// Close ends everything that the pool started.
func (p *Pool) Close() {
	p.mu.Lock()
	boxes := p.boxes
	p.boxes = nil
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, b := range boxes {
		closing.Go(b.close)
	}
	closing.Wait()
	if p.hub != nil {
		p.hub.Close()
	}
	if p.sim != nil {
		p.sim.Close()
	}
	if p.engine != nil {
		p.engine.Close()
	}
	if p.dismiss != nil {
		p.dismiss()
	}
}

var errClosed = errors.New("the run is over")

// docker connects at first use, and leaves word for the janitor.
func (p *Pool) docker(ctx context.Context) (*docker.Engine, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine != nil {
		return p.engine, nil
	}
	engine, err := docker.Connect(ctx, owner.Mark())
	if err != nil {
		return nil, err
	}
	p.engine = engine
	return engine, os.WriteFile(filepath.Join(p.dir, dockerUsedFile), nil, 0o644)
}
