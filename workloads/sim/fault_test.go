package sim_test

import (
	"math"
	"os"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("a fault", func() {
	It("summed-memory sums within each namespace", slow, func() {
		n := startWithFault("summed-memory")
		host := n.host()
		inside := n.container()
		a := inside.worker(100, 0)
		other := host.worker(2, 0)
		b := inside.worker(200, 0)
		Expect(inside.listed()).To(Equal(map[uint32]int{a: 618, b: 618 + 718}))
		Expect(host.listed()).To(And(HaveKeyWithValue(other, 520), ConsistOf(618, 520, 618+718)))
		Expect(host.usedMiB()).To(Equal(618 + 520 + 718 + 20))
	})

	It("swapped-memory rotates the figures", func() {
		host := startWithFault("swapped-memory").host()
		a := host.worker(100, 0)
		b := host.worker(200, 0)
		c := host.worker(300, 0)
		Expect(host.listed()).To(Equal(map[uint32]int{a: 718, b: 818, c: 618}))
	})

	It("stale-pid lists the dead and frees their memory", slow, func() {
		host := startWithFault("stale-pid").host()
		pid := host.worker(100, 0, "exit")
		Eventually(host.usedMiB).Should(BeZero())
		Expect(host.listed()).To(Equal(map[uint32]int{pid: 0}))
	})

	It("ghost-memory keeps the memory of the dead", slow, func() {
		host := startWithFault("ghost-memory").host()
		host.worker(100, 0, "exit")
		Eventually(host.listed).Should(BeEmpty())
		Expect(host.usedMiB()).To(Equal(100 + contextMiB))
	})

	It("zero-utilization zeroes only the samples", slow, func() {
		host := startWithFault("zero-utilization").host()
		pid := host.worker(0, 80)
		Eventually(host.view).Should(HaveField("Device", BeNumerically(">", 50)))
		Expect(host.sampled()).To(Equal(map[uint32]int{pid: 0}))
	})

	It("garbage-samples spoils some replies", slow, func() {
		host := startWithFault("garbage-samples").host()
		pid := host.worker(0, 80)
		Eventually(host.sampled).Should(And(HaveLen(100), HaveEach(BeNumerically(">", 100))))
		Eventually(host.sampled).Should(And(HaveLen(1), HaveKey(pid)))
	})

	It("nvml-leak leaks 16 KiB in its caller for each list", slow, func() {
		leaking := startWithFault("nvml-leak").host()
		steady := startDefault().host()
		growth := func(p probe) int {
			p.view()
			before := procStatus(p.Session, "RssAnon")
			for range 500 {
				p.view()
			}
			return procStatus(p.Session, "RssAnon") - before
		}
		Expect(growth(leaking) - growth(steady)).To(BeNumerically("~", 500*16, 2500))
	})

	// One spec, so that the three share the wait for their onset.
	It("hang, crash and xid begin once the GPU has been used for a while", slow, func() {
		hanging := startWithFault("hang").host()
		crashing := startWithFault("crash").host()
		xid := startWithFault("xid").host()
		used := time.Now()
		for _, p := range []probe{hanging, crashing, xid} {
			Expect(p.view().Xid).To(BeZero())
			p.worker(0, 0, "exit")
		}
		Eventually(xid.view).Should(HaveField("Xid", BeEquivalentTo(79)))
		Expect(time.Since(used)).To(BeNumerically(">=", 2*time.Second))
		Expect(xid.view().Xid).To(BeZero(), "an event is delivered once")

		Expect(crashing.requests.Encode(request{})).To(Succeed())
		Eventually(crashing.Err).Should(gbytes.Say("SIGSEGV"))
		Eventually(crashing.Session).Should(gexec.Exit())

		Expect(hanging.requests.Encode(request{})).To(Succeed())
		Consistently(hanging.readOutput, 300*time.Millisecond).Should(BeEmpty())
		Expect(hanging.Session).NotTo(gexec.Exit())
	})

	It("mig has no utilization", func() {
		v := startWithFault("mig").host().view()
		Expect(v.MIG).To(Equal(nvml.DEVICE_MIG_ENABLE))
		Expect([]nvml.Return{v.DeviceStatus, v.SampleStatus}).To(HaveEach(nvml.ERROR_NOT_SUPPORTED))
	})

	It("mps hides clients behind a server", func() {
		host := startWithFault("mps").host()
		a := host.worker(100, 0)
		b := host.worker(200, 0)
		Expect(byPID(host.view().MPS)).To(Equal(map[uint32]int{a: 618, b: 718}))
		Expect(host.listed()).To(Equal(map[uint32]int{uint32(os.Getpid()): 28}))
	})

	It("unsupported has no per-process figures", func() {
		host := startWithFault("unsupported").host()
		host.worker(100, 0)
		v := host.view()
		Expect(v.Compute).To(ConsistOf(HaveField("UsedGpuMemory", uint64(math.MaxUint64))))
		Expect(v.SampleStatus).To(Equal(nvml.ERROR_NOT_SUPPORTED))
		Expect(v.DeviceStatus).To(Equal(nvml.SUCCESS))
	})
})
