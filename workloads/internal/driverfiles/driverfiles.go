// Package driverfiles finds the libraries and device files of an NVIDIA driver.
package driverfiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

const nvmlLibrary = "libnvidia-ml.so.1"

// libraryDirs are the places below a root where the libraries are looked for, in order. Debian
// has them in a directory of their own, and links to them through /etc/alternatives.
var libraryDirs = []string{
	"usr/lib64", "usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu",
	"usr/lib/x86_64-linux-gnu/nvidia/current", "usr/lib/aarch64-linux-gnu/nvidia/current",
	"usr/lib", "lib64", "lib", ".",
}

// Installation is a driver's libraries below a root.
type Installation struct {
	root string
	dirs []string // below root, in the order that they are searched
}

// Under finds the driver's libraries below root. Links are followed as they would be if root were /.
func Under(root string) (Installation, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Installation{}, err
	}
	for _, dir := range libraryDirs {
		if library, err := resolve(root, filepath.Join(dir, nvmlLibrary)); err == nil {
			return Installation{root: root, dirs: append(withShared(filepath.Dir(library)), dir)}, nil
		}
	}
	// A directory of links that someone has made by hand points out of itself.
	for _, dir := range libraryDirs {
		if _, err := os.Stat(filepath.Join(root, dir, nvmlLibrary)); err == nil && !viaAlternatives(root, dir) {
			return Installation{root: "/", dirs: []string{filepath.Join(root, dir)}}, nil
		}
	}
	searched := strings.Join(libraryDirs, ", ")
	return Installation{}, fmt.Errorf("no NVIDIA driver under %s: %s is in none of %s", root, nvmlLibrary, searched)
}

// viaAlternatives reports whether NVML in a directory is a link that only its own system can follow.
func viaAlternatives(root, dir string) bool {
	target, _ := os.Readlink(filepath.Join(root, dir, nvmlLibrary)) // a file has no target
	return strings.HasPrefix(target, "/etc/alternatives/")
}

// withShared adds to one of Debian's nvidia/FLAVOUR directories the one above,
// which has the libraries that carry the driver's version in their name.
func withShared(dir string) []string {
	if parent := filepath.Dir(dir); filepath.Base(parent) == "nvidia" {
		return []string{dir, filepath.Dir(parent)}
	}
	return []string{dir}
}

// library is a file, and the name that it is loaded under.
type library struct{ name, dir, file string }

func (i Installation) libraries() []library {
	var found []library
	for _, pattern := range libraryPatterns {
		for _, dir := range i.dirs {
			// The directory may itself be a link. One that leads nowhere has no libraries.
			realDir, err := resolve(i.root, dir)
			if err != nil {
				continue
			}
			for _, name := range matching(filepath.Join(i.root, realDir), pattern) {
				file, err := resolve(i.root, filepath.Join(realDir, name))
				known := slices.ContainsFunc(found, func(l library) bool { return l.name == name })
				if err == nil && !known {
					found = append(found, library{name: name, dir: dir, file: filepath.Join(i.root, file)})
				}
			}
		}
	}
	return found
}

// matching names the entries of a directory that fit a pattern, wherever their links lead.
func matching(dir, pattern string) (names []string) {
	entries, _ := os.ReadDir(dir) // one that cannot be read has none
	for _, entry := range entries {
		if fits, _ := filepath.Match(pattern, entry.Name()); fits {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Libraries lists the libraries of the driver that is loaded from dir, by the names that they are loaded under.
func Libraries(dir string) []string {
	if dir == "" {
		return nil
	}
	var paths []string
	for _, l := range (Installation{root: "/", dirs: withShared(dir)}).libraries() {
		paths = append(paths, filepath.Join(l.dir, l.name))
	}
	return paths
}

// Link fills a new directory with links to the driver's libraries alone. Their
// own directory cannot go on a library path: it may hold another system's libc.
func Link(from Installation, to string) error {
	if err := os.Mkdir(to, 0o755); err != nil {
		return err
	}
	for _, l := range from.libraries() {
		if err := os.Symlink(l.file, filepath.Join(to, l.name)); err != nil {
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
