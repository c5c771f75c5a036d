// Package program launches an agent or a job: on the host under a keeper, or
// in a container of its image.
package program

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// Launcher has what all programs of a run share.
type Launcher struct {
	Executable string
	Dir        string          // the run directory
	Pool       *workloads.Pool // nil when the run needs neither a driver nor Docker
	Secrets    redact.Set
	Trace      *os.File // for each keeper to hold while it lives
}

// End is how a program's first process ended.
type End struct {
	OK         bool
	OOM        bool
	Terminated bool   // by SIGTERM
	OverLimit  bool   // it has outgrown its enforced limit, and is being stopped
	Lost       bool   // the Docker engine went away with it
	Text       string // a predicate, such as "exited with code 1"
}

// Running is a launched program.
type Running struct {
	PID       int    // of its first process; zero if that is gone already
	Keeper    int    // its parent, and that of its orphans; zero in a container
	Container string // the ID of its container
	Log       string

	// Ended gives the end of its first process and, should it come to that, its
	// outgrowing the limit. It is closed when no process of the program is left.
	Ended <-chan End
	// Stop ends all of it, and says what would not end.
	Stop func() error
}

// Require says whether a program can be launched, before anything has started.
// With gpu set, an image must be able to reach the GPU.
func (l Launcher) Require(ctx context.Context, p scenarios.Program, gpu bool) error {
	if p.Image != "" {
		return l.Pool.Require(ctx, image(p), gpu)
	}
	if _, ownPath := p.Env["PATH"]; ownPath || len(p.Command) == 0 {
		return nil
	}
	_, err := exec.LookPath(p.Command[0])
	return err
}

// Launch starts a program. Its output goes to a log that is named after name.
// With a limit above zero, it is stopped once its memory exceeds that many bytes.
func (l Launcher) Launch(ctx context.Context, name string, p scenarios.Program, limit int64) (*Running, error) {
	log := filepath.Join(l.Dir, record.LogDir, FileName(name)+".log")
	if p.Image != "" {
		return l.launchImage(ctx, log, p, limit)
	}
	env := append(os.Environ(), Entries(p.Env)...)
	if l.Pool != nil {
		env = l.Pool.Environ(Entries(p.Env))
	}
	kept, err := keeper.Start(l.Executable, l.Trace, keeper.Program{Command: p.Command, Env: env, TTY: p.TTY, User: p.User, Log: log, Secrets: l.Secrets, Limit: limit})
	if err != nil {
		return nil, err
	}
	ended := make(chan End, cap(kept.Exited))
	go func() {
		defer close(ended)
		known := false
		for exit := range kept.Exited {
			known = true
			ended <- endOf(exit, limit)
		}
		if !known {
			ended <- End{Text: "lost its keeper"}
		}
	}()
	return &Running{PID: kept.PID, Keeper: kept.Keeper, Log: log, Ended: ended, Stop: func() error {
		if stuck := kept.Stop(); len(stuck) > 0 {
			return fmt.Errorf("PIDs %v: %w", stuck, workloads.ErrUnkillable)
		}
		return nil
	}}, nil
}

func endOf(exit keeper.Exit, limit int64) End {
	const shellsSIGTERM = 128 + 15
	if exit.Bytes > 0 {
		return End{OverLimit: true, Text: fmt.Sprintf("had grown to %s, over its limit of %s, and gpusoak stopped it", words.Bytes(exit.Bytes), words.Bytes(limit))}
	}
	return End{OK: exit.OK(), Terminated: exit.Signal == "SIGTERM" || exit.Code == shellsSIGTERM, Text: exit.String()}
}

func (l Launcher) launchImage(ctx context.Context, log string, p scenarios.Program, limit int64) (*Running, error) {
	output, err := agentlog.Create(log, l.Secrets)
	if err != nil {
		return nil, err
	}
	spec := image(p)
	spec.Output, spec.Memory = output, limit
	id, silent, stop, err := l.Pool.Launch(ctx, spec)
	if err != nil {
		output.Close()
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	state, _ := l.Pool.Inspect(ctx, id) // if this fails, so does the one below
	ended := make(chan End, 1)
	go func() {
		defer close(ended)
		<-silent
		output.Close()
		ended <- l.awaitContainer(ctx, id)
	}()
	return &Running{PID: state.PID, Container: id, Log: log, Ended: ended, Stop: stop}, nil
}

// WithEngine describes the end of a container that is no fault of its program.
const WithEngine = "ended as the Docker engine went down"

// awaitContainer polls, as the output can end before the container does: an
// engine with live-restore keeps its containers through a restart.
func (l Launcher) awaitContainer(ctx context.Context, id string) End {
	for engineDown := false; ; time.Sleep(200 * time.Millisecond) {
		switch state, err := l.Pool.Inspect(ctx, id); {
		case errors.Is(err, workloads.ErrNoContainer):
			return End{Text: "went away with its container"}
		case err != nil || state.PID != 0:
			engineDown = err != nil
		case !state.OOMKilled && (engineDown || l.Pool.EngineStopping(ctx)):
			return End{Lost: true, Text: WithEngine}
		default:
			end := endOf(keeper.Exit{Code: state.ExitCode}, 0)
			end.OOM = state.OOMKilled
			return end
		}
	}
}

// Describe completes an end with the program's last line of output.
func (r *Running) Describe(end End) string {
	if line := agentlog.LastLine(r.Log); line != "" {
		return fmt.Sprintf("%s; its last output was %q", end.Text, line)
	}
	return end.Text
}

func image(p scenarios.Program) workloads.Image {
	return workloads.Image{
		Ref: p.Image, Command: p.Command, Env: Entries(p.Env), User: p.User, TTY: p.TTY,
		Mounts: p.Mounts, CapAdd: p.CapAdd, Network: p.Network, PIDNamespace: p.PIDNamespace,
	}
}

// Entries gives an environment as NAME=VALUE, in order of name.
func Entries(env map[string]string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// FileName makes a name safe as part of a path. Names that had to be changed
// get a checksum, so that two never share a file.
func FileName(name string) string {
	const longest = 60
	safe := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' || r == '.') {
			return r
		}
		return '_'
	}, name)
	if safe = strings.TrimLeft(safe[:min(len(safe), longest)], ".-"); safe == name {
		return name
	}
	return fmt.Sprintf("%s_%08x", safe, crc32.ChecksumIEEE([]byte(name)))
}
