package workloads

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/owner"
)

const (
	scratchPrefix  = "gpusoak-scratch-"
	ownerFile      = "owner"
	dockerUsedFile = "docker"
	// longestTempDir leaves room for socket names in the 108 bytes that a socket's path may have.
	longestTempDir = 50
	// stopGrace is how long a container has between SIGTERM and SIGKILL.
	stopGrace = 20 * time.Second
)

func makeScratch() (string, error) {
	parent := os.TempDir()
	// A colon would split a library path or a Docker mount.
	if len(parent) > longestTempDir || !filepath.IsAbs(parent) || strings.Contains(parent, ":") {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return "", err
	}
	// Agents that run as another user load the simulated driver from here.
	return dir, errors.Join(os.Chmod(dir, 0o755), os.WriteFile(filepath.Join(dir, ownerFile), []byte(owner.Mark()), 0o644))
}

// startJanitor starts the process that cleans up when its pipe closes, which
// it does however this process ends. The function returned waits for that.
func startJanitor(config Config, dir string) (func(), error) {
	cmd := exec.Command(config.Executable, janitorRole, dir)
	cmd.ExtraFiles = []*os.File{config.Hold}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	leash, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() {
		leash.Close()
		_ = cmd.Wait() // what it could not remove is left for Clean
	}, cmd.Start()
}

func janitor(dir string) error {
	// A CI job that is cancelled signals every process; this one has work left then.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	mark, err := os.ReadFile(filepath.Join(dir, ownerFile))
	if err != nil || !strings.HasPrefix(filepath.Base(dir), scratchPrefix) {
		return errors.New("this command is for gpusoak's own use")
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // any end of the pipe means the same
	if _, used := os.Stat(filepath.Join(dir, dockerUsedFile)); used == nil {
		ours := func(candidate string) bool { return candidate == string(mark) }
		_, err = sweepDocker(context.Background(), ours)
		// The engine finishes a request whose sender has died, so after a kill
		// a container or an image can still appear.
		for range 3 {
			if !owner.Dead(string(mark)) {
				break
			}
			time.Sleep(2 * time.Second)
			_, err = sweepDocker(context.Background(), ours)
		}
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func sweepDocker(ctx context.Context, chosen func(owner string) bool) ([]string, error) {
	engine, err := docker.Connect(ctx, "")
	if err != nil {
		return nil, errors.Join(ErrNoEngine, err)
	}
	defer engine.Close()
	return engine.Sweep(ctx, chosen, stopGrace)
}

// ErrNoEngine says that Clean could not look for containers.
var ErrNoEngine = errors.New("containers were not looked for")

// Clean removes what this user's dead runs left on this machine, and names it.
func Clean(ctx context.Context) ([]string, error) {
	removed, err := sweepDocker(ctx, owner.Dead)
	for _, parent := range slices.Compact([]string{os.TempDir(), "/tmp"}) {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			dir := filepath.Join(parent, entry.Name())
			if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
				continue
			}
			if mark, _ := os.ReadFile(filepath.Join(dir, ownerFile)); owner.Dead(string(mark)) && os.RemoveAll(dir) == nil {
				removed = append(removed, "directory "+dir)
			}
		}
	}
	return removed, err
}
