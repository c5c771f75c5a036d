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

// driverMount is where the driver's libraries are mounted when nothing of
// NVIDIA's puts them in the container.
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
// inside shows which do.
func (e *Engine) Accesses(ctx context.Context, libraries, devices []string) ([]Access, error) {
	engine, err := e.api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, fmt.Errorf("ask the Docker engine about itself: %w", err)
	}
	var ways []Access
	if hasCDISpec(engine.Info.CDISpecDirs) {
		ways = append(ways, Access{Name: "CDI", requests: []container.DeviceRequest{{Driver: "cdi", DeviceIDs: []string{cdiKind + "=all"}}}})
	}
	toolkit := []string{"NVIDIA_VISIBLE_DEVICES=all", "NVIDIA_DRIVER_CAPABILITIES=compute,utility"}
	if _, ok := engine.Info.Runtimes["nvidia"]; ok {
		ways = append(ways, Access{Name: "NVIDIA's runtime", runtime: "nvidia", env: toolkit})
	}
	ways = append(ways, Access{Name: "NVIDIA's runtime hook", env: toolkit,
		requests: []container.DeviceRequest{{Count: -1, Capabilities: [][]string{{"gpu", "compute", "utility"}}}}})

	mounted := Access{Name: "device files and mounted libraries", env: []string{"LD_LIBRARY_PATH=" + driverMount}}
	for _, path := range devices {
		mounted.devices = append(mounted.devices, container.DeviceMapping{PathOnHost: path, PathInContainer: "/dev/" + filepath.Base(path), CgroupPermissions: "rw"})
	}
	for _, path := range libraries {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			mounted.binds = append(mounted.binds, target+":"+filepath.Join(driverMount, filepath.Base(path))+":ro")
		}
	}
	return append(ways, mounted), nil
}

func hasCDISpec(dirs []string) bool {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if spec, _ := os.ReadFile(filepath.Join(dir, entry.Name())); strings.Contains(string(spec), cdiKind) {
				return true
			}
		}
	}
	return false
}
