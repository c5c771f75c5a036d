package workloads

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpusoak/gpusoak/workloads/internal/docker"
	"github.com/gpusoak/gpusoak/workloads/internal/owner"
)

// ErrNoEngine is in the error of [Clean] when no Docker engine answered. Clean
// has then removed directories, but has not looked for containers or images.
// It is in that of [Pool.Choose] too, when the docker runtime has no engine.
var ErrNoEngine = errors.New("containers were not looked for")

// Clean removes the containers, images and scratch directories that this user's
// dead runs left on this machine, and lists them. It leaves live runs alone.
func Clean(ctx context.Context) ([]string, error) {
	removed, err := sweepDocker(ctx, owner.Dead)
	for _, parent := range slices.Compact([]string{os.TempDir(), "/tmp"}) {
		removed = append(removed, sweepScratchDirs(parent)...)
	}
	if removeLockDir() {
		removed = append(removed, "directory "+lockDir)
	}
	return removed, err
}

// sweepScratchDirs removes the scratch directories in parent whose owner is dead, and lists them.
func sweepScratchDirs(parent string) []string {
	var removed []string
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		ownerID, ok := scratchOwner(dir)
		if !ok || !owner.Dead(ownerID) {
			continue
		}
		if os.RemoveAll(dir) == nil {
			removed = append(removed, "directory "+dir)
		}
	}
	return removed
}

// sweepDocker removes the containers and images whose owner matches, and lists them.
func sweepDocker(ctx context.Context, matches func(ownerID string) bool) ([]string, error) {
	engine, err := docker.Connect(ctx, "")
	if err != nil {
		return nil, errors.Join(ErrNoEngine, err)
	}
	defer engine.Close()
	return engine.Sweep(ctx, matches, stopGrace)
}
