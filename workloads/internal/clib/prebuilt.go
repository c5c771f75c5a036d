package clib

import (
	"os"
	"path/filepath"
)

// prebuiltPath is where a release keeps the library, below the parent of its bin.
func (l Library) prebuiltPath(prefix string) string {
	return filepath.Join(prefix, "lib", "gpusoak", l.Group, l.fileName(nil))
}

// Prebuild compiles the library for the gpusoak in prefix/bin, which then needs no compiler.
func (l Library) Prebuild(prefix string) error {
	path := l.prebuiltPath(prefix)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	binary, err := l.compile()
	if err != nil {
		return err
	}
	return writeAtomically(path, binary)
}

// prebuilt returns the library that was released with the running gpusoak, or nil.
func (l Library) prebuilt() []byte {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	binary, err := os.ReadFile(l.prebuiltPath(filepath.Join(filepath.Dir(self), "..")))
	if err != nil {
		return nil
	}
	return binary
}
