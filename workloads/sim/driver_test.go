package sim_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/workloads/sim"
)

var _ = Describe("the default driver", func() {
	It("accounts for memory as 580.178.04 does", func() {
		host := startDefault().host()
		Expect(host.usedMiB()).To(BeZero())
		a := host.worker(100, 0)
		Expect(host.view().V2.Used).To(BeEquivalentTo(657260544), "the recorded figure")
		b := host.worker(200, 0)
		Expect(host.listed()).To(Equal(map[uint32]int{a: 618, b: 718}))

		v := host.view()
		Expect(v.Version).To(Equal("580.178.04"))
		Expect(v.Name).To(ContainSubstring("Simulated"))
		Expect(v.V1.Used - v.V2.Used).To(BeEquivalentTo(480 * mib))
		Expect(v.V2.Used + v.V2.Reserved + v.V2.Free).To(Equal(v.V2.Total))
	})

	It("reports a lone worker's duty, and nothing when nothing is newer", slow, func() {
		host := startDefault().host()
		pid := host.worker(0, 40)
		Eventually(func(g Gomega) {
			v := host.viewSince(time.Now().Add(-400 * time.Millisecond))
			aboutItsDuty := BeNumerically("~", 40, 3)
			g.Expect(v.Device).To(aboutItsDuty)
			g.Expect(v.Samples).To(ConsistOf(And(HaveField("Pid", pid), HaveField("SmUtil", aboutItsDuty))))
		}).Should(Succeed())
		Expect(host.viewSince(time.Now().Add(time.Hour)).SampleStatus).To(Equal(nvml.ERROR_NOT_FOUND))
	})

	It("returns from a launch before the kernel ends", func() {
		worker := launch(startDefault().command(workerPath, "0", "0", "long-kernel"))
		Eventually(worker).Should(gbytes.Say("ready"))
	})

	It("tells a sharing layer the current context and its device", func() {
		worker := launch(startDefault().command(workerPath, "0", "0", "look-up"))
		Eventually(worker).Should(gbytes.Say("\n"))
		Expect(worker.Out.Contents()).To(HavePrefix("same 1, device 0, unknown 500\n"))
	})

	It("sleeps until the queued kernels are done", slow, func() {
		worker := launch(startDefault().command(workerPath, "0", "0", "synchronize"))
		Eventually(worker).Should(gbytes.Say("ready"))
		var realMilliseconds, cpuMilliseconds int
		Expect(fmt.Sscan(string(worker.Out.Contents()), &realMilliseconds, &cpuMilliseconds)).To(Equal(2))
		Expect(realMilliseconds).To(BeNumerically(">=", 1000))
		Expect(cpuMilliseconds).To(BeNumerically("<", 100))
	})

	DescribeTable("releases a killed process", slow, func(mode string) {
		host := startDefault().host()
		kill(host.worker(100, 50, mode))
		Eventually(host.listed).Should(BeEmpty())
		Expect(host.usedMiB()).To(BeZero())
	}, Entry("when its socket closes", ""), Entry("though a child keeps its socket open", "clone"))

	It("drops a live process that gave up its context", func() {
		host := startDefault().host()
		host.worker(100, 0, "release")
		Expect(host.listed()).To(BeEmpty())
	})

	It("keeps threads and forked children apart", slow, func() {
		host := startDefault().host()
		pid := host.worker(100, 0, "threads")
		Eventually(host.listed).Should(Equal(map[uint32]int{pid: 618}))
	})

	It("runs out of memory when the device is full", func() {
		n := startDefault()
		n.host().worker(60_000, 0)
		Eventually(launch(n.command(workerPath, "30000", "0"))).Should(gbytes.Say("CUDA_ERROR_OUT_OF_MEMORY"))
	})

	It("keeps nothing of the processes that have gone", slow, func() {
		n := startDefault()
		host := n.host()
		host.view()
		descriptors := countDescriptors(os.Getpid())
		goroutines := runtime.NumGoroutine()
		for range 200 {
			Expect(n.command(workerPath, "4", "0", "exit").Run()).To(Succeed())
		}
		Eventually(host.usedMiB).Should(BeZero())
		Eventually(countDescriptors).WithArguments(os.Getpid()).Should(BeNumerically("<=", descriptors))
		Eventually(runtime.NumGoroutine).Should(BeNumerically("<=", goroutines+2))
	})

	It("numbers devices differently in CUDA, and honours CUDA_VISIBLE_DEVICES", func() {
		n := start(sim.Config{GPUs: 3})
		uuids := n.host().view().UUIDs
		Expect(uuids).To(HaveLen(3))
		ready := func(index int) string { return "ready " + uuids[index][4:12] }
		for variable, want := range map[string]string{
			"UNRELATED=1":                           ready(2),
			"CUDA_DEVICE_ORDER=PCI_BUS_ID":          ready(0),
			"CUDA_VISIBLE_DEVICES=2,0":              ready(0),
			"CUDA_VISIBLE_DEVICES=" + uuids[1]:      ready(1),
			"CUDA_VISIBLE_DEVICES=" + uuids[0][:10]: ready(0),
			"CUDA_VISIBLE_DEVICES=":                 "CUDA_ERROR_NO_DEVICE",
			"CUDA_VISIBLE_DEVICES=-1,0":             "CUDA_ERROR_NO_DEVICE",
		} {
			cmd := n.command(workerPath, "0", "0", "exit")
			cmd.Env = append(cmd.Env, variable)
			out, _ := cmd.Output()
			Expect(string(out)).To(Equal(want+"\n"), variable)
		}
	})

	It("works from a directory too deep for a socket address", func() {
		dir := filepath.Join(GinkgoT().TempDir(), strings.Repeat("d", 120))
		Expect(os.Mkdir(dir, 0o700)).To(Succeed())
		host := start(sim.Config{Dir: dir}).host()
		pid := host.worker(0, 0)
		Expect(host.listed()).To(HaveKey(pid))
	})

	It("serves another user", slow, func() {
		if os.Getuid() != 0 {
			skipUnlessCI("only root can start a process as another user")
		}
		defer syscall.Umask(syscall.Umask(0o077))
		cmd := startDefault().command(workerPath, "0", "0", "exit")
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		Expect(cmd.Output()).To(HavePrefix("ready"))
	})

	It("fails its callers once it is closed", slow, func() {
		n := startDefault()
		worker := launch(n.command(workerPath, "0", "50"))
		Eventually(worker).Should(gbytes.Say("ready"))
		Expect(n.Close()).To(Succeed())
		Eventually(worker).Should(gexec.Exit(1))
		Expect(worker).To(gbytes.Say("CUDA_ERROR_UNKNOWN"))
	})

	It("runs gpustat unchanged", slow, func() {
		gpustat, err := exec.LookPath("gpustat")
		if err != nil {
			skipUnlessCI("gpustat is not on PATH; conda-forge has it")
		}
		n := startDefault()
		pid := n.host().worker(100, 0)
		cmd := n.command(gpustat, "--show-pid", "--no-color")
		cmd.Env = append(os.Environ(), cmd.Env...)
		Expect(cmd.CombinedOutput()).To(And(ContainSubstring("Simulated"), ContainSubstring("/%d(618M)", pid)))
	})
})

var _ = DescribeTable("a bad configuration", func(c sim.Config, message string) {
	_, err := sim.Start(c)
	Expect(err).To(MatchError(ContainSubstring(message)))
	if c.Dir == "" {
		Expect(c.Validate()).To(MatchError(err.Error()))
	}
},
	Entry("names the versions", sim.Config{Version: "1.0"}, strings.Join(sim.Versions(), ", ")),
	Entry("names the faults", sim.Config{Faults: []string{"fire"}}, strings.Join(sim.Faults(), ", ")),
	Entry("bounds the GPUs", sim.Config{GPUs: 17}, "1 to 16"),
	Entry("needs its directory to exist", sim.Config{Dir: "/no/such/directory"}, "/no/such/directory"),
)
