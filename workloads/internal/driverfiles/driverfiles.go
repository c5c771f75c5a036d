// Package driverfiles finds the libraries and device files of an NVIDIA driver.
package driverfiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// libraryPatterns match the libraries that workers and agents load. The last
// three compile the worker's PTX.
var libraryPatterns = []string{
	"libcuda.so.1",
	"libnvidia-ml.so.1",
	"libnvidia-ptxjitcompiler.so.1",
	"libnvidia-nvvm*.so.4",
	"libnvidia-gpucomp.so.*",
}

// libraryDirs are the places below a root where the libraries are looked for, in order.
var libraryDirs = []string{
	"usr/lib64", "usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib", "lib64", "lib", ".",
}

// Under finds the directory of the driver's libraries below root.
func Under(root string) (string, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return "", err
	}
	for _, dir := range libraryDirs {
		if _, err := os.Stat(filepath.Join(root, dir, "libnvidia-ml.so.1")); err == nil {
			return filepath.Join(root, dir), nil
		}
	}
	searched := strings.Join(libraryDirs, ", ")
	return "", fmt.Errorf("no NVIDIA driver under %s: libnvidia-ml.so.1 is in none of %s", root, searched)
}

// Libraries lists the driver's libraries in dir, by the names that they are loaded under.
func Libraries(dir string) []string {
	var paths []string
	for _, pattern := range libraryPatterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// Link fills a new directory with links to the driver's libraries alone. Their
// own directory cannot go on a library path: it may hold another system's libc.
func Link(from, to string) error {
	if err := os.Mkdir(to, 0o755); err != nil {
		return err
	}
	for _, path := range Libraries(from) {
		if err := os.Symlink(path, filepath.Join(to, filepath.Base(path))); err != nil {
			return err
		}
	}
	return nil
}

// Devices lists the driver's device files, under root if it has them.
func Devices(root string) []string {
	for _, dir := range []string{filepath.Join("/", root, "dev"), "/dev"} {
		var devices []string
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "nvidia") && entry.Type()&fs.ModeCharDevice != 0 {
				devices = append(devices, filepath.Join(dir, entry.Name()))
			}
		}
		if len(devices) > 0 {
			return devices
		}
	}
	return nil
}
