package agent

import (
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

const (
	nvmlInsufficientSize = 7
	// notAvailable is NVML's figure for memory that it does not know.
	notAvailable = math.MaxUint64
	// averageOver spans several of the driver's sampling periods, since each is credited to one process.
	averageOver = time.Second
)

// processRecord has the layout of nvmlProcessInfo_v2_t.
type processRecord struct {
	pid   uint32
	bytes uint64
	_     [2]uint32
}

// sampleRecord has the layout of nvmlProcessUtilizationSample_t.
type sampleRecord struct {
	pid     uint32
	time    uint64
	percent uint32
	_       [3]uint32
}

// reading is one poll of every GPU.
type reading struct {
	load      float64 // the GPUs' utilization added up; 1 is one GPU kept busy
	processes []gpuProcess
}

type gpuProcess struct {
	pid     uint32
	gpu     int
	bytes   uint64
	percent uint32
}

// nvml is the loaded library. Only one goroutine may use it.
type nvml struct {
	listProcesses, listSamples, utilization uintptr

	gpus    []gpu
	records []processRecord
}

type gpu struct {
	handle  uintptr
	samples []sampleRecord
	sampled time.Time
}

// call returns an NVML function's status.
//
//go:uintptrescapes
func call(function uintptr, args ...uintptr) int32 {
	status, _, _ := purego.SyscallN(function, args...)
	return int32(status)
}

func openNVML() (*nvml, error) {
	library, err := purego.Dlopen("libnvidia-ml.so.1", purego.RTLD_LAZY)
	if err != nil {
		return nil, err
	}
	n := &nvml{records: make([]processRecord, 64)}
	var initialize, count, byIndex uintptr
	for name, function := range map[string]*uintptr{
		"nvmlInit_v2":                             &initialize,
		"nvmlDeviceGetCount_v2":                   &count,
		"nvmlDeviceGetHandleByIndex_v2":           &byIndex,
		"nvmlDeviceGetComputeRunningProcesses_v2": &n.listProcesses,
		"nvmlDeviceGetProcessUtilization":         &n.listSamples,
		"nvmlDeviceGetUtilizationRates":           &n.utilization,
	} {
		*function, err = purego.Dlsym(library, name)
		if err != nil {
			return nil, err
		}
	}
	if status := call(initialize); status != 0 {
		return nil, fmt.Errorf("nvmlInit returned %d", status)
	}
	var gpus uint32
	if status := call(count, uintptr(unsafe.Pointer(&gpus))); status != 0 {
		return nil, fmt.Errorf("nvmlDeviceGetCount returned %d", status)
	}
	n.gpus = make([]gpu, gpus)
	for i := range n.gpus {
		if status := call(byIndex, uintptr(i), uintptr(unsafe.Pointer(&n.gpus[i].handle))); status != 0 {
			return nil, fmt.Errorf("nvmlDeviceGetHandleByIndex(%d) returned %d", i, status)
		}
		n.gpus[i].samples = make([]sampleRecord, 0, 256)
		n.gpus[i].sampled = time.Now()
	}
	return n, nil
}

// read polls every GPU, and leaves out the figures of calls that fail.
func (n *nvml) read() reading {
	var r reading
	for i := range n.gpus {
		g := &n.gpus[i]
		var rates struct{ gpu, _ uint32 }
		if call(n.utilization, g.handle, uintptr(unsafe.Pointer(&rates))) == 0 {
			r.load += float64(rates.gpu) / 100
		}
		n.refreshSamples(g)
		for _, record := range n.processes(g) {
			p := gpuProcess{pid: record.pid, gpu: i, bytes: record.bytes}
			// The two lists differ in order and length, so they are joined by PID.
			at := slices.IndexFunc(g.samples, func(s sampleRecord) bool { return s.pid == p.pid })
			if at >= 0 {
				p.percent = g.samples[at].percent
			}
			// A broken driver can repeat a PID, and a page with a repeated series is invalid.
			same := func(q gpuProcess) bool { return q.pid == p.pid && q.gpu == p.gpu }
			if !slices.ContainsFunc(r.processes, same) {
				r.processes = append(r.processes, p)
			}
		}
	}
	return r
}

func (n *nvml) processes(g *gpu) []processRecord {
	for {
		// Only half of the buffer is offered, since some drivers write records wider than they should.
		count := uint32(len(n.records) / 2)
		status := call(n.listProcesses,
			g.handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&n.records[0])))
		switch status {
		case 0:
			return n.records[:count]
		case nvmlInsufficientSize:
			n.records = make([]processRecord, 2*len(n.records))
		default:
			return nil
		}
	}
}

func (n *nvml) refreshSamples(g *gpu) {
	if time.Since(g.sampled) < averageOver {
		return
	}
	since := g.sampled.UnixMicro()
	buffer := g.samples[:cap(g.samples)]
	g.sampled = time.Now()
	count := uint32(len(buffer))
	status := call(n.listSamples,
		g.handle, uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&count)), uintptr(since))
	if status != 0 {
		count = 0
	}
	g.samples = buffer[:count]
}
