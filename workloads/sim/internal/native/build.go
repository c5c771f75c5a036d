// Package native compiles the simulated driver's two shared libraries from
// embedded C. They only forward calls; the behaviour is package model's.
package native

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// SocketName is what the libraries connect to, in their own directory.
const SocketName = "driver.sock"

//go:embed src
var sources embed.FS

const header = "src/connection.h"

type library struct{ name, source string }

var libraries = [...]library{
	{"libnvidia-ml.so.1", "src/nvml.c"},
	{"libcuda.so.1", "src/cuda.c"},
}

// Check reports whether the libraries are prebuilt, are cached or can be compiled.
func Check() error {
	for _, l := range libraries {
		if _, err := l.binary(); err != nil {
			return err
		}
	}
	return nil
}

// Install copies the libraries into dir, under their versioned and unversioned
// names, readable by every user.
func Install(dir string) error {
	for _, l := range libraries {
		binary, err := l.binary()
		if err != nil {
			return err
		}
		path := filepath.Join(dir, l.name)
		if err := writeAtomically(path, binary); err != nil {
			return fmt.Errorf("install %s: %w", l.name, err)
		}
		// One inode under both names makes the loader share one copy, and so one connection.
		alias := strings.TrimSuffix(path, ".1")
		if os.Link(path, alias) == nil {
			continue
		}
		if err := os.Symlink(l.name, alias); err != nil {
			return fmt.Errorf("install %s: %w", l.name, err)
		}
	}
	return nil
}

// binary returns the compiled library: the release's, else the cached one, else a new one.
func (l library) binary() ([]byte, error) {
	if binary := l.prebuilt(); len(binary) > 0 {
		return binary, nil
	}
	cached, err := l.cachePath()
	if err != nil {
		return l.compile()
	}
	binary, err := os.ReadFile(cached)
	if err == nil && len(binary) > 0 {
		return binary, nil
	}
	binary, err = l.compile()
	if err == nil && os.MkdirAll(filepath.Dir(cached), 0o755) == nil {
		// A cache that cannot be written only costs the next start a second.
		_ = writeAtomically(cached, binary)
	}
	return binary, err
}

func (l library) cachePath() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "gpusoak", "sim", l.fileName(l.command())), nil
}

// fileName starts with a hash of the source and the command. That keeps the
// libraries of different gpusoaks apart, and a loader from taking one for NVIDIA's.
func (l library) fileName(command []string) string {
	key := sha256.New()
	fmt.Fprintln(key, runtime.GOARCH, command)
	for _, name := range []string{header, l.source} {
		text, err := sources.ReadFile(name)
		if err != nil {
			panic(err) // the names are constants, and the files are in the binary
		}
		key.Write(text)
	}
	return fmt.Sprintf("%x-%s", key.Sum(nil)[:12], l.name)
}

func (l library) command() []string {
	return append(strings.Fields(compiler()),
		"-std=gnu11", "-O1", "-fPIC", "-shared", "-o", l.name, l.source,
		"-Wl,-soname,"+l.name,
		// Unloading would lose the connection, and leak it each time NVML is reopened.
		"-Wl,-z,nodelete",
		// Only glibc before 2.34 keeps these outside libc.
		"-Wl,--as-needed", "-ldl", "-lpthread")
}

func compiler() string {
	if cc := strings.TrimSpace(os.Getenv("CC")); cc != "" {
		return cc
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return "cc"
}

func (l library) compile() ([]byte, error) {
	args := l.command()
	cc, err := exec.LookPath(args[0])
	if err == nil {
		cc, err = filepath.Abs(cc)
	}
	if err != nil {
		return nil, fmt.Errorf(
			"build the simulated driver: no C compiler (%w): install gcc or clang, or name one in CC", err)
	}
	dir, err := os.MkdirTemp("", "gpusoak-cc-")
	if err != nil {
		return nil, fmt.Errorf("build the simulated driver: %w", err)
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, sources); err != nil {
		return nil, fmt.Errorf("build the simulated driver: %w", err)
	}
	cmd := exec.Command(cc, args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the simulated driver with %s (it needs the C library's headers): %w\n%s",
			args[0], err, bytes.TrimSpace(out))
	}
	return os.ReadFile(filepath.Join(dir, l.name))
}

// writeAtomically is safe beside other builds: a reader sees a whole file or none.
func writeAtomically(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := cmp.Or(err, f.Chmod(0o755), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
