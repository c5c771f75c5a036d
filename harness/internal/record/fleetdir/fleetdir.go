// Package fleetdir is the fleet directory: a manifest of the nodes that were to
// be tested, and a run directory for each that has one. It judges nothing.
package fleetdir

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// version is the format of the manifests that this package writes.
const version = 1

const (
	manifestFile = "fleet.json"
	nodesDir     = "nodes"
)

// Node is a line of the manifest.
type Node struct {
	Name   string `json:"name"`
	HasRun bool   `json:"has_run"`
	Reason string `json:"reason,omitempty"`
	GPUs   int    `json:"gpus,omitempty"`
}

type manifest struct {
	Version int    `json:"version"`
	Nodes   []Node `json:"nodes"`
}

// hostName matches every name that Kubernetes or DNS allows.
var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

// RunPath is where a node's run is, relative to the fleet directory. It comes
// from the name alone, so that no manifest can lead outside.
func RunPath(name string) string {
	if !hostName.MatchString(name) {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("_%x", sum[:8])
	}
	return filepath.Join(nodesDir, name)
}

// Is reports whether dir has a manifest.
func Is(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil
}

// Write makes dir if need be, and replaces its manifest.
func Write(dir string, nodes []Node) error {
	if err := Vet(nodes); err != nil {
		return err
	}
	data, err := json.MarshalIndent(manifest{version, nodes}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, nodesDir), 0o755); err != nil {
		return err
	}
	return record.WriteFile(filepath.Join(dir, manifestFile), append(data, '\n'))
}

// Read lists the nodes of a fleet directory.
func Read(dir string) ([]Node, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s is not a fleet directory: %s: %w", dir, manifestFile, fs.ErrNotExist)
	}
	if err != nil {
		return nil, fmt.Errorf("open the fleet: %w", err)
	}
	// The version is looked at first: a newer manifest may not fit these types.
	var m manifest
	err = json.Unmarshal(data, &m)
	switch {
	case m.Version > version:
		return nil, fmt.Errorf("fleet %s has format version %d and this gpusoak reads up to %d: use a newer gpusoak",
			dir, m.Version, version)
	case err != nil:
	case m.Version < 1:
		err = errors.New("it lacks a version")
	default:
		err = Vet(m.Nodes)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): judge the runs that are left with gpusoak fleet %s",
			path, err, filepath.Join(dir, nodesDir, "*"))
	}
	return m.Nodes, nil
}

// Vet refuses a list that is empty, or whose nodes cannot be told apart.
func Vet(nodes []Node) error {
	if len(nodes) == 0 {
		return errors.New("there are no nodes")
	}
	seen := map[string]bool{}
	for _, n := range nodes {
		switch {
		case n.Name == "":
			return errors.New("a node has no name")
		case seen[n.Name]:
			return fmt.Errorf("node %q is listed twice", n.Name)
		case n.GPUs < 0:
			return fmt.Errorf("node %q has %d GPUs", n.Name, n.GPUs)
		}
		seen[n.Name] = true
	}
	return nil
}

// Adopt copies a run directory to its place, unless it is there. The copy
// appears whole or not at all, and never replaces another.
func Adopt(from, to string) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	if there, err := os.Stat(to); err == nil {
		if os.SameFile(source, there) {
			return nil
		}
		return fmt.Errorf("copy %s to %s: %w", from, to, fs.ErrExist)
	}
	partial, err := os.MkdirTemp(filepath.Dir(to), ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	// Inside the temporary directory, the copy gets the usual permissions.
	whole := filepath.Join(partial, "run")
	if err := os.CopyFS(whole, os.DirFS(from)); err != nil {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return os.Rename(whole, to)
}
