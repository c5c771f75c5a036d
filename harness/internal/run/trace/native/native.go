// Package native has the two shared libraries that a traced or sped-up agent loads, as embedded C.
package native

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gpusoak/gpusoak/workloads"
)

const (
	preloadName = "libgpusoak-preload.so"
	auditName   = "libgpusoak-audit.so"
)

// Companions are to be preloaded too, since a glibc before 2.34 keeps some of its functions in them. If
// the library named them itself, it would kill a program in an image that has a later glibc without them.
const Companions = "libdl.so.2:libpthread.so.0:librt.so.1"

// ErrNoTracer says that this machine cannot have the libraries.
var ErrNoTracer = errors.New("--trace and --speed are not available")

//go:embed src
var sources embed.FS

// Libraries gives the preloaded library and the audit library.
func Libraries() []workloads.Library {
	return []workloads.Library{
		library(preloadName, "src/preload.c",
			// The compiler would turn the body of a wrapper into a call of that wrapper.
			"-fno-builtin-malloc", "-fno-builtin-calloc", "-fno-builtin-free",
			// With a plain -Bsymbolic, dlsym would find our malloc even when another comes first.
			"-Wl,-Bsymbolic-functions", "-Wl,-z,now"),
		library(auditName, "src/audit.c", "-ffreestanding"),
	}
}

func library(name string, arguments ...string) workloads.Library {
	common := []string{"-O2", "-fvisibility=hidden", "-fno-stack-protector", "-nostdlib"}
	return workloads.Library{
		Name:      name,
		Group:     "trace",
		Purpose:   "the tracer",
		Sources:   sources,
		Arguments: slices.Concat(common, arguments),
	}
}

// Check reports whether the libraries are prebuilt, are cached or can be compiled.
func Check() error {
	if runtime.GOARCH != "amd64" {
		return errors.New("the tracer needs an x86-64 processor")
	}
	for _, l := range Libraries() {
		if err := l.Check(); err != nil {
			return err
		}
	}
	return nil
}

// IsOurs reports whether a path is that of one of the libraries.
func IsOurs(path string) bool {
	return filepath.Base(path) == preloadName || filepath.Base(path) == auditName
}

// Installed has the values for LD_PRELOAD and LD_AUDIT.
type Installed struct{ Preload, Audit string }

// Install copies the libraries into a directory.
func Install(dir string) (Installed, error) {
	if err := Check(); err != nil {
		return Installed{}, fmt.Errorf("%w: %w", ErrNoTracer, err)
	}
	for _, l := range Libraries() {
		if err := l.Install(dir); err != nil {
			return Installed{}, err
		}
	}
	// Only glibc's loader fills $PLATFORM in, with one of these. The loader of musl
	// then finds no file and goes on, where the library itself would kill the program.
	for _, platform := range []string{"x86_64", "haswell", "xeon_phi"} {
		if err := os.Symlink(".", filepath.Join(dir, platform)); err != nil {
			return Installed{}, err
		}
	}
	return Installed{Preload: filepath.Join(dir, "$PLATFORM", preloadName), Audit: filepath.Join(dir, auditName)}, nil
}
