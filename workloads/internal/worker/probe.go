package worker

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/internal/cuda"
)

// ProbeResult is what CUDA shows to a process.
type ProbeResult struct {
	GPUs       []string // UUIDs
	LibraryDir string   // where the loader found the driver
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
	var result ProbeResult
	for _, device := range devices {
		result.GPUs = append(result.GPUs, device.UUID)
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
