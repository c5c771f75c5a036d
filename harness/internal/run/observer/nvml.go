package observer

import (
	"fmt"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/ebitengine/purego"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// LibraryName is the name that NVML is loaded under.
const LibraryName = "libnvidia-ml.so.1"

const (
	initCall = "nvmlInit"
	// eventsPerPoll keeps a storm of events from starving the polls.
	eventsPerPoll = 16
)

// library is an initialised NVML.
type library struct {
	*child
	symbols map[string]bool
	devices []*device
	events  nvml.EventSet // nil when no device gives any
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
		// A GPU that is lost or forbidden must not hide the others.
		handle, status := nvml.DeviceGetHandleByIndex(index)
		if status != nvml.SUCCESS {
			continue
		}
		gpu := result.GPU{Index: index}
		gpu.UUID, status = handle.GetUUID()
		if status != nvml.SUCCESS {
			continue
		}
		gpu.Name, _ = handle.GetName()
		if memory, status := handle.GetMemoryInfo(); status == nvml.SUCCESS {
			gpu.MemoryBytes = int64(memory.Total)
		}
		if l.has("nvmlDeviceGetMigMode") {
			mode, _, status := handle.GetMigMode()
			gpu.MIG = status == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE
		}
		facts.GPUs = append(facts.GPUs, gpu)
		l.devices = append(l.devices, &device{library: l, handle: handle, uuid: gpu.UUID})
	}
	return facts, nil
}

// watch narrows the devices to those named, and asks for their Xid events.
func (l *library) watch(uuids []string) {
	l.devices = slices.DeleteFunc(l.devices, func(d *device) bool { return !slices.Contains(uuids, d.uuid) })
	eventCalls := []string{"nvmlEventSetCreate", "nvmlDeviceGetSupportedEventTypes", "nvmlDeviceRegisterEvents"}
	for _, call := range eventCalls {
		if !l.has(call) {
			return
		}
	}
	l.timed("nvmlDeviceRegisterEvents", func() {
		set, status := nvml.EventSetCreate()
		if status != nvml.SUCCESS {
			return
		}
		for _, d := range l.devices {
			supported, _ := d.handle.GetSupportedEventTypes()
			if supported&nvml.EventTypeXidCriticalError == 0 {
				continue
			}
			if d.handle.RegisterEvents(nvml.EventTypeXidCriticalError, set) == nvml.SUCCESS {
				l.events = set
				d.xids = true
			}
		}
	})
}

func (l *library) drainEvents() {
	for i := 0; l.events != nil && i < eventsPerPoll; i++ {
		var event nvml.EventData
		var status nvml.Return
		l.timed("nvmlEventSetWait", func() { event, status = l.events.Wait(0) })
		if status != nvml.SUCCESS {
			return
		}
		gpu := "a GPU"
		if at := slices.IndexFunc(l.devices, func(d *device) bool { return d.handle == event.Device }); at >= 0 {
			gpu = l.devices[at].uuid
		}
		text := fmt.Sprintf("Xid %d on %s", event.EventData, gpu)
		l.send(Message{Event: &record.Event{Kind: record.Xid, Code: int(event.EventData), Text: text}})
	}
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
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return "the NVML library and the kernel driver are of different versions; reboot, or reload the driver"
	}
	return fmt.Sprintf("%s (%d)", nvml.ErrorString(status), int32(status))
}
