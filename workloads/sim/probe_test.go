package sim_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// view is what go-nvml says of GPU 0 from one vantage.
type view struct {
	Version, Name string
	UUIDs         []string
	MIG           int
	V1            nvml.Memory
	V2            nvml.Memory_v2
	Compute, MPS  []nvml.ProcessInfo
	Device        uint32
	DeviceStatus  nvml.Return
	Samples       []nvml.ProcessUtilizationSample
	SampleStatus  nvml.Return
	Xid           uint64
	Monitored     monitored
}

// request asks a probe to start a worker in its own namespace, or else for a view.
type request struct {
	Worker  []string // its command line
	Monitor bool     // the view has only what monitors read beside memory and utilization
	Since   uint64   // the view has the samples after this, in Unix microseconds
}

// serveProbe is the main function of a probe: a process that uses NVML for a spec.
func serveProbe() {
	if status := nvml.Init(); status != nvml.SUCCESS {
		panic(status)
	}
	device, _ := nvml.DeviceGetHandleByIndex(0)
	events, _ := nvml.EventSetCreate()
	types, _ := device.GetSupportedEventTypes()
	_ = device.RegisterEvents(types, events)
	in := json.NewDecoder(os.Stdin)
	out := json.NewEncoder(os.Stdout)
	for {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		if r.Monitor {
			_ = out.Encode(view{Monitored: monitor(device)})
			continue
		}
		if r.Worker == nil {
			_ = out.Encode(readView(device, events, r.Since))
			continue
		}
		cmd := exec.Command(r.Worker[0], r.Worker[1:]...)
		ready, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			panic(err)
		}
		line, _ := bufio.NewReader(ready).ReadString('\n')
		if !strings.HasPrefix(line, "ready") {
			panic(line)
		}
		_ = out.Encode(cmd.Process.Pid)
	}
}

func readView(device nvml.Device, events nvml.EventSet, since uint64) view {
	var v view
	v.Version, _ = nvml.SystemGetDriverVersion()
	v.Name, _ = device.GetName()
	count, _ := nvml.DeviceGetCount()
	for i := range count {
		other, _ := nvml.DeviceGetHandleByIndex(i)
		uuid, _ := other.GetUUID()
		if same, _ := nvml.DeviceGetHandleByUUID(uuid); same == other {
			v.UUIDs = append(v.UUIDs, uuid)
		}
	}
	v.MIG, _, _ = device.GetMigMode()
	v.Compute, _ = device.GetComputeRunningProcesses()
	v.MPS, _ = device.GetMPSComputeRunningProcesses()
	v.V1, _ = device.GetMemoryInfo()
	v.V2, _ = device.GetMemoryInfo_v2()
	rates, status := device.GetUtilizationRates()
	v.Device = rates.Gpu
	v.DeviceStatus = status
	v.Samples, v.SampleStatus = device.GetProcessUtilization(since)
	if v.SampleStatus != nvml.SUCCESS {
		v.Samples = nil
	}
	if event, status := events.Wait(0); status == nvml.SUCCESS && event.Device == device {
		v.Xid = event.EventData
	}
	return v
}

// probe is a spec's handle on a probe process.
type probe struct {
	*gexec.Session
	requests *json.Encoder
}

func (n node) host() probe {
	GinkgoHelper()
	return attach(n.self("probe"))
}

// container is a probe that is PID 1 of new PID and user namespaces.
func (n node) container() probe {
	GinkgoHelper()
	isolated := &syscall.SysProcAttr{
		Setpgid:     true,
		Cloneflags:  syscall.CLONE_NEWPID | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	trial := exec.Command("true")
	trial.SysProcAttr = isolated
	if err := trial.Run(); err != nil {
		skipUnlessCI("this machine allows no PID namespace: " + err.Error())
	}
	cmd := n.self("probe")
	cmd.SysProcAttr = isolated
	return attach(cmd)
}

func attach(cmd *exec.Cmd) probe {
	GinkgoHelper()
	requests, err := cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	return probe{Session: launch(cmd), requests: json.NewEncoder(requests)}
}

// readOutput returns what the probe has printed of its next line, without waiting.
func (p probe) readOutput() string {
	line, _ := bufio.NewReader(p.Out).ReadString('\n')
	return line
}

func ask[T int | view](p probe, r request) (answer T) {
	GinkgoHelper()
	Expect(p.requests.Encode(r)).To(Succeed())
	var line string
	Eventually(func() string {
		line += p.readOutput()
		return line
	}).WithPolling(time.Millisecond).Should(HaveSuffix("\n"))
	Expect(json.Unmarshal([]byte(line), &answer)).To(Succeed())
	return answer
}

// worker returns the PID that the new worker has in the probe's namespace.
func (p probe) worker(mebibytes, duty int, mode ...string) uint32 {
	GinkgoHelper()
	command := append([]string{workerPath, fmt.Sprint(mebibytes), fmt.Sprint(duty)}, mode...)
	return uint32(ask[int](p, request{Worker: command}))
}

func (p probe) view() view {
	GinkgoHelper()
	return ask[view](p, request{})
}

// viewSince is a view with only the samples after that time.
func (p probe) viewSince(since time.Time) view {
	GinkgoHelper()
	return ask[view](p, request{Since: uint64(since.UnixMicro())})
}

// listed is the compute list as MiB by PID.
func (p probe) listed() map[uint32]int {
	GinkgoHelper()
	return byPID(p.view().Compute)
}

// sampled is every buffered sample as percent by PID.
func (p probe) sampled() map[uint32]int {
	GinkgoHelper()
	percents := map[uint32]int{}
	for _, s := range p.view().Samples {
		percents[s.Pid] = int(s.SmUtil)
	}
	return percents
}

func (p probe) usedMiB() int {
	GinkgoHelper()
	return int(p.view().V2.Used / mib)
}

func byPID(list []nvml.ProcessInfo) map[uint32]int {
	sizes := map[uint32]int{}
	for _, p := range list {
		sizes[p.Pid] = int(p.UsedGpuMemory / mib)
	}
	return sizes
}

func kill(pid uint32) {
	GinkgoHelper()
	Expect(syscall.Kill(int(pid), syscall.SIGKILL)).To(Succeed())
}
