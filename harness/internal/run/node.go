package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/pods"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/result"
)

// ErrNoDriver says that the node has no NVIDIA driver that works.
var ErrNoDriver = errors.New("no working NVIDIA driver")

func nodeFacts() result.Node {
	node := result.Node{Host: pods.Node(), CPUs: runtime.NumCPU()}
	if node.Host == "" {
		node.Host, _ = os.Hostname()
	}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		node.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		node.MemoryBytes = int64(info.Totalram) * int64(info.Unit)
	}
	release, _ := os.ReadFile("/etc/os-release")
	for line := range strings.Lines(string(release)) {
		if pretty, ok := strings.CutPrefix(line, "PRETTY_NAME="); ok {
			node.OS = strings.Trim(pretty, "\"'\n")
		}
	}
	if _, version := proc.System.CgroupPath(os.Getpid()); version > 0 {
		node.Cgroup = fmt.Sprintf("v%d", version)
	}
	return node
}

// driverInstalled looks for a sign of NVIDIA's driver without loading it: its control
// device, that of WSL, or its library in a directory that the user has named.
func driverInstalled() bool {
	signs := []string{"/dev/nvidiactl", "/dev/dxg"}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		signs = append(signs, filepath.Join(dir, observer.LibraryName))
	}
	return slices.ContainsFunc(signs, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}
