package cuda

import (
	_ "embed" // for the kernel
	"runtime"
	"time"
	"unsafe"
)

//go:embed spin.ptx
var spinPTX string

// Context is a GPU with memory allocated and the spin kernel loaded. It belongs
// to the goroutine that made it.
type Context struct {
	Multiprocessors int

	driver *Driver
	device int32
	spin   uintptr
}

// NewContext makes a context on the device and allocates that many bytes in it.
func (d *Driver) NewContext(device Device, bytes int64) (*Context, error) {
	runtime.LockOSThread() // CUDA's current context belongs to a thread
	c := &Context{driver: d, device: device.handle}
	// Without this a waiting worker spins on a CPU, which the agents need. The
	// worker is still correct if the driver refuses, so the result is ignored.
	d.setFlags(c.device, blockingSync)

	var context, module uintptr
	var address uint64
	var multiprocessors int32
	steps := []struct {
		call string
		do   func() int32
	}{
		{"cuDeviceGetAttribute", func() int32 { return d.attribute(&multiprocessors, multiprocessorCount, c.device) }},
		{"cuDevicePrimaryCtxRetain", func() int32 { return d.retain(&context, c.device) }},
		{"cuCtxSetCurrent", func() int32 { return d.setCurrent(context) }},
		{"cuMemAlloc", func() int32 {
			if bytes == 0 {
				return 0
			}
			return d.alloc(&address, uint64(bytes))
		}},
		{"cuModuleLoadData", func() int32 { return d.loadModule(&module, spinPTX) }},
		{"cuModuleGetFunction", func() int32 { return d.moduleFunction(&c.spin, module, "spin") }},
	}
	for _, step := range steps {
		if err := d.check(step.call, step.do()); err != nil {
			return nil, err
		}
	}
	c.Multiprocessors = int(multiprocessors)
	return c, nil
}

// Launch queues a kernel each of whose threads spins for the time given.
func (c *Context) Launch(blocks, threads int, spin time.Duration) error {
	nanoseconds := uint64(spin)
	var pinned runtime.Pinner
	pinned.Pin(&nanoseconds)
	defer pinned.Unpin()
	param := unsafe.Pointer(&nanoseconds)
	code := c.driver.launch(c.spin, uint32(blocks), 1, 1, uint32(threads), 1, 1, 0, 0, &param, 0)
	return c.driver.check("cuLaunchKernel", code)
}

// Wait returns when the queued kernels have ended.
func (c *Context) Wait() error {
	return c.driver.check("cuCtxSynchronize", c.driver.synchronize())
}

// Close destroys the context, which frees its memory.
func (c *Context) Close() error {
	return c.driver.check("cuDevicePrimaryCtxRelease", c.driver.release(c.device))
}
