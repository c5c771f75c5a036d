package workloads

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/owner"
)

// The engine finishes a request whose sender has died, so a container or an
// image can still appear after gpusoak was killed. These sweeps catch it.
const (
	lateSweeps        = 3
	lateSweepInterval = 2 * time.Second
)

// startJanitor starts the process that removes a pool's scratch directory,
// containers and image. It does so when its standard input closes, which happens
// however this process ends. Stop closes it, and waits for the janitor.
func startJanitor(config Config, scratchDir string) (stop func(), err error) {
	cmd := exec.Command(config.Executable, janitorRole, scratchDir)
	cmd.ExtraFiles = []*os.File{config.Hold}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stop = func() {
		stdin.Close()
		_ = cmd.Wait() // what it could not remove is left for Clean
	}
	return stop, cmd.Start()
}

// runJanitor is the janitor's main function.
func runJanitor(scratchDir string) error {
	// A CI job that is cancelled signals every process, just when the janitor is needed.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ownerID, ok := scratchOwner(scratchDir)
	if !ok {
		return errors.New("this command is for gpusoak's own use")
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // EOF and an error both mean that the pool is gone
	var sweepErr error
	if _, err := os.Stat(filepath.Join(scratchDir, dockerUsedFile)); err == nil {
		sweepErr = sweepAfter(ownerID)
	}
	removeLockDir()
	return errors.Join(sweepErr, os.RemoveAll(scratchDir))
}

// sweepAfter removes the containers and images of one owner.
func sweepAfter(ownerID string) error {
	sameOwner := func(id string) bool { return id == ownerID }
	_, err := sweepDocker(context.Background(), sameOwner)
	for range lateSweeps {
		if !owner.Dead(ownerID) {
			break
		}
		time.Sleep(lateSweepInterval)
		_, err = sweepDocker(context.Background(), sameOwner)
	}
	return err
}
