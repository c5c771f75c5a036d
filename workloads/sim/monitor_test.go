package sim_test

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim"
)

// monitored is what go-nvml, with the layouts of the real header, makes of the calls of a monitor.
type monitored struct {
	Failures    []string
	ProcessName string
	Milliwatts  uint32
	Celsius     int32
	CoreMHz     uint32
	Fields      []nvml.FieldValue
	SameDevice  []bool // as found by serial number and by bus
	Fan, Setter nvml.Return
}

func monitor(device nvml.Device) (m monitored) {
	check := func(what string, status nvml.Return) {
		if status != nvml.SUCCESS {
			m.Failures = append(m.Failures, fmt.Sprint(what, ": ", status))
		}
	}
	var status nvml.Return
	m.ProcessName, status = nvml.SystemGetProcessName(os.Getpid())
	check("process name", status)
	m.Milliwatts, status = device.GetPowerUsage()
	check("power", status)
	temperature, status := device.GetTemperatureV().V1()
	m.Celsius = temperature.Temperature
	check("temperature", status)
	m.CoreMHz, status = device.GetClockInfo(nvml.CLOCK_SM)
	check("clock", status)
	m.Fields = []nvml.FieldValue{{FieldId: nvml.FI_DEV_POWER_MAX_LIMIT}, {FieldId: nvml.FI_DEV_NVLINK_LINK_COUNT}}
	check("fields", device.GetFieldValues(m.Fields))

	serial, _ := device.GetSerial()
	bySerial, _ := nvml.DeviceGetHandleBySerial(serial)
	byBus, _ := nvml.DeviceGetHandleByPciBusId("00000000:01:00.0")
	m.SameDevice = []bool{bySerial == device, byBus == device}

	_, status = device.GetGridLicensableFeatures()
	check("licences", status)
	_, status = device.GetPciInfoExt()
	check("bus", status)
	_, status = device.GetSramEccErrorStatus()
	check("SRAM errors", status)
	_, status = device.GetGpuFabricInfoV().V2()
	check("fabric", status)
	_, status = device.GetPlatformInfo()
	check("platform", status)
	_, status = device.GetPerformanceModes()
	check("performance modes", status)
	_, status = device.GpmQueryDeviceSupport()
	check("performance monitoring", status)

	_, m.Fan = device.GetFanSpeed()
	m.Setter = device.SetComputeMode(nvml.COMPUTEMODE_PROHIBITED)
	return m
}

func (p probe) monitored() monitored {
	GinkgoHelper()
	return ask[view](p, request{Monitor: true}).Monitored
}

var _ = Describe("a go-nvml monitor", func() {
	It("gets the hardware's answers", func() {
		host := startDefault().host()
		m := host.monitored()
		Expect(m.Failures).To(BeEmpty())
		Expect(m.ProcessName).To(Equal(host.Command.Args[0]))
		Expect(m.Milliwatts).To(BeEquivalentTo(80_600))
		Expect(m.Celsius).To(BeEquivalentTo(37))
		Expect(m.CoreMHz).To(BeEquivalentTo(345))
		Expect(binary.NativeEndian.Uint32(m.Fields[0].Value[:])).To(BeEquivalentTo(700_000))
		Expect(m.Fields[1].NvmlReturn).To(BeEquivalentTo(nvml.ERROR_NOT_SUPPORTED))
		Expect(m.SameDevice).To(HaveEach(true))

		host.worker(0, 0)
		Expect(host.monitored().CoreMHz).To(BeEquivalentTo(1980))
	})

	It("is reported once for a function that is not modelled, and not for one that the card lacks", func() {
		reported := make(chan string, 100)
		report := func(pid int, function string) { reported <- fmt.Sprint(pid, " ", function) }
		host := start(sim.Config{Unmodelled: report}).host()
		for range 2 {
			m := host.monitored()
			Expect([]nvml.Return{m.Fan, m.Setter}).To(HaveEach(nvml.ERROR_NOT_SUPPORTED))
		}
		Expect(reported).To(Receive(Equal(fmt.Sprint(host.Command.Process.Pid, " nvmlDeviceSetComputeMode"))))
		Expect(reported).NotTo(Receive())
	})
})
