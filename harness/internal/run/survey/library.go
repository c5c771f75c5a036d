package survey

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
)

const (
	initFunction     = "nvmlInit_v2"
	shutdownFunction = "nvmlShutdown"
	countFunction    = "nvmlDeviceGetCount_v2"
	handleFunction   = "nvmlDeviceGetHandleByIndex_v2"
	uuidFunction     = "nvmlDeviceGetUUID"

	success = 0
	// These are NVML_ERROR_FUNCTION_NOT_FOUND and NVML_ERROR_GPU_NOT_FOUND.
	noSymbol    = 13
	gpuNotFound = 28
	// memoryClock is NVML_CLOCK_MEM.
	memoryClock = 2
	// pciInfoSize is that of nvmlPciInfo_t, and busIDAt the place of its busId.
	pciInfoSize = 68
	busIDAt     = 36
	// textSize is more than any of NVML's names needs.
	textSize = 96
)

// neededFunctions are those without which no other can be called.
var neededFunctions = []string{initFunction, countFunction, handleFunction, uuidFunction}

// library is NVML, called by symbol. go-nvml is not used: it wraps only some versions
// of each function, makes several calls for one, and ends the process if a symbol is missing.
type library struct {
	*child
	handle  uintptr
	started bool
	devices map[string]uintptr // by UUID
}

func openLibrary(c *child) (*library, error) {
	handle, err := purego.Dlopen(observer.LibraryName, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	return &library{child: c, handle: handle}, err
}

// address is zero for a symbol that the library lacks.
func (l *library) address(symbol string) uintptr {
	address, _ := purego.Dlsym(l.handle, symbol)
	return address
}

// invoke calls a function in view of reportStuckCalls.
func (l *library) invoke(address uintptr, args ...uintptr) int32 {
	if address == 0 {
		return noSymbol
	}
	l.steps.Add(1)
	defer l.steps.Add(1)
	code, _, _ := purego.SyscallN(address, args...)
	return int32(code)
}

// helper calls a function that is not the task's own, and says so first, so that a fault is blamed on it.
func (l *library) helper(symbol string, args ...uintptr) int32 {
	l.send(reply{Preparing: symbol})
	return l.invoke(l.address(symbol), args...)
}

func (l *library) start() error {
	if l.started {
		return nil
	}
	if code := l.helper(initFunction); code != success {
		return fmt.Errorf("%s gave %s", initFunction, statusOf(code))
	}
	l.started = true
	l.devices = map[string]uintptr{}
	return nil
}

func (l *library) shutDown() {
	if l.started {
		l.helper(shutdownFunction)
		l.started = false
	}
}

// device finds a GPU by the calls that the observers use, so that a fault in another way to find it stays its own.
func (l *library) device(uuid string) (uintptr, int32) {
	if handle, known := l.devices[uuid]; known {
		return handle, success
	}
	out := newBuffer(textSize)
	defer out.free()
	if code := l.helper(countFunction, out.address()); code != success {
		return 0, code
	}
	// A GPU that cannot be asked for its UUID may be the one.
	failure := int32(gpuNotFound)
	for index := range binary.NativeEndian.Uint32(out) {
		code := l.helper(handleFunction, uintptr(index), out.address())
		handle := uintptr(binary.NativeEndian.Uint64(out))
		if code == success {
			code = l.helper(uuidFunction, handle, out.address(), textSize)
		}
		if code != success {
			failure = code
		} else if unix.ByteSliceToString(out) == uuid {
			l.devices[uuid] = handle
			return handle, success
		}
	}
	return 0, failure
}

// value gives the bytes of an input that is known only now, or the status of the call that should have given it.
func (l *library) value(what given, t task) ([]byte, record.CallStatus) {
	number := func(n uintptr) []byte { return binary.NativeEndian.AppendUint64(nil, uint64(n)) }
	uuid := t.GPU
	switch what {
	case givenPID:
		return number(uintptr(os.Getpid())), record.StatusSuccess
	case givenUUID:
		return append([]byte(uuid), 0), record.StatusSuccess
	case givenPeer:
		uuid = t.Peer
	}
	device, code := l.device(uuid)
	if code != success || what == givenDevice || what == givenPeer {
		return number(device), statusOf(code)
	}

	out := newBuffer(textSize)
	defer out.free()
	var value []byte
	switch what {
	case givenSerial:
		code = l.helper("nvmlDeviceGetSerial", device, out.address(), textSize)
		value = out
	case givenMemoryClock:
		code = l.helper("nvmlDeviceGetMaxClockInfo", device, memoryClock, out.address())
		value = number(uintptr(binary.NativeEndian.Uint32(out)))
	case givenPCI:
		code = l.helper("nvmlDeviceGetPciInfo_v3", device, out.address())
		value = out[:pciInfoSize]
	case givenBusID:
		code = l.helper("nvmlDeviceGetPciInfo_v3", device, out.address())
		value = out[busIDAt:pciInfoSize]
	}
	return slices.Clone(value), statusOf(code)
}
