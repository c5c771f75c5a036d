package docker

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/moby/moby/client"
)

// Signal sends a signal to a container's first process.
func (e *Engine) Signal(ctx context.Context, id string, signal int) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err := e.api.ContainerKill(ctx, id, client.ContainerKillOptions{Signal: strconv.Itoa(signal)})
	return err
}

// Resize changes the size of a container's terminal.
func (e *Engine) Resize(ctx context.Context, id string, columns, rows int) error {
	_, err := e.api.ContainerResize(ctx, id, client.ContainerResizeOptions{Width: uint(columns), Height: uint(rows)})
	return err
}

// Type writes to a container's terminal.
func (e *Engine) Type(ctx context.Context, id, keys string) error {
	attached, err := e.api.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: true})
	if err != nil {
		return err
	}
	defer attached.Close()
	_, err = io.WriteString(attached.Conn, keys)
	return err
}

// CopyFile writes out a regular file of a container.
func (e *Engine) CopyFile(ctx context.Context, id, path string, to io.Writer) error {
	copied, err := e.api.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: path})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	if !copied.Stat.Mode.IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	archive := tar.NewReader(copied.Content)
	if _, err := archive.Next(); err != nil {
		return err
	}
	_, err = io.Copy(to, archive)
	return err
}
