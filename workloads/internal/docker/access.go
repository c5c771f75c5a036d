package docker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// driverMount is where gpusoak mounts the driver's libraries, on a node without
// NVIDIA's container toolkit to do it.
const driverMount = "/usr/lib/gpusoak-driver"

const (
	cdiKind   = "nvidia.com/gpu"
	cdiDriver = "cdi"
)

// The variables by which NVIDIA's container toolkit is told what to give a container.
const (
	visibleDevices     = "NVIDIA_VISIBLE_DEVICES"
	driverCapabilities = "NVIDIA_DRIVER_CAPABILITIES"
)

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
// directory, with its socket. The container gets it at the same path.
func SharedDirectory(dir string) Access {
	return Access{
		Name:  "the simulated driver",
		env:   []string{"LD_LIBRARY_PATH=" + dir},
		binds: []string{ReadOnlyBind(dir)},
	}
}

// ReadOnlyBind mounts a path of the host at the same path in a container.
func ReadOnlyBind(path string) string { return path + ":" + path + ":ro" }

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
		allGPUs := container.DeviceRequest{Driver: cdiDriver, DeviceIDs: []string{cdiKind + "=all"}}
		ways = append(ways, Access{Name: "CDI", requests: []container.DeviceRequest{allGPUs}})
	}
	toolkit := []string{visibleDevices + "=all", driverCapabilities + "=compute,utility"}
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

// forEnv adapts an access to a container's environment, whose own choice of devices and capabilities
// wins. The engine writes both variables again from a device request, so that must agree with them.
func (a Access) forEnv(env []string) Access {
	devices, choseDevices := lookUp(env, visibleDevices)
	_, choseCapabilities := lookUp(env, driverCapabilities)
	a.env = slices.DeleteFunc(slices.Clone(a.env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == visibleDevices && choseDevices || name == driverCapabilities && choseCapabilities
	})
	// To the toolkit, void and nothing at all mean a container without the driver, and none one without GPUs.
	wantsNoDriver := choseDevices && (devices == "" || devices == "void")
	if wantsNoDriver || devices == "none" {
		a.devices = slices.DeleteFunc(slices.Clone(a.devices), func(device container.DeviceMapping) bool {
			return wantsNoDriver || gpuDevice.MatchString(device.PathInContainer)
		})
	}
	if len(a.requests) == 0 {
		return a
	}
	request := a.requests[0]
	isCDI := request.Driver == cdiDriver
	if wantsNoDriver || isCDI && devices == "none" {
		a.requests = nil
		return a
	}
	if choseCapabilities && !isCDI {
		request.Capabilities = [][]string{{"gpu"}}
	}
	if choseDevices && devices != "all" {
		request.Count = 0
		request.DeviceIDs = deviceIDs(devices, isCDI)
	}
	a.requests = []container.DeviceRequest{request}
	return a
}

// gpuDevice matches the device file of one GPU, and not the driver's own.
var gpuDevice = regexp.MustCompile(`^/dev/nvidia\d+$`)

// deviceIDs turns a list of indexes, UUIDs or CDI names into those of a device request.
func deviceIDs(list string, forCDI bool) []string {
	var ids []string
	for id := range strings.SplitSeq(list, ",") {
		id = strings.TrimSpace(id)
		if forCDI && !strings.Contains(id, "=") {
			id = cdiKind + "=" + id
		}
		ids = append(ids, id)
	}
	return ids
}

func lookUp(env []string, name string) (value string, found bool) {
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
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
