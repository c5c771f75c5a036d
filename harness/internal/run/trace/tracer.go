// Package trace records where launched agents allocate, counts their NVML calls, and runs their
// clocks fast. Each agent loads the libraries of package native, and is read from outside.
//
// Native code is counted by a preloaded ledger, and named from ELF, DWARF and separate debug files.
// Python is counted by tracemalloc, after a collection of its garbage. Go is counted by its heap
// profile, and named from its own table of functions, which stripping keeps. An LD_AUDIT library
// counts the NVML calls. Forked and executed children are followed.
package trace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/native"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Pool is described at workloads.Pool.
type Pool interface {
	ScratchDir() string
	ImageEnv(ctx context.Context, image string) ([]string, error)
	CopyFile(ctx context.Context, container, path string, to io.Writer) error
}

// Config is what a tracer needs of its run.
type Config struct {
	// Dir is the run directory, which profiles are kept in.
	Dir     string
	Pool    Pool
	Secrets redact.Set
	Notice  func(string)
	// Planned is the length of the run, or zero if that is not known.
	Planned time.Duration
}

// Tree is an agent's live processes.
type Tree struct {
	// Agent is its index in the record.
	Agent     int
	Processes []proc.Stat
	// Container is empty on the host.
	Container string
}

// Tracer follows the agents of one run that are traced or sped up. A nil one does nothing.
type Tracer struct {
	config   Config
	sessions []*session
	sites    *siteTable
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	warmedUp sync.Once
}

// Applies reports whether an agent needs a tracer.
func Applies(a scenarios.Agent) bool { return a.Trace || a.Speed > 1 }

// Prepare changes the environment and the mounts of those agents, so that they load the libraries.
func Prepare(ctx context.Context, config Config, agents []scenarios.Agent) (*Tracer, error) {
	t := &Tracer{config: config}
	if err := makeDir(t.Dir(), 0o755); err != nil {
		return nil, err
	}
	installed, err := native.Install(t.Dir())
	if err != nil {
		return nil, err
	}
	for entry := range agents {
		agent := &agents[entry]
		if !Applies(*agent) {
			continue
		}
		s, err := t.newSession(entry, *agent)
		if err == nil {
			err = s.inject(ctx, agent, installed)
		}
		if err != nil {
			return nil, fmt.Errorf("prepare to trace %s: %w", agent.Name, err)
		}
		t.sessions = append(t.sessions, s)
	}
	return t, nil
}

// makeDir gives a directory its mode, whatever the umask.
func makeDir(path string, mode os.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// Dir holds the tracer's own files, which are no agent's. It is empty for a nil tracer.
func (t *Tracer) Dir() string {
	if t == nil {
		return ""
	}
	return filepath.Join(t.config.Pool.ScratchDir(), "trace")
}

// Start begins to read the agents, which treeOf knows by their place in the scenario. Stop must follow.
func (t *Tracer) Start(write func(record.Row), treeOf func(entry int) Tree) {
	if t == nil {
		return
	}
	var ctx context.Context
	ctx, t.stop = context.WithCancel(context.Background())
	t.sites = &siteTable{write: write, secrets: t.config.Secrets, ids: map[uint64]int{}, masked: map[string]string{}}
	for _, s := range t.sessions {
		s.write = write
		s.findTree = func() Tree { return treeOf(s.entry) }
		t.tasks.Go(func() { s.run(ctx) })
	}
}

// EndWarmUp says that what follows is judged. Only the first call counts.
func (t *Tracer) EndWarmUp() {
	if t == nil {
		return
	}
	t.warmedUp.Do(func() {
		for _, s := range t.sessions {
			close(s.warmUpEnded)
		}
	})
}

// ReadAtRest asks for a reading of each agent, at a point of a repeat at which it can be compared with others.
func (t *Tracer) ReadAtRest() {
	if t == nil {
		return
	}
	for _, s := range t.sessions {
		select {
		case s.restDue <- struct{}{}:
		default:
		}
	}
}

// Stop takes a last reading and writes the profiles. It comes before the agents are stopped.
func (t *Tracer) Stop() {
	if t == nil || t.stop == nil {
		return
	}
	t.stop()
	t.tasks.Wait()
}
