// Package sim is a simulated NVIDIA driver, and a small monitor with planted
// leaks to run on it. The driver is a real libnvidia-ml.so.1 and libcuda.so.1
// that follow real processes, so programs run on it unchanged. It computes
// nothing: a kernel only takes time. See docs/simulator.md.
//
// Other programs may use [Start], [Config], [Driver], [Versions] and [Faults],
// to test their own GPU code on a machine without a GPU. The rest is exported
// only for gpusoak's own commands, and is not for outside use.
package sim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/native"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/server"
)

// DeviceName is the name of every simulated GPU.
//
// Not for outside use.
const DeviceName = model.Name

// Config describes a simulated driver.
type Config struct {
	// Version is one of Versions; empty is 580.178.04.
	Version string
	// Faults are any of Faults.
	Faults []string
	// GPUs is how many devices there are, up to 16; zero is 1.
	GPUs int
	// Dir is an existing directory for the libraries and their socket. Start makes
	// it searchable by every user. The caller mounts it into containers, and
	// removes it after Close.
	Dir string
	// Unmodelled, if not nil, is told when a process first calls an NVML function that the
	// simulator does not model, and that so says NOT_SUPPORTED where a real driver may not.
	// The process waits meanwhile. Several goroutines may call it at once.
	Unmodelled func(pid int, function string)
}

// Validate reports an unknown version or fault, or an impossible number of GPUs,
// with the legal values. It does not look at Dir.
func (c Config) Validate() error {
	_, err := c.node()
	return err
}

func (c Config) node() (*model.Node, error) {
	config := model.Config{Version: c.Version, Faults: c.Faults, GPUs: c.GPUs, MPSServerPID: uint32(os.Getpid())}
	return model.New(config, time.Now())
}

// Driver is a running simulated driver. Its model lives in the process that
// called Start, whose PID namespace is the host's.
type Driver struct {
	libraryDir string
	server     *server.Server
}

// Start starts a driver. The first start on a machine needs a C compiler, unless
// the binary is from a release archive or the image.
func Start(c Config) (*Driver, error) {
	node, err := c.node()
	if err != nil {
		return nil, err
	}
	dir, err := makeLibraryDir(c.Dir)
	if err != nil {
		return nil, fmt.Errorf("start the simulated driver: %w", err)
	}
	if err := native.Install(dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	running, err := server.Listen(filepath.Join(dir, native.SocketName), node, c.Unmodelled)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Driver{libraryDir: dir, server: running}, nil
}

// makeLibraryDir makes a directory in parent that every user can read, whatever
// the umask, since agents and containers may run as other users.
func makeLibraryDir(parent string) (string, error) {
	if parent == "" {
		return "", errors.New("no directory was given for its libraries")
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(parent)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "lib")
	if err != nil {
		return "", err
	}
	const searchableByOthers = 0o011
	if info.Mode()&searchableByOthers != searchableByOthers {
		if err := os.Chmod(parent, info.Mode()|searchableByOthers); err != nil {
			return "", err
		}
	}
	return dir, os.Chmod(dir, 0o755)
}

// LibraryDir is the absolute directory, inside Config.Dir, to put first on
// LD_LIBRARY_PATH. A program needs nothing else to use the driver.
func (d *Driver) LibraryDir() string { return d.libraryDir }

// Close stops the driver; calls into its libraries fail from then on.
func (d *Driver) Close() error { return d.server.Close() }

// OnLibraryPath reports whether the first NVML on this process's LD_LIBRARY_PATH is that of a running simulator.
//
// Not for outside use.
func OnLibraryPath() bool { return DirOnLibraryPath() != "" }

// DirOnLibraryPath gives the directory of the simulator that [OnLibraryPath] finds, or "".
//
// Not for outside use.
func DirOnLibraryPath() string {
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if _, err := os.Stat(filepath.Join(dir, native.NVMLName)); err == nil {
			if _, err := os.Stat(filepath.Join(dir, native.SocketName)); err != nil {
				return ""
			}
			absolute, _ := filepath.Abs(dir) // empty if the working directory is gone
			return absolute
		}
	}
	return ""
}

// Versions lists the driver versions that can be simulated, oldest first.
func Versions() []string { return model.Versions() }

// Faults lists the faults that can be planted in the driver.
func Faults() []string { return model.Faults() }

// Check returns an error if the libraries cannot be had on this machine. It
// compiles them unless they are prebuilt or cached.
//
// Not for outside use: it is part of gpusoak doctor. [Start] returns the same error.
func Check() error { return native.Check() }
