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
}

// order asks a probe to start a worker beside itself, or else for a view.
type order struct {
	Worker []string
	Since  uint64
}

// serveProbe is the probe's side. It starts workers so that they share its namespace.
func serveProbe() {
	if status := nvml.Init(); status != nvml.SUCCESS {
		panic(status)
	}
	device, _ := nvml.DeviceGetHandleByIndex(0)
	events, _ := nvml.EventSetCreate()
	types, _ := device.GetSupportedEventTypes()
	_ = device.RegisterEvents(types, events)
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var o order
		if in.Decode(&o) != nil {
			return
		}
		if o.Worker == nil {
			_ = out.Encode(look(device, events, o.Since))
			continue
		}
		cmd := exec.Command(o.Worker[0], o.Worker[1:]...)
		ready, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			panic(err)
		}
		if line, _ := bufio.NewReader(ready).ReadString('\n'); !strings.HasPrefix(line, "ready") {
			panic(line)
		}
		_ = out.Encode(cmd.Process.Pid)
	}
}

func look(device nvml.Device, events nvml.EventSet, since uint64) view {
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
	v.Device, v.DeviceStatus = rates.Gpu, status
	if v.Samples, v.SampleStatus = device.GetProcessUtilization(since); v.SampleStatus != nvml.SUCCESS {
		v.Samples = nil
	}
	if event, status := events.Wait(0); status == nvml.SUCCESS && event.Device == device {
		v.Xid = event.EventData
	}
	return v
}

// probe is the spec's side.
type probe struct {
	*gexec.Session
	orders  *json.Encoder
	answers func() string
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
	trial, cmd := exec.Command("true"), n.self("probe")
	trial.SysProcAttr, cmd.SysProcAttr = isolated, isolated
	if err := trial.Run(); err != nil {
		skipUnlessCI("this machine allows no PID namespace: " + err.Error())
	}
	return attach(cmd)
}

func attach(cmd *exec.Cmd) probe {
	GinkgoHelper()
	orders, err := cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	p := probe{Session: launch(cmd), orders: json.NewEncoder(orders)}
	p.answers = func() string {
		line, _ := bufio.NewReader(p.Out).ReadString('\n')
		return line
	}
	return p
}

func ask[T int | view](p probe, o order) (answer T) {
	GinkgoHelper()
	Expect(p.orders.Encode(o)).To(Succeed())
	var line string
	Eventually(func() string { line += p.answers(); return line }).WithPolling(time.Millisecond).Should(HaveSuffix("\n"))
	Expect(json.Unmarshal([]byte(line), &answer)).To(Succeed())
	return answer
}

// worker returns the PID that the new worker has in the probe's namespace.
func (p probe) worker(mebibytes, duty int, mode ...string) uint32 {
	GinkgoHelper()
	return uint32(ask[int](p, order{Worker: append([]string{workerPath, fmt.Sprint(mebibytes), fmt.Sprint(duty)}, mode...)}))
}

func (p probe) view() view {
	GinkgoHelper()
	return ask[view](p, order{})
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
