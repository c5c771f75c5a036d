package workloads

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/gpusoak/gpusoak/workloads/internal/callback"
	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/driverfiles"
	"github.com/gpusoak/gpusoak/workloads/internal/owner"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// Config says which binary and which driver a pool's processes use.
//
// Not for outside use.
type Config struct {
	Executable string      // the gpusoak binary; every child runs it, in one role or another
	Sim        *sim.Config // nil means the node's own driver
	DriverRoot string      // where the node's driver is installed; empty means /
	Preload    string      // libraries, as in LD_PRELOAD, that containers of workers must be able to load
	Hold       *os.File    // kept open until all of the pool is gone, however this process ends; may be nil
	// Output gets what is printed by workers, and by other children that are given an Env. Each write
	// is whole lines, and several goroutines write at once. It may be nil.
	Output io.Writer
}

// Pool owns the processes and containers of one run. They end when it is
// closed, or soon after this process dies.
//
// Not for outside use.
type Pool struct {
	config Config

	// A pool starts, signals and talks to its processes only through these two.
	starter   sandboxStarter
	callbacks callbackListener

	scratchDir  string
	stopJanitor func() // returns once the janitor has removed scratchDir and the containers
	sim         *sim.Driver
	libraryDir  string // holds the driver's libraries; empty leaves them to the loader's own search
	// simDir has the libraries and socket of a simulated driver: the pool's own, or one that this process runs on.
	simDir string

	// Choose and Require set these, before there is any worker.
	runtime     string
	trialGPUs   []string       // UUIDs of the GPUs on which a runtime must load the workers' kernel; see TryOn
	heldLockDir *os.File       // nil unless the workers need lockDir on the host
	image       string         // of the workers' containers; empty until it is built
	gpuAccess   *docker.Access // nil until a way is found to give a container the GPU

	mu          sync.Mutex
	engine      *docker.Engine          // nil until it is first needed
	sandboxes   map[sandboxKey]*sandbox // nil once the pool is closed
	lastSandbox int                     // counts those that were opened
}

// callbackListener receives the connections that the pool's children make to
// it. Its methods are those of [callback.Listener].
type callbackListener interface {
	Expect() (ticket string, calls <-chan callback.Call, done func())
	Close()
}

var errClosed = errors.New("the run is over")

// Open makes a pool. Its workers are plain processes until [Pool.Choose] says otherwise.
//
// Not for outside use.
func Open(config Config) (*Pool, error) {
	p := newPool(config)
	p.starter = systemStarter{pool: p}
	if err := p.open(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// newPool returns a pool that still needs its starter and its callbacks.
func newPool(config Config) *Pool {
	return &Pool{config: config, runtime: processRuntime, sandboxes: map[sandboxKey]*sandbox{}}
}

func (p *Pool) open() error {
	dir, err := makeScratchDir()
	if err != nil {
		return fmt.Errorf("make a scratch directory: %w", err)
	}
	p.scratchDir = dir
	p.stopJanitor, err = startJanitor(p.config, dir)
	if err != nil {
		os.RemoveAll(dir)
		return fmt.Errorf("start the janitor: %w", err)
	}
	listener, err := callback.Listen(filepath.Join(dir, callbackSocket))
	if err != nil {
		return fmt.Errorf("listen for workers: %w", err)
	}
	p.callbacks = listener
	switch {
	case p.config.Sim != nil:
		return p.startSimulator(*p.config.Sim)
	case p.config.DriverRoot != "":
		return p.linkDriver(p.config.DriverRoot)
	}
	p.simDir = sim.DirOnLibraryPath()
	return nil
}

func (p *Pool) startSimulator(config sim.Config) error {
	config.Dir = p.scratchDir
	driver, err := sim.Start(config)
	if err != nil {
		return err
	}
	p.sim = driver
	p.libraryDir = driver.LibraryDir()
	p.simDir = p.libraryDir
	return nil
}

func (p *Pool) linkDriver(root string) error {
	installed, err := driverfiles.Under(root)
	if err != nil {
		return err
	}
	p.libraryDir = filepath.Join(p.scratchDir, "driver")
	return driverfiles.Link(installed, p.libraryDir)
}

// Environ returns this process's environment with the NAME=VALUE entries laid
// over it, and with the pool's driver first on the library path.
//
// Not for outside use.
func (p *Pool) Environ(entries []string) []string {
	env := spawner.Override(os.Environ(), entries)
	if p.libraryDir == "" {
		return env
	}
	return spawner.Override(env, []string{"LD_LIBRARY_PATH=" + p.libraryDir})
}

// Close ends everything that the pool started.
//
// Not for outside use.
func (p *Pool) Close() {
	p.closeSandboxes()
	if p.callbacks != nil {
		p.callbacks.Close()
	}
	if p.sim != nil {
		p.sim.Close()
	}
	if p.engine != nil {
		p.engine.Close()
	}
	if p.heldLockDir != nil {
		p.heldLockDir.Close()
	}
	if p.stopJanitor != nil {
		p.stopJanitor()
	}
}

// connectDocker connects to the engine at the first call. It also leaves the
// file that tells the janitor to look for containers.
func (p *Pool) connectDocker(ctx context.Context) (*docker.Engine, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine != nil {
		return p.engine, nil
	}
	engine, err := docker.Connect(ctx, owner.ID())
	if err != nil {
		return nil, err
	}
	p.engine = engine
	return engine, os.WriteFile(filepath.Join(p.scratchDir, dockerUsedFile), nil, 0o644)
}
