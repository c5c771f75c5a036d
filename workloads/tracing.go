package workloads

import (
	"context"
	"io"

	"github.com/gpusoak/gpusoak/workloads/internal/clib"
)

// Library is a shared library that is compiled from embedded C, cached and released as the simulated driver's are.
//
// Not for outside use.
type Library = clib.Library

// ScratchDir is a directory that every user can enter. It goes with the pool, however this process ends.
//
// Not for outside use.
func (p *Pool) ScratchDir() string { return p.scratchDir }

// ImageEnv gives the NAME=VALUE entries of an image that passed [Pool.Require].
//
// Not for outside use.
func (p *Pool) ImageEnv(ctx context.Context, image string) ([]string, error) {
	return p.engine.ImageEnv(ctx, image)
}

// CopyFile writes out a file of a container from [Pool.Launch].
//
// Not for outside use.
func (p *Pool) CopyFile(ctx context.Context, id, path string, to io.Writer) error {
	return p.engine.CopyFile(ctx, id, path, to)
}
