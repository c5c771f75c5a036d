package workloads

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/internal/owner"
)

// scratchPrefix starts the name of each pool's scratch directory.
const scratchPrefix = "gpusoak-scratch-"

// The files in a scratch directory.
const (
	callbackSocket   = "hub"
	ownerFile        = "owner"  // holds the owner.ID of the process that made the directory
	dockerUsedFile   = "docker" // exists once the pool has connected to Docker
	sandboxDirPrefix = "sandbox-"
)

// longestTempDir leaves room for socket names in the 108 bytes that a socket's path may have.
const longestTempDir = 50

func makeScratchDir() (string, error) {
	parent := os.TempDir()
	// A colon would split a library path or a Docker mount.
	usable := len(parent) <= longestTempDir && filepath.IsAbs(parent) && !strings.Contains(parent, ":")
	if !usable {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return "", err
	}
	// Agents that run as another user load the simulated driver from here.
	chmodErr := os.Chmod(dir, 0o755)
	writeErr := os.WriteFile(filepath.Join(dir, ownerFile), []byte(owner.ID()), 0o644)
	return dir, errors.Join(chmodErr, writeErr)
}

// scratchOwner returns the owner of a scratch directory, or false if dir is not one.
func scratchOwner(dir string) (string, bool) {
	if !strings.HasPrefix(filepath.Base(dir), scratchPrefix) {
		return "", false
	}
	id, err := os.ReadFile(filepath.Join(dir, ownerFile))
	return string(id), err == nil
}
