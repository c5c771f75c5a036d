// This is exporter.c in Go. "leak" loses its sample on the Go heap, and "native" in C.
// "quiet" is "leak" without the garbage, so that it would never start a collection.
package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

static void poll_gpu(void) {
	static void *library, *device;
	if (!library && (library = dlopen("libnvidia-ml.so.1", RTLD_LAZY))) {
		((int (*)(void))dlsym(library, "nvmlInit_v2"))();
		((int (*)(unsigned, void **))dlsym(library, "nvmlDeviceGetHandleByIndex_v2"))(0, &device);
	}
	unsigned rates[2];
	if (library) {
		((int (*)(void *, unsigned *))dlsym(library, "nvmlDeviceGetUtilizationRates"))(device, rates);
	}
}
*/
import "C"

import (
	"math/rand"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

type sample struct {
	before *sample
	text   [158]byte
}

var (
	garbage [][]byte
	ring    = make([]*sample, 1)
)

func poll(mode string, number int) {
	C.poll_gpu()
	garbage = nil
	for count := rand.Intn(200); count > 0 && mode != "quiet"; count-- {
		garbage = append(garbage, make([]byte, rand.Intn(30000)))
	}
	taken := &sample{} // the sample
	if mode == "leak" || mode == "quiet" {
		taken.before = ring[0]
	}
	ring[number%len(ring)] = taken
	name := C.CString(strings.Repeat("x", 165)) // the string
	if mode != "native" {
		C.free(unsafe.Pointer(name))
	}
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[2])
	if len(os.Args) > 3 {
		slots, _ := strconv.Atoi(os.Args[3])
		ring = make([]*sample, slots)
	}
	for number := 0; ; number++ {
		poll(os.Args[1], number)
		time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	}
}
