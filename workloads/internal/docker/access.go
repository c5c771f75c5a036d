package docker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// driverMount is where gpusoak mounts the driver's libraries, on a node without
// NVIDIA's container toolkit to do it.
const driverMount = "/usr/lib/gpusoak-driver"

const cdiKind = "nvidia.com/gpu"

// Access is one way to give a container the GPU. The zero value gives none.
type Access struct {
	Name string

	runtime  string
	requests []container.DeviceRequest
	devices  []container.DeviceMapping
	binds    []string
	env      []string
}

// SharedDirectory is access to a simulated driver, whose libraries are in a
// directory that the container has anyway.
func SharedDirectory(dir string) Access {
	return Access{Name: "the simulated driver", env: []string{"LD_LIBRARY_PATH=" + dir}}
}

// Accesses lists the ways that may work on this engine, the preferred first.
// Some engines accept a request for GPUs and ignore it, so only a probe from
// inside a container shows which do. The last way uses the libraries and devices given.
func (e *Engine) Accesses(ctx context.Context, libraries, devices []string) ([]Access, error) {
	engine, err := e.api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, fmt.Errorf("ask the Docker engine about itself: %w", err)
	}
	var ways []Access
	if hasCDISpec(engine.Info.CDISpecDirs) {
		allGPUs := container.DeviceRequest{Driver: "cdi", DeviceIDs: []string{cdiKind + "=all"}}
		ways = append(ways, Access{Name: "CDI", requests: []container.DeviceRequest{allGPUs}})
	}
	toolkit := []string{"NVIDIA_VISIBLE_DEVICES=all", "NVIDIA_DRIVER_CAPABILITIES=compute,utility"}
	if _, ok := engine.Info.Runtimes["nvidia"]; ok {
		ways = append(ways, Access{Name: "NVIDIA's runtime", runtime: "nvidia", env: toolkit})
	}
	hook := Access{
		Name:     "NVIDIA's runtime hook",
		env:      toolkit,
		requests: []container.DeviceRequest{{Count: -1, Capabilities: [][]string{{"gpu", "compute", "utility"}}}},
	}
	return append(ways, hook, mountedDriver(libraries, devices)), nil
}

// mountedDriver is the access that needs nothing of NVIDIA's but the driver.
func mountedDriver(libraries, devices []string) Access {
	access := Access{Name: "device files and mounted libraries", env: []string{"LD_LIBRARY_PATH=" + driverMount}}
	for _, path := range devices {
		access.devices = append(access.devices, container.DeviceMapping{
			PathOnHost:        path,
			PathInContainer:   "/dev/" + filepath.Base(path),
			CgroupPermissions: "rw",
		})
	}
	for _, path := range libraries {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		inside := filepath.Join(driverMount, filepath.Base(path))
		access.binds = append(access.binds, target+":"+inside+":ro")
	}
	return access
}

func hasCDISpec(dirs []string) bool {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			spec, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			if strings.Contains(string(spec), cdiKind) {
				return true
			}
		}
	}
	return false
}
