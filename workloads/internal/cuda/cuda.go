// Package cuda calls the few functions of the CUDA driver API that a worker
// needs. It loads them at run time, so building needs no toolkit.
package cuda

import (
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Library is the driver's usual name.
const Library = "libcuda.so.1"

const (
	errNoDevice         = 100
	multiprocessorCount = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	blockingSync        = 4  // CU_CTX_SCHED_BLOCKING_SYNC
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
	var name unsafe.Pointer
	if d.errorName(code, &name) != 0 || name == nil {
		return fmt.Errorf("%s: CUDA error %d", call, code)
	}
	return fmt.Errorf("%s: %s", call, unix.BytePtrToString((*byte)(name)))
}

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
