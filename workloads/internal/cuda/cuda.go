// Package cuda calls the few functions of the CUDA driver API that a worker
// needs. It loads them at run time, so building needs no toolkit.
package cuda

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Library is the driver's usual name.
const Library = "libcuda.so.1"

const (
	errOutOfMemory      = 2
	errNoDevice         = 100
	multiprocessorCount = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	blockingSync        = 4  // CU_CTX_SCHED_BLOCKING_SYNC

	errDeviceUnavailable = 46
	computeMode          = 20  // CU_DEVICE_ATTRIBUTE_COMPUTE_MODE
	mpsEnabled           = 133 // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, from CUDA 12.3
	modeDefault          = 0
	modeProhibited       = 2
)

// Driver is an initialised CUDA driver.
type Driver struct {
	init           func(flags uint32) int32
	errorName      func(code int32, name *unsafe.Pointer) int32
	deviceCount    func(count *int32) int32
	deviceGet      func(device *int32, ordinal int32) int32
	deviceUUID     func(uuid *[16]byte, device int32) int32
	attribute      func(value *int32, attribute, device int32) int32
	setFlags       func(device int32, flags uint32) int32
	retain         func(context *uintptr, device int32) int32
	release        func(device int32) int32
	setCurrent     func(context uintptr) int32
	alloc          func(address *uint64, bytes uint64) int32
	loadModule     func(module *uintptr, image string) int32
	moduleFunction func(function *uintptr, module uintptr, name string) int32
	launch         func(
		function uintptr,
		gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream uintptr, params *unsafe.Pointer, extra uintptr,
	) int32
	synchronize func() int32
}

// Open loads and initialises the driver. With no GPU visible it has no devices.
func Open() (*Driver, error) {
	handle, err := purego.Dlopen(Library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	d := &Driver{}
	// Where a function has versions, the names are those that every driver
	// since CUDA 10 has.
	for _, err := range []error{
		bind(handle, &d.init, "cuInit"),
		bind(handle, &d.errorName, "cuGetErrorName"),
		bind(handle, &d.deviceCount, "cuDeviceGetCount"),
		bind(handle, &d.deviceGet, "cuDeviceGet"),
		bind(handle, &d.deviceUUID, "cuDeviceGetUuid"),
		bind(handle, &d.attribute, "cuDeviceGetAttribute"),
		bind(handle, &d.setFlags, "cuDevicePrimaryCtxSetFlags_v2", "cuDevicePrimaryCtxSetFlags"),
		bind(handle, &d.retain, "cuDevicePrimaryCtxRetain"),
		bind(handle, &d.release, "cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRelease"),
		bind(handle, &d.setCurrent, "cuCtxSetCurrent"),
		bind(handle, &d.alloc, "cuMemAlloc_v2"),
		bind(handle, &d.loadModule, "cuModuleLoadData"),
		bind(handle, &d.moduleFunction, "cuModuleGetFunction"),
		bind(handle, &d.launch, "cuLaunchKernel"),
		bind(handle, &d.synchronize, "cuCtxSynchronize"),
	} {
		if err != nil {
			return nil, err
		}
	}
	code := d.init(0)
	if code == errNoDevice {
		return nil, fmt.Errorf("%w; CUDA_VISIBLE_DEVICES may hide the GPUs", d.check("cuInit", code))
	}
	return d, d.check("cuInit", code)
}

// bind points function at the first of the names that exists. It looks in the
// whole process before the library, so that a preloaded library intercepts the
// call as it would in a linked program.
func bind[F any](handle uintptr, function *F, names ...string) error {
	for _, name := range names {
		for _, scope := range []uintptr{purego.RTLD_DEFAULT, handle} {
			if address, err := purego.Dlsym(scope, name); err == nil {
				purego.RegisterFunc(function, address)
				return nil
			}
		}
	}
	return fmt.Errorf("%s has no %s", Library, names[0])
}

// check turns the result code of a call into an error with CUDA's name for it.
func (d *Driver) check(call string, code int32) error {
	if code == 0 {
		return nil
	}
	failure := &Error{call: call, code: code, name: fmt.Sprintf("CUDA error %d", code)}
	var name unsafe.Pointer
	if d.errorName(code, &name) == 0 && name != nil {
		failure.name = unix.BytePtrToString((*byte)(name))
	}
	return failure
}

// Error is a call that the driver failed.
type Error struct {
	call, name string
	code       int32
}

func (e *Error) Error() string { return e.call + ": " + e.name }

// OfKernel reports whether the driver could not load the kernel's PTX, for another reason than a full GPU.
func (e *Error) OfKernel() bool {
	return strings.HasPrefix(e.call, "cuModule") && e.code != errOutOfMemory
}

// Unavailable reports whether the GPU's compute mode refused a context.
func (e *Error) Unavailable() bool { return e.code == errDeviceUnavailable }

// Device is a GPU that this process may use.
type Device struct {
	UUID   string // spelled as NVML does
	handle int32
}

// Devices lists the visible GPUs in CUDA's order.
func (d *Driver) Devices() ([]Device, error) {
	var count int32
	if err := d.check("cuDeviceGetCount", d.deviceCount(&count)); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		if err := d.check("cuDeviceGet", d.deviceGet(&devices[i].handle, int32(i))); err != nil {
			return nil, err
		}
		var id [16]byte
		if err := d.check("cuDeviceGetUuid", d.deviceUUID(&id, devices[i].handle)); err != nil {
			return nil, err
		}
		devices[i].UUID = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	return devices, nil
}

// Sharing is how many processes a GPU takes.
type Sharing struct {
	Exclusive  bool // one at a time
	Prohibited bool // none
	MPS        bool // this process would be a client of MPS, whose server is the one
}

// Sharing reads a device's compute mode. A driver that does not say is taken to have the default.
func (d *Driver) Sharing(device Device) Sharing {
	read := func(attribute int32) (value int32) {
		if d.attribute(&value, attribute, device.handle) != 0 {
			return 0
		}
		return value
	}
	mode := read(computeMode)
	return Sharing{
		Exclusive:  mode != modeDefault && mode != modeProhibited,
		Prohibited: mode == modeProhibited,
		MPS:        read(mpsEnabled) == 1,
	}
}
