package observer

import (
	"bytes"
	"encoding/json"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// card answers as an H200 did, but for the statuses that are set.
type card struct {
	nvml.Device
	name               string
	uuid, memory, numa nvml.Return
	node               int
}

func (c *card) GetUUID() (string, nvml.Return)            { return "GPU-a", c.uuid }
func (c *card) GetName() (string, nvml.Return)            { return c.name, nvml.SUCCESS }
func (c *card) GetMemoryInfo() (nvml.Memory, nvml.Return) { return nvml.Memory{}, c.memory }
func (c *card) GetMigMode() (int, int, nvml.Return)       { return 0, 0, nvml.SUCCESS }
func (c *card) GetNumaNodeId() (int, nvml.Return)         { return c.node, c.numa } //nolint:revive // go-nvml's name

func (c *card) GetComputeMode() (nvml.ComputeMode, nvml.Return) { return 0, nvml.SUCCESS }

// waits is an event set that gives these statuses in turn.
type waits struct {
	nvml.EventSet
	statuses []nvml.Return
}

func (w *waits) Wait(uint32) (nvml.EventData, nvml.Return) {
	status := w.statuses[0]
	w.statuses = w.statuses[1:]
	return nvml.EventData{EventData: 79}, status
}

var _ = Describe("a GPU", func() {
	var (
		l      *library
		gpu    *card
		output *bytes.Buffer
	)
	BeforeEach(func() {
		output = &bytes.Buffer{}
		l = &library{child: &child{output: json.NewEncoder(output)}}
		l.symbols = map[string]bool{"nvmlEventSetCreate": false, record.UtilizationCall: true, record.ListCall: true}
		for _, read := range factReaders {
			l.symbols[read.call] = true
		}
		gpu = &card{name: "NVIDIA H200", numa: nvml.ERROR_NOT_SUPPORTED}
	})
	open := func(handle nvml.Return) (facts Facts) {
		l.addDevice(&facts, 2, gpu, handle)
		return facts
	}
	fault := func(kind record.EventKind, text string) OmegaMatcher {
		event := And(HaveField("Kind", kind), HaveField("Text", HavePrefix(text)))
		return And(HaveField("GPUs", BeEmpty()), HaveField("Faults", ConsistOf(event)))
	}

	It("is lost if any call at the start says so, and is no fault if it is forbidden", func() {
		Expect(open(nvml.ERROR_GPU_IS_LOST)).To(fault(record.GPULost, "GPU 2 is lost"))
		Expect(open(nvml.ERROR_UNKNOWN)).To(fault(record.GPUBroken, "GPU 2 cannot be opened"))
		Expect(open(nvml.ERROR_NO_PERMISSION)).To(Equal(Facts{Forbidden: 1}))
		gpu.memory = nvml.ERROR_GPU_IS_LOST
		Expect(open(nvml.SUCCESS)).To(fault(record.GPULost, "GPU 2 (GPU-a) is lost"))
		gpu.uuid = nvml.ERROR_GPU_IS_LOST
		Expect(open(nvml.SUCCESS)).To(fault(record.GPULost, "GPU 2 is lost: nvmlDeviceGetUUID"))
	})

	It("is reported once when it is lost, though it is not of the run", func() {
		open(nvml.SUCCESS)
		l.watch(nil)
		l.checkOthers()
		Expect(output.String()).To(BeEmpty())
		gpu.memory = nvml.ERROR_GPU_IS_LOST
		l.checkOthers()
		l.checkOthers()
		Expect(bytes.Count(output.Bytes(), []byte("(GPU-a) is lost"))).To(Equal(1))
	})

	It("is reported when it is of the run and not there", func() {
		l.watch([]string{"GPU-b"})
		Expect(output.String()).To(And(ContainSubstring(string(record.GPUUnseen)), ContainSubstring("GPU-b")))
	})

	It("is a NUMA node only if it has a node's number, or is a GH200 whose driver cannot say", func() {
		isNUMA := func() bool { return open(nvml.SUCCESS).GPUs[0].NUMA }
		Expect(isNUMA()).To(BeFalse())
		gpu.numa = nvml.SUCCESS
		gpu.node = 1<<32 - 1
		Expect(isNUMA()).To(BeFalse())
		gpu.node = 1
		Expect(isNUMA()).To(BeTrue())
		l.symbols[numaCall] = false
		Expect(isNUMA()).To(BeFalse())
		gpu.name = "NVIDIA GH200 480GB"
		Expect(isNUMA()).To(BeTrue())
	})

	It("has no Xids only if the wait times out", func() {
		l.events = &waits{statuses: []nvml.Return{nvml.SUCCESS, nvml.ERROR_UNKNOWN, nvml.ERROR_TIMEOUT}}
		l.drainEvents()
		Expect(output.String()).To(ContainSubstring("Xid 79"))
		Expect(l.waitError).To(Equal(record.UnknownError))
		l.drainEvents()
		Expect(l.waitError).To(BeEmpty())
	})

	It("has a panic taken for a race only if a reply of samples outgrew its buffer", func() {
		d := &device{library: l}
		var statuses []nvml.Return
		count := 2
		overrun := func() nvml.Return { return statuses[:count][0] }
		other := func() nvml.Return { return statuses[count] }
		Expect(d.call(record.UtilizationCall, overrun).Error).To(Equal(record.Raced))
		Expect(d.call(record.UtilizationCall, other).Error).To(ContainSubstring("panic"))
		Expect(d.call(record.ListCall, overrun).Error).To(ContainSubstring("panic"))
	})
})
