package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/internal/cuda"
)

// TrialVariable names, with commas between them, the GPUs on which a probe must load the workers' kernel.
const TrialVariable = "GPUSOAK_TRIAL_GPUS"

// ProbeResult is what CUDA shows to a process.
type ProbeResult struct {
	GPUs       []string                // UUIDs
	Sharing    map[string]cuda.Sharing // by UUID
	LibraryDir string                  // where the loader found the driver
}

// Probe is the main function of a process that sends one ProbeResult and ends.
func Probe(conn io.ReadWriter) error {
	driver, err := cuda.Open()
	if err != nil {
		return err
	}
	devices, err := driver.Devices()
	if err != nil {
		return err
	}
	result := ProbeResult{Sharing: map[string]cuda.Sharing{}}
	for _, device := range devices {
		result.GPUs = append(result.GPUs, device.UUID)
		sharing := driver.Sharing(device)
		sharing.MPS = sharing.MPS || hasMPSDaemon()
		result.Sharing[device.UUID] = sharing
	}
	for uuid := range strings.FieldsFuncSeq(os.Getenv(TrialVariable), func(r rune) bool { return r == ',' }) {
		if err := tryKernel(driver, devices, uuid); err != nil {
			return err
		}
	}
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		start := strings.IndexByte(line, '/')
		if start >= 0 && strings.Contains(line, "/libcuda.so") {
			result.LibraryDir = filepath.Dir(line[start:])
		}
	}
	return json.NewEncoder(conn).Encode(result)
}

// hasMPSDaemon looks for the daemon's control socket, since older drivers do not say whether MPS is in use.
func hasMPSDaemon() bool {
	dir := cmp.Or(os.Getenv("CUDA_MPS_PIPE_DIRECTORY"), "/tmp/nvidia-mps")
	_, err := os.Stat(filepath.Join(dir, "control"))
	return err == nil
}

// tryKernel loads the kernel as a worker would, and allocates and launches nothing. It fails only for what
// would stop every worker. A GPU that is full for now, or faulty, is left for the run to record.
func tryKernel(driver *cuda.Driver, devices []cuda.Device, uuid string) error {
	at := slices.IndexFunc(devices, func(device cuda.Device) bool { return device.UUID == uuid })
	if at < 0 {
		return fmt.Errorf("%s is not among the %d GPUs that CUDA shows here", uuid, len(devices))
	}
	context, err := driver.NewContext(devices[at], 0)
	if err == nil {
		_ = context.Close() // the process is about to end anyway
		return nil
	}
	var failure *cuda.Error
	switch {
	case !errors.As(err, &failure):
		return err
	case failure.OfKernel():
		return fmt.Errorf("the driver cannot compile the workers' PTX (%w): it needs its own version of "+
			"libnvidia-ptxjitcompiler, a GPU from Maxwell on, and CUDA_DISABLE_PTX_JIT unset", err)
	case failure.Unavailable():
		return fmt.Errorf("%s takes no more processes (%w): stop the one that has it in exclusive compute mode, "+
			"or run nvidia-smi -i %s -c DEFAULT as root", uuid, err, uuid)
	}
	return nil
}
