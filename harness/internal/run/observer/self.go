package observer

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// heapRadius is far more than the observer's Go heap grows to, and far less
// than the distance from it to anything that malloc or a library maps.
const heapRadius = 4 << 30

// heapProbe points into the Go heap, whose address differs from run to run.
var heapProbe *int

// readSelf measures the observer, to find a leak in NVML. It leaves the Go heap out,
// which is ours and not NVML's. It is nil when /proc cannot be read.
func readSelf() *record.Observer {
	// Collecting each time brings the collector's own memory to its steady level at once.
	runtime.GC()
	heapProbe = new(int)
	heap := uint64(uintptr(unsafe.Pointer(heapProbe)))
	pid := os.Getpid()
	deadline := time.Now().Add(time.Second)
	var self record.Observer
	err := proc.System.Mappings(pid, deadline, func(m proc.Mapping) {
		if distance := max(m.Address, heap) - min(m.Address, heap); distance > heapRadius {
			self.Native += m.Private
		}
	})
	if err != nil {
		return nil
	}
	stat, err := proc.System.Stat(pid)
	if err != nil {
		return nil
	}
	self.Threads = int(stat.Threads)
	if err := proc.System.Descriptors(pid, deadline, func(string) { self.Descriptors++ }); err != nil {
		return nil
	}
	return &self
}
