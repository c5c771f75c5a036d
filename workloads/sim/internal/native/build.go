// Package native has the simulated driver's two shared libraries, as embedded
// C. They only forward calls; the behaviour is package model's.
package native

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/internal/clib"
)

// NVMLName is the file name of the first library.
const NVMLName = "libnvidia-ml.so.1"

// SocketName is what the libraries connect to, in their own directory.
const SocketName = "driver.sock"

//go:embed src
var sources embed.FS

// Libraries gives NVML and CUDA.
func Libraries() []clib.Library {
	return []clib.Library{library(NVMLName, "src/nvml.c"), library("libcuda.so.1", "src/cuda.c")}
}

func library(name, source string) clib.Library {
	arguments := []string{
		"-O1", source,
		// Unloading would lose the connection, and leak it each time NVML is reopened.
		"-Wl,-z,nodelete",
		// As in NVIDIA's libraries, a preloaded library does not come between two of their own functions.
		"-Wl,-Bsymbolic-functions",
		// Only glibc before 2.34 keeps these outside libc.
		"-Wl,--as-needed", "-ldl", "-lpthread",
	}
	const purpose = "the simulated driver"
	return clib.Library{Name: name, Group: "sim", Purpose: purpose, Sources: sources, Arguments: arguments}
}

// Check reports whether the libraries are prebuilt, are cached or can be compiled.
func Check() error {
	for _, l := range Libraries() {
		if err := l.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Install copies the libraries into dir, under their versioned and unversioned
// names, readable by every user.
func Install(dir string) error {
	for _, l := range Libraries() {
		if err := l.Install(dir); err != nil {
			return err
		}
		// One inode under both names makes the loader share one copy, and so one connection.
		path := filepath.Join(dir, l.Name)
		alias := strings.TrimSuffix(path, ".1")
		if os.Link(path, alias) == nil {
			continue
		}
		if err := os.Symlink(l.Name, alias); err != nil {
			return fmt.Errorf("install %s: %w", l.Name, err)
		}
	}
	return nil
}
