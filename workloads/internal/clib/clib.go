// Package clib compiles shared libraries from embedded C. It takes those of a
// release if there are any, and otherwise keeps what it compiled in the user's cache.
package clib

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Library is one shared library.
type Library struct {
	// Name is that of its file, and Group that of its folder in a release and in the cache.
	Name, Group string
	// Purpose completes "build ...".
	Purpose string
	Sources fs.FS
	// Arguments are for the compiler, which runs in a copy of Sources.
	Arguments []string
}

// Check reports whether the library is prebuilt, is cached or can be compiled.
func (l Library) Check() error {
	_, err := l.binary()
	return err
}

// Install copies the library into dir, readable by every user.
func (l Library) Install(dir string) error {
	binary, err := l.binary()
	if err != nil {
		return err
	}
	if err := writeAtomically(filepath.Join(dir, l.Name), binary); err != nil {
		return fmt.Errorf("install %s: %w", l.Name, err)
	}
	return nil
}

// binary returns the compiled library: the release's, else the cached one, else a new one.
func (l Library) binary() ([]byte, error) {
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

func (l Library) cachePath() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "gpusoak", l.Group, l.fileName(l.command())), nil
}

// fileName starts with a hash of the source and the command. That keeps the
// libraries of different gpusoaks apart, and a loader from taking one for NVIDIA's.
func (l Library) fileName(command []string) string {
	key := sha256.New()
	fmt.Fprintln(key, runtime.GOARCH, command)
	err := fs.WalkDir(l.Sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(l.Sources, name)
		key.Write(text)
		return err
	})
	if err != nil {
		panic(err) // the files are in the binary
	}
	return fmt.Sprintf("%x-%s", key.Sum(nil)[:12], l.Name)
}

func (l Library) command() []string {
	common := []string{"-std=gnu11", "-fPIC", "-shared", "-o", l.Name, "-Wl,-soname," + l.Name}
	return slices.Concat(strings.Fields(compiler()), common, l.Arguments)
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

func (l Library) compile() ([]byte, error) {
	args := l.command()
	cc, err := exec.LookPath(args[0])
	if err == nil {
		cc, err = filepath.Abs(cc)
	}
	if err != nil {
		return nil, fmt.Errorf("build %s: no C compiler (%w): install gcc or clang, or name one in CC", l.Purpose, err)
	}
	dir, err := os.MkdirTemp("", "gpusoak-cc-")
	if err != nil {
		return nil, fmt.Errorf("build %s: %w", l.Purpose, err)
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, l.Sources); err != nil {
		return nil, fmt.Errorf("build %s: %w", l.Purpose, err)
	}
	cmd := exec.Command(cc, args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build %s with %s (it needs the C library's headers): %w\n%s",
			l.Purpose, args[0], err, bytes.TrimSpace(out))
	}
	return os.ReadFile(filepath.Join(dir, l.Name))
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
