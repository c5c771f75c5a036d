package native

import (
	"os"
	"path/filepath"
)

// prebuiltDir is where a release keeps the libraries, below the parent of its bin.
const prebuiltDir = "lib/gpusoak/sim"

// Prebuild compiles the libraries for the gpusoak in prefix/bin, which then needs no compiler.
func Prebuild(prefix string) error {
	dir := filepath.Join(prefix, prebuiltDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, l := range libraries {
		binary, err := l.compile()
		if err != nil {
			return err
		}
		if err := writeAtomically(filepath.Join(dir, l.fileName(nil)), binary); err != nil {
			return err
		}
	}
	return nil
}

// prebuilt returns the library that was released with the running gpusoak, or nil.
func (l library) prebuilt() []byte {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	binary, err := os.ReadFile(filepath.Join(filepath.Dir(self), "..", prebuiltDir, l.fileName(nil)))
	if err != nil {
		return nil
	}
	return binary
}
