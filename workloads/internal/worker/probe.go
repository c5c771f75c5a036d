package worker

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/internal/cuda"
)

// Sight is what CUDA shows a process.
type Sight struct {
	GPUs       []string // UUIDs
	LibraryDir string   // where the loader found the driver
}

// Probe is a process that reports its Sight and ends.
func Probe(conn io.ReadWriter) error {
	driver, err := cuda.Open()
	if err != nil {
		return err
	}
	devices, err := driver.Devices()
	if err != nil {
		return err
	}
	var sight Sight
	for _, device := range devices {
		sight.GPUs = append(sight.GPUs, device.UUID)
	}
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		if start := strings.IndexByte(line, '/'); start >= 0 && strings.Contains(line, "/libcuda.so") {
			sight.LibraryDir = filepath.Dir(line[start:])
		}
	}
	return json.NewEncoder(conn).Encode(sight)
}
