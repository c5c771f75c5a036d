// Package program launches an agent or a job: on the host under a keeper, or
// in a container of its image.
package program

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// Launcher starts the programs of one run.
type Launcher struct {
	Executable string          // the gpusoak binary
	Dir        string          // the run directory
	Pool       *workloads.Pool // nil when the run needs neither a driver nor Docker
	Secrets    redact.Set
	Trace      *os.File // each keeper keeps it open while it lives
}

// End is how a program's first process ended.
type End struct {
	OK         bool   // it exited with code 0
	OOM        bool   // the kernel killed its container for lack of memory
	Terminated bool   // by SIGTERM
	OverLimit  bool   // it has outgrown its enforced limit, and is being stopped
	Lost       bool   // the Docker engine went away with it
	Text       string // follows its name in a sentence, such as "exited with code 1"
	// Exit is nil unless the process is known to have ended, and how.
	Exit *record.Exit
	// Output is the line of what it wrote that best says why.
	Output workloads.CauseQuote
}

// Running is a launched program.
type Running struct {
	PID       int    // of its first process; zero if that is gone already
	Keeper    int    // its parent, and that of its orphans; zero in a container
	Container string // the ID of its container
	Log       string // the path of its output
	Control   Control

	// Ended delivers the end of its first process, and an End with OverLimit if it
	// outgrows its limit. It is closed when no process of the program is left.
	Ended <-chan End
	// Stop ends all of its processes. The error names those that would not end.
	Stop func() error
}

// Require fails if a program cannot be launched. It is called before anything has started.
// With gpu set, an image must be able to reach the GPU.
func (l Launcher) Require(ctx context.Context, p scenarios.Program, gpu bool) error {
	if p.Image != "" {
		return l.Pool.Require(ctx, imageOf(p), gpu)
	}
	// Only the keeper can look a command up on the program's own PATH.
	_, ownPath := p.Env["PATH"]
	if ownPath || len(p.Command) == 0 {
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
		return l.launchInContainer(ctx, log, p, limit)
	}
	return l.launchOnHost(log, p, limit)
}

// Describe completes an end with the line of the program's output that names the cause, or else with its last.
func (*Running) Describe(end End) string {
	switch {
	case end.Output.Line == "":
		return end.Text
	case end.Output.Last:
		return fmt.Sprintf("%s; its last output was %q", end.Text, end.Output.Line)
	}
	return fmt.Sprintf("%s; it wrote %q", end.Text, end.Output.Line)
}

// Entries gives an environment as NAME=VALUE, in order of name.
func Entries(env map[string]string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}
