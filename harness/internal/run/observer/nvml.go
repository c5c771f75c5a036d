package observer

import (
	"fmt"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/ebitengine/purego"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// LibraryName is the name that NVML is loaded under.
const LibraryName = "libnvidia-ml.so.1"

const initCall = "nvmlInit"

// library is an initialised NVML.
type library struct {
	*child
	symbols map[string]bool
	devices []*device
	others  []*device     // those that are not of the run
	events  nvml.EventSet // nil when no device gives any
	// waitError is how the latest wait for events failed, and is empty if it did not.
	waitError string
	// lastSelf is when the observer last read itself.
	lastSelf time.Time
}

// has reports whether the library has a symbol. It must come before each optional
// call, since calling a missing one ends the process.
func (l *library) has(symbol string) bool {
	found, known := l.symbols[symbol]
	if !known {
		found = nvml.Extensions().LookupSymbol(symbol) == nil
		l.symbols[symbol] = found
	}
	return found
}

func (c *child) open() (*library, Facts, error) {
	// go-nvml does not say why a library would not load.
	if _, err := purego.Dlopen(LibraryName, purego.RTLD_LAZY|purego.RTLD_GLOBAL); err != nil {
		return nil, Facts{}, err
	}
	l := &library{child: c, symbols: map[string]bool{}}
	var facts Facts
	var err error
	c.timed(initCall, func() {
		if status := nvml.Init(); status != nvml.SUCCESS {
			err = fmt.Errorf("%s: %s", initCall, describe(status))
			return
		}
		facts, err = l.readFacts()
	})
	return l, facts, err
}

func (l *library) readFacts() (Facts, error) {
	var facts Facts
	facts.Driver, _ = nvml.SystemGetDriverVersion()
	if l.has("nvmlSystemGetCudaDriverVersion") {
		if version, status := nvml.SystemGetCudaDriverVersion(); status == nvml.SUCCESS {
			facts.CUDA = fmt.Sprintf("%d.%d", version/1000, version%1000/10)
		}
	}
	count, status := nvml.DeviceGetCount()
	if status != nvml.SUCCESS {
		return facts, fmt.Errorf("nvmlDeviceGetCount: %s", describe(status))
	}
	for index := range count {
		handle, status := nvml.DeviceGetHandleByIndex(index)
		l.addDevice(&facts, index, handle, status)
	}
	return facts, nil
}

// describe words an NVML status. It is empty for success.
func describe(status nvml.Return) string {
	switch status {
	case nvml.SUCCESS:
		return ""
	case nvml.ERROR_NOT_SUPPORTED:
		return record.NotSupported
	case nvml.ERROR_NO_PERMISSION:
		return record.NoPermission
	case nvml.ERROR_FUNCTION_NOT_FOUND:
		return record.NoSymbol
	case nvml.ERROR_GPU_IS_LOST:
		return record.Lost
	case nvml.ERROR_UNKNOWN:
		return record.UnknownError
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return "the NVML library and the kernel driver are of different versions; reboot, or reload the driver"
	}
	return fmt.Sprintf("%s (%d)", nvml.ErrorString(status), int32(status))
}
