package nvmlapi

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

func TestNVML(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "NVML's functions")
}

const (
	gpu0, gpu1 = 0x1000, 0x1001
	// These are the addresses of three buffers.
	first, second, third = 1 << 14, 2 << 14, 3 << 14
)

// flatMemory is a caller's memory. Touching its first page is a crash.
type flatMemory cstruct.Bytes

func (m flatMemory) at(address uint64) cstruct.Bytes {
	Expect(address).To(BeNumerically(">=", 4096), "a null pointer was followed")
	return cstruct.Bytes(m[address:])
}

func (m flatMemory) Read(address uint64, size int) cstruct.Bytes {
	return slices.Clone(m.at(address)[:size])
}

func (m flatMemory) ReadText(address uint64) string {
	text := m.at(address)
	return string(text[:slices.Index(text, 0)])
}

func (m flatMemory) Write(address uint64, data cstruct.Bytes) {
	if len(data) > 0 {
		copy(m.at(address), data)
	}
}

// caller is a client of a node of two GPUs, on a clock that the spec moves.
type caller struct {
	Client
	now time.Time
}

func newCaller(faults ...string) *caller {
	now := time.Unix(1_800_000_000, 0)
	node, err := model.New(model.Config{Faults: faults, GPUs: 2}, now)
	Expect(err).NotTo(HaveOccurred())
	return &caller{Client{Node: node, Connected: now, Memory: make(flatMemory, 1<<16), FirstHandle: gpu0}, now}
}

func (c *caller) do(function string, args ...uint64) Status {
	return c.Call(function, append(args, make([]uint64, 6-len(args))...)).Status
}

// load keeps GPU 0 busy for a time, and lets three seconds pass.
func (c *caller) load(busy time.Duration) {
	context, _ := c.Node.Devices[0].Open(model.Process{HostPID: 7, LocalPID: 7})
	context.Launch(uint64(busy))
	c.now = c.now.Add(3 * time.Second)
	c.Node.Advance(c.now)
}

var _ = Describe("every modelled function", func() {
	It("is one that the library has", func() {
		generated, err := os.ReadFile("../native/src/functions_generated.h")
		Expect(err).NotTo(HaveOccurred())
		own, err := os.ReadFile("../native/src/nvml.c")
		Expect(err).NotTo(HaveOccurred())
		library := string(generated) + string(own)
		for name := range functions {
			Expect(library).To(Or(ContainSubstring("(%s)", name), ContainSubstring("int %s(", name)), name)
		}
	})

	It("follows no null pointer", func() {
		c := newCaller()
		c.load(time.Second)
		for name := range functions {
			c.do(name)
			if systemFunctions[name] == nil {
				c.do(name, gpu0)
			}
		}
		Expect(c.do("nvmlDeviceGetEccMode", gpu0, first, 0)).To(Equal(invalidArgument))
	})

	It("of a lost GPU says so, while the other GPU stays well", func() {
		healthy := newCaller()
		c := newCaller("lost-gpu")
		c.load(time.Second)
		for name := range merge(identityFunctions, sensorFunctions, usageFunctions, processFunctions) {
			Expect(c.do(name, gpu0)).To(Equal(gpuIsLost), name)
			Expect(c.do(name, gpu1)).To(Equal(healthy.do(name, gpu1)), name)
		}
		c.Memory.Write(second, cstruct.Chars(c.Node.Devices[0].UUID(), 96))
		Expect(c.do("nvmlDeviceGetHandleByUUID", second, first)).To(Equal(gpuIsLost))
		Expect(c.do("nvmlDeviceGetHandleByIndex_v2", 0, first)).To(Equal(gpuIsLost))
		Expect(c.do("nvmlDeviceGetHandleByIndex_v2", 1, first)).To(Equal(success))
		Expect(c.do("nvmlEventSetWait_v2", 0b01, first)).To(Equal(gpuIsLost))
		Expect(c.do("nvmlEventSetWait_v2", 0b10, first)).To(Equal(timeout))
	})
})

var _ = DescribeTable("a call's arguments are checked", func(function string, want Status, args ...int) {
	var registers []uint64
	for _, arg := range args {
		registers = append(registers, uint64(arg))
	}
	Expect(newCaller().do(function, registers...)).To(Equal(want))
},
	func(function string, want Status, args ...int) string { return fmt.Sprint(function, args, want) },
	Entry(nil, "nvmlDeviceGetPowerUsage", invalidArgument, gpu1+1, first),
	Entry(nil, "nvmlDeviceGetHandleByIndex_v2", invalidArgument, 2, first),
	Entry(nil, "nvmlDeviceGetHandleByUUID", notFound, second, first),
	Entry(nil, "nvmlDeviceGetName", insufficientSize, gpu0, first, len(model.Name)),
	Entry(nil, "nvmlDeviceGetName", success, gpu0, first, len(model.Name)+1),
	Entry(nil, "nvmlDeviceGetMemoryInfo_v2", versionMismatch, gpu0, first),
	Entry(nil, "nvmlDeviceGetTemperatureV", versionMismatch, gpu0, first),
	Entry(nil, "nvmlDeviceGetTemperature", invalidArgument, gpu0, 1, first),
	Entry("the upper half of an int's register is not", "nvmlDeviceGetTemperature", success, gpu0, 1<<40, first),
	Entry(nil, "nvmlDeviceGetSupportedMemoryClocks", insufficientSize, gpu0, first, second),
	Entry(nil, "nvmlDeviceGetFieldValues", invalidArgument, gpu0, -1, first),
)

var _ = Describe("a function", func() {
	It("that the card lacks is modelled, and one that no table has is not", func() {
		c := newCaller()
		args := []uint64{gpu0, first, 0, 0, 0, 0}
		Expect(c.Call("nvmlDeviceGetFanSpeed", args)).To(Equal(Result{Status: notSupported}))
		Expect(c.Call("nvmlDeviceSetComputeMode", args)).To(Equal(Result{Status: notSupported, Unmodelled: true}))
	})

	It("is lost to the lost-call fault", func() {
		Expect(newCaller().do("nvmlDeviceGetPowerUsage", gpu0, first)).To(Equal(success))
		Expect(newCaller("lost-call").do("nvmlDeviceGetPowerUsage", gpu0, first)).To(Equal(notSupported))
	})

	It("fails in a container under the unknown-error fault, and not on the host", func() {
		c := newCaller("unknown-error")
		c.load(time.Second)
		Expect(c.do("nvmlDeviceGetCount_v2", first)).To(Equal(success))
		c.Process.Namespace = 1
		Expect(c.do("nvmlDeviceGetCount_v2", first)).To(Equal(unknownError))
		Expect(c.do("nvmlInit_v2")).To(Equal(unknownError))
	})

	It("gives the latest samples that fit, and no more", func() {
		c := newCaller()
		c.load(2800 * time.Millisecond)
		c.Memory.Write(second, cstruct.U32(2))
		Expect(c.do("nvmlDeviceGetSamples", gpu0, 1, 0, first, second, third)).To(Equal(success))
		now := c.Node.Microseconds()
		Expect(c.Memory.Read(third, 48)).To(Equal(cstruct.U64(now-200_000).U32(100, 0).U64(now, 0, 0, 0)))
		Expect(c.do("nvmlDeviceGetSamples", gpu0, 1, now, first, second, third)).To(Equal(notFound))
	})

	It("gives the busy share between two samples of performance", func() {
		c := newCaller()
		Expect(c.do("nvmlGpmSampleGet", gpu0, first)).To(Equal(success))
		c.load(750 * time.Millisecond)
		Expect(c.do("nvmlGpmSampleGet", gpu0, second)).To(Equal(success))
		c.Memory.Write(third, cstruct.U32(gpmVersion, 1).U64(first, second).U32(gpmGraphicsBusy))
		Expect(c.do("nvmlGpmMetricsGet", third)).To(Equal(success))
		Expect(math.Float64frombits(c.Memory.Read(third, 40).U64At(32))).To(Equal(25.0))
	})
})
