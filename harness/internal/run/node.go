package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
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

func (r *runner) chooseGPUs(ctx context.Context) error {
	const advice = "install the driver, point --driver-root at it, or use --driver sim for a simulated one"
	facts, err := observer.ReadFacts(ctx, r.startObserver)
	if err == nil && len(facts.GPUs) == 0 {
		err = errors.New("NVML lists no GPU")
	}
	if err != nil {
		return fmt.Errorf("%w (%w): %s", ErrNoDriver, err, advice)
	}
	allowed := facts.GPUs
	// Only CUDA can say what the indexes in CUDA_VISIBLE_DEVICES stand for. Without
	// that variable, a run that has no workers does not load CUDA.
	_, narrowed := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if narrowed || anyPhase(r.Scenario, hasWorkers) {
		visible, err := r.pool.GPUs(ctx)
		if err != nil {
			return fmt.Errorf("%w (NVML works but CUDA does not: %w): %s", ErrNoDriver, err, advice)
		}
		allowed = slices.DeleteFunc(slices.Clone(allowed), func(gpu result.GPU) bool {
			return !slices.Contains(visible, gpu.UUID)
		})
	}
	chosen, err := pickGPUs(allowed, r.GPUs)
	if err != nil {
		return err
	}
	if r.OneGPU {
		chosen = chosen[:1]
	}
	r.header.Node.Driver = facts.Driver
	r.header.Node.CUDA = facts.CUDA
	r.header.Node.GPUs = chosen
	r.gpus = uuids(chosen)
	r.Notice(fmt.Sprintf("driver %s, %d × %s", facts.Driver, len(chosen), chosen[0].Name))
	return nil
}

// pickGPUs takes NVML's indexes, as nvidia-smi shows them, and UUIDs or unique prefixes of them.
func pickGPUs(allowed []result.GPU, wanted []string) ([]result.GPU, error) {
	if len(allowed) == 0 {
		return nil, errors.New("no GPU is seen by both NVML and CUDA: look at CUDA_VISIBLE_DEVICES")
	}
	if len(wanted) == 0 {
		return allowed, nil
	}
	var chosen []result.GPU
	for _, name := range wanted {
		var found []result.GPU
		var legal []string
		for _, gpu := range allowed {
			legal = append(legal, fmt.Sprintf("%d or %s", gpu.Index, gpu.UUID))
			isPrefix := name != "" && strings.HasPrefix(strings.ToLower(gpu.UUID), strings.ToLower(name))
			if isPrefix || name == strconv.Itoa(gpu.Index) {
				found = append(found, gpu)
			}
		}
		if len(found) != 1 {
			return nil, fmt.Errorf("--gpu %q does not name one of the GPUs that may be used here: %s",
				name, strings.Join(legal, "; "))
		}
		if !slices.Contains(chosen, found[0]) {
			chosen = append(chosen, found[0])
		}
	}
	return chosen, nil
}
